package asm_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/aligned"
	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/quant"
	"github.com/saffron/saffron/tensor"
)

// checkFinish compares a finish kernel with quant on a row of pixels, and reports whether it was vector code.
func checkFinish(t T, tier *asm.Tier, r *quant.Requant, channels, dstCol int, sums []int32) bool {
	t.Helper()
	require.NoError(t, r.Check(channels))
	bound := max(int64(slices.Max(sums)), -int64(slices.Min(sums)))
	a := asm.Finish{Output: asm.NewOutput(r, 0, slices.Repeat([]int64{bound}, channels)), Rows: 1, Cols: len(sums) / asm.Block, DstCol: dstCol}
	a.Sums = aligned.Cast[int32](Guarded(t, 4*(len(sums)+asm.FinishSlack), true))
	a.Dst = Guarded(t, (a.Cols-1)*dstCol+asm.Block, true)
	copy(a.Sums, sums)
	tier.Finish(&a)
	want := make([]byte, len(a.Dst))
	for i, sum := range sums {
		if lane := i % asm.Block; lane < channels {
			want[i/asm.Block*dstCol+lane] = byte(r.Apply(lane, int64(sum)))
		}
	}
	if !bytes.Equal(want, a.Dst) {
		require.Equal(t, want, a.Dst, "%+v on %v", r, sums)
	}
	return a.Output.Vectorized()
}

func TestFinishEqualsQuant(t *testing.T) {
	EachTier(t, func(t *testing.T, tier *asm.Tier) {
		cases, vectorized := 0, 0
		rapid.Check(t, func(t *rapid.T) {
			random := Random(t)
			for range 4 {
				channels, reach := Pick(random, asm.Block, 1+random.IntN(asm.Block)), int64(1)<<(3+random.IntN(29))-1
				r := Requant(random, channels, float64(reach)/2)
				// Sums with trailing zeros land on ties, and their neighbours just beside them.
				sums, zeros := make([]int32, asm.Block*(1+random.IntN(11))), random.IntN(24)
				for i := range sums {
					sum := (random.Int64N(2*reach+1)-reach)>>zeros<<zeros + Pick[int64](random, 0, 0, 1, -1)
					sums[i] = int32(min(max(sum, -reach), reach))
				}
				if cases++; checkFinish(t, tier, &r, channels, Pick(random, 16, 16, 21), sums) {
					vectorized++
				}
			}
		})
		require.Greater(t, vectorized, cases*3/4, "too few cases reach the kernels")
	})
}

func TestTiesInEveryLaneAndTail(t *testing.T) {
	half := []quant.Requant{
		{Rule: quant.ONNX, Channels: []quant.Channel{{Gain: 0.5}}},
		{Rule: quant.SAF, Channels: []quant.Channel{{Gain: 0.5}}},
		{Rule: quant.SAF, Channels: []quant.Channel{{Gain: math.Float32frombits(0x3effffff)}}},
		{Rule: quant.SAF, Channels: []quant.Channel{{Gain: 0.7, Offset: -8}}},
		{Rule: quant.TFLite, Channels: []quant.Channel{{Multiplier: 1 << 30}}},
		{Rule: quant.TFLite, Channels: []quant.Channel{{Multiplier: 1 << 30, Exponent: -1}}},
	}
	for rounding := quant.TiesUp; rounding <= quant.TowardZero; rounding++ {
		for _, c := range []quant.Channel{{Multiplier: 1}, {Multiplier: 1, Shift: 1}, {Multiplier: -1 << 31, Shift: 32}, {Multiplier: 1 << 30, Shift: 33}} {
			half = append(half, quant.Requant{Rule: quant.Fixed, Format: quant.Format{Rounding: rounding}, Channels: []quant.Channel{c}})
		}
	}
	EachTier(t, func(t *testing.T, tier *asm.Tier) {
		for _, r := range half {
			r.Params = quant.Params{Type: tensor.Int8, Zero: 1}
			for pixels := 1; pixels <= 5; pixels++ {
				for _, sum := range []int32{1, 3, 4, 5, 15, -1, -2, -4, -5, -12} {
					require.True(t, checkFinish(t, tier, &r, asm.Block, asm.Block, slices.Repeat([]int32{sum}, pixels*asm.Block)))
				}
			}
		}
	})
}
