package conv

import (
	"cmp"
	"fmt"

	"github.com/saffron/saffron/prune"
	"github.com/saffron/saffron/quant"
	"github.com/saffron/saffron/tensor"
)

// Trained is a float32 convolution with the batch normalization and activation that follow it.
type Trained struct {
	Window
	Groups     int
	Weights    tensor.Tensor    // (O, I, KH, KW)
	Bias       []float32        // may be nil
	BatchNorm  *quant.BatchNorm // may be nil
	Activation quant.Activation
	Slope      float32 // of a leaky ReLU
}

// Recipe says how to turn a [Trained] layer into a [Layer]. The zero value prunes nothing, and gives
// int8 activations with zero points, and symmetric int8 weights with one scale per channel, under the
// ONNX rule. Under the SAF rule, whose accelerator has no zero points, activations are symmetric too.
type Recipe struct {
	Sparsity      prune.Pattern
	Input, Output quant.Scheme
	Weights       quant.WeightScheme
	Rule          quant.Rule
	Format        quant.Format
}

// Quantize folds the batch normalization, prunes, and quantizes. It takes the ranges of the input and
// output from sample, a float32 (N, C, H, W) batch of typical inputs.
func (t Trained) Quantize(sample tensor.Tensor, r Recipe) (Layer, error) {
	t, err := t.Prune(r.Sparsity)
	if err != nil {
		return Layer{}, err
	}
	y, err := t.Eval(sample)
	if err != nil {
		return Layer{}, err
	}
	if r.Rule == quant.SAF {
		r.Input.Symmetric, r.Output.Symmetric = true, true
	}
	in, errIn := r.Input.Fit("input", sample)
	out, errOut := r.Output.Fit("output", y)
	if err := cmp.Or(errIn, errOut); err != nil {
		return Layer{}, err
	}
	spec := quant.Spec{Input: in, Output: out, Rule: r.Rule, Format: r.Format, Activation: t.Activation, Slope: t.Slope}
	w, requant, err := spec.Quantize(t.Weights, t.Bias, r.Weights)
	if err != nil {
		return Layer{}, err
	}
	l := Layer{Window: t.Window, Groups: t.Groups, Weights: w.Values, WeightZeros: w.Zeros, Input: in, Output: requant}
	_, err = l.OutputShape(sample.Shape())
	return l, err
}

// Prune returns the layer with its batch normalization folded in and its weights pruned to p.
func (t Trained) Prune(p prune.Pattern) (Trained, error) {
	t, err := t.folded()
	if err == nil {
		t.Weights, err = p.Prune(t.Weights)
	}
	return t, err
}

func (t Trained) folded() (_ Trained, err error) {
	if t.BatchNorm != nil {
		t.Weights, t.Bias, err = t.BatchNorm.Fold(t.Weights, t.Bias)
		t.BatchNorm = nil
	}
	return t, err
}

// Eval computes the layer in floating point on an (N, C, H, W) input, in plain loops.
func (t Trained) Eval(x tensor.Tensor) (tensor.Tensor, error) {
	t, err := t.folded()
	if err := cmp.Or(err, quant.CheckFinite("input", x), quant.CheckFinite("weights", t.Weights), quant.CheckFinite("bias", tensor.Of(t.Bias))); err != nil {
		return tensor.Tensor{}, err
	}
	out, err := t.outputShape(x.Shape(), t.Weights.Shape(), t.Groups)
	if err != nil {
		return tensor.Tensor{}, err
	}
	if len(t.Bias) != 0 && len(t.Bias) != out[1] {
		return tensor.Tensor{}, fmt.Errorf("conv: bias has %d values for %d output channels", len(t.Bias), out[1])
	}
	input, errInput := tensor.Data[float32](channelsLast(x).Contiguous())
	weights, errWeights := tensor.Data[float32](channelsLast(t.Weights).Contiguous())
	if err := cmp.Or(errInput, errWeights); err != nil {
		return tensor.Tensor{}, err
	}
	y := make([]float32, out.Len())
	// Products of float32 values are exact in float64, so a fused multiply-add changes nothing.
	for i, sum := range convolve[float32, float64](t.Window, input, x.Shape(), weights, t.Weights.Shape(), out) {
		if len(t.Bias) > 0 {
			sum += float64(t.Bias[i/out[2:].Len()%out[1]])
		}
		y[i] = t.Activation.Apply(float32(sum), t.Slope)
	}
	return tensor.Of(y, out...), nil
}
