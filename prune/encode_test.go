package prune_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/prune"
	"github.com/saffron/saffron/tensor"
)

// These bytes are version 1 of the encoding, which users store. They must never change.
func TestEncodingVersion1(t *testing.T) {
	w := tensor.Of([]int8{0, -7, 0, 5, 0, 0, 0, 5}, 2, 4)
	entries := Must(twoOfFour.Encode(w))
	assert.Equal(t, []uint16{0x1f9, 0x305, 0x305, 0}, Values[uint16](entries))
	stream := []byte{0xf9, 0x15, 0x5c, 0x30, 0x00}
	assert.Equal(t, stream, Must(twoOfFour.Pack(entries)))
	Equal(t, w, Must(twoOfFour.Decode(Must(twoOfFour.Unpack(stream, tensor.Shape{2, 1, 2})), 4)))
}

func TestEveryPositionPattern(t *testing.T) {
	p := prune.Pattern{DN: 4, TN: 8}
	for positions := range 1 << p.TN {
		weights, want, count := make([]int8, p.TN), 0, 0
		for i := range weights {
			if positions>>i&1 == 1 {
				weights[i] = int8(i*31 - 128)
				want, count = want+int(weights[i])*10*(i+1), count+1
			}
		}
		entries, err := p.Encode(tensor.Of(weights, 1, p.TN))
		if count > p.DN {
			require.ErrorContains(t, err, "output 0, input channels 0 to 7, tap 0: too many")
			continue
		}
		got := 0
		for _, e := range Values[uint16](entries) {
			got += int(int8(e)) * 10 * int(e>>8+1)
		}
		require.Equal(t, want, got)
		require.Equal(t, weights, Values[int8](Must(p.Decode(entries, p.TN))))
	}
}

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, w := randomCase(Random(t))
		w = Must(p.Prune(w))
		entries := Must(p.Encode(w))
		stream := Must(p.Pack(entries))
		require.Len(t, stream, (entries.Len()*p.EntryBits()+7)/8)
		Equal(t, w, Must(p.Decode(Must(p.Unpack(stream, entries.Shape())), w.Dim(1))))
	})
}

func TestDecodeRejects(t *testing.T) {
	for message, entries := range map[string][]uint16{
		"slot 1: index 1 is repeated":     {0x101, 0x102},
		"slot 1: index 0 is repeated":     {0x101, 0x002},
		"slot 1: index 2 is repeated":     {0x000, 0x202},
		"slot 1: index 2 is on a weight":  {0x101, 0x200},
		"slot 0: index 3 is past":         {0x301, 0x000},
		"slot 0: index 9 is past":         {0x901, 0x000},
		"are not 3 input channels at 2:4": {0, 0, 0},
	} {
		_, err := twoOfFour.Decode(tensor.Of(entries, 1, 1, len(entries)), 3)
		require.ErrorContains(t, err, message)
	}
	_, err := twoOfFour.Unpack([]byte{0, 0, 0x10}, tensor.Shape{1, 1, 2})
	require.ErrorContains(t, err, "spare bits")
	_, err = twoOfFour.Unpack([]byte{0}, tensor.Shape{1 << 15, 1 << 14, 2})
	require.ErrorContains(t, err, "stream has 1 bytes")
	_, err = twoOfFour.Pack(tensor.Of([]uint16{0x401}))
	require.ErrorContains(t, err, "index 4")
}

// Whatever decodes must encode to the same bytes.
func FuzzDecode(f *testing.F) {
	f.Add([]byte{0xf9, 0x15, 0x5c, 0x30, 0x00}, uint8(0), uint8(1), uint8(4))
	f.Fuzz(func(t *testing.T, stream []byte, block, kept, inputs uint8) {
		p := prune.Pattern{TN: 4 << (block % 5)}
		p.DN = 1 + int(kept)%p.TN
		blocks := max((int(inputs)+p.TN-1)/p.TN, 1)
		entries, _ := p.Unpack(stream, tensor.Shape{8 * len(stream) / p.EntryBits() / p.DN / blocks, blocks, p.DN})
		if w, err := p.Decode(entries, int(inputs)); err == nil {
			require.Equal(t, string(stream), string(Must(p.Pack(Must(p.Encode(w))))))
		}
	})
}
