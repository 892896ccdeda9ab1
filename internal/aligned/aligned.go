// Package aligned allocates numbers on cache lines and views them as other numbers.
package aligned

import "unsafe"

// Line is the alignment in bytes. A vector that straddles two cache lines costs two accesses.
const Line = 64

type number interface {
	int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64 | float32
}

// Make returns n zeros that start on a cache line.
func Make[T number](n int) []T {
	size := int(unsafe.Sizeof(T(0)))
	s := make([]T, n+Line/size)
	skip := int(-uintptr(unsafe.Pointer(&s[0]))%Line) / size
	return s[skip : skip+n : skip+n]
}

// Grow returns a slice of length n, reusing s if it has room. The contents are unspecified.
func Grow[T number](s []T, n int) []T {
	if cap(s) < n {
		return Make[T](n)
	}
	return s[:n]
}

// Cast views the memory of s as another type. It must be aligned for that type.
func Cast[To, From number](s []From) []To {
	n := len(s) * int(unsafe.Sizeof(From(0))) / int(unsafe.Sizeof(To(0)))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(&s[0])), n)
}

// OddLines rounds bytes up to an odd number of cache lines. At such a stride, buffers do not compete for
// the same cache sets.
func OddLines(bytes int) int { return ((bytes+Line-1)/Line | 1) * Line }
