package tensor

import (
	"bytes"
	"slices"

	"github.com/saffron/saffron/internal/aligned"
)

// Clone returns a contiguous copy.
func (t Tensor) Clone() Tensor {
	if t.Err() != nil {
		return t
	}
	clone := New(t.typ, t.shape...)
	if clone.Err() != nil || t.IsContiguous() {
		copy(clone.data, t.data)
		return clone
	}
	switch t.typ.Size() {
	case 1:
		gather(clone.data, t.data, t.shape, t.strides)
	case 2:
		gather(aligned.Cast[uint16](clone.data), aligned.Cast[uint16](t.data), t.shape, t.strides)
	case 4:
		gather(aligned.Cast[uint32](clone.data), aligned.Cast[uint32](t.data), t.shape, t.strides)
	default:
		gather(aligned.Cast[uint64](clone.data), aligned.Cast[uint64](t.data), t.shape, t.strides)
	}
	return clone
}

func gather[T Elem](dst, src []T, shape, strides []int) {
	if len(shape) == 1 {
		for i := range dst {
			dst[i] = src[i*strides[0]]
		}
		return
	}
	inner := len(dst) / shape[0]
	for i := range shape[0] {
		gather(dst[i*inner:][:inner], src[i*strides[0]:], shape[1:], strides[1:])
	}
}

// Contiguous returns t itself if it is contiguous, and a [Tensor.Clone] otherwise.
func (t Tensor) Contiguous() Tensor {
	if t.IsContiguous() {
		return t
	}
	return t.Clone()
}

// Equal reports whether two valid tensors have the same type, shape and bits.
func (t Tensor) Equal(u Tensor) bool {
	return t.Err() == nil && t.typ == u.typ && slices.Equal(t.shape, u.shape) &&
		bytes.Equal(t.Contiguous().data, u.Contiguous().data)
}

// As returns a contiguous copy with another element type. A value that an integer type cannot hold
// exactly is an error; Float32 takes the nearest value.
func (t Tensor) As(typ Type) Tensor {
	if t.Err() != nil || t.typ == typ {
		return t.Clone()
	}
	dst, src := New(typ, t.shape...), t.Contiguous()
	if dst.Err() != nil || src.Err() != nil {
		return dst
	}
	from := [...]func(dst, src Tensor) int{
		Int8: castFrom[int8], Uint8: castFrom[uint8], Int16: castFrom[int16], Uint16: castFrom[uint16],
		Int32: castFrom[int32], Uint32: castFrom[uint32], Int64: castFrom[int64], Uint64: castFrom[uint64],
		Float32: castFrom[float32],
	}
	if i := from[t.typ](dst, src); i >= 0 {
		return failed("element %v is %s, which %v cannot hold", t.shape.Index(i), src.text(i), typ)
	}
	return dst
}

func castFrom[S Elem](dst, src Tensor) int {
	return [...]func([]byte, []S) int{
		Int8: cast[int8, S], Uint8: cast[uint8, S], Int16: cast[int16, S], Uint16: cast[uint16, S],
		Int32: cast[int32, S], Uint32: cast[uint32, S], Int64: cast[int64, S], Uint64: cast[uint64, S],
		Float32: cast[float32, S],
	}[dst.typ](dst.data, aligned.Cast[S](src.data))
}

// cast converts src into data. It returns the position of the first value that does not fit, or -1.
func cast[D, S Elem](data []byte, src []S) int {
	dst, to := aligned.Cast[D](data), typeOf[D]()
	lo, hi := to.Limits()
	// Out-of-range floats convert differently on each CPU, so they are caught first.
	fromFloat, end := typeOf[S]() == Float32, float64(hi)+1
	if to == Uint64 {
		end *= 2
	}
	for i, v := range src {
		if fromFloat && !(float64(v) >= float64(lo) && float64(v) < end) {
			return i
		}
		dst[i] = D(v)
		if to != Float32 && (S(dst[i]) != v || (dst[i] < 0) != (v < 0)) {
			return i
		}
	}
	return -1
}
