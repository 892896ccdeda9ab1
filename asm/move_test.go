package asm_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/saffron/saffron/asm"
	. "github.com/saffron/saffron/internal/testkit"
)

// compareWithTwin runs a kernel on a tier and on the portable one, with buffers between guard pages.
func compareWithTwin(t *testing.T, tier *asm.Tier, dstSize, srcSize int, run func(tier *asm.Tier, dst, src []byte)) {
	t.Helper()
	random := rand.New(rand.NewPCG(uint64(dstSize), uint64(srcSize)))
	for _, atEnd := range []bool{false, true} {
		dst, src := Fill(random, Guarded(t, dstSize, atEnd)), Fill(random, Guarded(t, srcSize, atEnd))
		want := slices.Clone(dst)
		run(tier, dst, src)
		run(Must(asm.Select(asm.Go)), want, src)
		require.Equal(t, want, dst)
	}
}

func TestCopyEveryLength(t *testing.T) {
	EachTier(t, func(t *testing.T, tier *asm.Tier) {
		for run := 1; run <= 200; run++ {
			compareWithTwin(t, tier, 6*run+4, 6*run, func(tier *asm.Tier, dst, src []byte) {
				tier.Copy(&asm.Copy{Dst: dst, Src: src, Rows: 2, Cols: 3, Run: run, DstRow: run, DstCol: 2*run + 2, SrcRow: 3 * run, SrcCol: run, Flip: byte(run)})
			})
		}
	})
}

func TestTransposeEverySize(t *testing.T) {
	EachTier(t, func(t *testing.T, tier *asm.Tier) {
		for size := 1; size <= 8; size *= 2 {
			for _, shape := range [][2]int{{16 / size, 33}, {17, 16 / size}, {32, 47}, {35, 18}} {
				rows, cols := shape[0], shape[1]
				compareWithTwin(t, tier, rows*cols*size, rows*cols*size, func(tier *asm.Tier, dst, src []byte) {
					tier.Transpose(&asm.Transpose{Dst: dst, Src: src, Rows: rows, Cols: cols, DstRow: rows * size, SrcRow: cols * size}, size)
				})
			}
		}
	})
}

func TestShuffleEveryWidth(t *testing.T) {
	EachTier(t, func(t *testing.T, tier *asm.Tier) {
		const outputs, groups = 3, 4
		for inputs := 1; inputs <= asm.ShuffleInputs; inputs++ {
			table := slices.Repeat([]byte{0x80}, 32*inputs*outputs)
			for i := range 16*outputs - 1 {
				at := (i/16*inputs+i%inputs)*32 + i%16
				table[at], table[at+16] = byte(i*7%16), byte(i*7%16)
			}
			compareWithTwin(t, tier, 16*outputs*groups, 16*inputs*groups, func(tier *asm.Tier, dst, src []byte) {
				tier.Shuffler(inputs)(&asm.Shuffle{
					Dst: dst, Src: src, Table: table, Pairs: groups / 2, Outputs: outputs,
					DstVector: 16, DstGroup: 16 * outputs, SrcVector: 16 * groups, SrcGroup: 16,
				})
			})
		}
	})
}
