package tensor_test

import (
	"math"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/tensor"
)

func TestMain(m *testing.M) { Main(m) }

func counting(shape ...int) tensor.Tensor {
	values := make([]int32, tensor.Shape(shape).Len())
	for i := range values {
		values[i] = int32(i)
	}
	return tensor.Of(values, shape...)
}

func TestWrappingSharesMemory(t *testing.T) {
	data := []int16{1, 2, 3, 4, 5, 6}
	x := tensor.Of(data, 2, 3)
	Must(tensor.Data[int16](x.Slice(0, 1, 2)))[0] = 40
	assert.Equal(t, int16(40), data[3])
	clone := x.Clone()
	data[0] = 9
	assert.Equal(t, []int16{1, 2, 3, 40, 5, 6}, Values[int16](clone))
	assert.Equal(t, []int16{9, 2, 40, 5}, Values[int16](tensor.Strided(data, tensor.Shape{2, 2}, []int{3, 1})))
}

func TestNewIsZeroAndAligned(t *testing.T) {
	for typ := tensor.Int8; typ <= tensor.Float32; typ++ {
		x := tensor.New(typ, 3, 5)
		assert.Equal(t, make([]byte, 15*typ.Size()), x.Bytes())
		assert.Zero(t, uintptr(unsafe.Pointer(&x.Bytes()[0]))%64)
		assert.True(t, x.As(tensor.Int64).As(typ).Equal(x))
	}
	assert.Equal(t, 1, tensor.New(tensor.Int8).Len())
}

func TestViewsMatchIndexArithmetic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := Random(t)
		shape := tensor.Shape{1 + random.IntN(4), 1 + random.IntN(4), 1 + random.IntN(4)}
		order, axis := random.Perm(3), random.IntN(3)
		from := random.IntN(shape[axis] + 1)
		to := from + random.IntN(shape[axis]-from+1)
		view := counting(shape...).As(Pick(random, tensor.Int8, tensor.Uint16, tensor.Float32, tensor.Int64)).Slice(axis, from, to).Transpose(order...)
		require.NoError(t, view.CheckDestination())
		for i, v := range Values[int32](view.As(tensor.Int32)) {
			var index [3]int
			for k, position := range view.Shape().Index(i) {
				index[order[k]] = position
			}
			index[axis] += from
			require.EqualValues(t, (index[0]*shape[1]+index[1])*shape[2]+index[2], v)
		}
	})
}

func TestFaultsAreCarried(t *testing.T) {
	x := counting(2, 3)
	for message, bad := range map[string]tensor.Tensor{
		"not set":                                   {},
		"unknown element type":                      tensor.New(77, 1),
		"axis 1 is negative":                        tensor.New(tensor.Int8, 2, -1),
		"over the limit of 2147483647":              tensor.New(tensor.Int8, 1<<20, 1<<20, 1<<30),
		"13 axes":                                   tensor.New(tensor.Int8, make([]int, 13)...),
		"2x2 needs 4 elements, got 3":               tensor.Of([]int8{1, 2, 3}, 2, 2),
		"reaches past 4 elements":                   tensor.Strided(make([]int8, 4), tensor.Shape{2, 2}, []int{3, 1}),
		"reaches past 2 elements":                   tensor.Strided(make([]int8, 2), tensor.Shape{3}, []int{math.MaxInt}),
		"reaches past 0 elements":                   tensor.Strided([]int8{}, tensor.Shape{1}, []int{1}),
		"stride -1 of axis 0":                       tensor.Strided(make([]int8, 4), tensor.Shape{2}, []int{-1}),
		"no axis 2":                                 x.Slice(2, 0, 1),
		"slice 1:4 is outside":                      x.Slice(1, 1, 4),
		"[0 0] is not an order":                     x.Transpose(0, 0),
		"not contiguous":                            x.Transpose(1, 0).Reshape(6),
		"[1] is 128, which int8 cannot hold":        tensor.Of([]uint8{1, 128}).As(tensor.Int8),
		"[0] is -1, which uint64 cannot hold":       tensor.Of([]int8{-1}).As(tensor.Uint64),
		"[0] is 0.5, which int32 cannot hold":       tensor.Of([]float32{0.5}).As(tensor.Int32),
		"is NaN":                                    tensor.Of([]float32{float32(math.NaN())}).As(tensor.Int32),
		"is 2.1474836e+09, which int32 cannot hold": tensor.Of([]float32{1 << 31}).As(tensor.Int32),
	} {
		_, err := tensor.Data[int8](bad.Slice(0, 0, 1).Transpose(0).Reshape(1).Contiguous().Clone().As(tensor.Int8))
		require.ErrorContains(t, err, message)
		assert.Contains(t, bad.String(), message)
		assert.False(t, bad.Equal(bad.Clone()))
	}
	_, err := tensor.Data[int8](x)
	require.ErrorContains(t, err, "holds int32, not int8")
	_, err = tensor.Data[int32](x.Slice(1, 0, 2))
	require.ErrorContains(t, err, "not contiguous")
}

func TestCheckDestination(t *testing.T) {
	x := counting(4, 4)
	require.NoError(t, x.Slice(0, 0, 2).CheckDestination(x.Slice(0, 2, 4)))
	require.ErrorContains(t, x.Slice(0, 0, 3).CheckDestination(x.Slice(0, 2, 4)), "overlaps a source")
	for _, strides := range [][]int{{0, 1}, {1, 1}, {2, 1}} {
		require.ErrorContains(t, tensor.Strided(make([]int8, 9), tensor.Shape{3, 3}, strides).CheckDestination(), "overlaps itself")
	}
}

func TestSlicesOverlapOnlyIfTheyShareElements(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random, x := Random(t), counting(4, 5, 6)
		slice := func(axis int) tensor.Tensor {
			from := random.IntN(x.Dim(axis))
			return x.Slice(axis, from, from+1+random.IntN(x.Dim(axis)-from)).Transpose(random.Perm(3)...)
		}
		axis := random.IntN(3)
		a, b := slice(axis), slice(Pick(random, axis, axis, random.IntN(3)))
		shared := slices.ContainsFunc(Values[int32](a), func(v int32) bool { return slices.Contains(Values[int32](b), v) })
		require.Equal(t, shared, a.CheckDestination(b) != nil)
	})
}
