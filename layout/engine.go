package layout

import (
	"cmp"
	"fmt"

	"github.com/saffron/saffron/internal/div"
	"github.com/saffron/saffron/prune"
	"github.com/saffron/saffron/tensor"
)

// Engine is the size of an accelerator, which fixes the order of its weights: TM output lanes each
// keep DN of a block of TN input channels. With DN equal to TN the engine is dense.
//
// A weight image has the shape (blocks, KH*KW, TM, DN), and one transfer moves one block. A dense image
// holds int8 weights. A sparse one holds uint16 values of [prune.Entry], which [prune.Pattern.Pack]
// joins into a bit stream. Lanes and slots with no weight are 0.
type Engine struct{ TM, TN, DN int }

// Pattern returns the pattern that weights must fit.
func (e Engine) Pattern() prune.Pattern { return prune.Pattern{DN: e.DN, TN: e.TN} }

// check validates the engine and an OIHW shape.
func (e Engine) check(weights tensor.Shape) error {
	if min(e.TM, e.TN, e.DN) < 1 || max(e.TM, e.TN) > MaxBlock {
		return fmt.Errorf("layout: engine %+v: want sizes from 1 to %d", e, MaxBlock)
	}
	if len(weights) != 4 || weights.Check() != nil || weights.Len() == 0 {
		return fmt.Errorf("layout: weights have shape %v, want a valid OIHW one", weights)
	}
	if e.Pattern().Dense() {
		return nil
	}
	return e.Pattern().Check()
}

// arrangement returns the layout of the image, the logical shape that it arranges, and its own shape.
// What a sparse image arranges is the entries: (O, input block, tap, slot).
func (e Engine) arrangement(weights tensor.Shape) (l Layout, logical, image tensor.Shape, err error) {
	if err := e.check(weights); err != nil {
		return l, nil, nil, err
	}
	inputBlocks, taps := div.Ceil(weights[1], e.TN), weights[2]*weights[3]
	image = tensor.Shape{div.Ceil(weights[0], e.TM) * inputBlocks, taps, e.TM, e.DN}
	if e.Pattern().Dense() {
		return Layout{fmt.Sprintf("nchw%dn%dc", e.TM, e.TN)}, weights, image, nil
	}
	return Layout{fmt.Sprintf("nch%dnw", e.TM)}, tensor.Shape{weights[0], inputBlocks, taps, e.DN}, image, nil
}

// Arrange returns the image of int8 OIHW weights. Output o, input block n and tap t = ky*KW + kx fill
// the slots at (o/TM*ceil(I/TN) + n, t, o%TM).
func (e Engine) Arrange(w tensor.Tensor) (tensor.Tensor, error) {
	if err := w.Expect(tensor.Int8, w.Shape()); err != nil {
		return tensor.Tensor{}, fmt.Errorf("layout: weights: %w", err)
	}
	l, logical, shape, err := e.arrangement(w.Shape())
	if err == nil && !e.Pattern().Dense() {
		w, err = e.Pattern().Encode(w)
		w = w.Reshape(logical...)
	}
	if err != nil {
		return tensor.Tensor{}, err
	}
	image, err := l.Arrange(w)
	return image.Reshape(shape...), err
}

// Restore is the inverse of [Engine.Arrange], for weights of the given OIHW shape. An image that
// Arrange could not have written is an error.
func (e Engine) Restore(image tensor.Tensor, weights tensor.Shape) (tensor.Tensor, error) {
	l, logical, shape, err := e.arrangement(weights)
	if err != nil {
		return tensor.Tensor{}, err
	}
	physical, err := l.Shape(logical)
	if err := cmp.Or(err, e.expectImage(image, shape)); err != nil {
		return tensor.Tensor{}, err
	}
	w, err := l.Restore(image.Contiguous().Reshape(physical...), logical)
	if err == nil && !e.Pattern().Dense() {
		w, err = e.Pattern().Decode(w, weights[1])
	}
	if err != nil {
		return tensor.Tensor{}, err
	}
	return verified(w.Reshape(weights...), image, e.Arrange)
}

func (e Engine) imageType() tensor.Type {
	if e.Pattern().Dense() {
		return tensor.Int8
	}
	return tensor.Uint16
}

func (e Engine) expectImage(image tensor.Tensor, shape tensor.Shape) error {
	if err := image.Expect(e.imageType(), shape); err != nil {
		return fmt.Errorf("layout: image: %w", err)
	}
	return nil
}

// verified returns w if arranging it gives the image again.
func verified(w, image tensor.Tensor, arrange func(tensor.Tensor) (tensor.Tensor, error)) (tensor.Tensor, error) {
	again, err := arrange(w)
	if err != nil {
		return tensor.Tensor{}, err
	}
	want := again.Bytes()
	for i, b := range image.Contiguous().Bytes() {
		if b != want[i] {
			at := image.Shape().Index(i / image.Type().Size())
			return tensor.Tensor{}, fmt.Errorf("layout: image entry %v holds bits that no weights give", at)
		}
	}
	return w, nil
}
