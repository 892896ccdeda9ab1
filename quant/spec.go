package quant

import (
	"cmp"
	"fmt"
	"math"

	"github.com/saffron/saffron/tensor"
)

// Spec describes a layer's ends in real terms. It derives the integer constants of a [Requant].
type Spec struct {
	Input, Output Params
	Rule          Rule
	Format        Format // for Fixed only
	Activation    Activation
	Slope         float32 // for LeakyReLU only
}

func (s Spec) check() error {
	if err := s.Input.check(); err != nil {
		return fmt.Errorf("quant: input: %w", err)
	}
	err := cmp.Or(s.Output.check(), s.Format.check(s.Rule), activations.Check(s.Activation))
	if !finite(s.Slope) || s.Slope != 0 && s.Activation != LeakyReLU {
		err = fmt.Errorf("slope is %v with activation %v: want a finite one, for leaky ReLU only", s.Slope, s.Activation)
	}
	if lo, _ := s.Output.Type.Limits(); s.Rule == SAF && lo < 0 && int64(s.Output.Zero) == lo {
		err = fmt.Errorf("the saf rule never gives %d, which is the zero point: use a symmetric scheme", lo)
	}
	if err != nil {
		return fmt.Errorf("quant: output: %w", err)
	}
	return nil
}

// Requant returns the output stage for weights that are quantized already. There is one weight scale
// per output channel, or one for all, and the bias is in real units or nil. A scale may be negative,
// as when a batch normalization is folded into it. A bias that its rule cannot hold at the given
// scale is an error; [Spec.Quantize] avoids that by choosing the scales.
func (s Spec) Requant(weightScales, bias []float32) (Requant, error) {
	channels := max(len(weightScales), len(bias), 1)
	if len(weightScales) != 1 {
		if err := checkPerChannel("weight scales", weightScales, channels); err != nil {
			return Requant{}, err
		}
	}
	bias, err := checkedBias(bias, channels)
	if err := cmp.Or(s.check(), CheckFinite("weight scales", tensor.Of(weightScales)), err); err != nil {
		return Requant{}, err
	}
	r := Requant{Params: s.Output, Rule: s.Rule, Format: s.Format, Channels: make([]Channel, channels)}
	for o := range r.Channels {
		if r.Channels[o], err = s.channel(weightScales[o%len(weightScales)], bias[o]); err != nil {
			return Requant{}, fmt.Errorf("quant: output channel %d: %w", o, err)
		}
	}
	if err := s.fuseActivation(&r); err != nil {
		return Requant{}, err
	}
	if err := r.Check(channels); err != nil {
		return Requant{}, err
	}
	return r, nil
}

// channel derives constants in the same steps, and at the same precision, as each rule's runtime.
func (s Spec) channel(weightScale, bias float32) (Channel, error) {
	unit, outScale := float64(s.Input.Scale)*float64(weightScale), float64(s.Output.Scale)
	ratio := unit / outScale
	var c Channel
	var steps float64 // the bias in units of the sum
	if bias != 0 {
		steps = math.Round(float64(bias) / unit)
	}
	switch s.Rule {
	case ONNX:
		if c.Gain = float32(unit) / s.Output.Scale; bias != 0 {
			steps = math.RoundToEven(float64(bias / float32(unit)))
		}
	case SAF:
		return Channel{Gain: float32(unit) / s.Output.Scale, Offset: bias / s.Output.Scale}, nil
	case TFLite:
		c.Multiplier, c.Exponent = q31(ratio)
	case Fixed:
		offset := float64(bias) / outScale
		c.Shift = s.Format.shiftFor(ratio, offset, math.Round)
		m := math.Round(math.Ldexp(ratio, c.Shift))
		if math.Abs(m) > float64(largest(s.Format.multiplierBits())) {
			return c, fmt.Errorf("ratio %v of scales needs more than %d multiplier bits", ratio, s.Format.multiplierBits())
		}
		if c.Multiplier = int32(m); s.Format.BiasAfter {
			steps = math.Round(math.Ldexp(offset, c.Shift))
		}
	}
	lost := s.Rule != ONNX && !s.Format.BiasAfter && c.Multiplier == 0 && math.Abs(float64(bias)) >= outScale/2
	if c.Bias = toInt(steps); lost || max(c.Bias, -c.Bias-1) > largest(s.Format.biasBits()) {
		return c, fmt.Errorf("bias %v does not fit %d bits at weight scale %v", bias, s.Format.biasBits(), weightScale)
	}
	return c, nil
}

// q31 returns ratio as multiplier * 2^(exponent-31), as TFLite's QuantizeMultiplier does.
func q31(ratio float64) (multiplier int32, exponent int) {
	fraction, exponent := math.Frexp(ratio)
	m := math.Round(fraction * (1 << 31))
	if m == 1<<31 {
		m, exponent = m/2, exponent+1
	}
	if exponent < -31 {
		return 0, 0
	}
	return int32(m), exponent
}

// shiftFor returns the largest shift at which the multiplier fits, and with BiasAfter the bias too,
// which is given in output steps. If there is none it returns 0.
func (f Format) shiftFor(ratio, offset float64, round func(float64) float64) int {
	fits := func(v float64, shift, bits int) bool {
		return toInt(round(math.Ldexp(math.Abs(v), shift))) <= largest(bits)
	}
	shift := f.maxShift()
	for shift > 0 && (!fits(ratio, shift, f.multiplierBits()) || f.BiasAfter && !fits(offset, shift, min(f.biasBits(), 61))) {
		shift--
	}
	return shift
}

func (s Spec) fuseActivation(r *Requant) error {
	lo, hi := r.Limits()
	top := min(hi, math.MaxInt32)
	switch s.Activation {
	case Linear:
		return nil
	case LeakyReLU:
		unit := s
		unit.Input.Scale, unit.Output.Scale = 1, 1
		leak, err := unit.channel(s.Slope, 0)
		if err != nil {
			return fmt.Errorf("quant: slope: %w", err)
		}
		r.Leak = &leak
		return nil
	case ReLU6:
		round := math.Round
		if s.Rule == ONNX {
			round = math.RoundToEven
		}
		top = min(top, int64(r.Zero)+toInt(round(float64(6/r.Scale))))
	case ReLU:
	}
	bottom := max(lo, int64(r.Zero))
	r.Clip = &Clip{int32(bottom), int32(max(top, bottom))}
	return nil
}
