package conv_test

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/conv"
	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/layout"
	"github.com/saffron/saffron/prune"
	"github.com/saffron/saffron/quant"
	"github.com/saffron/saffron/tensor"
)

// plainLayer returns int8 weights, pruned to p, for a shape in the one-line notation, and an input.
func plainLayer(shape string, p prune.Pattern) (conv.Layer, tensor.Tensor) {
	problem, random := Must(conv.ParseProblem(shape)), rand.New(rand.NewPCG(1, 2))
	w, x := tensor.New(tensor.Int8, problem.Weights...), tensor.New(tensor.Int8, problem.Input...)
	Fill(random, w.Bytes())
	Fill(random, x.Bytes())
	bytes := quant.Params{Type: tensor.Int8, Zero: -5}
	return conv.Layer{
		Window: problem.Window, Groups: problem.Groups, Weights: Must(p.Prune(w)), Input: bytes,
		Output: quant.Requant{Params: bytes, Channels: []quant.Channel{{Bias: 77, Gain: 0.001}}},
	}, x
}

func TestSparsityIsFound(t *testing.T) {
	EachTier(t, func(t *testing.T, tier *asm.Tier) {
		algorithm := func(shape, pattern string) conv.Algorithm {
			var p prune.Pattern
			require.NoError(t, p.UnmarshalText([]byte(pattern)))
			l, x := plainLayer(shape, p)
			return checkPlan(t, rand.New(rand.NewPCG(1, 2)), l, x, Must(conv.Reference(l, x)), conv.Options{ISA: tier.ISA}).Algorithm()
		}
		for _, pattern := range []string{"2:4", "2:8", "4:16", "8:16", "4:32", "8:32", "1:4", "3:64"} {
			assert.Equal(t, conv.Sparse, algorithm("ic64ih5oc40kh3ph1", pattern), pattern)
		}
		assert.Equal(t, conv.Direct, algorithm("ic64ih5oc40kh3ph1", "dense"))
		assert.Equal(t, conv.Direct, algorithm("ic3ih9oc16kh3", "4:16"))
		assert.Equal(t, conv.Depthwise, algorithm("g24ic24ih9oc24kh5", "4:16"))
	})
}

// These are too large for the property test, and cross the limits of tiles and staging.
func TestLargeAndOddShapes(t *testing.T) {
	for _, shape := range []string{
		"ic2100ih9oc9kh1", "ic700ih17oc3kh3ph1", "g17ic17ih5iw700oc17kh3ph1", "g16ic16ih700iw3oc16kh3sh2ph1", "g2ic2ih40oc2kh31ph15",
		"ic2ih90oc2kh3ph40dh39", "ic3ih200oc5kh2sh50", "ic1ih1oc1kh1ph40", "t1ic2ih2oc3kh1sh40", "t1g3ic3ih3oc3kh16sh8ph4",
		"ic2ih1iw3000oc2kh1kw9", "mb300ic5ih1oc3kh1", "mb9g4ic4ih1iw40oc4kh1kw3sh2ph0pw1", "t1mb3ic2ih1iw5oc2kh1kw3sh2",
		"ic1ih2oc1kh2sh500000000ph1000000dh1000000",
	} {
		t.Run(shape, func(t *testing.T) {
			l, x := plainLayer(shape, prune.Pattern{})
			checkEverywhere(t, l, x, Must(conv.Reference(l, x)))
		})
	}
}

