package prune_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/prune"
	"github.com/saffron/saffron/tensor"
)

func TestMain(m *testing.M) { Main(m) }

var twoOfFour = prune.Pattern{DN: 2, TN: 4}

func randomCase(random *rand.Rand) (prune.Pattern, tensor.Tensor) {
	tn := 4 << random.IntN(5)
	w := tensor.New(tensor.Int8, 1+random.IntN(3), 1+random.IntN(3*tn), 1+random.IntN(2), 1+random.IntN(3))
	bits := Pick[byte](random, 0xff, 0x83)
	for i, b := range Fill(random, w.Bytes()) {
		w.Bytes()[i] = b & bits
	}
	return prune.Pattern{DN: 1 + random.IntN(tn), TN: tn}, w
}

func TestBlocksRunOverInputChannels(t *testing.T) {
	w := tensor.Of([]float32{9, 1, 8, 2, 7, 3, 6, 4}, 1, 4, 1, 2)
	assert.Equal(t, []float32{9, 0, 8, 0, 0, 3, 0, 4}, Values[float32](Must(twoOfFour.Prune(w))))
}

// A weight is kept exactly if fewer than DN of its block beat it: by magnitude, and then by channel.
func TestMaskKeepsTheLargest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, w := randomCase(Random(t))
		inputs := w.Dim(1)
		values, keep := Values[int32](w.Transpose(0, 2, 3, 1).As(tensor.Int32)), Values[uint8](Must(p.Mask(w)).Transpose(0, 2, 3, 1))
		for i, v := range values {
			c, better := i%inputs, 0
			for other := c / p.TN * p.TN; other < min(c/p.TN*p.TN+p.TN, inputs); other++ {
				if u := values[i-c+other]; u*u > v*v || u*u == v*v && other < c {
					better++
				}
			}
			require.Equal(t, better < p.DN, keep[i] == 1, "%v, element %d", p, i)
		}
		pruned := Must(p.Prune(w))
		require.True(t, Must(p.Fits(pruned)))
		require.True(t, Must(Must(prune.Find(pruned)).Fits(pruned)))
	})
}

func TestUnstructured(t *testing.T) {
	w := tensor.Of([]float32{2, -2, 5, 0.5, 2, -9}, 2, 3)
	for sparsity, want := range map[float64][]uint8{0: {1, 1, 1, 1, 1, 1}, 0.3: {1, 1, 1, 0, 0, 1}, 0.5: {1, 0, 1, 0, 0, 1}, 1: {0, 0, 0, 0, 0, 0}} {
		assert.Equal(t, want, Must(prune.Unstructured(w, sparsity)).Bytes(), sparsity)
	}
	_, err := prune.Unstructured(w, 75)
	require.ErrorContains(t, err, "sparsity is 75")
}

func TestFind(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, inputs := range []int{64, 48, 100} {
		values := make([]float32, 32*inputs*9)
		for i := range values {
			values[i] = float32(random.NormFloat64())
		}
		for _, p := range []prune.Pattern{{}, twoOfFour, {DN: 2, TN: 8}, {DN: 4, TN: 16}, {DN: 8, TN: 32}, {DN: 5, TN: 64}} {
			assert.Equal(t, p, Must(prune.Find(Must(p.Prune(tensor.Of(values, 32, inputs, 3, 3))))), "%d inputs", inputs)
		}
	}
	rgb := tensor.Of([]int8{1, 2, 3}, 1, 3)
	assert.Equal(t, prune.Pattern{}, Must(prune.Find(rgb)))
	assert.False(t, Must(twoOfFour.Fits(rgb)))
}

func TestBadInput(t *testing.T) {
	_, err := twoOfFour.Mask(tensor.Of([]float32{1, float32(math.NaN())}, 1, 2))
	require.ErrorContains(t, err, "weights: element [0 1] is NaN")
	_, err = twoOfFour.Mask(tensor.Of([]float32{1, 2}))
	require.ErrorContains(t, err, "want output and input channels first")
	_, err = prune.Apply(tensor.New(tensor.Int8, 2, 2), tensor.New(tensor.Uint8, 4))
	require.ErrorContains(t, err, "mask")
	for text, message := range map[string]string{"4:12": "block size is 12", "17:16": "keeps 17", "0:16": "keeps 0", "0:0": "want dn:tn", "75%": "want dn:tn"} {
		require.ErrorContains(t, new(prune.Pattern).UnmarshalText([]byte(text)), message)
	}
}

func FuzzPattern(f *testing.F) {
	f.Add("4:16")
	f.Add("dense")
	f.Fuzz(func(t *testing.T, text string) {
		var p, again prune.Pattern
		if p.UnmarshalText([]byte(text)) == nil {
			require.NoError(t, again.UnmarshalText([]byte(p.String())))
			require.Equal(t, p, again)
		}
	})
}
