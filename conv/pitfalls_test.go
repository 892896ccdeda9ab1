package conv_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/conv"
	"github.com/saffron/saffron/internal/aligned"
	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/prune"
	"github.com/saffron/saffron/quant"
	"github.com/saffron/saffron/tensor"
)

func filled[E tensor.Elem](v E, shape ...int) tensor.Tensor {
	return tensor.Of(slices.Repeat([]E{v}, tensor.Shape(shape).Len()), shape...)
}

func pixel[E tensor.Elem](values ...E) tensor.Tensor { return tensor.Of(values, 1, len(values), 1, 1) }

func line[E tensor.Elem](values ...E) tensor.Tensor { return tensor.Of(values, 1, 1, 1, len(values)) }

func lastOnly(v int8, side int) tensor.Tensor {
	return tensor.Of(append(make([]int8, side*side-1), v), 1, 1, side, side)
}

// Faults that other int8 libraries have shipped, each with its right answer.
func TestKnownPitfalls(t *testing.T) {
	gains := quant.Requant{Params: quant.Params{Type: tensor.Int8}, Rule: quant.SAF, Channels: []quant.Channel{{Gain: 1}, {Gain: 2}}}
	pruned := Must(prune.Pattern{DN: 2, TN: 4}.Prune(tensor.Of([]int8{9, 1, 8, 2, 7, 3, 6, 4}, 1, 4, 1, 2)))
	same := conv.Window{Dilation: [2]int{1, 2}}.Same([2]int{1, 3}, [2]int{1, 5})
	for name, c := range map[string]struct {
		layer   conv.Layer
		x, want tensor.Tensor
	}{
		"16-bit saturation":     {conv.Layer{Weights: pixel[int8](127, 127)}, pixel[int8](127, 127), pixel[int32](32258)},
		"the least unsafe pair": {conv.Layer{Weights: pixel[int8](65, 64)}, pixel[uint8](255, 255), pixel[int32](32895)},
		"a pair of -128":        {conv.Layer{Weights: pixel[int8](-128, -128)}, pixel[uint8](255, 255), pixel[int32](-65280)},
		"9-bit weights":         {conv.Layer{Weights: pixel[int8](127, 127), WeightZeros: []int32{-128}}, pixel[uint8](255, 255), pixel[int32](130050)},
		"28-bit sum":            {conv.Layer{Weights: filled[int8](127, 1, 512, 3, 3)}, filled[int8](127, 1, 512, 3, 3), pixel[int32](74_322_432)},
		"Winograd overflow":     {conv.Layer{Weights: lastOnly(127, 3)}, lastOnly(1, 6), lastOnly(127, 4).As(tensor.Int32)},
		"padding is real zero":  {conv.Layer{Window: conv.Window{Pad: [4]int{0, 1, 0, 1}}, Weights: line[int8](1, 1, 1), Input: quant.Params{Zero: 128}}, line[uint8](129, 130, 131), line[int32](3, 6, 5)},
		"padding when signed":   {conv.Layer{Window: conv.Window{Pad: [4]int{0, 1, 0, 1}}, Weights: line[int8](1, 1, 1)}, line[int8](1, 2, 3), line[int32](3, 6, 5)},
		"dilation with SAME":    {conv.Layer{Window: same, Weights: line[int8](1, 1, 1)}, line[int8](1, 2, 3, 4, 5), line[int32](4, 6, 9, 6, 8)},
		"a scale per channel":   {conv.Layer{Groups: 2, Weights: filled[int8](1, 2, 2, 1, 1), Output: gains}, pixel[int8](1, 2, 3, 4), pixel[int8](3, 14)},
		"depth multiplier":      {conv.Layer{Groups: 2, Weights: tensor.Of([]int8{1, 2, 3, 4}, 4, 1, 1, 1)}, pixel[int8](1, 10), pixel[int32](1, 2, 30, 40)},
		"blocks along channels": {conv.Layer{Weights: pruned}, filled[int8](1, 1, 4, 1, 2), pixel[int32](24)},
		"indices":               {conv.Layer{Weights: pixel[int8](0, -7, 0, 5)}, pixel[int8](10, 20, 30, 40), pixel[int32](60)},
		"a filler slot":         {conv.Layer{Weights: pixel[int8](0, 0, 0, 5)}, pixel[int8](10, 20, 30, 40), pixel[int32](200)},
		"1 byte at a page end":  {conv.Layer{Weights: pixel[int8](1)}, pixel[int8](1), pixel[int32](1)},
		"9 bytes at a page end": {conv.Layer{Weights: filled[int8](1, 1, 9, 1, 1)}, filled[int8](1, 1, 9, 1, 1), pixel[int32](9)},
	} {
		t.Run(name, func(t *testing.T) {
			c.layer.Input.Type = c.x.Type()
			checkEverywhere(t, c.layer, c.x, c.want)
			EachTier(t, func(t *testing.T, tier *asm.Tier) {
				for _, algorithm := range []conv.Algorithm{conv.Direct, conv.Sparse, conv.Winograd} {
					if algorithm == conv.Winograd && name != "Winograd overflow" {
						continue
					}
					x := tensor.Of(append(Guarded(t, c.x.Len(), true)[:0], c.x.Bytes()...), c.x.Shape()...)
					if c.x.Type() == tensor.Int8 {
						x = tensor.Of(aligned.Cast[int8](x.Bytes()), x.Shape()...)
					}
					plan := Must(conv.NewPlan(c.layer, x.Shape(), conv.Options{ISA: tier.ISA, Algorithm: algorithm}))
					y := plan.NewOutput()
					require.NoError(t, plan.Run(y, x))
					Equal(t, c.want, y, algorithm)
				}
			})
		})
	}
}

