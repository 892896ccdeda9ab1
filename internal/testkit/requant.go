package testkit

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/saffron/saffron/quant"
	"github.com/saffron/saffron/tensor"
)

// ByteParams returns int8 or uint8 with a zero point that is often at an end of the range.
func ByteParams(random *rand.Rand) quant.Params {
	typ := Pick(random, tensor.Int8, tensor.Uint8)
	return quant.Params{Type: typ, Zero: ZeroPoint(random, typ)}
}

// ZeroPoint returns a value of an 8-bit type.
func ZeroPoint(random *rand.Rand, typ tensor.Type) int32 {
	lo, _ := typ.Limits()
	return int32(lo) + Pick(random, 0, 128, 255, random.Int32N(256))
}

// Requant returns a random output stage under any rule, which spreads sums of about the given size
// over the outputs. Half of its ratios are small odd numbers over powers of two, which make ties.
func Requant(random *rand.Rand, channels int, sums float64) quant.Requant {
	r := quant.Requant{Params: ByteParams(random), Rule: quant.Rule(random.IntN(4))}
	if r.Rule == quant.Fixed {
		r.Format = quant.Format{
			MultiplierBits: Pick(random, 0, 0, 16, 8), BiasAfter: random.IntN(2) == 0,
			Rounding: quant.Rounding(random.IntN(5)), Wrap: random.IntN(4) == 0,
		}
	}
	for range Pick(random, 1, channels, channels) {
		ratio := Pick(random, 20.0, 60, 60, 200) / sums
		if random.IntN(100) == 0 {
			ratio *= Pick(random, 0, 1e-7, 1e4, 1e8)
		}
		bias := Pick(random, 0, sums, sums) * (2*random.Float64() - 1)
		if random.IntN(200) == 0 {
			bias = Pick[float64](random, math.MinInt32, math.MaxInt32, 1<<29)
		}
		r.Channels = append(r.Channels, channel(random, &r, ratio*Pick(random, 1.0, 1, 1, -1), bias))
	}
	if random.IntN(4) == 0 {
		r.Leak = new(channel(random, &r, Pick(random, 0.1, 0.125, 0.5, 0, -0.25, 3), 0))
	}
	if random.IntN(3) == 0 {
		a, b := ZeroPoint(random, r.Type), ZeroPoint(random, r.Type)
		if r.Clip = (&quant.Clip{Min: min(a, b), Max: max(a, b)}); r.Format.Wrap {
			r.Clip.Max += Pick[int32](random, 0, 300, 1<<30)
		}
	}
	return r
}

func channel(random *rand.Rand, r *quant.Requant, ratio, bias float64) quant.Channel {
	fraction, exponent := math.Frexp(ratio * (1 + random.Float64()))
	if random.IntN(2) == 0 {
		fraction = math.Trunc(fraction*4) / 4
	}
	exponent, bias = min(max(exponent, -31), 30), min(max(bias, math.MinInt32), math.MaxInt32)
	ratio = math.Ldexp(fraction, exponent)
	switch r.Rule {
	case quant.ONNX:
		return quant.Channel{Bias: int64(bias), Gain: float32(ratio)}
	case quant.SAF:
		return quant.Channel{Gain: float32(ratio), Offset: float32(math.Round(2*bias*ratio) / 2)}
	case quant.TFLite:
		return quant.Channel{Bias: int64(bias), Multiplier: int32(math.Ldexp(fraction, 31)), Exponent: exponent}
	default:
		bits := Pick(random, cmp.Or(r.Format.MultiplierBits, 32)-1, 2)
		c := quant.Channel{Bias: int64(bias), Multiplier: int32(math.Ldexp(fraction, bits)), Shift: max(bits-exponent, 0)}
		if r.Format.BiasAfter {
			c.Bias *= int64(c.Multiplier)
		}
		return c
	}
}
