package layout_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/saffron/saffron/asm"
	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/layout"
	"github.com/saffron/saffron/tensor"
)

func TestMain(m *testing.M) { Main(m) }

// byDefinition arranges x one element at a time, by the formula on layout.Axis. Padding holds fill.
func byDefinition(l layout.Layout, x tensor.Tensor, fill byte) tensor.Tensor {
	shape, axes, size := Must(l.Shape(x.Shape())), Must(l.Axes()), x.Type().Size()
	var offsets [4][]int
	for axis := range offsets {
		offsets[axis] = make([]int, x.Dim(axis))
	}
	for k, a := range axes {
		for i := range offsets[a.Of] {
			offsets[a.Of][i] += i / a.Unit % shape[k] * shape[k+1:].Len() * size
		}
	}
	out := tensor.New(x.Type(), shape...)
	data, values := out.Bytes(), x.Bytes()
	for i := range data {
		data[i] = fill
	}
	for _, n := range offsets[0] {
		for _, c := range offsets[1] {
			for _, h := range offsets[2] {
				for _, w := range offsets[3] {
					values = values[copy(data[n+c+h+w:][:size], values):]
				}
			}
		}
	}
	return out
}

func randomLayout(random *rand.Rand) layout.Layout {
	switch random.IntN(8) {
	case 0, 1:
		return layout.NCHW
	case 2:
		return layout.NHWC
	case 3, 4, 5:
		return layout.Blocked(Pick(random, 4, 8, 16, 16, 32, 64, 1+random.IntN(20)))
	}
	tag := ""
	for _, axis := range random.Perm(4) {
		tag += "nchw"[axis : axis+1]
	}
	for range random.IntN(4) {
		tag += fmt.Sprintf("%d%c", 1+random.IntN(5), "nchw"[random.IntN(4)])
	}
	return Must(layout.Parse(tag))
}

func TestConvertPutsEveryElementInItsPlace(t *testing.T) {
	EachTier(t, func(t *testing.T, tier *asm.Tier) {
		t.Setenv("SAFFRON_ISA", tier.ISA.String())
		rapid.Check(t, func(t *rapid.T) {
			random := Random(t)
			size := func(limits ...int) int { return 1 + random.IntN(Pick(random, limits...)) }
			shape := Pick(random,
				tensor.Shape{size(1, 3), size(4, 20, 70), size(5, 12), size(8, 40)},
				tensor.Shape{size(1, 3), 4 << random.IntN(4), size(5, 12), size(8, 40)},
				tensor.Shape{1, size(300), size(3), size(70)},
				tensor.Shape{1, size(20, 40), 32, 64}, // planes that share cache sets
			)
			x := tensor.New(Pick(random, tensor.Int8, tensor.Uint8, tensor.Int8, tensor.Int16, tensor.Float32, tensor.Int64), shape...)
			Fill(random, x.Bytes())
			from, to := randomLayout(random), randomLayout(random)
			arranged, want := byDefinition(from, x, 0xee), byDefinition(to, x, 0)
			src := View(t, random, x.Type(), arranged.Shape(), random.IntN(4) == 0)
			dst := View(t, random, x.Type(), want.Shape(), random.IntN(4) == 0)
			Store(src, arranged)
			Writes(t, dst, want, func() error { return layout.Convert(dst, to, src, from, shape) }, "%v %v from %v to %v", x.Type(), shape, from, to)
		})
	})
}

func TestConvertRefuses(t *testing.T) {
	shape := tensor.Shape{1, 3, 2, 2}
	x, nhwc := tensor.New(tensor.Int8, shape...), tensor.New(tensor.Int8, 1, 2, 2, 3)
	for message, err := range map[string]error{
		"destination in nhwc: tensor is int8 1x3x2x2, want int8 1x2x2x3": layout.Convert(x.Clone(), layout.NHWC, x, layout.NCHW, shape),
		"tensor is uint8 1x2x2x3, want int8":                             layout.Convert(nhwc.As(tensor.Uint8), layout.NHWC, x, layout.NCHW, shape),
		"source in nchw4c":                                               layout.Convert(nhwc, layout.NHWC, x, layout.Blocked(4), shape),
		"source: tensor: not set":                                        layout.Convert(nhwc, layout.NHWC, tensor.Tensor{}, layout.NCHW, shape),
		"overlaps a source":                                              layout.Convert(x.Reshape(1, 2, 2, 3), layout.NHWC, x, layout.NCHW, shape),
		"want 4 axes":                                                    layout.Convert(nhwc, layout.NHWC, x, layout.NCHW, shape[1:]),
		"block size is 0":                                                layout.Convert(nhwc, layout.Blocked(0), x, layout.NCHW, shape),
	} {
		require.ErrorContains(t, err, message)
	}
}

func TestEmptyTensorsConvert(t *testing.T) {
	got := Must(layout.Blocked(16).Arrange(tensor.New(tensor.Int8, 0, 3, 2, 2)))
	require.Equal(t, tensor.Shape{0, 1, 2, 2, 16}, got.Shape())
}
