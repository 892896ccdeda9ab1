package quant_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/quant"
	"github.com/saffron/saffron/tensor"
)

// The values are those of the QuantizeLinear and DequantizeLinear examples in ONNX's specification.
func TestQuantizeAsONNX(t *testing.T) {
	p := quant.Params{Type: tensor.Uint8, Scale: 2, Zero: 128}
	assert.Equal(t, []uint8{128, 129, 130, 255, 1, 0}, Values[uint8](Must(p.Quantize(tensor.Of([]float32{0, 2, 3, 1000, -254, -1000})))))
	assert.Equal(t, []float32{-256, -250, 0, 254}, Values[float32](Must(p.Dequantize(tensor.Of([]uint8{0, 3, 128, 255})))))
	assert.Equal(t, []int8{0, 2, -2, 127}, Values[int8](Must(scaled(0x1p-100).Quantize(tensor.Of([]float32{0x1p-101, 0x3p-101, -0x5p-101, 3e38})))))
}

func TestParamsCoverTheirRange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := Random(t)
		size := math.Ldexp(1, random.IntN(200)-100)
		a, b := float32(size*random.NormFloat64()), float32(size*random.NormFloat64())
		s := quant.Scheme{Type: Pick(random, 0, tensor.Uint8, tensor.Int16), Symmetric: random.IntN(2) == 0, PowerOfTwo: random.IntN(2) == 0}
		x := tensor.Of([]float32{a, b, 0})
		p := Must(s.Fit("x", x))
		back := Values[float32](Must(p.Dequantize(Must(p.Quantize(x)))))
		require.InDeltaSlice(t, []float32{a, b, 0}, back, 0.52*float64(p.Scale))
		require.Zero(t, back[2])
		fraction, _ := math.Frexp(float64(p.Scale))
		require.True(t, fraction == 0.5 || !s.PowerOfTwo)
		require.Less(t, p.Scale, max(a, -a, b, -b)/63)
	})
}

func TestSchemeCorners(t *testing.T) {
	assert.Equal(t, int8s, Must(quant.Scheme{Symmetric: true}.Params(quant.Range{})))
	assert.Equal(t, quant.Params{Type: tensor.Uint8, Scale: 1, Zero: 128}, Must(quant.Scheme{Type: tensor.Uint8, Symmetric: true}.Params(quant.Range{Max: 127})))
	assert.Equal(t, quant.Params{Type: tensor.Int8, Scale: 1, Zero: -128}, Must(quant.Scheme{}.Params(quant.Range{Min: 9, Max: 255})))
	_, err := quant.Scheme{}.Params(quant.Range{Min: 1})
	require.ErrorContains(t, err, "not a finite interval")
	_, err = quant.Scheme{Percentile: 0.99}.Params(quant.Range{})
	require.ErrorContains(t, err, "percentile is 0.99")
	_, err = quant.Scheme{}.Fit("x", tensor.New(tensor.Float32, 0))
	require.ErrorContains(t, err, "no values")
}

func observe(batches ...[]float32) *quant.Observer {
	var o quant.Observer
	for _, b := range batches {
		Must(0, o.Add("x", tensor.Of(b)))
	}
	return &o
}

func TestPercentile(t *testing.T) {
	values := make([]float32, 1000)
	for i := range values {
		values[i] = float32(i - 500)
	}
	values[0], values[999] = -1e30, 1e30
	r := Must(observe(values).Range(quant.Scheme{Estimator: quant.Percentile, Percentile: 99}))
	assert.InDelta(t, -490, r.Min, 0.5)
	assert.InDelta(t, 489, r.Max, 0.5)
	assert.Equal(t, quant.Range{Min: -1e30, Max: 1e30}, Must(observe(values).Range(quant.Scheme{Estimator: quant.Percentile, Percentile: 100})))

	mostlyZero := append(make([]float32, 1000), 7)
	assert.Equal(t, quant.Range{Max: 7}, Must(observe(mostlyZero).Range(quant.Scheme{Estimator: quant.Percentile, Percentile: 99})))
}

func TestLeastErrorIsAsGoodAsSearchingTheData(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := make([]float32, 100_000)
	for i := range values {
		values[i] = float32(random.ExpFloat64() * Pick(random, 1.0, 1, -0.3))
	}
	x := tensor.Of(values)
	sqnr := func(p quant.Params) float64 { return Must(quant.SQNR(x, Must(p.Dequantize(Must(p.Quantize(x)))))) }
	for _, symmetric := range []bool{false, true} {
		s := quant.Scheme{Symmetric: symmetric}
		whole, best := Must(observe(values).Range(s)), 0.0
		for share := float32(1); share > 0.5; share -= 0.03 {
			best = max(best, sqnr(Must(s.Params(quant.Range{Min: whole.Min * share, Max: whole.Max * share}))))
		}
		minMax := sqnr(Must(s.Params(whole)))
		s.Estimator = quant.LeastError
		got := Must(s.Fit("x", x))
		assert.Greater(t, sqnr(got), max(best-0.02, minMax))
		assert.Equal(t, got, Must(observe(values[500:], values[:500]).Params(s)), "the order of samples matters")
	}
}

func TestLeastErrorKeepsExactGrids(t *testing.T) {
	pixels := make([]float32, 256)
	for i := range pixels {
		pixels[i] = float32(i)
	}
	got := Must(observe(pixels).Params(quant.Scheme{Type: tensor.Uint8, Estimator: quant.LeastError}))
	assert.Equal(t, quant.Params{Type: tensor.Uint8, Scale: 1}, got)
}
