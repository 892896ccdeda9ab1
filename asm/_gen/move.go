package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/saffron/saffron/asm"
)

// moveKernels emits the copy, transpose and shuffle kernels, for 32-byte vectors, and returns their tables.
func (g *generator) moveKernels() string {
	var copies, transposes, shuffles, weaves []string
	for class := range asm.CopyClasses {
		size, longer := 1<<(class/2), class%2 == 1
		name := fmt.Sprint("copy", size, map[bool]string{true: "Plus"}[longer])
		copies = append(copies, g.kernel(name, asm.Copy{}, func() { g.copyRuns(size, longer) }))
	}
	for size := 1; size <= 8; size *= 2 {
		transposes = append(transposes, fmt.Sprintf("{%s, %s}",
			g.kernel(fmt.Sprint("transposeSquare", size), asm.Transpose{}, func() { g.transpose(size, false) }),
			g.kernel(fmt.Sprint("transposeTall", size), asm.Transpose{}, func() { g.transpose(size, true) })))
	}
	for inputs := 1; inputs <= asm.ShuffleInputs; inputs++ {
		shuffles = append(shuffles, g.kernel(fmt.Sprint("shuffle", inputs), asm.Shuffle{}, func() { g.shuffle(inputs) }))
	}
	for _, w := range [][2]int{{2, 8}, {4, 1}, {4, 4}, {8, 1}} {
		n, size := w[0], w[1]
		weaves = append(weaves, fmt.Sprintf("{%d, %d, %s, %s}", n, size,
			g.kernel(fmt.Sprint("weave", n, "Of", size), asm.Weave{}, func() { g.weave(n, size, false) }),
			g.kernel(fmt.Sprint("unweave", n, "Of", size), asm.Weave{}, func() { g.weave(n, size, true) })))
	}
	return "copy: []func(*Copy)" + list(copies) + ",\ntranspose: [...][2]func(*Transpose)" + list(transposes) +
		",\nshuffle: [...]func(*Shuffle)" + list(shuffles) + ",\nweave: []weaver" + list(weaves) + ",\n"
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
		g.loop(g.hot, "run", g.arg("Cols"), func() {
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
	g.ADDQ(U8(step), at)
	g.CMPQ(at, last)
	g.JLE(top)
	g.SUBQ(U8(step), at)
	g.CMPQ(at, last)
	g.JEQ(done)
	g.MOVQ(last, at)
	g.JMP(top)
	g.place(done)
}
