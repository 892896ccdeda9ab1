package layout

import (
	"cmp"
	"fmt"

	"github.com/saffron/saffron/internal/aligned"
	"github.com/saffron/saffron/internal/div"
	"github.com/saffron/saffron/prune"
	"github.com/saffron/saffron/tensor"
)

// ArrangeDepthwise returns the image of int8 depthwise weights of shape (C, 1, KH, KW). With
// L = min(TM, TN), channel c is lane c%L of block c/L. A dense engine, which needs TM equal to TN, has
// the weight in slot c%TN, so that each block is diagonal. A sparse one has it in slot 0, with index
// c%TN even if the weight is 0.
func (e Engine) ArrangeDepthwise(w tensor.Tensor) (tensor.Tensor, error) {
	weights, err := tensor.Data[int8](w.Contiguous())
	if err != nil {
		return tensor.Tensor{}, fmt.Errorf("layout: weights: %w", err)
	}
	shape, err := e.depthwiseShape(w.Shape())
	if err != nil {
		return tensor.Tensor{}, err
	}
	image := tensor.New(e.imageType(), shape...)
	if err := image.Err(); err != nil {
		return tensor.Tensor{}, fmt.Errorf("layout: image: %w", err)
	}
	for i, weight := range weights {
		c, tap := i/shape[1], i%shape[1]
		if at := e.depthwiseSlot(c, tap, shape[1]); e.Pattern().Dense() {
			image.Bytes()[at] = byte(weight)
		} else {
			aligned.Cast[uint16](image.Bytes())[at] = prune.Entry(weight, c%e.TN)
		}
	}
	return image, nil
}

// RestoreDepthwise is the inverse of [Engine.ArrangeDepthwise], for weights of the given shape. An
// image that it could not have written is an error.
func (e Engine) RestoreDepthwise(image tensor.Tensor, weights tensor.Shape) (tensor.Tensor, error) {
	shape, err := e.depthwiseShape(weights)
	if err := cmp.Or(err, e.expectImage(image, shape)); err != nil {
		return tensor.Tensor{}, err
	}
	w, data := tensor.New(tensor.Int8, weights...), image.Contiguous().Bytes()
	for i := range w.Bytes() {
		if at := e.depthwiseSlot(i/shape[1], i%shape[1], shape[1]); e.Pattern().Dense() {
			w.Bytes()[i] = data[at]
		} else {
			w.Bytes()[i] = byte(aligned.Cast[uint16](data)[at])
		}
	}
	return verified(w, image, e.ArrangeDepthwise)
}

func (e Engine) depthwiseShape(weights tensor.Shape) (tensor.Shape, error) {
	switch err := e.check(weights); {
	case err != nil:
		return nil, err
	case weights[1] != 1:
		return nil, fmt.Errorf("layout: depthwise weights have shape %v, want 1 input channel", weights)
	case e.Pattern().Dense() && e.TM != e.TN:
		return nil, fmt.Errorf("layout: engine %+v: depthwise layers on a dense engine need TM = TN", e)
	case e.TN%min(e.TM, e.TN) != 0:
		return nil, fmt.Errorf("layout: engine %+v: depthwise layers need a TM that divides TN, or is larger", e)
	}
	return tensor.Shape{div.Ceil(weights[0], min(e.TM, e.TN)), weights[2] * weights[3], e.TM, e.DN}, nil
}

func (e Engine) depthwiseSlot(c, tap, taps int) int {
	lanes := min(e.TM, e.TN)
	at := ((c/lanes*taps+tap)*e.TM + c%lanes) * e.DN
	if e.Pattern().Dense() {
		at += c % e.TN
	}
	return at
}
