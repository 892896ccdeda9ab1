package quant

import (
	"cmp"
	"fmt"
	"math"

	"github.com/saffron/saffron/internal/names"
	"github.com/saffron/saffron/tensor"
)

// Range is an interval of real values.
type Range struct{ Min, Max float32 }

// Estimator is a way to choose the range that a tensor's integers cover.
type Estimator uint8

// The estimators.
const (
	MinMax     Estimator = iota // every value seen
	Percentile                  // all but the outer tails
	LeastError                  // the least squared error from rounding and clipping together
)

var estimators = names.Table[Estimator]{Kind: "range estimator", Names: []string{"minmax", "percentile", "least-error"}}

func (e Estimator) String() string { return estimators.Name(e) }

// UnmarshalText reads "minmax", "percentile" or "least-error".
func (e *Estimator) UnmarshalText(text []byte) error { return estimators.Parse(e, text) }

// Scheme says how to choose [Params]. The zero value is asymmetric int8 over all values seen, which
// suits activations.
type Scheme struct {
	Type tensor.Type // 8 or 16 bits; 0 means Int8
	// Symmetric fixes the zero point at 0 (mid-range in unsigned types) and maps the largest magnitude to
	// 127 (32767) steps. Otherwise the zero point moves, so that all codes are spent on the range.
	Symmetric  bool
	PowerOfTwo bool // round scales up to powers of two
	Estimator  Estimator
	// Percentile is the percentage of values that the Percentile estimator keeps below the range's
	// top, and above its bottom: over 50 and up to 100. 0 means 99.99.
	Percentile float64
}

func (s Scheme) withDefaults() (Scheme, error) {
	s.Type = cmp.Or(s.Type, tensor.Int8)
	s.Percentile = cmp.Or(s.Percentile, 99.99)
	err := cmp.Or(Params{Type: s.Type}.CheckZero(), estimators.Check(s.Estimator))
	if !(s.Percentile > 50 && s.Percentile <= 100) {
		err = fmt.Errorf("percentile is %v, want over 50 and up to 100", s.Percentile)
	}
	if err != nil {
		return s, fmt.Errorf("quant: scheme: %w", err)
	}
	return s, nil
}

// Params returns parameters that cover r and represent 0 exactly. A range of only 0 gets scale 1.
func (s Scheme) Params(r Range) (Params, error) {
	s, err := s.withDefaults()
	if err != nil {
		return Params{}, err
	}
	if !finite(r.Min) || !finite(r.Max) || r.Min > r.Max {
		return Params{}, fmt.Errorf("quant: range %v to %v is not a finite interval", r.Min, r.Max)
	}
	if r == (Range{}) {
		return s.params(r, 1), nil
	}
	return s.params(r, 0), nil
}

// Fit returns parameters for the values of x. The name is for errors.
func (s Scheme) Fit(name string, x tensor.Tensor) (Params, error) {
	var o Observer
	if err := o.Add(name, x); err != nil {
		return Params{}, err
	}
	return o.Params(s)
}

// smallestScale is the least normal float32. Below it, a scale has too few bits to divide by.
const smallestScale = 0x1p-126

// params covers r with a scale of at least floor.
func (s Scheme) params(r Range, floor float64) Params {
	lo, hi := s.codes()
	bottom, top := float64(min(r.Min, 0)), float64(max(r.Max, 0))
	scale := max(-bottom, top) / float64((hi-lo)/2)
	if !s.Symmetric {
		scale = (top - bottom) / float64(hi-lo)
	}
	p := Params{Type: s.Type, Scale: float32(max(scale, floor, smallestScale)), Zero: int32((lo + hi) / 2)}
	if float64(p.Scale) < floor {
		p.Scale = math.Nextafter32(p.Scale, math.MaxFloat32)
	}
	if fraction, exponent := math.Frexp(float64(p.Scale)); s.PowerOfTwo && fraction != 0.5 {
		p.Scale = float32(math.Ldexp(1, exponent))
	}
	if !s.Symmetric {
		p.Zero = int32(min(float64(lo)+math.RoundToEven(-bottom/float64(p.Scale)), float64(hi)))
	}
	return p
}

// codes returns the least and greatest integer in use.
func (s Scheme) codes() (lo, hi int64) {
	if lo, hi = s.Type.Limits(); s.Symmetric {
		lo++
	}
	return lo, hi
}
