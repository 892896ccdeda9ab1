//go:build !linux && !darwin

package testkit

import "github.com/saffron/saffron/internal/aligned"

// Guarded returns n bytes. On this system they have no guard page.
func Guarded(_ T, n int, _ bool) []byte { return aligned.Make[byte](n) }