// 70,000 products of 255 and -128 are past 32 bits, and past one segment of steps.
func TestSumsPastInt32(t *testing.T) {
	const depth, sum = 70_000, -70_000 * 255 * 128
	x := tensor.Of(slices.Concat(bytes.Repeat([]byte{255}, depth), bytes.Repeat([]byte{1}, depth)), 1, 1, 2, depth).Transpose(0, 3, 1, 2)
	l := conv.Layer{Weights: filled[int8](-128, 1, depth, 1, 1), Input: quant.Params{Type: tensor.Uint8}}
	l.Output.Type = tensor.Int64
	checkEverywhere(t, l, x, line[int64](sum, sum/255))

	scaled := l
	scaled.Output = quant.Requant{Params: quant.Params{Type: tensor.Int8}, Rule: quant.TFLite, Channels: []quant.Channel{{Multiplier: 1 << 30, Exponent: -24}}}
	checkEverywhere(t, scaled, x, line[int8](-68, 0))

	narrow := l
	narrow.Output.Type = tensor.Int32
	checkEverywhere(t, narrow, x.Slice(3, 1, 2), line[int32](sum/255))
	_, err := conv.Reference(narrow, x)
	require.ErrorContains(t, err, "the sum at [0 0 0 0] is -2284800000")

	EachTier(t, func(t *testing.T, tier *asm.Tier) {
		plan := Must(conv.NewPlan(narrow, x.Shape(), conv.Options{ISA: tier.ISA}))
		require.Equal(t, err, plan.Run(plan.NewOutput(), x))
		for _, zero := range []int32{0, 100} {
			l.WeightZeros = []int32{zero}
			checkMatMul(t, rand.New(rand.NewPCG(1, 2)), l, x.Contiguous(), conv.Options{ISA: tier.ISA})
		}
	})
}

// A bias can carry a sum past 32 bits, where other libraries wrap.
func TestBiasPastInt32(t *testing.T) {
	output := quant.Requant{Params: quant.Params{Type: tensor.Int8}, Channels: []quant.Channel{{Bias: 1<<31 - 1, Gain: 0x1p-25}}}
	checkEverywhere(t, conv.Layer{Weights: pixel[int8](127), Input: output.Params, Output: output}, line[int8](127), line[int8](64))
}

// Winograd recovers a sum from its low 26 bits. These weights are the largest for which that is proved,
// and the inputs drive the sums to both ends of their range.
func TestWinogradAtItsBound(t *testing.T) {
	const inputs, largestNorm = 229, 263_172
	weights := slices.Repeat([]int8{-128}, 9*inputs)
	clear(weights[largestNorm/128:])
	weights[largestNorm/128] = -largestNorm % 128
	x := tensor.New(tensor.Uint8, 2, inputs, 6, 6)
	Store(x.Slice(0, 0, 1), filled[uint8](255, 1, inputs, 6, 6))
	l := conv.Layer{Weights: tensor.Of(weights, 1, inputs, 3, 3), Input: quant.Params{Type: tensor.Uint8, Zero: 9}}
	EachTier(t, func(t *testing.T, tier *asm.Tier) {
		checkPlan(t, rand.New(rand.NewPCG(1, 2)), l, x, Must(conv.Reference(l, x)), conv.Options{ISA: tier.ISA, Algorithm: conv.Winograd})
	})
	weights[len(weights)-1] = 1
	_, err := conv.NewPlan(l, x.Shape(), conv.Options{Algorithm: conv.Winograd})
	require.ErrorContains(t, err, "magnitudes add to 263173")
}
