package quant_test

import (
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/quant"
	"github.com/saffron/saffron/tensor"
)

func TestMain(m *testing.M) { Main(m) }

var int8s = quant.Params{Type: tensor.Int8, Scale: 1}

func applied(t *testing.T, r quant.Requant, c quant.Channel, sums ...int64) []int64 {
	t.Helper()
	r.Channels = []quant.Channel{c}
	if r.Type == 0 {
		r.Params = int8s
	}
	require.NoError(t, r.Check(1))
	for i, sum := range sums {
		sums[i] = r.Apply(0, sum)
	}
	return sums
}

func fixed(f quant.Format) quant.Requant { return quant.Requant{Rule: quant.Fixed, Format: f} }

func TestTies(t *testing.T) {
	halves := func(r quant.Requant, c quant.Channel) []int64 { return applied(t, r, c, 1, 3, 5, -1, -5) }
	assert.Equal(t, []int64{1, 2, 3, -1, -3}, halves(quant.Requant{Rule: quant.SAF}, quant.Channel{Gain: 0.5}))
	assert.Equal(t, []int64{0, 2, 2, 0, -2}, halves(quant.Requant{Rule: quant.ONNX}, quant.Channel{Gain: 0.5}))
	for rounding, want := range map[quant.Rounding][]int64{
		quant.TiesUp: {1, 2, 3, 0, -2}, quant.TiesAway: {1, 2, 3, -1, -3}, quant.TiesEven: {0, 2, 2, 0, -2},
		quant.Floor: {0, 1, 2, -1, -3}, quant.TowardZero: {0, 1, 2, 0, -2},
	} {
		assert.Equal(t, want, halves(fixed(quant.Format{Rounding: rounding}), quant.Channel{Multiplier: 1, Shift: 1}), rounding)
	}
	// ONNX rounds before it adds the zero point.
	odd := quant.Requant{Params: quant.Params{Type: tensor.Uint8, Zero: 101}}
	assert.Equal(t, []int64{101, 103, 103, 101, 99}, halves(odd, quant.Channel{Gain: 0.5}))
}

func TestRoundingOnceAndTwice(t *testing.T) {
	twice, once := quant.Requant{Rule: quant.TFLite}, fixed(quant.Format{})
	assert.Equal(t, []int64{12}, applied(t, twice, quant.Channel{Multiplier: 1583594044, Exponent: -9}, 7984))
	assert.Equal(t, []int64{11}, applied(t, once, quant.Channel{Multiplier: 1583594044, Shift: 40}, 7984))
	assert.Equal(t, []int64{1, 1, 2, 0, -1, -2}, applied(t, twice, quant.Channel{Multiplier: 1 << 30, Exponent: -1}, 1, 2, 5, -1, -2, -6))
	assert.Equal(t, []int64{0, 1, 1, 0, 0, -1}, applied(t, once, quant.Channel{Multiplier: 1 << 30, Shift: 32}, 1, 2, 5, -1, -2, -6))
}

func TestFloatSteps(t *testing.T) {
	saf := quant.Requant{Rule: quant.SAF}
	assert.Equal(t, []int64{3}, applied(t, saf, quant.Channel{Gain: 0.7, Offset: -8}, 15), "a fused multiply-add gives 2")
	assert.Equal(t, []int64{0, 0}, applied(t, saf, quant.Channel{Gain: math.Float32frombits(0x3effffff)}, 1, -1))
	assert.Equal(t, []int64{0}, applied(t, saf, quant.Channel{Gain: 1, Offset: -1 << 24}, 1<<24+1), "the sum itself rounds")
	assert.Equal(t, []int64{127, -127}, applied(t, saf, quant.Channel{Gain: math.MaxFloat32}, 1000, -1000))
	flat := quant.Requant{Leak: &quant.Channel{}}
	assert.Equal(t, []int64{127, 0}, applied(t, flat, quant.Channel{Gain: math.MaxFloat32}, 1000, -1000))
}

func TestWrap(t *testing.T) {
	r, one := fixed(quant.Format{Wrap: true}), quant.Channel{Multiplier: 1}
	assert.Equal(t, []int64{127, -128, 44, -44}, applied(t, r, one, 127, 128, 300, -300))
	r.Clip = &quant.Clip{Min: 0, Max: 200}
	assert.Equal(t, []int64{127, -128, -56, 0}, applied(t, r, one, 127, 128, 300, -300))
}

// divide rounds n / 2^shift as docs/arithmetic.md puts it: by a constant added before a floor.
func divide(n *big.Int, shift int, r quant.Rounding) *big.Int {
	if shift == 0 {
		return n
	}
	half, add := int64(1)<<(shift-1), int64(0)
	switch negative := n.Sign() < 0; {
	case r == quant.TiesUp, r == quant.TiesAway && !negative:
		add = half
	case r == quant.TiesAway:
		add = half - 1
	case r == quant.TiesEven:
		add = half - 1 + int64(n.Bit(shift))
	case r == quant.TowardZero && negative:
		add = 2*half - 1
	}
	return new(big.Int).Rsh(new(big.Int).Add(n, big.NewInt(add)), uint(shift))
}

