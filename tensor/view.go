package tensor

import "slices"

// Reshape returns a view of a contiguous tensor with another shape of the same length.
func (t Tensor) Reshape(shape ...int) Tensor {
	s := Shape(slices.Clone(shape))
	switch err := s.Check(); {
	case t.Err() != nil:
		return t
	case err != nil:
		return failed("%w", err)
	case s.Len() != t.Len():
		return failed("shape %v needs %d elements, got %d", s, s.Len(), t.Len())
	case !t.IsContiguous():
		return failed("cannot reshape a view that is not contiguous: call Contiguous first")
	}
	t.shape, t.strides = s, s.rowMajorStrides()
	return t
}

// Slice returns the view of positions from <= i < to along an axis.
func (t Tensor) Slice(axis, from, to int) Tensor {
	switch {
	case t.Err() != nil:
		return t
	case axis < 0 || axis >= t.Rank():
		return failed("shape %v has no axis %d", t.shape, axis)
	case from < 0 || to < from || to > t.shape[axis]:
		return failed("slice %d:%d is outside axis %d of shape %v", from, to, axis, t.shape)
	}
	t.shape = t.Shape()
	t.shape[axis] = to - from
	return t.over(t.data, from*t.strides[axis])
}

// Transpose returns the view whose axis i is axis order[i] of t.
func (t Tensor) Transpose(order ...int) Tensor {
	if t.Err() != nil {
		return t
	}
	for axis := range max(t.Rank(), len(order)) {
		if len(order) != t.Rank() || !slices.Contains(order, axis) {
			return failed("%v is not an order of %d axes", order, t.Rank())
		}
	}
	view := t
	view.shape, view.strides = make(Shape, len(order)), make([]int, len(order))
	for i, axis := range order {
		view.shape[i], view.strides[i] = t.shape[axis], t.strides[axis]
	}
	return view
}
