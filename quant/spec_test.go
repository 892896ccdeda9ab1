package quant_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/quant"
	"github.com/saffron/saffron/tensor"
)

func scaled(scale float32) quant.Params { return quant.Params{Type: tensor.Int8, Scale: scale} }

// specs returns a Spec for each rule, and for some unusual datapaths.
func specs(in, out quant.Params) []quant.Spec {
	list := []quant.Spec{{Rule: quant.ONNX}, {Rule: quant.TFLite}, {Rule: quant.SAF}}
	for _, f := range []quant.Format{{}, {BiasAfter: true}, {MultiplierBits: 16, ShiftBits: 5}, {MultiplierBits: 12, BiasAfter: true, BiasBits: 32}} {
		list = append(list, quant.Spec{Rule: quant.Fixed, Format: f})
	}
	for i := range list {
		list[i].Input, list[i].Output = in, out
	}
	return list
}

func TestConstantsFromScales(t *testing.T) {
	channel := func(rule quant.Rule, in, weight, out, bias float32) quant.Channel {
		return Must(quant.Spec{Rule: rule, Input: scaled(in), Output: scaled(out)}.Requant([]float32{weight}, []float32{bias})).Channels[0]
	}
	assert.Equal(t, uint32(0x3b5a740e), math.Float32bits(channel(quant.SAF, 0.1, 0.01, 0.3, 0).Gain), "rounded once it ends in d")
	assert.Equal(t, quant.Channel{Gain: 0.25, Bias: 2}, channel(quant.ONNX, 0.5, 1, 2, 1.25))
	assert.Equal(t, quant.Channel{Multiplier: 1 << 30, Exponent: -1, Bias: 3}, channel(quant.TFLite, 0.5, 1, 2, 1.25))
	assert.Equal(t, quant.Channel{Multiplier: 1 << 30, Shift: 32, Bias: 3}, channel(quant.Fixed, 0.5, 1, 2, 1.25))
	assert.Equal(t, quant.Channel{Multiplier: 1 << 30, Exponent: 1}, channel(quant.TFLite, 1+0x1p-23, 1-0x1p-23, 1, 0), "rounds up to 2^31")
	assert.Equal(t, quant.Channel{}, channel(quant.TFLite, 1, 0x1p-33, 1, 0))
}

func TestBiasSurvivesTinyAndDeadWeights(t *testing.T) {
	for _, c := range []struct {
		weight, in, out, bias float32
		want                  int64
	}{{127e-9, 0.5, 0.1, 5, 50}, {0, 1, 0.25, 1.5, 6}, {1e-42, 100, 0.25, -1.5, -6}, {0, 1000, 0.001, 0.007, 7}, {0, 1, 1, 0, 0}} {
		for _, s := range specs(scaled(c.in), scaled(c.out)) {
			for _, scheme := range []quant.WeightScheme{{}, {PerTensor: true}, {Asymmetric: true, PowerOfTwo: true}} {
				w, r, err := s.Quantize(tensor.Of([]float32{c.weight, 0, 0}, 1, 3), []float32{c.bias}, scheme)
				require.NoError(t, err)
				assert.Equal(t, c.want, r.Apply(0, 0), "%+v under %+v", c, s)
				assert.True(t, w.Scales[0] > 0 && w.Scales[0] < 1)
				assert.EqualValues(t, w.Zeros[0], Values[int8](w.Values)[1])
			}
		}
	}
}

func TestGivenScalesThatLoseTheBiasAreRefused(t *testing.T) {
	for _, s := range specs(scaled(0.5), scaled(0.1)) {
		r, err := s.Requant([]float32{1e-9}, []float32{5})
		if s.Rule == quant.SAF || s.Format.BiasAfter {
			require.NoError(t, err)
			assert.EqualValues(t, 50, r.Apply(0, 0))
		} else {
			require.ErrorContains(t, err, "output channel 0: bias 5 does not fit 32 bits")
		}
	}
}

