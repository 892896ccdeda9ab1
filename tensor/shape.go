package tensor

import (
	"fmt"
	"strconv"
	"strings"
)

// Limits on every tensor.
const (
	MaxRank     = 12
	MaxElements = 1<<31 - 1
)

// Shape is the length of each axis, outermost first. An empty Shape is a scalar.
type Shape []int

// Check reports a negative length, or a shape past [MaxRank] or [MaxElements].
func (s Shape) Check() error {
	if len(s) > MaxRank {
		return fmt.Errorf("shape has %d axes, over the limit of %d", len(s), MaxRank)
	}
	count := 1
	for axis, n := range s {
		if n < 0 {
			return fmt.Errorf("shape %s: axis %d is negative", s.String(), axis)
		}
		// An empty axis counts as 1, so that the strides of the others cannot overflow.
		if n = max(n, 1); n > MaxElements/count {
			return fmt.Errorf("shape %s is over the limit of %d elements", s.String(), MaxElements)
		}
		count *= n
	}
	return nil
}

// Len returns the number of elements in a shape that passes [Shape.Check].
func (s Shape) Len() int {
	count := 1
	for _, n := range s {
		count *= n
	}
	return count
}

// Index returns the coordinates of the i-th element in row-major order.
func (s Shape) Index(i int) []int {
	index := make([]int, len(s))
	for axis := len(s) - 1; axis >= 0; axis-- {
		n := max(s[axis], 1)
		index[axis], i = i%n, i/n
	}
	return index
}

// String formats s like 1x3x224x224.
func (s Shape) String() string {
	if len(s) == 0 {
		return "scalar"
	}
	parts := make([]string, len(s))
	for i, n := range s {
		parts[i] = strconv.Itoa(n)
	}
	return strings.Join(parts, "x")
}

func (s Shape) rowMajorStrides() []int {
	strides := make([]int, len(s))
	step := 1
	for axis := len(s) - 1; axis >= 0; axis-- {
		strides[axis] = step
		step *= s[axis]
	}
	return strides
}