func TestWarmRunsAllocateNothing(t *testing.T) {
	EachTier(t, func(t *testing.T, tier *asm.Tier) {
		conv.ShareSmallJobs(t)
		check := func(name string, run func() error) {
			for range 20 { // until the helpers have their workspaces too
				require.NoError(t, run())
			}
			assert.Zero(t, testing.AllocsPerRun(100, func() { _ = run() }), name)
		}
		for _, shape := range []string{"ic20ih7oc20kh3ph1", "g20ic20ih9oc20kh3ph1", "g20ic20ih9oc20kh5sh2", "t1ic4ih5oc4kh3sh2"} {
			l, x := plainLayer(shape, prune.Pattern{DN: 4, TN: 16})
			for threads, form := range []layout.Layout{layout.NCHW, layout.NHWC, layout.Blocked(16)} {
				plan := Must(conv.NewPlan(l, x.Shape(), conv.Options{In: form, Out: form, ISA: tier.ISA, Threads: threads}))
				dst, src := plan.NewOutput(), Must(form.Arrange(x))
				check(shape, func() error { return plan.Run(dst, src) })
			}
		}
		product := conv.Product{M: 9, K: 33, N: 35, A: quant.Params{Type: tensor.Int8}, B: tensor.Uint8, BZeros: []int32{3}}
		m := Must(conv.NewMatMul(product, conv.Options{ISA: tier.ISA}))
		dst, a, b := tensor.New(tensor.Int32, 9, 35), tensor.New(tensor.Int8, 9, 33), tensor.New(tensor.Uint8, 33, 35)
		check("MatMul", func() error { return m.Run(dst, a, b) })
	})
}

func TestConcurrentRuns(t *testing.T) {
	conv.ShareSmallJobs(t)
	var runs sync.WaitGroup
	for _, shape := range []string{"ic20ih18oc20kh3ph1", "g32ic32ih20oc32kh3ph1"} {
		l, x := plainLayer(shape, prune.Pattern{DN: 2, TN: 4})
		plan, want := Must(conv.NewPlan(l, x.Shape(), conv.Options{Threads: 3})), Must(conv.Reference(l, x))
		for range 4 {
			runs.Go(func() {
				for range 5 {
					y := plan.NewOutput()
					if assert.NoError(t, plan.Run(y, x)) {
						assert.True(t, y.Equal(want))
					}
					runtime.GC()
				}
			})
		}
	}
	runs.Wait()
}

func TestPlanCopiesWhatItKeeps(t *testing.T) {
	l, x := plainLayer("ic8ih5oc8kh3", prune.Pattern{})
	l.Output.Clip, l.Output.Leak = &quant.Clip{Min: -100, Max: 100}, &quant.Channel{Gain: 0.5}
	shape, want := x.Shape(), Must(conv.Reference(l, x))
	plan := Must(conv.NewPlan(l, shape, conv.Options{ISA: asm.Go}))
	clear(l.Weights.Bytes())
	clear(l.Output.Channels)
	clear(shape)
	*l.Output.Clip, *l.Output.Leak = quant.Clip{}, quant.Channel{}
	y := plan.NewOutput()
	require.NoError(t, plan.Run(y, x))
	Equal(t, want, y)
}

func TestBadLayersAreRefused(t *testing.T) {
	for message, spoil := range map[string]func(*conv.Layer){
		"weights: tensor: not set":          func(l *conv.Layer) { l.Weights = tensor.Tensor{} },
		"weights: type is float32":          func(l *conv.Layer) { l.Weights = l.Weights.As(tensor.Float32) },
		"weight shape is 6x36":              func(l *conv.Layer) { l.Weights = l.Weights.Reshape(6, 36) },
		"take 3 channels, but input":        func(l *conv.Layer) { l.Weights = l.Weights.Slice(1, 0, 3) },
		"4 groups do not divide":            func(l *conv.Layer) { l.Groups = 4 },
		"stride is [-1 0]":                  func(l *conv.Layer) { l.Stride = [2]int{-1, 0} },
		"padding is [0 -1 0 0]":             func(l *conv.Layer) { l.Pad[1] = -1 },
		"no output: 5 input columns":        func(l *conv.Layer) { l.Dilation[1] = 3 },
		"over the limit of 2147483647":      func(l *conv.Layer) { l.Pad = [4]int{1 << 20, 1 << 20, 0, 0} },
		"multiply to more than 65536":       func(l *conv.Layer) { l.Transposed, l.Stride = true, [2]int{300, 300} },
		"2 weight zero points for 6":        func(l *conv.Layer) { l.WeightZeros = []int32{0, 0} },
		"weights: zero point 128":           func(l *conv.Layer) { l.WeightZeros = []int32{128} },
		"input: type is no type":            func(l *conv.Layer) { l.Input = quant.Params{} },
		"output: type is int16":             func(l *conv.Layer) { l.Output.Type = tensor.Int16 },
		"0 sets of constants for 6 channel": func(l *conv.Layer) { l.Output.Channels = nil },
	} {
		l, x := plainLayer("ic4ih5oc6kh3", prune.Pattern{})
		spoil(&l)
		_, err := conv.Reference(l, x)
		require.ErrorContains(t, err, message)
		_, err = conv.NewPlan(l, x.Shape(), conv.Options{})
		require.ErrorContains(t, err, message)
	}
}

