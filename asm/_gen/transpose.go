package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/saffron/saffron/asm"
)

// zip alternates the elements of a and b within each 16 bytes, into first and second.
func (g *generator) zip(size int, a vector, b Op, first, second vector) {
	map[int]func(...Op){1: g.VPUNPCKLBW, 2: g.VPUNPCKLWD, 4: g.VPUNPCKLDQ, 8: g.VPUNPCKLQDQ}[size](b, a, first)
	map[int]func(...Op){1: g.VPUNPCKHBW, 2: g.VPUNPCKHWD, 4: g.VPUNPCKHDQ, 8: g.VPUNPCKHQDQ}[size](b, a, second)
}

// zipAll alternates the elements of a power of two of registers within each 16 bytes. It returns the
// registers that hold the result, in order, which may include spare. If there is no spare, the last row
// waits on the stack in each round.
func (g *generator) zipAll(size int, rows []vector, spare vector) []vector {
	half, spills := len(rows)/2, spare == nil
	var slot Mem
	if spills {
		slot = g.AllocLocal(g.bytes)
	}
	for round := 1; round < len(rows); round *= 2 {
		if spills {
			spare = rows[len(rows)-1]
			g.move(spare, slot)
		}
		var zipped []vector
		for i, a := range rows[:half] {
			if spills && i == half-1 {
				g.zip(size, a, slot, spare, a)
				zipped = append(zipped, spare, a)
			} else {
				g.zip(size, a, rows[half+i], spare, rows[half+i])
				zipped, spare = append(zipped, spare, rows[half+i]), a
			}
		}
		rows = zipped
	}
	return rows
}

// transpose works on blocks that are 16 bytes wide, with the upper rows in the low halves of the registers
// and the lower rows in the high ones. A tall block gives whole vectors to store; a square one is for
// matrices that have too few rows for that.
func (g *generator) transpose(size int, tall bool) {
	side := 16 / size
	height := side
	if tall {
		height *= 2
	}
	rows := g.newVectors(height / 2)
	var spare vector
	if g.used < g.registers {
		spare = g.newVector()
	}
	src, dst := g.newLines(g.arg("SrcRow")), g.newLines(g.arg("DstRow"))
	lastRow, lastCol := g.load(g.arg("Rows")), g.load(g.arg("Cols"))
	g.SUBQ(U8(height), lastRow)
	g.SUBQ(U8(side), lastCol)
	g.cover(lastRow, height, func(row reg.Register) {
		srcStart, dstStart := g.load(row), g.load(g.arg("Dst"))
		g.IMULQ(src.stride, srcStart)
		g.ADDQ(g.arg("Src"), srcStart)
		g.LEAQ(Mem{Base: dstStart, Index: row, Scale: uint8(size)}, dstStart)
		g.cover(lastCol, side, func(col reg.Register) {
			g.LEAQ(Mem{Base: srcStart, Index: col, Scale: uint8(size)}, src.at)
			g.MOVQ(col, dst.at)
			g.IMULQ(dst.stride, dst.at)
			g.ADDQ(dstStart, dst.at)
			for i := range height {
				if v := rows[i%len(rows)]; i < len(rows) {
					g.move(src.line(i), low(v))
				} else {
					g.VINSERTI128(U8(1), src.line(i), v, v)
				}
			}
			if zipped := g.zipAll(size, rows, spare); tall {
				for i, v := range zipped {
					g.move(v, dst.line(i))
				}
			} else {
				g.storeColumnPairs(zipped, dst)
			}
		})
	})
}

// storeColumnPairs stores registers that each hold the halves of two columns.
func (g *generator) storeColumnPairs(pairs []vector, dst lines) {
	apart, done := g.newLabel("apart"), g.newLabel("done")
	for _, v := range pairs {
		g.VPERMQ(U8(0xd8), v, v)
	}
	g.CMPQ(dst.stride, U8(16))
	g.JNE(apart)
	for i, v := range pairs {
		g.move(v, Mem{Base: dst.at, Disp: i * g.bytes})
	}
	g.JMP(done)
	g.place(apart)
	for i, v := range pairs {
		g.storeQuarter(0, v, dst.line(2*i))
		g.storeQuarter(1, v, dst.line(2*i+1))
	}
	g.place(done)
}

// lines addresses evenly spaced lines, with one addition for every four.
type lines struct {
	*generator
	at, stride, triple reg.Register
}

func (g *generator) newLines(stride Mem) lines {
	l := lines{g, g.GP64(), g.load(stride), g.GP64()}
	g.LEAQ(Mem{Base: l.stride, Index: l.stride, Scale: 2}, l.triple)
	return l
}

// line returns the address of line i. It must be called once for each i, counting from 0.
func (l lines) line(i int) Mem {
	if i > 0 && i%4 == 0 {
		l.LEAQ(Mem{Base: l.at, Index: l.stride, Scale: 4}, l.at)
	}
	return []Mem{{Base: l.at}, {Base: l.at, Index: l.stride, Scale: 1}, {Base: l.at, Index: l.stride, Scale: 2}, {Base: l.at, Index: l.triple, Scale: 1}}[i%4]
}

