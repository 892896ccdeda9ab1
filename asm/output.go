package asm

import (
	"math"

	"github.com/saffron/saffron/quant"
)

// scaling is one of the instruction sequences that the rules come down to.
type scaling uint8

const (
	scalingONNX scaling = iota
	scalingSAF
	scalingTFLite
	scalingAdd    // Fixed, where rounding adds a constant
	scalingSign   // Fixed, where what it adds depends on the sign
	scalingParity // Fixed, where it depends on the last bit kept
	scalings
)

// Output is a [quant.Requant] for one block of channels, as vectors.
type Output struct {
	bias       [Block]int32
	main, leak scale

	// Results are narrowed as unsigned bytes, and the flip then makes them signed.
	least, most [Block]uint8
	zero        [2]int16
	flip        [4]uint8
	// Wrapping comes before that, in 32 bits.
	wrapZero, wrapLeast, wrapMost int32
	leaky, wraps                  bool

	requant         *quant.Requant
	first, channels int
	scaling         scaling
	scalar          bool // a value could overflow a vector lane
}

// scale is one multiplication and its rounding.
type scale struct {
	gain, offset [Block]float32
	// The 64-bit product p of the even lanes, and then of the odd ones, becomes
	//	p += add; p += nudge + (nudgeMask & (the sign of p, or p >> shift)); p >>= shift32
	multiplier, add, nudge, nudgeMask, shift, shift32 [2][Block / 2]int64
	// Its low half t then becomes (t + half + (halfMask & the sign of t)) >> rest.
	half, halfMask, rest [Block]int32
}

// NewOutput prepares the channels of r from first on, one for each bound on the magnitude of a sum.
// The block's other lanes give 0. It keeps r, which must have passed its Check and have an 8-bit type.
func NewOutput(r *quant.Requant, first int, bounds []int64) *Output {
	o := &Output{requant: r, first: first, channels: len(bounds), scaling: scalingOf(r), leaky: r.Leak != nil, wraps: r.Format.Wrap}
	o.setLimits()
	for lane, bound := range bounds {
		c := r.Channel(first + lane)
		reach := float64(bound)
		if !r.Format.BiasAfter {
			o.bias[lane] = int32(c.Bias)
			reach, c.Bias = reach+math.Abs(float64(c.Bias)), 0
		}
		reach = o.main.set(lane, r, c, reach)
		if r.Leak != nil {
			reach = max(reach, o.leak.set(lane, r, *r.Leak, reach+1))
		}
		o.scalar = o.scalar || !(reach < vectorReach)
	}
	return o
}

// vectorReach bounds scaled values, with room for a rounding constant or zero point in 32 bits.
const vectorReach = 1 << 30

func scalingOf(r *quant.Requant) scaling {
	if r.Rule != quant.Fixed {
		return [...]scaling{quant.ONNX: scalingONNX, quant.SAF: scalingSAF, quant.TFLite: scalingTFLite}[r.Rule]
	}
	return [...]scaling{
		quant.TiesUp: scalingAdd, quant.Floor: scalingAdd,
		quant.TiesAway: scalingSign, quant.TowardZero: scalingSign,
		quant.TiesEven: scalingParity,
	}[r.Format.Rounding]
}

func (o *Output) setLimits() {
	lo, hi := o.requant.Limits()
	base, _ := o.requant.Type.Limits()
	zero := int64(o.requant.Zero)
	if o.wraps {
		o.wrapZero, o.wrapLeast, o.wrapMost = int32(zero), int32(max(lo, math.MinInt32)), int32(min(hi, math.MaxInt32))
		lo, hi, base, zero = 0, math.MaxUint8, 0, 0
	}
	flip := uint8(base)
	o.zero, o.flip = [2]int16{int16(zero - base), int16(zero - base)}, [4]uint8{flip, flip, flip, flip}
	for lane := range Block {
		o.least[lane], o.most[lane] = flip, flip
		if lane < o.channels {
			o.least[lane], o.most[lane] = uint8(lo-base), uint8(hi-base)
		}
	}
}

// set fills in one lane. Given a bound on the magnitude of its input it returns one on every value
// that the lane then holds in 32 bits, or infinity if the input or the product could overflow.
func (s *scale) set(lane int, r *quant.Requant, c quant.Channel, reach float64) float64 {
	if reach > math.MaxInt32 || max(c.Bias, -c.Bias) > 1<<60 {
		return math.Inf(1)
	}
	if r.Rule == quant.ONNX || r.Rule == quant.SAF {
		s.gain[lane], s.offset[lane] = c.Gain, c.Offset
		return reach*math.Abs(float64(c.Gain)) + math.Abs(float64(c.Offset))
	}
	shift := c.Shift
	s.rest[lane] = int32(max(shift-32, 0))
	if r.Rule == quant.TFLite {
		shift = 31 - max(c.Exponent, 0)
		if c.Exponent < 0 {
			s.half[lane], s.halfMask[lane], s.rest[lane] = 1<<(-c.Exponent-1), -1, int32(-c.Exponent)
		}
	}
	add, nudge, mask := c.Bias, int64(0), int64(0)
	if half := int64(1) << shift >> 1; half > 0 {
		switch r.Format.Rounding { // TiesUp under TFLite
		case quant.TiesUp:
			add += half
		case quant.TiesAway:
			nudge, mask = half, -1
		case quant.TiesEven:
			nudge, mask = half-1, 1
		case quant.TowardZero:
			mask = 2*half - 1
		case quant.Floor:
		}
	}
	odd, i := lane%2, lane/2
	s.multiplier[odd][i], s.add[odd][i], s.nudge[odd][i], s.nudgeMask[odd][i] = int64(c.Multiplier), add, nudge, mask
	s.shift[odd][i], s.shift32[odd][i] = int64(shift), int64(min(shift, 32))
	return math.Ldexp(reach*math.Abs(float64(c.Multiplier))+math.Abs(float64(c.Bias)), -shift)
}