func TestBadOptionsAndTensorsAreRefused(t *testing.T) {
	l, x := plainLayer("ic4ih5oc4kh3ph1", prune.Pattern{})
	for message, o := range map[string]conv.Options{
		"Threads is -1": {Threads: -1}, "not available": {ISA: 99}, "unknown algorithm": {Algorithm: 99},
		"depthwise algorithm needs": {Algorithm: conv.Depthwise}, "block size is 0": {In: layout.Blocked(0)},
		"blocks of channels only": {Out: Must(layout.Parse("nchw4w"))},
	} {
		_, err := conv.NewPlan(l, x.Shape(), o)
		require.ErrorContains(t, err, message)
	}
	plan := Must(conv.NewPlan(l, x.Shape(), conv.Options{}))
	y := plan.NewOutput()
	require.ErrorContains(t, plan.Run(x, x), "overlaps a source")
	require.ErrorContains(t, plan.Run(y, x.Slice(2, 0, 4)), "input in layout nchw: tensor is int8 1x4x4x5, want int8 1x4x5x5")
	require.ErrorContains(t, plan.Run(tensor.Tensor{}, x), "output in layout nchw: tensor: not set")
	require.ErrorContains(t, plan.Run(tensor.Strided(make([]int8, 25), y.Shape(), []int{0, 0, 5, 1}), x), "overlaps itself")

	product := conv.Product{M: 2, K: 3, N: 3, A: l.Input, B: tensor.Int8, Output: l.Output}
	a, b := tensor.New(tensor.Int8, 2, 3), tensor.New(tensor.Int8, 3, 3)
	m := Must(conv.NewMatMul(product, conv.Options{}))
	require.ErrorContains(t, m.Run(a, a, b), "overlaps a source")
	require.ErrorContains(t, m.Run(a.Clone(), a, a), "b: tensor is int8 2x3, want int8 3x3")
	product.K = conv.MaxDepth + 1
	_, err := conv.NewMatMul(product, conv.Options{})
	require.ErrorContains(t, err, "K up to")
}

func TestSamePadding(t *testing.T) {
	for _, transposed := range []bool{false, true} {
		for size := 1; size < 12; size++ {
			for stride := 1; stride < 5; stride++ {
				w := conv.Window{Stride: [2]int{stride, stride}, Dilation: [2]int{1, 3}, Transposed: transposed}.Same([2]int{2, 3}, [2]int{size, size})
				out := Must(conv.Problem{Window: w, Input: tensor.Shape{1, 1, size, size}, Weights: tensor.Shape{1, 1, 2, 3}}.Output())
				want := map[bool]int{false: (size + stride - 1) / stride, true: size * stride}[transposed]
				require.Equal(t, tensor.Shape{1, 1, want, want}, out)
			}
		}
	}
	assert.Equal(t, [4]int{0, 1, 1, 1}, conv.Window{Stride: [2]int{2, 2}}.Same([2]int{3, 3}, [2]int{224, 225}).Pad)
}