// weave moves n planes of elements to pixels of n elements, or with apart set the other way.
func (g *generator) weave(n, size int, apart bool) {
	rows, spare, order := g.newVectors(n), g.newVector(), g.newVector()
	planes, pixels, plane := g.load(g.arg("Planes")), g.load(g.arg("Pixels")), g.newLines(g.arg("Plane"))
	part := 16 / n // the bytes of one plane in 16 of pixels
	if apart {
		words := make([]uint32, 4)
		for i := range 16 {
			words[i/4] |= uint32((i%part/size*n+i/part)*size+i%size) << (i % 4 * 8)
		}
		g.move(g.constant(fmt.Sprint("planes", n, "Of", size), words...), order)
	}
	g.repeat("unit", g.arg("Units"), func() {
		g.MOVQ(planes, plane.at)
		if apart {
			for i, v := range rows {
				g.move(Mem{Base: pixels, Disp: 16 * i}, low(v))
				if g.VINSERTI128(U8(1), Mem{Base: pixels, Disp: 16 * (n + i)}, v, v); part > size {
					g.VPSHUFB(order, v, v)
				}
			}
			for i, v := range g.zipAll(part, rows, spare) {
				g.move(v, plane.line(i))
			}
		} else {
			for i, v := range rows {
				g.move(plane.line(i), v)
			}
			g.storeZipped(size, rows, spare, order, pixels)
		}
		g.ADDQ(U8(g.bytes), planes)
		g.ADDQ(U32(n*g.bytes), pixels)
	})
}

// shuffle holds one group in the low halves of the registers and the next in the high ones.
func (g *generator) shuffle(inputs int) {
	out, part := g.newVector(), g.newVector()
	held := g.newVectors(min(inputs, g.registers-g.used))
	src, dst := g.load(g.arg("Src")), g.load(g.arg("Dst"))
	srcVector, dstVector := g.load(g.arg("SrcVector")), g.load(g.arg("DstVector"))
	srcGroup, dstGroup := g.load(g.arg("SrcGroup")), g.load(g.arg("DstGroup"))
	fetch := func(from reg.Register, v vector) {
		g.move(Mem{Base: from}, low(v))
		g.VINSERTI128(U8(1), Mem{Base: from, Index: srcGroup, Scale: 1}, v, v)
		g.ADDQ(srcVector, from)
	}
	g.repeat("pair", g.arg("Pairs"), func() {
		from, to, table := g.load(src), g.load(dst), g.load(g.arg("Table"))
		for _, v := range held {
			fetch(from, v)
		}
		g.repeat("output", g.arg("Outputs"), func() {
			g.VPSHUFB(Mem{Base: table}, held[0], out)
			var rest reg.Register // the inputs that have no register are loaded for each output
			if inputs > len(held) {
				rest = g.load(from)
			}
			for i := 1; i < inputs; i++ {
				v := part
				if i < len(held) {
					v = held[i]
				} else {
					fetch(rest, part)
				}
				g.VPSHUFB(Mem{Base: table, Disp: i * g.bytes}, v, part)
				g.or(part, out, out)
			}
			g.storeQuarter(0, out, Mem{Base: to})
			g.storeQuarter(1, out, Mem{Base: to, Index: dstGroup, Scale: 1})
			g.ADDQ(U32(inputs*g.bytes), table)
			g.ADDQ(dstVector, to)
		})
		g.LEAQ(Mem{Base: src, Index: srcGroup, Scale: 2}, src)
		g.LEAQ(Mem{Base: dst, Index: dstGroup, Scale: 2}, dst)
	})
}

// interleaveKernel emits the interleave kernel, and returns its entry in the table.
func (g *generator) interleaveKernel() string {
	return "interleave: " + g.kernel("interleave", asm.Interleave{}, g.interleave) + ",\n"
}

// storeZipped alternates the elements of whole registers, which zip does only within each 16. At 512 bits
// the caller makes up for that with a VPERMD of each input. At 256, a VPERM2I128 for each output is faster
// on AMD CPUs.
func (g *generator) storeZipped(size int, rows []vector, spare, temp vector, dst reg.Register) {
	zipped, half := g.zipAll(size, rows, spare), len(rows)/2
	for i, v := range zipped {
		if !g.evex() {
			g.VPERM2I128(U8(0x20+i/half*0x11), zipped[i%half*2+1], zipped[i%half*2], temp)
			v = temp
		}
		g.move(v, Mem{Base: dst, Disp: i * g.bytes})
	}
}

func (g *generator) interleave() {
	values, spare, temp := g.newVectors(4), g.newVector(), g.newVector()
	if g.evex() {
		g.move(g.packOrder(), temp)
	}
	var streams [4]reg.Register
	for j := range streams {
		streams[j] = g.load(g.arg("Src"))
		g.ADDQ(g.arg("Streams").Offset(8*j), streams[j])
	}
	dst, length, at := g.load(g.arg("Dst")), g.load(g.arg("Length")), g.GP64()
	g.XORQ(at, at)
	top := g.hot("vector")
	for j, v := range values {
		if from := (Mem{Base: streams[j], Index: at, Scale: 1}); g.evex() {
			g.VPERMD(from, temp, v)
		} else {
			g.move(from, v)
		}
	}
	g.storeZipped(1, values, spare, temp, dst)
	g.ADDQ(U32(4*g.bytes), dst)
	g.ADDQ(U8(g.bytes), at)
	g.CMPQ(at, length)
	g.JLT(top)
}
