package main

import (
	"reflect"

	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/saffron/saffron/asm"
)

// finishKernels emits one kernel for each scaling, and returns their table.
func (g *generator) finishKernels() string {
	var table []string
	for _, s := range scalings {
		f := finisher{generator: g, scaling: s}
		table = append(table, "scaling"+s.name+": "+g.kernel("finish"+s.name, asm.Finish{}, f.emit))
	}
	return "finish: [scalings]func(*Finish)" + list(table) + ",\n"
}

// finisher emits one finish kernel. It takes four vectors of sums at a time, which narrow to one of bytes.
type finisher struct {
	*generator
	scaling scaling
	output  record

	values, temps                  []vector
	zero, least, most, flip, order vector
	held                           map[Mem]vector // constants in registers
}

func (f *finisher) emit() {
	f.prepare()
	dstRow, sumsRow, dstCol := f.load(f.arg("Dst")), f.load(f.arg("Sums")), f.load(f.arg("DstCol"))
	// A whole vector is stored at once if this many pixels are left: never, unless pixels are adjacent.
	whole := f.load(I32(-1))
	f.CMPQ(dstCol, U8(asm.Block))
	f.CMOVQEQ(f.load(U32(f.quarters())), whole)
	f.repeat("row", f.arg("Rows"), func() {
		dst, sums, left := f.load(dstRow), f.load(sumsRow), f.load(f.arg("Cols"))
		next, done := f.hot("pixels"), f.newLabel("done")
		for i, v := range f.values {
			if f.scaling.biased {
				f.VPADDD(Mem{Base: sums, Disp: i * f.bytes}, f.perLane("bias", i), v)
			} else {
				f.move(Mem{Base: sums, Disp: i * f.bytes}, v)
			}
		}
		f.ADDQ(U32(len(f.values)*f.bytes), sums)
		f.scaling.apply(f)
		f.rarely(f.output.field("wraps"), f.wrap)
		f.store(f.narrow(), dst, dstCol, left, whole, next, done)
		f.place(done)
		f.ADDQ(f.arg("DstRow"), dstRow)
		f.advance(sumsRow, f.arg("SumsRow"), 4)
	})
}

func (f *finisher) prepare() {
	f.output = record{Mem{Base: f.load(f.arg("Output"))}, reflect.TypeFor[asm.Output]()}
	f.values, f.temps = f.newVectors(4), f.newVectors(3)
	spread := func(bytes int, name string) vector {
		v := f.newVector()
		f.broadcast(bytes, f.output.field(name), v)
		return v
	}
	f.zero, f.flip, f.least, f.most = spread(4, "zero"), spread(4, "flip"), spread(16, "least"), spread(16, "most")
	f.order = f.newVector()
	f.move(f.packOrder(), f.order)
	f.prepareJoin()

	f.held = map[Mem]vector{}
	for _, name := range f.scaling.hold {
		for i := range asm.Block / f.lanes() {
			at, v := f.output.field(name).Offset(i*f.bytes), f.newVector()
			f.move(at, v)
			f.held[at] = v
		}
	}
}

// packOrder returns the VPERMD indices that undo the interleaving of two rounds of packing.
func (g *generator) packOrder() Mem {
	words := make([]uint32, g.lanes())
	for i := range words {
		words[i] = uint32(i%g.quarters()*4 + i/g.quarters())
	}
	return g.constant("packOrder", words...)
}

// perLane returns the constants, from a field of the Output, for the i-th vector of values.
func (f *finisher) perLane(name string, i int) Op {
	at := f.output.field(name).Offset(i * f.bytes % sumsPixel)
	if v, ok := f.held[at]; ok {
		return v
	}
	return at
}

// wrap adds the zero point, clips in 32 bits and keeps the low byte, so that narrow changes nothing.
func (f *finisher) wrap() {
	for i, name := range []string{"wrapZero", "wrapLeast", "wrapMost"} {
		f.broadcast(4, f.output.field(name), f.temps[i])
	}
	for _, v := range f.values {
		f.VPADDD(f.temps[0], v, v)
		f.VPMAXSD(f.temps[1], v, v)
		f.VPMINSD(f.temps[2], v, v)
		f.and(f.constant("lowByte", 0xff), v, v)
	}
}

// narrow adds the zero point and clips. Saturating on the way loses nothing that clipping would keep.
func (f *finisher) narrow() vector {
	a, b := f.values[0], f.values[2]
	f.VPACKSSDW(f.values[1], a, a)
	f.VPACKSSDW(f.values[3], b, b)
	f.VPADDSW(f.zero, a, a)
	f.VPADDSW(f.zero, b, b)
	f.VPACKUSWB(b, a, a)
	f.VPERMD(a, f.order, a)
	f.VPMAXUB(f.least, a, a)
	f.VPMINUB(f.most, a, a)
	f.xor(f.flip, a, a)
	return a
}

// store writes the pixels in v, as far as the row goes, and jumps to next or done.
func (f *finisher) store(v vector, dst, dstCol, left, whole reg.Register, next, done LabelRef) {
	apart := f.newLabel("apart")
	f.CMPQ(left, whole)
	f.JCS(apart)
	f.move(v, Mem{Base: dst})
	f.ADDQ(U8(f.bytes), dst)
	f.SUBQ(U8(f.quarters()), left)
	f.JNZ(next)
	f.JMP(done)

	f.place(apart)
	for i := range f.quarters() {
		f.storeQuarter(i, v, Mem{Base: dst})
		f.ADDQ(dstCol, dst)
		if f.DECQ(left); i < f.quarters()-1 {
			f.JZ(done)
		}
	}
	f.JNZ(next)
}
