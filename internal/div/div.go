// Package div divides integers with a chosen rounding. The divisor is always positive.
package div

// Floor returns a/b rounded down, also for a negative a.
func Floor(a, b int) int {
	if a < 0 {
		return -((-a-1)/b + 1)
	}
	return a / b
}

// Ceil returns a/b rounded up.
func Ceil(a, b int) int { return Floor(a-1, b) + 1 }

// RoundUp returns the least multiple of b that is not below a.
func RoundUp(a, b int) int { return Ceil(a, b) * b }
