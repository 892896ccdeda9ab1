package quant

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/saffron/saffron/tensor"
)

// A float32's sign and exponent pick a page of the histogram, and its next 10 bits a bin.
const (
	mantissaBits = 23
	binBits      = 10
	droppedBits  = mantissaBits - binBits
)

// Observer gathers the values that a tensor takes over any number of samples, in bounded memory. Its
// bins are a fixed 0.1% wide, so results do not depend on the order of samples, and an outlier costs
// the other values no precision. The zero value is ready to use.
type Observer struct {
	seen  Range
	count uint64
	pages [1 << (32 - mantissaBits)]*[1 << binBits]uint64
}

// Add records the values of x. If it fails, with an error that has the name, it records none.
func (o *Observer) Add(name string, x tensor.Tensor) error {
	values, err := finiteValues(name, x)
	o.add(values)
	return err
}

func (o *Observer) add(values []float32) {
	o.count += uint64(len(values))
	o.seen = o.seen.including(values)
	for _, v := range values {
		bits := math.Float32bits(v)
		page := &o.pages[bits>>mantissaBits]
		if *page == nil {
			*page = new([1 << binBits]uint64)
		}
		(*page)[bits>>droppedBits%(1<<binBits)]++
	}
}

func (r Range) including(values []float32) Range {
	for _, v := range values {
		if v < r.Min {
			r.Min = v
		} else if v > r.Max {
			r.Max = v
		}
	}
	return r
}

// Range returns the range that the scheme's estimator chooses. It includes 0.
func (o *Observer) Range(s Scheme) (Range, error) {
	s, err := s.withDefaults()
	if err != nil {
		return Range{}, err
	}
	if o.count == 0 {
		return Range{}, errors.New("quant: no values to choose a range from")
	}
	return o.estimate(s), nil
}

// Params returns parameters that cover [Observer.Range].
func (o *Observer) Params(s Scheme) (Params, error) {
	r, err := o.Range(s)
	if err != nil {
		return Params{}, err
	}
	return s.Params(r)
}

func (o *Observer) estimate(s Scheme) Range {
	switch s.Estimator {
	case Percentile:
		return o.percentile(s.Percentile)
	case LeastError:
		return o.leastError(s)
	default:
		return o.seen
	}
}

// rangeOf estimates the range of finite values.
func (s Scheme) rangeOf(rows ...[]float32) Range {
	var o Observer
	for _, row := range rows {
		if s.Estimator == MinMax {
			o.seen = o.seen.including(row)
		} else {
			o.add(row)
		}
	}
	return o.estimate(s)
}

// bin counts the values from inner, which is nearest to zero, to outer.
type bin struct {
	inner, outer float32
	count        uint64
}

// bins returns the bins that hold values, in ascending order.
func (o *Observer) bins() []bin {
	var bins []bin
	for p, page := range o.pages {
		for i := 0; page != nil && i < len(page); i++ {
			if bits := uint32(p)<<mantissaBits | uint32(i)<<droppedBits; page[i] > 0 {
				bins = append(bins, bin{math.Float32frombits(bits), math.Float32frombits(bits + 1<<droppedBits - 1), page[i]})
			}
		}
	}
	slices.SortFunc(bins, func(a, b bin) int { return cmp.Compare(a.outer, b.outer) })
	return bins
}

func (o *Observer) percentile(keep float64) Range {
	// The margin keeps 99.9% of 1000 values from counting as 999.0000000000001.
	tail := uint64(float64(float64(o.count)*(100-keep)/100) + 1e-6)
	edge := func(bins []bin) float32 {
		passed := uint64(0)
		for _, b := range bins {
			if passed += b.count; passed > tail && math.Abs(float64(b.inner)) >= smallestScale {
				return min(max(b.outer, o.seen.Min), o.seen.Max)
			} else if passed > tail {
				break
			}
		}
		return 0
	}
	bins := o.bins()
	bottom := min(edge(bins), 0)
	slices.Reverse(bins)
	r := Range{bottom, max(edge(bins), 0)}
	if r == (Range{}) {
		return o.seen // the tails are all the signal there is
	}
	return r
}

// leastError searches each end of the range in turn: from the outermost value inwards in coarse
// steps, then around the best of those in fine ones.
func (o *Observer) leastError(s Scheme) Range {
	bins := o.bins()
	lo, hi := s.codes()
	cost := func(r Range) (sum float64) {
		p := s.params(r, 0)
		scale, least, most := float64(p.Scale), float64(lo-int64(p.Zero)), float64(hi-int64(p.Zero))
		for _, b := range bins {
			steps := min(max(math.RoundToEven(float64(b.inner)/scale), least), most)
			sum += float64(float64(b.count) * square(float64(steps*scale)-float64(b.inner)))
		}
		return sum
	}
	best, least := o.seen, cost(o.seen)
	search := func(from, factor float32, steps int, with func(end float32) Range) {
		for end := from; steps > 0 && end != 0; end, steps = end*factor, steps-1 {
			r := with(end)
			r = Range{max(r.Min, o.seen.Min), min(r.Max, o.seen.Max)}
			if c := cost(r); c < least {
				best, least = r, c
			}
		}
	}
	refine := func(outermost float32, end func() float32, with func(end float32) Range) {
		const coarse, fine = 0.85, 0.99
		search(outermost, coarse, 48, with)
		search(end()/coarse, fine, 32, with)
	}
	if s.Symmetric {
		reach := func() float32 { return max(-best.Min, best.Max) }
		refine(reach(), reach, func(end float32) Range { return Range{-end, end} })
		return best
	}
	for range 2 {
		refine(o.seen.Max, func() float32 { return best.Max }, func(end float32) Range { return Range{best.Min, end} })
		refine(o.seen.Min, func() float32 { return best.Min }, func(end float32) Range { return Range{end, best.Max} })
	}
	return best
}
