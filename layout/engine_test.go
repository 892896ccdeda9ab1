package layout_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/layout"
	"github.com/saffron/saffron/tensor"
)

// The image is read as the accelerator reads it, by the address formula in docs/formats.md.
func TestEngineOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := Random(t)
		e := layout.Engine{TM: Pick(random, 1, 3, 8, 16), TN: Pick(random, 4, 8, 16, 32)}
		e.DN = Pick(random, e.TN, 1+random.IntN(e.TN))
		w := tensor.New(tensor.Int8, 1+random.IntN(20), 1+random.IntN(40), 1+random.IntN(3), 1+random.IntN(3))
		Fill(random, w.Bytes())
		w = Must(e.Pattern().Prune(w))
		image := Must(e.Arrange(w))

		inputs, taps, blocks := w.Dim(1), w.Dim(2)*w.Dim(3), (w.Dim(1)+e.TN-1)/e.TN
		require.Equal(t, tensor.Shape{(w.Dim(0) + e.TM - 1) / e.TM * blocks, taps, e.TM, e.DN}, image.Shape())
		entries, read := Values[int32](image.As(tensor.Int32)), make([]int8, w.Len())
		for at, entry := range entries {
			slot, lane, tap, block := at%e.DN, at/e.DN%e.TM, at/e.DN/e.TM%taps, at/e.DN/e.TM/taps
			index := int(entry >> 8)
			if e.DN == e.TN {
				index = slot
			}
			if o, c := block/blocks*e.TM+lane, block%blocks*e.TN+index; entry != 0 {
				read[(o*inputs+c)*taps+tap] += int8(entry)
			}
		}
		require.Equal(t, Values[int8](w), read)
		Equal(t, w, Must(e.Restore(image, w.Shape())))
	})
}

func TestDepthwiseOrder(t *testing.T) {
	w := tensor.Of([]int8{1, -2, 0, 4, 5}, 5, 1, 1, 1)
	for e, want := range map[layout.Engine][]int32{
		{TM: 4, TN: 4, DN: 4}: {1, 0, 0, 0, 0, -2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 4, 5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0},
		{TM: 4, TN: 4, DN: 2}: {0x001, 0, 0x1fe, 0, 0x200, 0, 0x304, 0, 0x005, 0, 0, 0, 0, 0, 0, 0},
		{TM: 2, TN: 4, DN: 1}: {0x001, 0x1fe, 0x200, 0x304, 0x005, 0},
		{TM: 5, TN: 4, DN: 1}: {0x001, 0x1fe, 0x200, 0x304, 0, 0x005, 0, 0, 0, 0},
	} {
		image := Must(e.ArrangeDepthwise(w))
		assert.Equal(t, want, Values[int32](image.As(tensor.Int32)), "%+v", e)
		Equal(t, w, Must(e.RestoreDepthwise(image, w.Shape())))
		image.Bytes()[len(image.Bytes())-1] = 1
		_, err := e.RestoreDepthwise(image, w.Shape())
		require.ErrorContains(t, err, "bits that no weights give")
	}
}

func TestEngineRefuses(t *testing.T) {
	w, sparse := tensor.Of([]int8{1, 2, 3, 0}, 1, 4, 1, 1), layout.Engine{TM: 2, TN: 4, DN: 3}
	failure := func(_ tensor.Tensor, err error) error { return err }
	stray := Must(sparse.Arrange(w))
	Values[uint16](stray)[3] = 1
	for message, err := range map[string]error{
		"too many non-zero weights for 2:4": failure(layout.Engine{TM: 2, TN: 4, DN: 2}.Arrange(w)),
		"want sizes from 1":                 failure(layout.Engine{}.Arrange(w)),
		"block size is 5":                   failure(layout.Engine{TM: 2, TN: 5, DN: 2}.Arrange(w)),
		"want int8":                         failure(sparse.Arrange(w.As(tensor.Float32))),
		"want 1 input channel":              failure(sparse.ArrangeDepthwise(w)),
		"need TM = TN":                      failure(layout.Engine{TM: 2, TN: 4, DN: 4}.ArrangeDepthwise(w.Reshape(4, 1, 1, 1))),
		"entry [0 0 1 0] holds bits":        failure(sparse.Restore(stray, w.Shape())),
		"want uint16 1x9x2x3":               failure(sparse.Restore(stray, tensor.Shape{1, 4, 3, 3})),
	} {
		require.ErrorContains(t, err, message)
	}
}
