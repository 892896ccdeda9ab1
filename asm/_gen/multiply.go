package main

import (
	"fmt"
	"slices"
	"unsafe"

	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/saffron/saffron/asm"
)

const sumsPixel = 4 * asm.Block // bytes

// multiplyKernels emits one kernel for each form and tile size, and returns their table.
func (g *generator) multiplyKernels() string {
	var byForm []string
	for i, name := range []string{asm.Dense: "Dense", asm.Sparse16: "Sparse16", asm.Sparse32: "Sparse32", asm.Lanewise: "Lanewise", asm.Words: "Words"} {
		form := asm.Form(i)
		var byVectors []string
		maxVectors, maxPixels := g.tile(form)
		for vectors := 1; vectors <= maxVectors; vectors++ {
			var byPixels []string
			for pixels := 1; pixels <= maxPixels; pixels++ {
				m := multiplier{generator: g, form: form, vectors: vectors, pixels: pixels}
				byPixels = append(byPixels, g.kernel(fmt.Sprintf("multiply%sV%dP%d", name, vectors, pixels), asm.Multiply{}, m.emit))
			}
			byVectors = append(byVectors, list(byPixels))
		}
		byForm = append(byForm, name+": "+list(byVectors))
	}
	return "multiply: [forms][][]func(*Multiply)" + list(byForm) + ",\n"
}

// tile returns the largest tile of a form.
func (t target) tile(form asm.Form) (vectors, pixels int) {
	switch {
	case form == asm.Lanewise:
		return 1, t.pixels
	case form == asm.Sparse32 && !t.evex():
		return 1, t.pixels - 1 // it needs two more registers
	case form == asm.Words && !t.vnni:
		return 2, 6 // with two instructions to a product, a load for each would be too many
	}
	return t.vectors, t.pixels
}

// multiplier emits one multiply kernel. Only its products methods know what a lane's 4 bytes mean.
type multiplier struct {
	*generator
	form            asm.Form
	vectors, pixels int

	sums                       [][]vector // by pixel, then vector
	indices, weights, masks    []vector
	ones, upperIndices, upper  vector
	temps                      []vector
	src, steps, offsets, ahead reg.Register
}

func (m *multiplier) emit() {
	m.allocate()
	segmentsEnd := m.load(m.arg("Segments"))
	m.advance(segmentsEnd, m.arg("Segments").Offset(8), uint8(unsafe.Sizeof(asm.Segment{})))
	srcRow, sumsRow := m.load(m.arg("Src")), m.load(m.arg("Sums"))
	if m.form == asm.Words {
		m.ahead = m.load(m.arg("Steps"))
		m.ADDQ(m.arg("Ahead"), m.ahead)
	}
	m.repeat("row", m.arg("Rows"), func() {
		m.src = m.load(srcRow)
		sums := m.load(sumsRow)
		m.repeat("tile", m.arg("Tiles"), func() {
			m.start()
			segment := m.load(m.arg("Segments"))
			next := m.here("segment")
			m.stepLoop(Mem{Base: segment, Disp: int(unsafe.Offsetof(asm.Segment{}.Plain))}, false)
			if m.saturates() {
				m.stepLoop(Mem{Base: segment, Disp: int(unsafe.Offsetof(asm.Segment{}.Flipped))}, true)
			}
			m.ADDQ(U8(unsafe.Sizeof(asm.Segment{})), segment)
			m.CMPQ(segment, segmentsEnd)
			m.JNE(next)
			m.store(sums)
			m.ADDQ(U32(m.pixels*m.form.PixelBytes()), m.src)
			m.ADDQ(U32(m.pixels*sumsPixel), sums)
		})
		m.ADDQ(m.arg("SrcRow"), srcRow)
		m.advance(sumsRow, m.arg("SumsRow"), 4)
	})
}

// inFlight is how many pixels take turns where a product is a chain of instructions. On Zen 3, four are
// 4% faster than one.
const inFlight = 4

func (m *multiplier) saturates() bool { return !m.vnni && m.form != asm.Words }

func (m *multiplier) allocate() {
	m.sums = slices.Collect(slices.Chunk(m.newVectors(m.pixels*m.vectors), m.vectors))
	m.weights, m.temps = m.newVectors(m.vectors), m.newVectors(2)
	if m.form.Selects() {
		m.indices = m.newVectors(m.vectors)
	}
	if m.saturates() {
		m.masks, m.ones = m.newVectors(m.vectors), m.newVector()
		if m.form == asm.Sparse32 {
			m.upperIndices, m.upper = m.newVector(), m.newVector()
		}
		m.temps = append(m.temps, m.newVectors(min(inFlight-len(m.temps), m.registers-m.used))...)
		m.move(m.constant("ones", 0x00010001), m.ones)
	}
}

func (m *multiplier) start() {
	m.loadParts(Mem{Base: m.load(m.arg("Init"))}, m.sums[0])
	for _, pixel := range m.sums[1:] {
		for v, sum := range pixel {
			m.move(m.sums[0][v], sum)
		}
	}
	m.steps, m.offsets = m.load(m.arg("Steps")), m.load(m.arg("Offsets"))
}

// loadParts fills registers from consecutive memory, and returns the bytes that it read.
func (m *multiplier) loadParts(from Mem, parts ...[]vector) int {
	all := slices.Concat(parts...)
	for i, v := range all {
		m.move(from.Offset(i*m.bytes), v)
	}
	return len(all) * m.bytes
}

