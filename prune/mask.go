package prune

import (
	"fmt"
	"math"
	"slices"

	"github.com/saffron/saffron/tensor"
)

// Mask returns a uint8 tensor shaped like w, with 1 for the DN weights of largest magnitude in each
// block and 0 for the rest. Of equal magnitudes the lower input channel is kept. A block of at most DN
// channels stays whole, and so RGB and depthwise layers do.
func (p Pattern) Mask(w tensor.Tensor) (tensor.Tensor, error) {
	if err := p.Check(); err != nil {
		return tensor.Tensor{}, err
	}
	if p.Dense() {
		return Unstructured(w, 0)
	}
	size, err := magnitudes(w)
	if err != nil {
		return tensor.Tensor{}, err
	}
	mask := tensor.New(tensor.Uint8, w.Shape()...)
	keep := mask.Bytes()
	for b := range blocks(w.Shape(), p.TN) {
		for range min(p.DN, b.count) {
			best := b.first
			for i := range b.count {
				if size[b.at(i)] > size[best] {
					best = b.at(i)
				}
			}
			keep[best], size[best] = 1, -1
		}
	}
	return mask, nil
}

// Prune returns a copy of w with 0 in place of the weights that [Pattern.Mask] drops.
func (p Pattern) Prune(w tensor.Tensor) (tensor.Tensor, error) {
	mask, err := p.Mask(w)
	if err != nil {
		return tensor.Tensor{}, err
	}
	return Apply(w, mask)
}

// Unstructured returns a mask that drops the given share of all weights, to the nearest whole number
// of them, smallest magnitudes first. Of equal magnitudes the earlier in row-major order is kept.
func Unstructured(w tensor.Tensor, sparsity float64) (tensor.Tensor, error) {
	if !(sparsity >= 0 && sparsity <= 1) {
		return tensor.Tensor{}, fmt.Errorf("prune: sparsity is %v, want 0 to 1", sparsity)
	}
	size, err := magnitudes(w)
	if err != nil {
		return tensor.Tensor{}, err
	}
	threshold, ties := float32(-1), 0 // the largest magnitude dropped, and how many of it
	if drop := int(math.Round(sparsity * float64(len(size)))); drop > 0 {
		sorted := slices.Clone(size)
		slices.Sort(sorted)
		threshold = sorted[drop-1]
		below, _ := slices.BinarySearch(sorted, threshold)
		ties = drop - below
	}
	mask := tensor.New(tensor.Uint8, w.Shape()...)
	keep := mask.Bytes()
	for i, v := range slices.Backward(size) {
		if v == threshold && ties > 0 {
			ties--
		} else if v >= threshold {
			keep[i] = 1
		}
	}
	return mask, nil
}

// Apply returns a copy of w with 0 wherever the uint8 mask is 0.
func Apply(w, mask tensor.Tensor) (tensor.Tensor, error) {
	if err := checkWeights(w); err != nil {
		return tensor.Tensor{}, err
	}
	if err := mask.Expect(tensor.Uint8, w.Shape()); err != nil {
		return tensor.Tensor{}, fmt.Errorf("prune: mask: %w", err)
	}
	pruned := w.Clone()
	data, size := pruned.Bytes(), w.Type().Size()
	for i, keep := range mask.Contiguous().Bytes() {
		if keep == 0 {
			clear(data[i*size:][:size])
		}
	}
	return pruned, nil
}
