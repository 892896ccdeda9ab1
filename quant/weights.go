package quant

import (
	"cmp"
	"math"

	"github.com/saffron/saffron/tensor"
)

// WeightScheme says how to quantize weights. The zero value is symmetric int8, per channel, over all
// values. Its fields mean what those of [Scheme] do.
type WeightScheme struct {
	Type       tensor.Type
	Asymmetric bool
	PerTensor  bool // one scale and zero point for all output channels
	PowerOfTwo bool
	Estimator  Estimator
	Percentile float64
}

// Weights are quantized weights. In output channel o, which is the first axis, they stand for
// Scales[o] * (Values - Zeros[o]).
type Weights struct {
	Values tensor.Tensor
	Scales []float32
	Zeros  []int32
}

// Quantize quantizes float32 weights on their own. A weight of 0 stays exactly 0. For a layer with a
// bias, use [Spec.Quantize].
func (s WeightScheme) Quantize(w tensor.Tensor) (Weights, error) {
	return s.quantize(w, nil, func(scale, _ float64) float64 { return scale })
}

// Quantize quantizes a layer's float32 weights and derives its output stage. The bias may be nil.
//
// It enlarges a weight scale where the rule needs that: so that the bias fits, so that the multiplier
// of a dead channel is not zero, and so that a narrow multiplier is exact.
func (s Spec) Quantize(w tensor.Tensor, bias []float32, scheme WeightScheme) (Weights, Requant, error) {
	if err := s.check(); err != nil {
		return Weights{}, Requant{}, err
	}
	q, err := scheme.quantize(w, bias, func(scale, bias float64) float64 {
		return s.usableScale(scale, bias, scheme.PowerOfTwo)
	})
	if err != nil {
		return Weights{}, Requant{}, err
	}
	r, err := s.Requant(q.Scales, bias)
	return q, r, err
}

// usableScale returns the least weight scale from the given one up that the rule can work with.
func (s Spec) usableScale(scale, bias float64, powerOfTwo bool) float64 {
	in, out := float64(s.Input.Scale), float64(s.Output.Scale)
	scale = max(scale, math.Ldexp(out/in, -min(s.Format.maxShift(), 31)), smallestScale/in)
	if s.Rule != SAF && !s.Format.BiasAfter {
		// At most a quarter of int32, so that sums still have room beside it.
		scale = max(scale, bias/in/float64(min(largest(s.Format.biasBits()), 1<<29)))
	}
	if s.Rule == Fixed && !powerOfTwo {
		ratio := in * scale / out
		shift := s.Format.shiftFor(ratio, bias/out, math.Ceil)
		// A multiplier with more bits than a float32 scale is exact enough as it is.
		if m := math.Ceil(math.Ldexp(ratio, shift)); m < 1<<23 {
			scale = math.Ldexp(m, -shift) * out / in
		}
	}
	return scale
}

// quantize lets usable raise each scale, given the largest magnitude of the biases that share it.
func (s WeightScheme) quantize(w tensor.Tensor, bias []float32, usable func(scale, bias float64) float64) (Weights, error) {
	rows, err := weightRows(w)
	if err != nil {
		return Weights{}, err
	}
	scheme, schemeErr := Scheme{s.Type, !s.Asymmetric, s.PowerOfTwo, s.Estimator, s.Percentile}.withDefaults()
	if bias, err = checkedBias(bias, len(rows)); err != nil || schemeErr != nil {
		return Weights{}, cmp.Or(err, schemeErr)
	}
	sharing := 1
	if s.PerTensor {
		sharing = len(rows)
	}
	q := Weights{Scales: make([]float32, len(rows)), Zeros: make([]int32, len(rows))}
	values := make([]int32, w.Len())
	lo, hi := scheme.codes()
	for first := 0; first < len(rows); first += sharing {
		r, biases := scheme.rangeOf(rows[first:][:sharing]...), Range{}.including(bias[first:][:sharing])
		p := scheme.params(r, usable(float64(scheme.params(r, 0).Scale), float64(max(-biases.Min, biases.Max))))
		for o := first; o < first+sharing; o++ {
			q.Scales[o], q.Zeros[o] = p.Scale, p.Zero
			p.quantize(values[o*len(rows[o]):], rows[o], lo, hi)
		}
	}
	q.Values, err = typed(values, w.Shape(), scheme.Type)
	return q, err
}
