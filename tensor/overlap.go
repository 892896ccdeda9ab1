package tensor

import (
	"errors"
	"fmt"
	"unsafe"
)

// CheckDestination returns an error unless results computed from the sources can be stored in t. It must
// lie clear of them, or interleave with them as two slices of one axis do. And its axes must nest, so that
// no two of its elements share a place.
func (t Tensor) CheckDestination(sources ...Tensor) error {
	for _, s := range sources {
		if t.mayOverlap(s) {
			return errors.New("destination overlaps a source in memory")
		}
	}
	for axis, stride := range t.strides {
		inner := 0
		for other, s := range t.strides {
			if s < stride || s == stride && other > axis {
				inner += (t.shape[other] - 1) * s
			}
		}
		if t.shape[axis] > 1 && inner >= stride && t.Len() > 0 {
			return fmt.Errorf("destination %v with strides %v overlaps itself", t.shape, t.strides)
		}
	}
	return nil
}

func (t Tensor) mayOverlap(s Tensor) bool {
	if t.start() > s.start() {
		t, s = s, t
	}
	if len(s.data) == 0 || s.start()-t.start() >= uintptr(len(t.data)) {
		return false
	}
	distance := int(s.start() - t.start())
	for _, stride := range t.strides {
		if period := stride * t.typ.Size(); period > 0 && t.within(period) <= distance%period && distance%period+s.within(period) <= period {
			return false
		}
	}
	return true
}

// within returns the bytes that t spans when whole periods do not count.
func (t Tensor) within(period int) int {
	size := t.typ.Size()
	span := size
	for axis, stride := range t.strides {
		span += (t.shape[axis] - 1) * (stride * size % period)
	}
	return span
}

func (t Tensor) start() uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(t.data))) }
