package quant

import (
	"math"
	"math/bits"

	"github.com/saffron/saffron/internal/names"
)

// Rounding is what a right shift does with the bits that it drops.
type Rounding uint8

// The roundings, with what each makes of 2.5 and -2.5.
const (
	TiesUp     Rounding = iota // 3, -2
	TiesAway                   // 3, -3
	TiesEven                   // 2, -2
	Floor                      // 2, -3
	TowardZero                 // 2, -2
)

var roundings = names.Table[Rounding]{Kind: "rounding", Names: []string{"up", "away", "even", "floor", "zero"}}

func (r Rounding) String() string { return roundings.Name(r) }

// UnmarshalText reads "up", "away", "even", "floor" or "zero".
func (r *Rounding) UnmarshalText(text []byte) error { return roundings.Parse(r, text) }

// huge is a magnitude beyond every clip limit, even after a further shift by 31.
const huge = 1 << 62

// scale returns (x*m + b) / 2^shift, rounded, from a 128-bit product. A result too large for an int64
// comes back as a huge one with the same sign and low 32 bits: all that clipping or wrapping can see.
func (r Rounding) scale(x int64, m int32, b int64, shift int) int64 {
	hi, lo := bits.Mul64(uint64(x), uint64(m))
	hi -= uint64(x>>63)&uint64(m) + uint64(m>>31)&uint64(x) // from the unsigned product to the signed
	lo, carry := bits.Add64(lo, uint64(b), 0)
	hi += uint64(b>>63) + carry

	negative := int64(hi) < 0
	floor := int64(hi<<(64-shift) | lo>>shift)
	if int64(hi)>>shift != floor>>63 || floor > huge || floor < -huge {
		if floor &= math.MaxUint32; negative {
			floor -= huge
		} else {
			floor += huge
		}
	}
	dropped, half := lo&(1<<shift-1), uint64(1)<<shift>>1
	if dropped == 0 {
		return floor
	}
	var up bool
	switch r {
	case TiesUp:
		up = dropped >= half
	case TiesAway:
		up = dropped > half || dropped == half && !negative
	case TiesEven:
		up = dropped > half || dropped == half && floor&1 == 1
	case TowardZero:
		up = negative
	case Floor:
	}
	if up {
		return floor + 1
	}
	return floor
}

// toInt converts a whole number, or an infinity, the same way on every CPU.
func toInt(f float64) int64 { return int64(min(max(f, -huge), huge)) }
