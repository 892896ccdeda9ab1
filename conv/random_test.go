package conv_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/saffron/saffron/conv"
	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/layout"
	"github.com/saffron/saffron/prune"
	"github.com/saffron/saffron/quant"
	"github.com/saffron/saffron/tensor"
)

func TestMain(m *testing.M) { Main(m) }

// randomProblem returns a geometry of at most that many multiply-adds, with sizes around those of blocks,
// vectors and tiles.
func randomProblem(random *rand.Rand, work int64) conv.Problem {
	size := func(limits ...int) int { return 1 + random.IntN(Pick(random, limits...)) }
	channels := func() int { return Pick(random, size(4), size(40), size(100), 8*size(8)) }
	for {
		p := conv.Problem{Groups: 1}
		in, out := channels(), channels()
		switch random.IntN(6) {
		case 0:
			p.Groups, in, out = 1+size(5), size(3, 20), size(3, 20)
		case 1, 2:
			p.Groups, in, out = in, 1, Pick(random, 1, 1, 1, 2, 3)
		}
		p.Input = tensor.Shape{size(1, 1, 3), p.Groups * in, size(3, 12, 40), size(3, 16, 30, 300)}
		p.Weights = tensor.Shape{p.Groups * out, in, size(1, 3, 3, 9), size(1, 3, 3, 9)}
		p.Transposed = random.IntN(5) == 0
		for axis := range 2 {
			p.Stride[axis], p.Dilation[axis] = size(1, 1, 2, 5), size(1, 1, 1, 3, 20)
			reach := (p.Weights[2+axis]-1)*p.Dilation[axis] + 1
			for _, side := range []int{axis, axis + 2} {
				if p.Pad[side] = Pick(random, 0, reach/2, random.IntN(reach+2)); p.Transposed && random.IntN(4) == 0 {
					p.Pad[side] = -size(3)
				}
			}
		}
		if in == 1 && random.IntN(2) == 0 { // the usual depthwise layers have a kernel of their own
			p.Weights[2], p.Weights[3], p.Transposed = 3, 3, false
			p.Stride[1], p.Dilation[1], p.Pad = size(2), 1, [4]int{random.IntN(5), random.IntN(2), random.IntN(5), random.IntN(2)}
		}
		if out, err := p.Output(); err == nil && int64(out.Len())*int64(p.Weights[1:].Len()+8) <= work {
			return p
		}
	}
}

var patterns = []prune.Pattern{{}, {}, {}, {DN: 2, TN: 4}, {DN: 2, TN: 8}, {DN: 4, TN: 16}, {DN: 8, TN: 16}, {DN: 4, TN: 32}, {DN: 8, TN: 32}, {DN: 1, TN: 4}, {DN: 5, TN: 64}, {DN: 11, TN: 16}}

// fillExtreme overwrites a contiguous 8-bit tensor with uniform, small or extreme values.
func fillExtreme(random *rand.Rand, x tensor.Tensor, centre int32) {
	lo, hi := x.Type().Limits()
	draw := Pick(random,
		func() int64 { return int64(random.Uint32()) },
		func() int64 { return min(max(int64(centre)+int64(35*random.NormFloat64()), lo), hi) },
		func() int64 { return min(max(int64(centre)+random.Int64N(5)-2, lo), hi) },
		func() int64 { return Pick(random, lo, hi) },
		func() int64 { return Pick(random, lo, lo, lo, lo, lo, lo, lo+1, hi) },
		func() int64 { return hi },
	)
	for i, data := 0, x.Bytes(); i < len(data); i++ {
		data[i] = byte(draw())
	}
}

// randomLayer returns a layer of that geometry, and an input that its outputs are scaled for.
func randomLayer(random *rand.Rand, p conv.Problem) (conv.Layer, tensor.Tensor) {
	l := conv.Layer{Window: p.Window, Groups: p.Groups, Input: ByteParams(random)}
	l.Weights = tensor.New(Pick(random, tensor.Int8, tensor.Int8, tensor.Uint8), p.Weights...)
	zeros := []int32{0}
	if l.Weights.Type() == tensor.Uint8 || random.IntN(4) == 0 {
		for range Pick(random, 1, p.Weights[0]) {
			l.WeightZeros = append(l.WeightZeros, ZeroPoint(random, l.Weights.Type()))
		}
		zeros = l.WeightZeros
	}
	fillExtreme(random, l.Weights, zeros[0])
	order := tensor.Of(Fill(random, make([]byte, l.Weights.Len())), p.Weights...)
	for i, keep := range Must(Pick(random, patterns...).Mask(order)).Bytes() {
		if keep == 0 {
			l.Weights.Bytes()[i] = byte(zeros[i/p.Weights[1:].Len()%len(zeros)])
		}
	}
	x := tensor.New(l.Input.Type, p.Input...)
	fillExtreme(random, x, l.Input.Zero)
	l.Output = randomOutput(random, Must(conv.Reference(l, x)))
	return l, x
}

func randomOutput(random *rand.Rand, sums tensor.Tensor) quant.Requant {
	if random.IntN(5) == 0 {
		return quant.Requant{Params: quant.Params{Type: Pick(random, 0, tensor.Int32, tensor.Int64)}}
	}
	values := Values[int32](sums)
	return Requant(random, sums.Dim(1), math.Max(float64(max(slices.Max(values), -slices.Min(values)))/2, 1))
}

func randomLayout(random *rand.Rand) layout.Layout {
	return Pick(random, layout.NCHW, layout.NHWC, layout.Blocked(16), layout.Blocked(16),
		layout.Blocked(Pick(random, 1, 3, 4, 8, 24, 32, 64)), Must(layout.Parse("hwcn")))
}
