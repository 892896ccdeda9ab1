package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/saffron/saffron/asm"
)

// moveKernels emits the copy, transpose and shuffle kernels, for 32-byte vectors, and returns their tables.
func (g *generator) moveKernels() string {
	var copies, transposes, shuffles []string
	for class := range asm.CopyClasses {
		size, longer := 1<<(class/2), class%2 == 1
		name := fmt.Sprint("copy", size, map[bool]string{true: "Plus"}[longer])
		copies = append(copies, g.kernel(name, asm.Copy{}, func() { g.copyRuns(size, longer) }))
	}
	for size := 1; size <= 8; size *= 2 {
		transposes = append(transposes, g.kernel(fmt.Sprint("transpose", size), asm.Transpose{}, func() { g.transpose(size) }))
	}
	for inputs := 1; inputs <= asm.ShuffleInputs; inputs++ {
		shuffles = append(shuffles, g.kernel(fmt.Sprint("shuffle", inputs), asm.Shuffle{}, func() { g.shuffle(inputs) }))
	}
	return "copy: []func(*Copy)" + list(copies) + ",\ntranspose: [...]func(*Transpose)" + list(transposes) +
		",\nshuffle: [...]func(*Shuffle)" + list(shuffles) + ",\n"
}

// copyRuns covers each run with pieces of one size. The last overlaps the one before, so that no
// access leaves the run.
func (g *generator) copyRuns(size int, longer bool) {
	flip, x, flipWord := g.newVector(), g.newVector(), g.GP64()
	g.VPBROADCASTB(g.arg("Flip"), flip)
	g.VMOVQ(low(flip), flipWord)
	piece := func(from, to Mem) {
		switch word := g.GP64(); size {
		case 1, 2, 4, 8:
			part := map[int]reg.Register{1: word.As8(), 2: word.As16(), 4: word.As32(), 8: word}[size]
			map[int]func(a, b Op){1: g.MOVBQZX, 2: g.MOVWQZX, 4: g.MOVLQZX, 8: g.MOVQ}[size](from, word)
			g.XORQ(flipWord, word)
			map[int]func(a, b Op){1: g.MOVB, 2: g.MOVW, 4: g.MOVL, 8: g.MOVQ}[size](part, to)
		case 16:
			g.xor(from, low(flip), low(x))
			g.move(low(x), to)
		default:
			for at := 0; at < size; at += g.bytes {
				g.xor(from.Offset(at), flip, x)
				g.move(x, to.Offset(at))
			}
		}
	}
	last := g.load(g.arg("Run"))
	g.SUBQ(U8(size), last)
	dstRow, srcRow, dstCol, srcCol := g.load(g.arg("Dst")), g.load(g.arg("Src")), g.load(g.arg("DstCol")), g.load(g.arg("SrcCol"))
	g.repeat("row", g.arg("Rows"), func() {
		dst, src := g.load(dstRow), g.load(srcRow)
		pieceAt := func(at reg.Register) { piece(Mem{Base: src, Index: at, Scale: 1}, Mem{Base: dst, Index: at, Scale: 1}) }
		g.repeat("run", g.arg("Cols"), func() {
			if size == 64 {
				g.cover(last, size, pieceAt)
			} else if piece(Mem{Base: src}, Mem{Base: dst}); longer {
				pieceAt(last)
			}
			g.ADDQ(dstCol, dst)
			g.ADDQ(srcCol, src)
		})
		g.ADDQ(g.arg("DstRow"), dstRow)
		g.ADDQ(g.arg("SrcRow"), srcRow)
	})
}

// cover runs body at 0, step, 2*step and so on below last, and then at last itself.
func (g *generator) cover(last reg.Register, step int, body func(at reg.Register)) {
	at, done := g.GP64(), g.newLabel("done")
	g.XORQ(at, at)
	top := g.here("cover")
	body(at)
	g.CMPQ(at, last)
	g.JEQ(done)
	g.ADDQ(U8(step), at)
	g.CMPQ(at, last)
	g.JLE(top)
	g.MOVQ(last, at)
	g.JMP(top)
	g.place(done)
}

// zip alternates the elements of a and b within each 16 bytes, into first and second.
func (g *generator) zip(size int, a, b, first, second vector) {
	map[int]func(...Op){1: g.VPUNPCKLBW, 2: g.VPUNPCKLWD, 4: g.VPUNPCKLDQ}[size](b, a, first)
	map[int]func(...Op){1: g.VPUNPCKHBW, 2: g.VPUNPCKHWD, 4: g.VPUNPCKHDQ}[size](b, a, second)
}

// zipAll alternates the elements of a power of two of registers within each 16 bytes. It returns the
// registers that hold the result, in order, which may include spare.
func (g *generator) zipAll(size int, rows []vector, spare vector) []vector {
	for half := len(rows) / 2; half > 0; half /= 2 {
		var zipped []vector
		for i, a := range rows[:len(rows)/2] {
			b := rows[len(rows)/2+i]
			g.zip(size, a, b, spare, b)
			zipped, spare = append(zipped, spare, b), a
		}
		rows = zipped
	}
	return rows
}

// transpose works on squares of 16 bytes a side, with the upper rows in the low halves of the
// registers and the lower rows in the high ones.
func (g *generator) transpose(size int) {
	side := 16 / size
	rows, spare := g.newVectors(side/2), g.newVector()
	srcRow, dstRow := g.load(g.arg("SrcRow")), g.load(g.arg("DstRow"))
	lastRow, lastCol := g.load(g.arg("Rows")), g.load(g.arg("Cols"))
	g.SUBQ(U8(side), lastRow)
	g.SUBQ(U8(side), lastCol)
	corner := func(base Mem, line, stride, across reg.Register) reg.Register {
		at := g.load(line)
		g.IMULQ(stride, at)
		g.ADDQ(base, at)
		g.LEAQ(Mem{Base: at, Index: across, Scale: uint8(size)}, at)
		return at
	}
	g.cover(lastRow, side, func(row reg.Register) {
		g.cover(lastCol, side, func(col reg.Register) {
			src, dst := corner(g.arg("Src"), row, srcRow, col), corner(g.arg("Dst"), col, dstRow, row)
			for i := range side {
				if v := rows[i%len(rows)]; i < len(rows) {
					g.move(Mem{Base: src}, low(v))
				} else {
					g.VINSERTI128(U8(1), Mem{Base: src}, v, v)
				}
				g.ADDQ(srcRow, src)
			}
			for _, v := range g.zipAll(size, rows, spare) {
				g.VPERMQ(U8(0xd8), v, v)
				g.storeQuarter(0, v, Mem{Base: dst})
				g.storeQuarter(1, v, Mem{Base: dst, Index: dstRow, Scale: 1})
				g.LEAQ(Mem{Base: dst, Index: dstRow, Scale: 2}, dst)
			}
		})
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

// interleave has to make up for zip staying within 16 bytes. One VPERMD of each input does that, but
// at 256 bits AMD CPUs are faster with one VPERM2I128 for each output.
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
	zipped := g.zipAll(1, values, spare)
	for i, v := range zipped {
		if !g.evex() {
			g.VPERM2I128(U8(0x20+i/2*0x11), zipped[i%2*2+1], zipped[i%2*2], temp)
			v = temp
		}
		g.move(v, Mem{Base: dst, Disp: i * g.bytes})
	}
	g.ADDQ(U32(4*g.bytes), dst)
	g.ADDQ(U8(g.bytes), at)
	g.CMPQ(at, length)
	g.JLT(top)
}