func (m *multiplier) stepLoop(count Mem, flipped bool) {
	left, offset, done := m.GP32(), m.GP64(), m.newLabel("done")
	m.MOVL(count, left)
	m.TESTL(left, left)
	m.JZ(done)
	top := m.hot(map[bool]string{false: "plain", true: "flipped"}[flipped])
	m.MOVL(Mem{Base: m.offsets}, offset.As32())
	m.ADDQ(m.src, offset)
	parts := [][]vector{m.indices, m.weights}
	if flipped {
		parts = append(parts, m.masks)
	}
	size := 0
	for part := range m.form.Parts() {
		size += m.loadParts(Mem{Base: m.steps, Disp: size}, parts...)
		if src := (Mem{Base: offset, Disp: 4 * part}); m.saturates() {
			m.pairedProducts(src, flipped)
		} else {
			m.exactProducts(src)
		}
	}
	if m.form == asm.Words {
		for line := 0; line < size/2; line += 64 {
			m.PREFETCHT1(Mem{Base: m.ahead, Disp: line})
		}
		m.ADDQ(U32(size/2), m.ahead)
	}
	m.ADDQ(U32(size), m.steps)
	m.ADDQ(U8(4), m.offsets)
	m.DECL(left)
	m.JNZ(top)
	m.place(done)
}

// fetch loads what the lanes of one pixel take their inputs from.
func (m *multiplier) fetch(src Mem, pixel int, to vector) {
	switch at := src.Offset(pixel * m.form.PixelBytes()); {
	case m.form.Selects():
		m.broadcast(min(m.form.PixelBytes(), m.bytes/2), at, to)
	case m.form != asm.Lanewise:
		m.broadcast(4, at, to)
	default:
		m.move(at, to)
	}
}

func (m *multiplier) exactProducts(src Mem) {
	for p, sums := range m.sums {
		m.fetch(src, p, m.temps[0])
		for v, sum := range sums {
			x := m.temps[0]
			if m.form.Selects() {
				x = m.temps[1]
				m.selectBytes(m.indices[v], m.temps[0], x)
			}
			if m.form == asm.Words {
				m.addProducts(sum, x, m.weights[v], sum, m.temps[1])
			} else {
				m.VPDPBUSD(m.weights[v], x, sum)
			}
		}
	}
}

// pairedProducts takes a few pixels through each instruction together, on one vector of lanes.
func (m *multiplier) pairedProducts(src Mem, flipped bool) {
	stages := []func(p int, x vector){func(p int, x vector) { m.fetch(src, p, x) }}
	if m.form.Selects() {
		stages = append(stages, func(_ int, x vector) { m.selectBytes(m.indices[0], x, x) })
	}
	if m.form == asm.Sparse32 {
		// VPSHUFB reaches 16 bytes, and gives 0 for an index with its top bit set. So each half of the
		// window gets the indices with that bit set where they belong to the other.
		m.VPADDB(m.constant("less16", 0xf0f0f0f0), m.indices[0], m.upperIndices)
		m.VPADDB(m.constant("topFrom16", 0x70707070), m.indices[0], m.indices[0])
		stages = append(stages, func(p int, x vector) {
			m.fetch(src.Offset(16), p, m.upper)
			m.selectBytes(m.upperIndices, m.upper, m.upper)
			m.or(m.upper, x, x)
		})
	}
	if flipped {
		stages = append(stages,
			func(_ int, x vector) { m.xor(m.masks[0], x, x) },
			func(_ int, x vector) { m.VPMADDUBSW(x, m.weights[0], x) })
	} else {
		stages = append(stages, func(_ int, x vector) { m.VPMADDUBSW(m.weights[0], x, x) })
	}
	stages = append(stages,
		func(_ int, x vector) { m.VPMADDWD(m.ones, x, x) },
		func(p int, x vector) { m.VPADDD(x, m.sums[p][0], m.sums[p][0]) })
	for first := 0; first < m.pixels; first += len(m.temps) {
		for _, stage := range stages {
			for i, x := range m.temps[:min(len(m.temps), m.pixels-first)] {
				stage(first+i, x)
			}
		}
	}
}

func (m *multiplier) store(sums reg.Register) {
	for v := range m.vectors {
		if v > 0 && v*m.bytes%sumsPixel == 0 { // the next block
			sums = m.load(sums)
			m.advance(sums, m.arg("SumsBlock"), 4)
		}
		for p := range m.pixels {
			m.move(m.sums[p][v], Mem{Base: sums, Disp: p*sumsPixel + v*m.bytes%sumsPixel})
		}
	}
}

// flipKernel emits the flip kernel if the target has flipped steps, and returns its entry in the table.
func (g *generator) flipKernel() string {
	if g.vnni {
		return ""
	}
	return "flip: " + g.kernel("flip", asm.Flip{}, func() {
		weights, zero, x := g.newVector(), g.newVector(), g.newVector()
		src, dst := g.load(g.arg("Src")), g.load(g.arg("Dst"))
		g.xor(zero, zero, zero)
		g.repeat("step", g.arg("Steps"), func() {
			g.move(Mem{Base: src}, weights)
			g.VPABSB(weights, x)
			g.move(x, Mem{Base: dst})
			g.VPCMPGTB(weights, zero, x)
			g.xor(g.constant("topBits", 0x80808080), x, x)
			g.move(x, Mem{Base: dst, Disp: g.bytes})
			g.ADDQ(g.arg("SrcStep"), src)
			g.ADDQ(U8(2*g.bytes), dst)
		})
	}) + ",\n"
}
