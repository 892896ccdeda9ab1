package prune

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/saffron/saffron/internal/div"
	"github.com/saffron/saffron/tensor"
)

// EncodingVersion is the version of the entries, bit stream and accelerator weight order that
// docs/formats.md specifies.
const EncodingVersion = 1

// Entry joins a weight to its position in a block: the weight in bits 7:0, in two's complement, and
// the index in the bits above.
func Entry(weight int8, index int) uint16 { return uint16(index)<<8 | uint16(uint8(weight)) }

// EntryBits returns the width of an [Entry]: 8 + IndexBits.
func (p Pattern) EntryBits() int { return 8 + p.IndexBits() }

func (p Pattern) checkBlocked() error {
	if p == (Pattern{}) {
		return errors.New("prune: the zero Pattern has no blocks to encode: use one such as 16:16")
	}
	return p.Check()
}

// Encode returns DN slots for each block of the int8 weights w, as a uint16 tensor of shape
// (O, ceil(I/TN), H, W, DN). A block's non-zero weights fill its first slots, each as an [Entry], in
// ascending order of index. The other slots are 0. Weights that do not fit p are an error.
func (p Pattern) Encode(w tensor.Tensor) (tensor.Tensor, error) {
	if err := cmp.Or(p.checkBlocked(), checkWeights(w)); err != nil {
		return tensor.Tensor{}, err
	}
	shape := append(w.Shape(), p.DN)
	shape[1] = div.Ceil(shape[1], p.TN)
	encoded := tensor.New(tensor.Uint16, shape...)
	weights, errWeights := tensor.Data[int8](w.Contiguous())
	slots, err := tensor.Data[uint16](encoded)
	if err := cmp.Or(errWeights, err); err != nil {
		return tensor.Tensor{}, fmt.Errorf("prune: weights: %w", err)
	}
	for b := range blocks(w.Shape(), p.TN) {
		used := 0
		for i := range b.count {
			if weights[b.at(i)] == 0 {
				continue
			}
			if used == p.DN {
				return tensor.Tensor{}, fmt.Errorf("prune: %v: too many non-zero weights for %v", b, p)
			}
			slots[used] = Entry(weights[b.at(i)], i)
			used++
		}
		slots = slots[p.DN:]
	}
	return encoded, nil
}

// Decode is the inverse of [Pattern.Encode], for weights with that many input channels. Entries that
// Encode could not have written are an error.
func (p Pattern) Decode(encoded tensor.Tensor, inputs int) (tensor.Tensor, error) {
	if err := p.checkBlocked(); err != nil {
		return tensor.Tensor{}, err
	}
	slots, err := tensor.Data[uint16](encoded.Contiguous())
	if err != nil {
		return tensor.Tensor{}, fmt.Errorf("prune: entries: %w", err)
	}
	shape, last := encoded.Shape(), encoded.Rank()-1
	if last < 2 || shape[last] != p.DN || inputs < 0 || shape[1] != div.Ceil(inputs, p.TN) {
		return tensor.Tensor{}, fmt.Errorf("prune: entries of shape %v are not %d input channels at %v", shape, inputs, p)
	}
	shape = slices.Replace(shape[:last], 1, 2, inputs)
	w := tensor.New(tensor.Int8, shape...)
	if err := w.Err(); err != nil {
		return tensor.Tensor{}, fmt.Errorf("prune: %w", err)
	}
	weights := w.Bytes()
	for b := range blocks(shape, p.TN) {
		lowest := 0 // the least index that the next weight may have
		for slot, entry := range slots[:p.DN] {
			index, fault := int(entry>>8), ""
			switch {
			case entry == 0:
				lowest = p.TN
				continue
			case uint8(entry) == 0:
				fault = "is on a weight of 0"
			case index >= b.count:
				fault = "is past the block's channels"
			case index < lowest:
				fault = "is repeated, out of order or after an empty slot"
			}
			if fault != "" {
				return tensor.Tensor{}, fmt.Errorf("prune: %v, slot %d: index %d %s", b, slot, index, fault)
			}
			weights[b.at(index)], lowest = uint8(entry), index+1
		}
		slots = slots[p.DN:]
	}
	return w, nil
}