// Whatever the rule, an output is the real result of the quantized weights, give or take the rounding.
func TestOutputsFollowTheRealFunction(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := Random(t)
		in, out := scaled(float32(math.Ldexp(1+random.Float64(), random.IntN(20)-14))), ByteParams(random)
		weight := float32(math.Ldexp(random.NormFloat64(), random.IntN(20)-14))
		out.Scale = in.Scale * max(weight, -weight) * float32(0.5+4*random.Float64())
		bias := out.Scale * float32(30*random.NormFloat64())
		s := Pick(random, specs(in, out)...)
		if s.Activation = quant.Activation(random.IntN(4)); s.Activation == quant.LeakyReLU {
			s.Slope = 0.1
		}
		w, r, err := s.Quantize(tensor.Of([]float32{weight}, 1, 1), []float32{bias}, quant.WeightScheme{})
		if s.Rule == quant.SAF && out.Zero == -128 {
			require.ErrorContains(t, err, "never gives -128")
			return
		}
		require.NoError(t, err)
		q := int64(Values[int8](w.Values)[0])
		require.InEpsilon(t, weight, float32(q)*w.Scales[0], 0.005)
		lo, hi := out.Type.Limits()
		for x := int64(-128); x < 128; x++ {
			y := s.Activation.Apply(float32(x*q)*in.Scale*w.Scales[0]+bias, s.Slope)
			want := min(max(float64(y/out.Scale)+float64(out.Zero), float64(lo)), float64(hi))
			if s.Rule != quant.SAF || want > -127 {
				require.InDelta(t, want, r.Apply(0, x*q), 0.8, "%+v", s)
			}
		}
	})
}

func TestNarrowMultipliersAreExact(t *testing.T) {
	s := quant.Spec{Rule: quant.Fixed, Format: quant.Format{MultiplierBits: 2}, Input: scaled(0.3), Output: scaled(0.7)}
	w, r, err := s.Quantize(tensor.Of([]float32{1.1}, 1, 1), nil, quant.WeightScheme{})
	require.NoError(t, err)
	assert.Equal(t, quant.Channel{Multiplier: 1, Shift: 8}, r.Channels[0])
	assert.InEpsilon(t, 1.0/256, 0.3*w.Scales[0]/0.7, 1e-6)
}

func TestActivationLimits(t *testing.T) {
	out := quant.Params{Type: tensor.Int8, Scale: 2.4, Zero: -3} // 6 is 2.5 steps
	for _, s := range specs(int8s, out) {
		s.Activation = quant.ReLU
		assert.Equal(t, &quant.Clip{Min: -3, Max: 127}, Must(s.Requant([]float32{1}, nil)).Clip)
		s.Activation = quant.ReLU6
		assert.Equal(t, map[bool]int32{true: -1, false: 0}[s.Rule == quant.ONNX], Must(s.Requant([]float32{1}, nil)).Clip.Max, s.Rule)
	}
}

func TestNegativeScalesKeepTheirSign(t *testing.T) {
	for _, s := range specs(int8s, int8s) {
		r := Must(s.Requant([]float32{-0.5}, []float32{3}))
		assert.EqualValues(t, -2, r.Apply(0, 10), "%+v", s)
	}
}

func TestWeightSchemes(t *testing.T) {
	w := tensor.Of([]float32{-1, 0.5, 0, 2.54, 1, 0}, 2, 3)
	describe := func(s quant.WeightScheme) string {
		q := Must(s.Quantize(w))
		return fmt.Sprint(Values[int32](q.Values.As(tensor.Int32)), q.Zeros)
	}
	assert.Equal(t, "[-127 64 0 127 50 0] [0 0]", describe(quant.WeightScheme{}))
	assert.Equal(t, "[-50 25 0 127 50 0] [0 0]", describe(quant.WeightScheme{PerTensor: true}))
	assert.Equal(t, "[-64 32 0 81 32 0] [0 0]", describe(quant.WeightScheme{PowerOfTwo: true}))
	assert.Equal(t, "[0 255 170 255 100 0] [170 0]", describe(quant.WeightScheme{Type: tensor.Uint8, Asymmetric: true}))
}

func TestNonFiniteValuesAreNamed(t *testing.T) {
	for _, v := range []float64{math.NaN(), math.Inf(1)} {
		values, good := []float32{1, float32(v), -2}, []float32{1, 1, 1}
		x, w, at := tensor.Of(values), tensor.Of(good, 3, 1), fmt.Sprintf(": element [1] is %v", v)
		spec := quant.Spec{Input: int8s, Output: int8s}
		_, err := quant.Scheme{}.Fit("conv1/out", x)
		require.ErrorContains(t, err, "conv1/out"+at)
		_, err = int8s.Quantize(x)
		require.ErrorContains(t, err, "input"+at)
		_, _, err = spec.Quantize(x, nil, quant.WeightScheme{})
		require.ErrorContains(t, err, "weights"+at)
		_, _, err = spec.Quantize(w, values, quant.WeightScheme{})
		require.ErrorContains(t, err, "bias"+at)
		_, err = spec.Requant(values, nil)
		require.ErrorContains(t, err, "weight scales"+at)
		_, _, err = quant.BatchNorm{Gamma: good, Beta: good, Mean: values, Variance: good}.Fold(w, nil)
		require.ErrorContains(t, err, "mean"+at)
	}
}
