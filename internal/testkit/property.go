package testkit

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"pgregory.net/rapid"

	"github.com/saffron/saffron/asm"
)

// Main is the TestMain of packages with property tests. It prints the tiers that run, and makes the
// cases the same on every run: -rapid.seed and -rapid.checks choose others, and more.
func Main(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "400", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	if name := os.Getenv("SAFFRON_ISA"); name != "" {
		fmt.Println("tiers tested:", name)
	} else {
		fmt.Printf("tiers tested: %v\n", asm.Available())
	}
	os.Exit(m.Run())
}

// Random returns a generator for bulk data, which rapid would be slow to draw and to shrink.
func Random(t *rapid.T) *rand.Rand { return rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)) }

// Pick returns one of the choices.
func Pick[V any](random *rand.Rand, choices ...V) V { return choices[random.IntN(len(choices))] }
