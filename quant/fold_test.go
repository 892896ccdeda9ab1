package quant_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/quant"
	"github.com/saffron/saffron/tensor"
)

func TestFoldNegativeAndZeroGamma(t *testing.T) {
	bn := quant.BatchNorm{Gamma: []float32{-2, 0}, Beta: []float32{1, 1}, Mean: []float32{3, 3}, Variance: []float32{3.75, 3.75}, Epsilon: 0.25}
	original := tensor.Of([]float32{0.5, 0.5}, 2, 1)
	w, bias, err := bn.Fold(original, []float32{1, 1})
	require.NoError(t, err)
	assert.Equal(t, []float32{-0.5, 0}, Values[float32](w))
	assert.Equal(t, []float32{3, 1}, bias)
	assert.Equal(t, []float32{0.5, 0.5}, Values[float32](original))
	for _, s := range specs(int8s, int8s) {
		q, r, err := s.Quantize(w, bias, quant.WeightScheme{})
		require.NoError(t, err)
		for o, want := range []int64{-2, 1} {
			assert.Equal(t, want, r.Apply(o, 10*int64(Values[int8](q.Values)[o])), "%+v", s)
		}
	}
}

func TestFoldZeroVariance(t *testing.T) {
	zero, one := []float32{0}, tensor.Of([]float32{1}, 1, 1)
	bn := quant.BatchNorm{Gamma: []float32{1}, Beta: zero, Mean: zero, Variance: zero, Epsilon: 0.001}
	w, _, err := bn.Fold(one, nil)
	require.NoError(t, err)
	assert.InDelta(t, 31.6228, Values[float32](w)[0], 1e-4)

	bn.Epsilon = 0
	_, _, err = bn.Fold(one, nil)
	require.ErrorContains(t, err, "variance[0] + epsilon is 0 + 0")
	bn.Beta = nil
	_, _, err = bn.Fold(one, nil)
	require.ErrorContains(t, err, "beta has 0 values for 1 output channels")
}
