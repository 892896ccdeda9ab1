package main

import (
	"math"

	. "github.com/mmcloughlin/avo/operand"
)

// scaling is the part of a finish kernel that takes 32-bit sums to whole output steps. Package asm has
// proved that no lane overflows.
type scaling struct {
	name   string
	biased bool     // then hold must have "bias"
	hold   []string // the fields of asm.Output that are worth a register
	apply  func(*finisher)
}

var scalings = []scaling{
	{"ONNX", true, []string{"bias", "main.gain"}, (*finisher).onnx},
	{"SAF", false, []string{"main.offset", "main.gain"}, (*finisher).saf},
	{"TFLite", true, []string{"bias"}, integer(nil, true)},
	{"Add", true, []string{"bias"}, integer(nil, false)},
	{"Sign", true, []string{"bias"}, integer(signOf, false)},
	{"Parity", true, []string{"bias"}, integer(keptBits, false)},
}

func (f *finisher) each(do func(i int, v vector)) {
	for i, v := range f.values {
		do(i, v)
	}
}

func (f *finisher) onnx() {
	f.each(func(_ int, v vector) { f.VCVTDQ2PS(v, v) })
	f.each(func(i int, v vector) { f.VMULPS(f.perLane("main.gain", i), v, v) })
	f.leakFloats()
	f.each(func(_ int, v vector) { f.VCVTPS2DQ(v, v) }) // Go keeps MXCSR at ties to even
}

func (f *finisher) saf() {
	f.each(func(_ int, v vector) { f.VCVTDQ2PS(v, v) })
	f.each(func(i int, v vector) { f.VMULPS(f.perLane("main.gain", i), v, v) })
	f.each(func(i int, v vector) { f.VADDPS(f.perLane("main.offset", i), v, v) })
	f.leakFloats()
	// Ties away: add the float just under a half, with the sign of v, and truncate. A true tie still
	// rounds up to the next integer, and 0.49999997 does not, as it would with a whole half.
	f.each(func(_ int, v vector) {
		half := f.temps[0]
		f.and(f.constant("signBit", 1<<31), v, half)
		f.or(f.constant("underHalf", math.Float32bits(0.5)-1), half, half)
		f.VADDPS(half, v, v)
		f.VCVTTPS2DQ(v, v)
	})
}

func (f *finisher) leakFloats() {
	f.leak(func(i int, from, to vector) { f.VMULPS(f.perLane("leak.gain", i), from, to) })
}

// leak replaces the negative values by what slope makes of them.
func (f *finisher) leak(slope func(i int, from, to vector)) {
	f.rarely(f.output.field("leaky"), func() {
		f.each(func(i int, v vector) {
			slope(i, v, f.temps[2])
			f.replaceNegative(v, f.temps[2])
		})
	})
}

// probe puts in to the bits of the 64-bit products p that their rounding depends on.
type probe func(f *finisher, p vector, shift Op, to vector)

func signOf(f *finisher, p vector, _ Op, to vector) {
	f.VPSHUFD(U8(0xf5), p, to)
	f.VPSRAD(U8(31), to, to)
}

func keptBits(f *finisher, p vector, shift Op, to vector) { f.VPSRLVQ(shift, p, to) }

// integer returns the scaling that the comments on asm's scale type spell out.
func integer(depends probe, roundsTwice bool) func(*finisher) {
	return func(f *finisher) {
		scale := func(stage string, i int, from, to vector) {
			odd, temp := f.temps[0], f.temps[1]
			f.VPSHUFD(U8(0xf5), from, odd)
			for half, p := range []vector{to, odd} {
				wide := func(name string) Op {
					return f.output.field(stage + name).Offset(half*sumsPixel + i*f.bytes%sumsPixel)
				}
				f.VPMULDQ(wide("multiplier"), []vector{from, odd}[half], p)
				f.VPADDQ(wide("add"), p, p)
				if depends != nil {
					depends(f, p, wide("shift"), temp)
					f.and(wide("nudgeMask"), temp, temp)
					f.VPADDQ(wide("nudge"), p, p)
					f.VPADDQ(temp, p, p)
				}
				// Up to 32, a logical shift leaves the same low half as the arithmetic one that AVX2 lacks.
				f.VPSRLVQ(wide("shift32"), p, p)
			}
			f.joinLowHalves(to, odd)
			if roundsTwice {
				f.VPSRAD(U8(31), to, temp)
				f.and(f.perLane(stage+"halfMask", i), temp, temp)
				f.VPADDD(f.perLane(stage+"half", i), to, to)
				f.VPADDD(temp, to, to)
			}
			f.VPSRAVD(f.perLane(stage+"rest", i), to, to)
		}
		f.each(func(i int, v vector) { scale("main.", i, v, v) })
		f.leak(func(i int, from, to vector) { scale("leak.", i, from, to) })
	}
}
