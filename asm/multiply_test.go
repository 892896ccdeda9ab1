package asm_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/aligned"
	. "github.com/saffron/saffron/internal/testkit"
)

func TestMain(m *testing.M) { Main(m) }

// randomSteps returns the argument of a multiply kernel, with every slice ending at a guard page.
func randomSteps(t T, random *rand.Rand, tier *asm.Tier, form asm.Form, lanes, pixels int) *asm.Multiply {
	a := &asm.Multiply{Rows: 1 + random.IntN(2), Tiles: 1 + random.IntN(3)}
	width := a.Tiles * pixels
	a.SrcRow, a.SumsRow = (width+1)*form.PixelBytes(), width*asm.Block
	a.SumsBlock = a.Rows * a.SumsRow
	saturates := tier.Saturates && form != asm.Words
	var steps []byte
	var offsets []int32
	for range 1 + random.IntN(3) {
		s := asm.Segment{Plain: random.Int32N(4)}
		if saturates {
			s.Flipped = random.Int32N(4)
		}
		for step := range s.Plain + s.Flipped {
			for i := 0; form.Selects() && i < 4*lanes; i++ {
				steps = append(steps, byte(random.IntN(form.PixelBytes())))
			}
			weights := Fill(random, make([]byte, 4*lanes*form.Parts()))
			if step >= s.Plain {
				flip := asm.Flip{Dst: make([]byte, 8*lanes), Src: weights, Steps: 1}
				tier.Flip(&flip)
				weights = flip.Dst
			} else if saturates && tier.NeedsFlip(weights) {
				for i, w := range weights {
					weights[i] = byte(int8(w) / 2)
				}
			}
			steps, offsets = append(steps, weights...), append(offsets, random.Int32N(int32(form.PixelBytes())+1))
		}
		a.Segments = append(a.Segments, s)
	}
	guarded := func(n int) []byte { return Fill(random, Guarded(t, n, true)) }
	a.Src, a.Init = guarded(a.Rows*a.SrcRow), aligned.Cast[int32](guarded(4*lanes))
	a.Sums = aligned.Cast[int32](guarded(4 * a.SumsBlock * max(lanes/asm.Block, 1)))
	a.Steps, a.Offsets = guarded(len(steps)), aligned.Cast[int32](guarded(4*len(offsets)))
	copy(a.Steps, steps)
	copy(a.Offsets, offsets)
	return a
}

func TestEveryMultiplyKernelEqualsItsTwin(t *testing.T) {
	EachTier(t, func(t *testing.T, tier *asm.Tier) {
		random := rand.New(rand.NewPCG(1, 2))
		for _, form := range []asm.Form{asm.Dense, asm.Sparse16, asm.Sparse32, asm.Lanewise, asm.Words} {
			for vectors := 1; vectors <= tier.Vectors(form); vectors++ {
				for i, kernel := range tier.Multipliers(form, vectors) {
					for range 4 {
						a := randomSteps(t, random, tier, form, vectors*tier.Lanes, i+1)
						twin := *a
						twin.Sums = slices.Clone(a.Sums)
						kernel(a)
						asm.MultiplyGo(&twin, form, vectors*tier.Lanes, i+1)
						require.Equal(t, twin.Sums, a.Sums, "form %d, %d vectors, %d pixels", form, vectors, i+1)
					}
				}
			}
		}
	})
}

func TestSafePairIsExactlyWhatCannotSaturate(t *testing.T) {
	for a := -128; a < 128; a++ {
		for b := -128; b < 128; b++ {
			most, least := 255*(max(a, 0)+max(b, 0)), 255*(min(a, 0)+min(b, 0))
			if safe := most <= 32767 && least >= -32768; safe != asm.SafePair(int8(a), int8(b)) {
				t.Fatalf("SafePair(%d, %d) is %t", a, b, !safe)
			}
		}
	}
}

func TestSelect(t *testing.T) {
	t.Setenv("SAFFRON_ISA", "")
	available := asm.Available()
	require.Equal(t, available[len(available)-1], Must(asm.Select(asm.Auto)).ISA)
	t.Setenv("SAFFRON_ISA", "GO")
	require.Equal(t, asm.Go, Must(asm.Select(asm.Auto)).ISA)
	t.Setenv("SAFFRON_ISA", "sse9")
	_, err := asm.Select(asm.Auto)
	require.ErrorContains(t, err, `SAFFRON_ISA: unknown ISA "sse9"`)
	require.Equal(t, asm.Go, Must(asm.Select(asm.Go)).ISA)
	_, err = asm.Select(99)
	require.ErrorContains(t, err, "not available")
}
