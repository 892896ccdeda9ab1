// Package quant defines how real numbers become integers: scales and zero points ([Params],
// [Scheme]), the ranges they are chosen from ([Observer]), batch normalization folding
// ([BatchNorm]), and the step from a layer's exact sums to its outputs ([Requant], [Spec]).
//
// The code is scalar and is the definition of every rounding in this module; docs/arithmetic.md says
// the same in prose. Results do not depend on the CPU.
package quant

import (
	"fmt"
	"math"

	"github.com/saffron/saffron/tensor"
)

// ArithmeticVersion is the version of docs/arithmetic.md that this module implements.
const ArithmeticVersion = 1

// Params says what the integers in a tensor stand for: real = Scale * (q - Zero).
type Params struct {
	Type  tensor.Type // 8 or 16 bits
	Scale float32
	Zero  int32
}

// CheckZero reports a type that is not an 8- or 16-bit integer, or a zero point outside it. That is
// all that integer arithmetic needs of p.
func (p Params) CheckZero() error {
	if size := p.Type.Size(); size != 1 && size != 2 {
		return fmt.Errorf("type is %v, want an 8- or 16-bit integer", p.Type)
	}
	if lo, hi := p.Type.Limits(); int64(p.Zero) < lo || int64(p.Zero) > hi {
		return fmt.Errorf("zero point %d is outside %v", p.Zero, p.Type)
	}
	return nil
}

func (p Params) check() error {
	if !finite(p.Scale) || p.Scale <= 0 {
		return fmt.Errorf("scale is %v, want a positive finite number", p.Scale)
	}
	return p.CheckZero()
}

// Quantize returns x/Scale, rounded with ties to even, plus Zero, saturated to Type. It equals
// ONNX's QuantizeLinear, except that NaN and infinity are errors.
func (p Params) Quantize(x tensor.Tensor) (tensor.Tensor, error) {
	if err := p.check(); err != nil {
		return tensor.Tensor{}, fmt.Errorf("quant: %w", err)
	}
	values, err := finiteValues("input", x)
	if err != nil {
		return tensor.Tensor{}, err
	}
	lo, hi := p.Type.Limits()
	q := make([]int32, len(values))
	p.quantize(q, values, lo, hi)
	return typed(q, x.Shape(), p.Type)
}

func (p Params) quantize(dst []int32, src []float32, lo, hi int64) {
	for i, v := range src {
		q := math.RoundToEven(float64(v/p.Scale)) + float64(p.Zero)
		dst[i] = int32(min(max(q, float64(lo)), float64(hi)))
	}
}

// Dequantize returns Scale * (q - Zero) as float32.
func (p Params) Dequantize(q tensor.Tensor) (tensor.Tensor, error) {
	if err := p.check(); err != nil {
		return tensor.Tensor{}, fmt.Errorf("quant: %w", err)
	}
	if err := q.Expect(p.Type, q.Shape()); err != nil {
		return tensor.Tensor{}, fmt.Errorf("quant: %w", err)
	}
	x := q.As(tensor.Float32)
	values, err := tensor.Data[float32](x)
	for i, v := range values {
		values[i] = (v - float32(p.Zero)) * p.Scale
	}
	return x, err
}

// SQNR returns the ratio of signal to quantization noise in decibels: the power of want over the
// power of got - want. It is +Inf if they are equal.
func SQNR(want, got tensor.Tensor) (float64, error) {
	a, err := finiteValues("want", want)
	if err != nil {
		return 0, err
	}
	if err := got.Expect(tensor.Float32, want.Shape()); err != nil {
		return 0, fmt.Errorf("quant: got: %w", err)
	}
	b, err := finiteValues("got", got)
	if err != nil {
		return 0, err
	}
	var signal, noise float64
	for i := range a {
		signal += square(float64(a[i]))
		noise += square(float64(a[i]) - float64(b[i]))
	}
	if noise == 0 {
		return math.Inf(1), nil
	}
	return 10 * math.Log10(signal/noise), nil
}

// square rounds the product, which keeps the compiler from fusing it with a following addition.
func square(x float64) float64 { return float64(x * x) }

func typed(q []int32, shape tensor.Shape, t tensor.Type) (tensor.Tensor, error) {
	out := tensor.Of(q).Reshape(shape...).As(t)
	return out, out.Err()
}
