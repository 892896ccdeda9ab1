package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/saffron/saffron/bench"
	"github.com/saffron/saffron/conv"
	"github.com/saffron/saffron/internal/npy"
	"github.com/saffron/saffron/prune"
	"github.com/saffron/saffron/quant"
	"github.com/saffron/saffron/tensor"
)

type convCommand struct {
	Weights string `required:"" placeholder:"FILE" help:"Weights, OIHW."`
	Input   string `required:"" placeholder:"FILE" help:"Input, NCHW or CHW."`
	Out     string `required:"" placeholder:"FILE" help:"Where to write the output, with the input's axes."`

	Stride     []int         `default:"1" placeholder:"N" help:"One number, or rows,columns."`
	Dilation   []int         `default:"1" placeholder:"N" help:"One number, or rows,columns; 1 is none."`
	Pad        []int         `default:"0" placeholder:"N" help:"One number, rows,columns, or top,left,bottom,right."`
	Groups     int           `placeholder:"N" help:"Default: 1, or the channels of a depthwise layer."`
	Transposed bool          `help:"A transposed convolution; its weights are OIHW too."`
	Sparsity   prune.Pattern `default:"dense" help:"Pattern to prune to, such as 4:16."`
	machineFlags

	Float   floatFlags   `embed:"" group:"For float data"`
	Integer integerFlags `embed:"" group:"For integer data"`
}

type floatFlags struct {
	Bias       string           `placeholder:"FILE" help:"Bias."`
	Gamma      string           `name:"bn-gamma" and:"bn" placeholder:"FILE" help:"Batch normalization: scale."`
	Beta       string           `name:"bn-beta" and:"bn" placeholder:"FILE" help:"Batch normalization: shift."`
	Mean       string           `name:"bn-mean" and:"bn" placeholder:"FILE" help:"Batch normalization: running mean."`
	Variance   string           `name:"bn-var" and:"bn" placeholder:"FILE" help:"Batch normalization: running variance."`
	Epsilon    *float32         `placeholder:"X" help:"Batch normalization: the model's epsilon. Default: 1e-5."`
	Activation quant.Activation `default:"none" help:"none, relu, relu6 or leaky."`
	Slope      *float32         `placeholder:"X" help:"Slope of a leaky ReLU. Default: 0.01."`
	Rule       quant.Rule       `default:"onnx" help:"Rounding rule: onnx, tflite, fixed or saf."`
	Range      quant.Estimator  `default:"minmax" help:"Range of input and output: minmax, percentile or least-error."`
	Symmetric  bool             `help:"Give input and output no zero point, as the saf rule always does."`
	Quantized  bool             `help:"Write the int8 output, not the float32 values that it stands for."`
}

type integerFlags struct {
	InputZero  int32 `placeholder:"N" help:"Zero point of the input."`
	WeightZero int32 `placeholder:"N" help:"Zero point of the weights."`
}

func (*convCommand) Help() string {
	return `Float data is quantized to int8, with ranges from the given input, and the output is compared with the float layer's. If weights and input are both integers they are used as they are, and the output is the exact int32 sums. Either way the fast path is checked against the reference.

Example:

	saffron conv --weights w.npy --input x.npy --pad 1 --activation relu --sparsity 4:16 --out y.npy`
}

func (c *convCommand) Run(r *report) error {
	w, errWeights := npy.Read(c.Weights)
	x, errInput := npy.Read(c.Input)
	window, errWindow := c.window()
	if err := cmp.Or(errWeights, errInput, errWindow); err != nil {
		return err
	}
	batched := x.Rank() != 3
	if !batched {
		x = x.Reshape(append(tensor.Shape{1}, x.Shape()...)...)
	}
	if c.Groups == 0 && w.Dim(1) == 1 && w.Dim(0) == x.Dim(1) {
		c.Groups = x.Dim(1)
	}
	if err := bench.CheckSize(conv.Problem{Window: window, Groups: c.Groups, Input: x.Shape(), Weights: w.Shape()}); err != nil {
		return err
	}
	compute := c.computeFloat
	if w.Type() != tensor.Float32 && x.Type() != tensor.Float32 {
		compute = c.computeInteger
	}
	y, fields, err := compute(window, w, x)
	if err != nil {
		return err
	}
	if !batched {
		y = y.Reshape(y.Shape()[1:]...)
	}
	if err := npy.Write(c.Out, y); err != nil {
		return err
	}
	return r.record(fields)
}

func (c *convCommand) window() (conv.Window, error) {
	w := conv.Window{Transposed: c.Transposed}
	spread := func(name string, dst, values []int, lowest int) error {
		for i := range dst {
			if len(values) == 0 || len(dst)%len(values) != 0 || values[i%len(values)] < lowest {
				return fmt.Errorf("--%s is %v: want 1 to %d numbers that cover the axes evenly, each %d or more", name, values, len(dst), lowest)
			}
			dst[i] = values[i%len(values)]
		}
		return nil
	}
	err := cmp.Or(spread("stride", w.Stride[:], c.Stride, 1), spread("dilation", w.Dilation[:], c.Dilation, 1), spread("pad", w.Pad[:], c.Pad, -conv.MaxExtent))
	return w, err
}

