//go:build !purego

package asm

import "golang.org/x/sys/cpu"

func native() []*Tier {
	x := &cpu.X86
	if !x.HasAVX || !x.HasAVX2 {
		return nil
	}
	// Measured on Zen 3.
	avx2.Cost = [forms]int{Dense: 10, Sparse16: 12, Sparse32: 20, Lanewise: 10, Words: 6}
	if !x.HasAVX512F || !x.HasAVX512BW || !x.HasAVX512DQ || !x.HasAVX512VL || !x.HasAVX512VNNI || !x.HasAVX512VBMI {
		return []*Tier{&avx2}
	}
	// Selecting makes a step 1.4 times as long on Zen 5, and twice by Intel's port assignments.
	avx512.Cost = [forms]int{Dense: 10, Sparse16: 17, Sparse32: 17, Lanewise: 10, Words: 10}
	return []*Tier{&avx2, &avx512}
}
