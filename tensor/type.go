package tensor

import "math"

// Type is the element type of a tensor. The zero value is no type.
type Type uint8

// The element types.
const (
	Int8 Type = iota + 1
	Uint8
	Int16
	Uint16
	Int32
	Uint32
	Int64
	Uint64
	Float32
)

// Elem is the set of Go types that a tensor can hold.
type Elem interface {
	int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64 | float32
}

type typeFacts struct {
	name     string
	size     int
	min, max int64
}

var types = [...]typeFacts{
	{name: "no type"},
	Int8:    {"int8", 1, math.MinInt8, math.MaxInt8},
	Uint8:   {"uint8", 1, 0, math.MaxUint8},
	Int16:   {"int16", 2, math.MinInt16, math.MaxInt16},
	Uint16:  {"uint16", 2, 0, math.MaxUint16},
	Int32:   {"int32", 4, math.MinInt32, math.MaxInt32},
	Uint32:  {"uint32", 4, 0, math.MaxUint32},
	Int64:   {"int64", 8, math.MinInt64, math.MaxInt64},
	Uint64:  {"uint64", 8, 0, math.MaxInt64},
	Float32: {name: "float32", size: 4},
}

func (t Type) facts() *typeFacts {
	if int(t) >= len(types) {
		t = 0
	}
	return &types[t]
}

// String returns the name of the matching Go type.
func (t Type) String() string { return t.facts().name }

// Size returns the bytes in one element, or 0 if t is no type.
func (t Type) Size() int { return t.facts().size }

// Limits returns the least and greatest value of an integer type, as far as an int64 reaches.
// For other types both are 0.
func (t Type) Limits() (lo, hi int64) { return t.facts().min, t.facts().max }

func typeOf[T Elem]() Type {
	switch any(*new(T)).(type) {
	case int8:
		return Int8
	case uint8:
		return Uint8
	case int16:
		return Int16
	case uint16:
		return Uint16
	case int32:
		return Int32
	case uint32:
		return Uint32
	case int64:
		return Int64
	case uint64:
		return Uint64
	}
	return Float32
}
