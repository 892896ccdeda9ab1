package prune

import (
	"cmp"
	"fmt"

	"github.com/saffron/saffron/tensor"
)

// Pack joins uint16 entries, in row-major order, into a stream with no gaps. Bit b of entry e is bit
// e*EntryBits + b of the stream, and bit s of the stream is bit s%8 of byte s/8. The bits left over in
// the last byte are 0.
func (p Pattern) Pack(entries tensor.Tensor) ([]byte, error) {
	values, err := tensor.Data[uint16](entries.Contiguous())
	if err != nil {
		return nil, fmt.Errorf("prune: entries: %w", err)
	}
	if err := p.checkBlocked(); err != nil {
		return nil, err
	}
	stream := make([]byte, 0, p.streamBytes(len(values)))
	pending, count := uint32(0), 0
	for i, entry := range values {
		if entry>>p.EntryBits() != 0 {
			return nil, fmt.Errorf("prune: entry %v has index %d, outside a block of %d", entries.Shape().Index(i), entry>>8, p.TN)
		}
		pending |= uint32(entry) << count
		for count += p.EntryBits(); count >= 8; count -= 8 {
			stream, pending = append(stream, byte(pending)), pending>>8
		}
	}
	if count > 0 {
		stream = append(stream, byte(pending))
	}
	return stream, nil
}

// Unpack is the inverse of [Pattern.Pack], for entries of the given shape.
func (p Pattern) Unpack(stream []byte, shape tensor.Shape) (tensor.Tensor, error) {
	if err := cmp.Or(p.checkBlocked(), shape.Check()); err != nil {
		return tensor.Tensor{}, err
	}
	if want := p.streamBytes(shape.Len()); int64(len(stream)) != want {
		return tensor.Tensor{}, fmt.Errorf("prune: stream has %d bytes, want %d for %v entries at %v", len(stream), want, shape, p)
	}
	entries := make([]uint16, shape.Len())
	pending, count := uint32(0), 0
	for i := range entries {
		for ; count < p.EntryBits(); count += 8 {
			pending, stream = pending|uint32(stream[0])<<count, stream[1:]
		}
		entries[i] = uint16(pending & (1<<p.EntryBits() - 1))
		pending, count = pending>>p.EntryBits(), count-p.EntryBits()
	}
	if pending != 0 {
		return tensor.Tensor{}, fmt.Errorf("prune: the %d spare bits of the stream's last byte are not 0", count)
	}
	return tensor.Of(entries).Reshape(shape...), nil
}

func (p Pattern) streamBytes(entries int) int64 { return (int64(entries)*int64(p.EntryBits()) + 7) / 8 }
