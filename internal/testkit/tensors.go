package testkit

import (
	"bytes"
	"math/rand/v2"

	"github.com/stretchr/testify/require"

	"github.com/saffron/saffron/internal/aligned"
	"github.com/saffron/saffron/tensor"
)

// T is a *testing.T or a *rapid.T.
type T interface {
	require.TestingT
	Helper()
	Cleanup(func())
}

// Must returns v, and panics on an error. It suits calls that return two values.
func Must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// Values returns the elements of x in row-major order.
func Values[E tensor.Elem](x tensor.Tensor) []E { return Must(tensor.Data[E](x.Contiguous())) }

// Fill sets data to random bytes, and returns it.
func Fill(random *rand.Rand, data []byte) []byte {
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	return data
}

// Equal fails the test at the first element in which two tensors differ.
func Equal(t T, want, got tensor.Tensor, context ...any) {
	t.Helper()
	require.NoError(t, got.Expect(want.Type(), want.Shape()), context...)
	if want.Equal(got) {
		return
	}
	a, b, size := want.Contiguous().Bytes(), got.Contiguous().Bytes(), want.Type().Size()
	i := 0
	for a[i] == b[i] {
		i++
	}
	element := func(x tensor.Tensor) string {
		return x.Contiguous().Reshape(x.Len()).Slice(0, i/size, i/size+1).String()
	}
	t.Errorf("first difference at %v: want %s, got %s", want.Shape().Index(i/size), element(want), element(got))
	require.FailNow(t, "tensors differ", context...)
}

// View returns a tensor of random bytes that touches a guard page at one end. On request it has gaps
// along some axes.
func View(t T, random *rand.Rand, typ tensor.Type, shape tensor.Shape, gaps bool) tensor.Tensor {
	t.Helper()
	strides, span, step := make([]int, len(shape)), 1, 1
	for axis := len(shape) - 1; axis >= 0; axis-- {
		if gaps && random.IntN(4) == 0 {
			step += random.IntN(step + 2)
		}
		strides[axis], span, step = step, span+(shape[axis]-1)*step, step*shape[axis]
	}
	memory := Fill(random, Guarded(t, span*typ.Size(), random.IntN(2) == 0))
	return [...]func([]byte, tensor.Shape, []int) tensor.Tensor{
		tensor.Int8: strided[int8], tensor.Uint8: strided[uint8], tensor.Int16: strided[int16],
		tensor.Int32: strided[int32], tensor.Int64: strided[int64], tensor.Float32: strided[float32],
	}[typ](memory, shape, strides)
}

// Store copies src into the view dst, element by element.
func Store(dst, src tensor.Tensor) {
	size, shape, values := dst.Type().Size(), dst.Shape(), src.Contiguous().Bytes()
	var store func(axis, offset int)
	store = func(axis, offset int) {
		if axis == len(shape) {
			values = values[copy(dst.Bytes()[offset*size:][:size], values):]
			return
		}
		for i, stride := 0, dst.Stride(axis); i < shape[axis]; i++ {
			store(axis+1, offset+i*stride)
		}
	}
	store(0, 0)
}

func strided[E tensor.Elem](memory []byte, shape tensor.Shape, strides []int) tensor.Tensor {
	return tensor.Strided(aligned.Cast[E](memory), shape, strides)
}

// Writes runs write, and fails the test unless that leaves want in the view dst and its gaps as they were.
func Writes(t T, dst, want tensor.Tensor, write func() error, context ...any) {
	t.Helper()
	before, old := bytes.Clone(dst.Bytes()), dst.Clone()
	require.NoError(t, write(), context...)
	Equal(t, want, dst, context...)
	Store(dst, old)
	require.True(t, bytes.Equal(before, dst.Bytes()), "wrote between the elements of a view: %v", context)
}