// bySpecification computes the integer rules with unbounded integers.
func bySpecification(r *quant.Requant, c quant.Channel, sum int64) int64 {
	scale := func(sum int64, c quant.Channel) *big.Int {
		n := new(big.Int).Mul(big.NewInt(sum+c.Bias), big.NewInt(int64(c.Multiplier)))
		if r.Format.BiasAfter {
			n.Add(n.Mul(big.NewInt(sum), big.NewInt(int64(c.Multiplier))), big.NewInt(c.Bias))
		}
		if r.Rule == quant.Fixed {
			return divide(n, c.Shift, r.Format.Rounding)
		}
		return divide(divide(n.Lsh(n, uint(max(c.Exponent, 0))), 31, quant.TiesUp), max(-c.Exponent, 0), quant.TiesAway)
	}
	atLeast := func(n *big.Int, limit int64, sign int) *big.Int {
		if n.Cmp(big.NewInt(limit)) == -sign {
			return big.NewInt(limit)
		}
		return n
	}
	v := scale(sum, c)
	if v.Sign() < 0 && r.Leak != nil {
		v = scale(atLeast(v, math.MinInt32, 1).Int64(), *r.Leak)
	}
	v.Add(v, big.NewInt(int64(r.Zero)))
	if lo, hi := r.Limits(); r.Clip != nil || !r.Format.Wrap {
		v = atLeast(atLeast(v, lo, 1), hi, -1)
	}
	low := v.And(v, big.NewInt(0xff)).Int64()
	if r.Type == tensor.Int8 {
		return int64(int8(low))
	}
	return low
}

func TestIntegerRulesNeverOverflow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := Random(t)
		reach := int64(1) << random.IntN(56)
		r := Requant(random, 1, float64(Pick(random, reach, reach, 1)))
		for r.Rule != quant.Fixed && r.Rule != quant.TFLite {
			r = Requant(random, 1, float64(reach))
		}
		require.NoError(t, r.Check(1))
		for range 50 {
			sum := random.Int64N(2*reach+1) - reach
			require.Equal(t, bySpecification(&r, r.Channels[0], sum), r.Apply(0, sum), "%+v on %d", r, sum)
		}
	})
}

func TestCheckNamesTheFault(t *testing.T) {
	with := func(r quant.Requant, c ...quant.Channel) quant.Requant {
		r.Params, r.Channels = int8s, c
		return r
	}
	tflite := quant.Requant{Rule: quant.TFLite}
	for message, r := range map[string]quant.Requant{
		"raw sums take no rule":                 {Channels: []quant.Channel{{Gain: 1}}},
		"type is float32":                       {Params: quant.Params{Type: tensor.Float32}},
		"zero point 128 is outside int8":        {Params: quant.Params{Type: tensor.Int8, Zero: 128}},
		"0 sets of constants for 3":             with(quant.Requant{}),
		"2 sets of constants for 3":             with(quant.Requant{}, quant.Channel{}, quant.Channel{}),
		"unknown rule 9":                        with(quant.Requant{Rule: 9}, quant.Channel{}),
		"not fixed":                             with(quant.Requant{Format: quant.Format{Wrap: true}}, quant.Channel{}),
		"channel 0: gain is +Inf":               with(quant.Requant{}, quant.Channel{Gain: float32(math.Inf(1))}),
		"uses only Bias, Multiplier and Expone": with(tflite, quant.Channel{Shift: 3}),
		"channel 2: exponent is 31":             with(tflite, quant.Channel{}, quant.Channel{}, quant.Channel{Exponent: 31}),
		"bias is 2147483648":                    with(tflite, quant.Channel{Bias: 1 << 31}),
		"multiplier is 128, want -128 to 127":   with(fixed(quant.Format{MultiplierBits: 8}), quant.Channel{Multiplier: 128}),
		"shift is 16, want 0 to 15":             with(fixed(quant.Format{ShiftBits: 4}), quant.Channel{Shift: 16}),
		"multiplier width is 33":                with(fixed(quant.Format{MultiplierBits: 33}), quant.Channel{}),
		"clip 3 to 2 is empty":                  with(quant.Requant{Clip: &quant.Clip{Min: 3, Max: 2}}, quant.Channel{}),
		"clip maximum is 200":                   with(quant.Requant{Clip: &quant.Clip{Max: 200}}, quant.Channel{}),
		"a slope has no bias":                   with(quant.Requant{Leak: &quant.Channel{Bias: 1}}, quant.Channel{}),
	} {
		require.ErrorContains(t, r.Check(3), message)
	}
}
