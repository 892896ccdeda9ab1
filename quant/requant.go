package quant

import (
	"cmp"
	"math"

	"github.com/saffron/saffron/internal/names"
	"github.com/saffron/saffron/tensor"
)

// Rule is the arithmetic that scales a layer's sum to a whole number v of output steps. Below, f32
// rounds to float32, and the other names are fields of [Channel].
type Rule uint8

const (
	// ONNX is the rule of ONNX Runtime, XNNPACK and Gemmini:
	//
	//	v = f32(f32(sum + Bias) * Gain), rounded with ties to even
	ONNX Rule = iota
	// TFLite is the rule of TensorFlow Lite's reference kernels and CMSIS-NN. It rounds twice:
	//
	//	t = (sum + Bias) * Multiplier * 2^max(Exponent, 0) / 2^31, rounded with ties up
	//	v = t / 2^max(-Exponent, 0), rounded with ties away from zero
	TFLite
	// Fixed is an integer multiply and one shift, as a [Format] describes them:
	//
	//	v = (sum + Bias) * Multiplier / 2^Shift, rounded; or with Format.BiasAfter
	//	v = (sum * Multiplier + Bias) / 2^Shift, rounded
	Fixed
	// SAF is the rule of the SAF-CNN software model. Its int8 outputs stop at -127.
	//
	//	v = f32(f32(f32(sum) * Gain) + Offset), rounded with ties away from zero
	SAF
)

var rules = names.Table[Rule]{Kind: "rule", Names: []string{"onnx", "tflite", "fixed", "saf"}}

func (r Rule) String() string { return rules.Name(r) }

// UnmarshalText reads "onnx", "tflite", "fixed" or "saf".
func (r *Rule) UnmarshalText(text []byte) error { return rules.Parse(r, text) }

// Channel holds one output channel's constants. Those that its [Rule] does not use must be zero.
type Channel struct {
	Bias       int64   // ONNX and TFLite, 32 bits; Fixed
	Gain       float32 // ONNX, SAF
	Offset     float32 // SAF
	Multiplier int32   // TFLite, Fixed
	Exponent   int     // TFLite: -31 to 30, the "shift" of TFLite and CMSIS-NN; positive goes left
	Shift      int     // Fixed: 0 to 62, to the right
}

// Format describes the datapath of the [Fixed] rule. The zero value is the single rounding of TFLite
// and TOSA.
type Format struct {
	MultiplierBits int  // with the sign: 2 to 32; 0 means 32
	ShiftBits      int  // 1 to 6; 0 means 6
	BiasBits       int  // with the sign: 2 to 63; 0 means 32, or 63 with BiasAfter
	BiasAfter      bool // add the bias to the product, not to the sum
	Rounding       Rounding
	Wrap           bool // store the low bits of a result that the output type cannot hold
}

func (f Format) multiplierBits() int { return cmp.Or(f.MultiplierBits, 32) }

func (f Format) maxShift() int { return min(1<<cmp.Or(f.ShiftBits, 6)-1, 62) }

func (f Format) biasBits() int {
	if f.BiasAfter {
		return cmp.Or(f.BiasBits, 63)
	}
	return cmp.Or(f.BiasBits, 32)
}

// Clip is the least and greatest output, zero point included.
type Clip struct{ Min, Max int32 }

// Requant turns a layer's exact sums into its outputs:
//
//	y = clip(v + Zero), where the Rule gives v
//
// Build one from scales with a [Spec], or fill it in with multipliers and shifts of your own. The
// zero value leaves the sums as they are, as int32; with only Type set to Int64, as int64.
type Requant struct {
	Params   // of the outputs; the arithmetic does not use Scale
	Rule     Rule
	Format   Format    // for Fixed only
	Channels []Channel // one per output channel, or one for all
	// Leak is the slope of a leaky ReLU, without Bias or Offset. Under ONNX and SAF a negative value
	// is multiplied by its Gain, in float32, before it is rounded. Under TFLite and Fixed a negative v
	// is limited to -2^31 and goes through the rule once more, with these constants.
	Leak *Channel
	// Clip narrows the output range, which is how ReLU and ReLU6 are fused. Nil means the whole of
	// Type. With Format.Wrap it may be wider than Type, and nil means no limits.
	Clip *Clip
}

// Raw reports whether r leaves the sums as they are.
func (r *Requant) Raw() bool {
	return r.Type == 0 || r.Type == tensor.Int32 || r.Type == tensor.Int64
}

// OutputType returns the type of the results.
func (r *Requant) OutputType() tensor.Type { return cmp.Or(r.Type, tensor.Int32) }

// Channel returns the constants of output channel o.
func (r *Requant) Channel(o int) Channel {
	if len(r.Channels) == 1 {
		return r.Channels[0]
	}
	return r.Channels[o]
}

// Limits returns the bounds that v + Zero is clipped to.
func (r *Requant) Limits() (lo, hi int64) {
	switch {
	case r.Clip != nil:
		return int64(r.Clip.Min), int64(r.Clip.Max)
	case r.Format.Wrap:
		return math.MinInt64, math.MaxInt64
	}
	if lo, hi = r.OutputType().Limits(); r.Rule == SAF && lo < 0 {
		lo++
	}
	return lo, hi
}

// Apply returns the output for a sum of output channel o. The sum must be under 2^62 in magnitude,
// and r must have passed [Requant.Check].
func (r *Requant) Apply(o int, sum int64) int64 {
	if r.Raw() {
		return sum
	}
	var v int64
	switch c := r.Channel(o); r.Rule {
	case ONNX:
		v = toInt(math.RoundToEven(r.leakFloat(float32(sum+c.Bias) * c.Gain)))
	case SAF:
		v = toInt(math.Round(r.leakFloat(float32(float32(sum)*c.Gain) + c.Offset)))
	case TFLite, Fixed:
		if v = r.scaleInteger(sum, c); v < 0 && r.Leak != nil {
			v = r.scaleInteger(max(v, math.MinInt32), *r.Leak)
		}
	}
	lo, hi := r.Limits()
	y := min(max(v+int64(r.Zero), lo), hi)
	least, most := r.Type.Limits()
	return least + (y-least)&(most-least) // changes only a result that wraps
}

func (r *Requant) leakFloat(f float32) float64 {
	if f < 0 && r.Leak != nil {
		f = max(f, -math.MaxFloat32) * r.Leak.Gain // finite, since infinity times 0 is NaN
	}
	return float64(f)
}

func (r *Requant) scaleInteger(sum int64, c Channel) int64 {
	switch {
	case r.Rule == TFLite:
		t := TiesUp.scale(sum+c.Bias, c.Multiplier, 0, 31-max(c.Exponent, 0))
		return TiesAway.scale(t, 1, 0, max(-c.Exponent, 0))
	case r.Format.BiasAfter:
		return r.Format.Rounding.scale(sum, c.Multiplier, c.Bias, c.Shift)
	}
	return r.Format.Rounding.scale(sum+c.Bias, c.Multiplier, 0, c.Shift)
}
