// Package asm holds the SIMD kernels, their portable Go twins, and the choice between them.
//
// Programs need only [ISA], to name a tier. The rest is exported for the other packages of this
// module and may change in any release. Kernels know slices, strides and counts, not layers, and the
// assembly ones trust their arguments.
package asm

//go:generate go run -C _gen -tags purego . ..

import (
	"fmt"
	"os"

	"github.com/saffron/saffron/internal/names"
)

// ISA names a tier: a set of CPU features and the kernels that use them. All give the same bits.
type ISA uint8

// The tiers, slowest first.
const (
	Auto   ISA = iota // the one that $SAFFRON_ISA names, or else the fastest available
	Go                // portable Go
	AVX2              // x86-64 with AVX2
	AVX512            // x86-64 with AVX-512 F, BW, DQ, VL, VNNI and VBMI
)

var isas = names.Table[ISA]{Kind: "ISA", Names: []string{"auto", "go", "avx2", "avx512"}}

func (i ISA) String() string { return isas.Name(i) }

// UnmarshalText reads "auto", "go", "avx2" or "avx512".
func (i *ISA) UnmarshalText(text []byte) error { return isas.Parse(i, text) }

var tiers = append([]*Tier{portable()}, native()...)

// Available returns the tiers that this build can run on this CPU, slowest first.
func Available() []ISA {
	list := make([]ISA, len(tiers))
	for i, t := range tiers {
		list[i] = t.ISA
	}
	return list
}

// Select returns the kernels of a tier. One that is unknown or unavailable is an error.
func Select(isa ISA) (*Tier, error) {
	origin := "asm"
	if name := os.Getenv("SAFFRON_ISA"); isa == Auto && name != "" {
		origin = "asm: SAFFRON_ISA"
		if err := isa.UnmarshalText([]byte(name)); err != nil {
			return nil, fmt.Errorf("%s: %w", origin, err)
		}
	}
	if isa == Auto {
		return tiers[len(tiers)-1], nil
	}
	for _, t := range tiers {
		if t.ISA == isa {
			return t, nil
		}
	}
	return nil, fmt.Errorf("%s: tier %v is not available on this CPU and build, only %v", origin, isa, Available())
}
