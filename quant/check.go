package quant

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Check reports the first fault in r as the output stage of a layer with that many channels.
func (r *Requant) Check(channels int) error {
	if err := r.check(channels); err != nil {
		return fmt.Errorf("quant: output: %w", err)
	}
	return nil
}

// Clone returns a copy of r that shares no memory with it.
func (r *Requant) Clone() Requant {
	c := *r
	c.Channels = slices.Clone(r.Channels)
	if r.Leak != nil {
		c.Leak = new(*r.Leak)
	}
	if r.Clip != nil {
		c.Clip = new(*r.Clip)
	}
	return c
}

func (r *Requant) check(channels int) error {
	if r.Raw() {
		if r.Zero != 0 || r.Rule != ONNX || r.Format != (Format{}) || len(r.Channels) > 0 || r.Leak != nil || r.Clip != nil {
			return errors.New("raw sums take no rule, constants, zero point or clip: set Type to an 8-bit type to requantize")
		}
		return nil
	}
	if err := cmp.Or(r.CheckZero(), r.Format.check(r.Rule), r.checkClip()); err != nil {
		return err
	}
	if n := len(r.Channels); n != 1 && n != channels {
		return fmt.Errorf("%d sets of constants for %d channels: want one each, or one for all", n, channels)
	}
	for o, c := range r.Channels {
		if err := r.checkChannel(c); err != nil {
			return fmt.Errorf("channel %d: %w", o, err)
		}
	}
	if r.Leak == nil {
		return nil
	}
	if r.Leak.Bias != 0 || r.Leak.Offset != 0 {
		return errors.New("leak: a slope has no bias or offset")
	}
	if err := r.checkChannel(*r.Leak); err != nil {
		return fmt.Errorf("leak: %w", err)
	}
	return nil
}

func (f Format) check(rule Rule) error {
	if rule != Fixed && f != (Format{}) {
		return fmt.Errorf("a Format is set, but the rule is %v, not fixed", rule)
	}
	return cmp.Or(rules.Check(rule), roundings.Check(f.Rounding),
		within("multiplier width", int64(f.multiplierBits()), 2, 32),
		within("shift width", int64(f.ShiftBits), 0, 6),
		within("bias width", int64(f.biasBits()), 2, 63))
}

func (r *Requant) checkClip() error {
	if r.Clip == nil {
		return nil
	}
	if r.Clip.Min > r.Clip.Max {
		return fmt.Errorf("clip %d to %d is empty", r.Clip.Min, r.Clip.Max)
	}
	if r.Format.Wrap {
		return nil
	}
	lo, hi := r.Type.Limits()
	return cmp.Or(within("clip minimum", int64(r.Clip.Min), lo, hi), within("clip maximum", int64(r.Clip.Max), lo, hi))
}

func (r *Requant) checkChannel(c Channel) error {
	used, fields := [...]Channel{
		ONNX:   {Bias: c.Bias, Gain: c.Gain},
		TFLite: {Bias: c.Bias, Multiplier: c.Multiplier, Exponent: c.Exponent},
		Fixed:  {Bias: c.Bias, Multiplier: c.Multiplier, Shift: c.Shift},
		SAF:    {Gain: c.Gain, Offset: c.Offset},
	}[r.Rule], [...]string{
		ONNX:   "Bias and Gain",
		TFLite: "Bias, Multiplier and Exponent",
		Fixed:  "Bias, Multiplier and Shift",
		SAF:    "Gain and Offset",
	}[r.Rule]
	if !finite(c.Gain) || !finite(c.Offset) {
		return fmt.Errorf("gain is %v and offset %v, want finite numbers", c.Gain, c.Offset)
	}
	if used != c {
		return fmt.Errorf("rule %v uses only %s, got %+v", r.Rule, fields, c)
	}
	bias, multiplier := largest(r.Format.biasBits()), largest(r.Format.multiplierBits())
	return cmp.Or(within("bias", c.Bias, -bias-1, bias),
		within("multiplier", int64(c.Multiplier), -multiplier-1, multiplier),
		within("exponent", int64(c.Exponent), -31, 30),
		within("shift", int64(c.Shift), 0, int64(r.Format.maxShift())))
}

// largest returns the greatest signed integer of a width.
func largest(bits int) int64 { return 1<<(bits-1) - 1 }

func within(name string, v, lo, hi int64) error {
	if v < lo || v > hi {
		return fmt.Errorf("%s is %d, want %d to %d", name, v, lo, hi)
	}
	return nil
}
