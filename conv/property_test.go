package conv_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/conv"
	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/tensor"
)

// checkPlan runs a plan on views beside guard pages, and compares it with want, which is NCHW.
func checkPlan(t T, random *rand.Rand, l conv.Layer, x, want tensor.Tensor, o conv.Options) *conv.Plan {
	t.Helper()
	plan, err := conv.NewPlan(l, x.Shape(), o)
	require.NoError(t, err)
	about := fmt.Sprintf("%v by %v, rule %v, %+v", l.Problem(x.Shape()), plan.Algorithm(), l.Output.Rule, o)

	// The input's padding lanes stay random, since a plan must ignore them.
	arranged, inUse := Must(o.In.Arrange(x)), Must(o.In.Arrange(tensor.Of(bytes.Repeat([]byte{1}, x.Len()), x.Shape()...)))
	for i, used := range inUse.Bytes() {
		if used == 0 {
			arranged.Bytes()[i] = byte(random.Uint32())
		}
	}
	src := View(t, random, x.Type(), arranged.Shape(), random.IntN(3) == 0)
	Store(src, arranged)
	before := bytes.Clone(src.Bytes())

	want = Must(o.Out.Arrange(want))
	dst := View(t, random, want.Type(), want.Shape(), random.IntN(3) == 0)
	Writes(t, dst, want, func() error { return plan.Run(dst, src) }, about)
	require.True(t, bytes.Equal(before, src.Bytes()), "the input changed: %s", about)
	return plan
}

func randomOptions(random *rand.Rand, tier *asm.Tier) conv.Options {
	return conv.Options{
		In: randomLayout(random), Out: randomLayout(random), Threads: Pick(random, 0, 1, 2, 3, 7), ISA: tier.ISA,
		Algorithm: Pick(random, conv.Auto, conv.Auto, conv.Auto, conv.Auto, conv.Direct, conv.Sparse),
	}
}

func TestPlanEqualsReference(t *testing.T) {
	EachTier(t, func(t *testing.T, tier *asm.Tier) {
		rapid.Check(t, func(t *rapid.T) {
			random := Random(t)
			conv.ShareSmallJobs(t)
			l, x := randomLayer(random, randomProblem(random, Pick[int64](random, 50_000, 400_000, 3_000_000)))
			checkPlan(t, random, l, x, Must(conv.Reference(l, x)), randomOptions(random, tier))
		})
	})
}

func TestMatMulEqualsReference(t *testing.T) {
	EachTier(t, func(t *testing.T, tier *asm.Tier) {
		rapid.Check(t, func(t *rapid.T) {
			random := Random(t)
			conv.ShareSmallJobs(t)
			size := func(limits ...int) int { return 1 + random.IntN(Pick(random, limits...)) }
			m, k, n := size(1, 20, 300), size(5, 40, 150), size(4, 40, 150)
			l, x := randomLayer(random, conv.Problem{Input: tensor.Shape{1, k, 1, m}, Weights: tensor.Shape{n, k, 1, 1}})
			checkMatMul(t, random, l, x, conv.Options{ISA: tier.ISA, Threads: Pick(random, 1, 2, 5)})
		})
	})
}

// checkMatMul runs a 1x1 layer on a single row as a product of matrices with random strides.
func checkMatMul(t T, random *rand.Rand, l conv.Layer, x tensor.Tensor, o conv.Options) {
	t.Helper()
	m, k, n := x.Dim(3), x.Dim(1), l.Weights.Dim(0)
	matrix := func(typ tensor.Type, rows, cols int) tensor.Tensor {
		if random.IntN(2) == 0 {
			return View(t, random, typ, tensor.Shape{cols, rows}, true).Transpose(1, 0)
		}
		return View(t, random, typ, tensor.Shape{rows, cols}, true)
	}
	product, err := conv.NewMatMul(conv.Product{M: m, K: k, N: n, A: l.Input, B: l.Weights.Type(), BZeros: l.WeightZeros, Output: l.Output}, o)
	require.NoError(t, err)
	a, b, dst := matrix(x.Type(), m, k), matrix(l.Weights.Type(), k, n), matrix(l.Output.OutputType(), m, n)
	_ = product.Run(dst, a, b) // on other operands first, of which nothing may remain
	Store(a, x.Reshape(k, m).Transpose(1, 0))
	Store(b, l.Weights.Reshape(n, k).Transpose(1, 0))
	want := Must(conv.Reference(l, x)).Reshape(n, m).Transpose(1, 0)
	Writes(t, dst, want, func() error { return product.Run(dst, a, b) }, "%dx%dx%d", m, k, n)
}

func TestWinogradEqualsReference(t *testing.T) {
	EachTier(t, func(t *testing.T, tier *asm.Tier) {
		rapid.Check(t, func(t *rapid.T) {
			random := Random(t)
			conv.ShareSmallJobs(t)
			size := func(limits ...int) int { return 1 + random.IntN(Pick(random, limits...)) }
			p := conv.Problem{Window: conv.Window{Pad: [4]int{random.IntN(4), 1, 1, random.IntN(4)}}}
			p.Input = Pick(random, tensor.Shape{size(2), size(40), 1 + size(12), 1 + size(12)}, tensor.Shape{1, size(5), 1 + size(30), 1 + size(20, 150)})
			p.Weights = tensor.Shape{size(8, 50), p.Input[1], 3, 3}
			l, x := randomLayer(random, p)
			o := randomOptions(random, tier)
			o.Algorithm = conv.Winograd
			if _, err := conv.NewPlan(l, p.Input, o); err != nil {
				require.Regexp(t, "from its zero point|int64 sums", err.Error())
				o.Algorithm = conv.Auto
			}
			checkPlan(t, random, l, x, Must(conv.Reference(l, x)), o)
		})
	})
}