// execute runs, times and checks a layer.
func (c *convCommand) execute(l conv.Layer, x tensor.Tensor) (tensor.Tensor, row, error) {
	layer, err := bench.CaseOf(l, x, c.options())
	if err != nil {
		return tensor.Tensor{}, nil, err
	}
	t, err := measure(layer, 50*time.Millisecond, true)
	if err == nil && !t.exact {
		err = fmt.Errorf("%v on %v: %w", t.name, t.isa, errDiffers)
	}
	if err != nil {
		return tensor.Tensor{}, nil, err
	}
	y, err := layer.Output()
	return y, row{{"name", t.name}, {"algorithm", t.algorithm}, {"isa", t.isa}, {"us", figure(t.run)}, {"exact", t.exact}}, err
}

func (c *convCommand) computeInteger(window conv.Window, w, x tensor.Tensor) (tensor.Tensor, row, error) {
	if c.Float != (floatFlags{}) {
		return tensor.Tensor{}, nil, errors.New("weights and input are integers, so the flags for float data do not apply")
	}
	if c.Integer.WeightZero != 0 && !c.Sparsity.Dense() {
		return tensor.Tensor{}, nil, errors.New("--sparsity needs weights whose zero point is 0")
	}
	w, errWeights := asBytes(c.Weights, w, c.Integer.WeightZero)
	x, errInput := asBytes(c.Input, x, c.Integer.InputZero)
	w, err := c.Sparsity.Prune(w)
	if err := cmp.Or(errWeights, errInput, err); err != nil {
		return tensor.Tensor{}, nil, err
	}
	return c.execute(conv.Layer{
		Window: window, Groups: c.Groups, Weights: w, WeightZeros: []int32{c.Integer.WeightZero},
		Input: quant.Params{Type: x.Type(), Zero: c.Integer.InputZero},
	}, x)
}

// asBytes narrows wider integers, such as NumPy's default int64.
func asBytes(path string, t tensor.Tensor, zero int32) (tensor.Tensor, error) {
	if t.Type().Size() == 1 {
		return t, nil
	}
	if signed := t.As(tensor.Int8); signed.Err() == nil && zero == int32(int8(zero)) {
		return signed, nil
	}
	if t = t.As(tensor.Uint8); t.Err() != nil {
		return t, fmt.Errorf("%s fits neither int8 nor uint8: %w", path, t.Err())
	}
	return t, nil
}

func (c *convCommand) computeFloat(window conv.Window, w, x tensor.Tensor) (y tensor.Tensor, fields row, err error) {
	if c.Integer != (integerFlags{}) {
		return y, nil, errors.New("zero points are for integer weights and input, and these are floats")
	}
	x = x.As(tensor.Float32)
	trained, err := c.Float.layer()
	trained.Window, trained.Groups, trained.Weights = window, c.Groups, w.As(tensor.Float32)
	if err := cmp.Or(err, quant.CheckFinite(c.Weights, trained.Weights), quant.CheckFinite(c.Input, x)); err != nil {
		return y, nil, err
	}
	scheme := quant.Scheme{Symmetric: c.Float.Symmetric, Estimator: c.Float.Range}
	l, err := trained.Quantize(x, conv.Recipe{Sparsity: c.Sparsity, Input: scheme, Output: scheme, Rule: c.Float.Rule})
	if err != nil {
		return y, nil, err
	}
	q, err := l.Input.Quantize(x)
	if err != nil {
		return y, nil, err
	}
	if q, fields, err = c.execute(l, q); err != nil {
		return y, nil, err
	}
	y, errOutput := l.Output.Dequantize(q)
	want, errFloat := trained.Eval(x)
	sqnr, err := quant.SQNR(want, y)
	if c.Float.Quantized {
		y = q
	}
	return y, append(fields, row{
		{"sqnr_db", figure(sqnr)}, {"input_scale", l.Input.Scale}, {"input_zero", l.Input.Zero},
		{"output_scale", l.Output.Scale}, {"output_zero", l.Output.Zero},
	}...), cmp.Or(errOutput, errFloat, err)
}

// layer returns what follows the convolution.
func (f floatFlags) layer() (t conv.Trained, err error) {
	vector := func(path string) []float32 {
		if path == "" || err != nil {
			return nil
		}
		var v tensor.Tensor
		if v, err = npy.Read(path); err != nil {
			return nil
		}
		v = v.As(tensor.Float32)
		values, errData := tensor.Data[float32](v)
		if err = cmp.Or(errData, quant.CheckFinite(path, v)); err == nil && len(values) == 0 {
			err = fmt.Errorf("%s is empty", path)
		}
		return values
	}
	t = conv.Trained{Bias: vector(f.Bias), Activation: f.Activation}
	if f.Activation == quant.LeakyReLU || f.Slope != nil {
		t.Slope = *cmp.Or(f.Slope, new(float32(0.01)))
	}
	if f.Gamma != "" {
		t.BatchNorm = &quant.BatchNorm{
			Gamma: vector(f.Gamma), Beta: vector(f.Beta), Mean: vector(f.Mean), Variance: vector(f.Variance),
			Epsilon: *cmp.Or(f.Epsilon, new(float32(1e-5))),
		}
	}
	return t, err
}
