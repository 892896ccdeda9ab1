package testkit

import (
	"os"
	"slices"
	"testing"

	"github.com/saffron/saffron/asm"
)

// EachTier runs a subtest on every tier, and skips with a reason those that the CPU lacks. If SAFFRON_ISA
// names a tier, only that one runs, and its absence is a failure: so an emulator cannot pass by skipping.
func EachTier(t *testing.T, test func(t *testing.T, tier *asm.Tier)) {
	t.Helper()
	isas, named := []asm.ISA{asm.Go, asm.AVX2, asm.AVX512}, os.Getenv("SAFFRON_ISA") != ""
	if named {
		isas = []asm.ISA{Must(asm.Select(asm.Auto)).ISA}
	}
	for _, isa := range isas {
		t.Run(isa.String(), func(t *testing.T) {
			if !slices.Contains(asm.Available(), isa) {
				t.Skipf("this CPU or build has no %v", isa)
			}
			test(t, Must(asm.Select(isa)))
		})
	}
}
