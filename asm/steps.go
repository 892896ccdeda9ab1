package asm

import (
	"encoding/binary"
	"slices"
)

// SafePair reports whether two adjacent weights, times any unsigned bytes, add up within 16 bits.
func SafePair(a, b int8) bool { return uint(int(a)+int(b)+128) <= 256 }

// NeedsFlip reports whether a step with these weights would saturate as a plain one.
func (t *Tier) NeedsFlip(weights []byte) bool {
	for i := 0; t.Saturates && i+1 < len(weights); i += 2 {
		if !SafePair(int8(weights[i]), int8(weights[i+1])) {
			return true
		}
	}
	return false
}

// AppendFlipped appends the magnitudes and masks of a flipped step, for a multiple of 8 weights.
//
// The mask 0x80 turns x into x-128, and 0x7f turns it into 127-x, which suits a negative weight. Both
// are in -128..127 and no magnitude is over 128, so a pair of products always fits 16 bits.
func AppendFlipped(record, weights []byte) []byte {
	const ones = 0x0101010101010101
	at, n := len(record), len(weights)
	record = slices.Grow(record, 2*n)[:at+2*n]
	for i := 0; i < n; i += 8 {
		w := binary.LittleEndian.Uint64(weights[i:])
		negative := w >> 7 & ones
		binary.LittleEndian.PutUint64(record[at+i:], w^(negative*0xff)+negative)
		binary.LittleEndian.PutUint64(record[at+n+i:], ones<<7-negative)
	}
	return record
}
