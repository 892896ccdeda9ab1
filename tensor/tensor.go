// Package tensor holds shaped, strided arrays whose element type is known at run time.
//
// A [Tensor] is a small value that refers to memory, like a slice: copies and views share their
// elements. Functions that make a tensor return it alone, so that they nest. If one fails, the tensor
// carries the error: [Tensor.Err] returns it, and so does any function in this module that is given
// that tensor.
package tensor

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/saffron/saffron/internal/aligned"
)

// Tensor is an n-dimensional array. Element (i, j, ...) lies i*Stride(0) + j*Stride(1) + ...
// elements after the first.
type Tensor struct {
	typ     Type
	shape   Shape
	strides []int
	data    []byte // from the first element to the end of the last
	err     error
}

var errUnset = errors.New("tensor: not set")

func failed(format string, args ...any) Tensor {
	return Tensor{err: fmt.Errorf("tensor: "+format, args...)}
}

// New returns a row-major tensor of zeros that starts on a cache line.
func New(t Type, shape ...int) Tensor {
	s := Shape(slices.Clone(shape))
	if t.Size() == 0 {
		return failed("unknown element type %d", t)
	}
	if err := s.Check(); err != nil {
		return failed("%w", err)
	}
	if s.Len() > (math.MaxInt-aligned.Line)/t.Size() {
		return failed("%v %v is more than this platform can address", t, s)
	}
	return Tensor{typ: t, shape: s, strides: s.rowMajorStrides(), data: aligned.Make[byte](s.Len() * t.Size())}
}

// Of wraps data as a row-major tensor, without copying. With no shape it is a vector.
func Of[T Elem](data []T, shape ...int) Tensor {
	vector := Tensor{typ: typeOf[T](), shape: Shape{len(data)}, strides: []int{1}, data: aligned.Cast[byte](data)}
	if len(shape) == 0 {
		shape = vector.shape
	}
	return vector.Reshape(shape...)
}

// Strided wraps data without copying, with the given distance in elements between neighbours along
// each axis. A matrix with leading dimension ld has strides {ld, 1}.
func Strided[T Elem](data []T, shape Shape, strides []int) Tensor {
	if err := shape.Check(); err != nil {
		return failed("%w", err)
	}
	if len(strides) != len(shape) {
		return failed("%d strides for shape %v", len(strides), shape)
	}
	t := Tensor{typ: typeOf[T](), shape: slices.Clone(shape), strides: slices.Clone(strides)}
	room := len(data) - 1
	for axis, stride := range strides {
		if stride < 0 {
			return failed("stride %d of axis %d is negative", stride, axis)
		}
		if steps := shape[axis] - 1; steps <= 0 {
			t.strides[axis] = 0 // unused, and so kept from overflowing
		} else if room >= 0 && stride <= room/steps {
			room -= steps * stride
		} else {
			room = -1
		}
	}
	if room < 0 && shape.Len() > 0 {
		return failed("shape %v with strides %v reaches past %d elements", shape, strides, len(data))
	}
	return t.over(aligned.Cast[byte](data), 0)
}

// over returns t placed on data, from the given element on.
func (t Tensor) over(data []byte, first int) Tensor {
	t.data = nil
	if t.Len() > 0 {
		last := first
		for axis, n := range t.shape {
			last += (n - 1) * t.strides[axis]
		}
		size := t.typ.Size()
		t.data = data[first*size : (last+1)*size : (last+1)*size]
	}
	return t
}

// Data returns the elements of a contiguous tensor of type T, without copying.
func Data[T Elem](t Tensor) ([]T, error) {
	switch want := typeOf[T](); {
	case t.Err() != nil:
		return nil, t.Err()
	case t.typ != want:
		return nil, fmt.Errorf("tensor: holds %v, not %v", t.typ, want)
	case !t.IsContiguous():
		return nil, fmt.Errorf("tensor: view %v with strides %v is not contiguous: call Contiguous first", t.shape, t.strides)
	}
	return aligned.Cast[T](t.data), nil
}

// Err returns what went wrong in making t, or nil. The zero Tensor has an error too.
func (t Tensor) Err() error {
	if t.typ == 0 && t.err == nil {
		return errUnset
	}
	return t.err
}

// Expect returns an error unless t has the given type and shape.
func (t Tensor) Expect(typ Type, shape Shape) error {
	if err := t.Err(); err != nil {
		return err
	}
	if t.typ != typ || !slices.Equal(t.shape, shape) {
		return fmt.Errorf("tensor is %v %v, want %v %s", t.typ, t.shape, typ, shape.String())
	}
	return nil
}

// Type returns the element type.
func (t Tensor) Type() Type { return t.typ }

// Shape returns a copy of the shape.
func (t Tensor) Shape() Shape { return slices.Clone(t.shape) }

// Rank returns the number of axes.
func (t Tensor) Rank() int { return len(t.shape) }

// Dim returns the length of an axis, or 1 if there is no such axis.
func (t Tensor) Dim(axis int) int {
	if uint(axis) >= uint(len(t.shape)) {
		return 1
	}
	return t.shape[axis]
}

// Stride returns the distance in elements between neighbours along an axis, or 0 if there is no
// such axis.
func (t Tensor) Stride(axis int) int {
	if uint(axis) >= uint(len(t.strides)) {
		return 0
	}
	return t.strides[axis]
}

// Len returns the number of elements.
func (t Tensor) Len() int {
	if t.typ == 0 {
		return 0
	}
	return t.shape.Len()
}

// Bytes returns the memory from the first element to the end of the last, without copying. In a
// view that includes the gaps.
func (t Tensor) Bytes() []byte { return t.data }

// IsContiguous reports whether the elements lie in row-major order without gaps.
func (t Tensor) IsContiguous() bool {
	step := 1
	for axis := len(t.shape) - 1; axis >= 0; axis-- {
		if t.shape[axis] != 1 && t.strides[axis] != step {
			return t.Len() == 0
		}
		step *= t.shape[axis]
	}
	return true
}
