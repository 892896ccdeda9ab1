package conv

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/div"
	"github.com/saffron/saffron/internal/names"
	"github.com/saffron/saffron/tensor"
)

// Algorithm is a way to compute a layer. All give the same bits.
type Algorithm uint8

// The algorithms. Direct and Sparse can run any layer; asking for another that cannot is an error.
const (
	Auto      Algorithm = iota // the one with the least work for these weights
	Direct                     // multiplies by every weight
	Sparse                     // selects the inputs whose weights are not zero
	Depthwise                  // for one input and one output channel per group
	Winograd                   // for 3x3 layers at stride 1: a quarter of the products, and eight times the memory for weights
)

var algorithms = names.Table[Algorithm]{Kind: "algorithm", Names: []string{"auto", "direct", "sparse", "depthwise", "winograd"}}

func (a Algorithm) String() string { return algorithms.Name(a) }

// UnmarshalText reads "auto", "direct", "sparse", "depthwise" or "winograd".
func (a *Algorithm) UnmarshalText(text []byte) error { return algorithms.Parse(a, text) }

// chooseForm returns the form of step that the algorithm allows and that takes the least time.
func (p *program) chooseForm(a Algorithm, l Layer, w *weights, in, out tensor.Shape) (asm.Form, error) {
	noWinograd := p.winogradFault(l, w)
	switch depthwise := w.inputs == 1 && w.perGroup == 1; {
	case a == Depthwise && !depthwise:
		return 0, errors.New("conv: the depthwise algorithm needs one input and one output channel in each group")
	case a == Winograd && noWinograd != nil:
		return 0, fmt.Errorf("conv: the winograd algorithm cannot run this layer: %w", noWinograd)
	case a == Winograd:
		return asm.Words, nil
	case a == Depthwise, a == Auto && depthwise:
		return asm.Lanewise, nil
	case a == Direct:
		return asm.Dense, nil
	}
	tier := p.tier
	steps := w.countSteps(tier.Lanes, tier.Vectors(asm.Dense))
	cost := func(f asm.Form) int64 { return steps[f] * int64(tier.Cost[f]) * int64(out[2]*out[3]) }
	best := asm.Sparse16
	if cost(asm.Sparse32) < cost(best) {
		best = asm.Sparse32
	}
	if a == Sparse {
		return best, nil
	}
	if cost(asm.Dense) <= cost(best) {
		best = asm.Dense
	}
	if noWinograd == nil && patchesIn(out) >= fewestPatches && winogradCost(tier, in, out) < cost(best) {
		best = asm.Words
	}
	return best, nil
}

// countSteps returns the steps, times their vectors, that filters of up to that size take in each form.
func (w *weights) countSteps(vectorLanes, maxVectors int) (steps [asm.Lanewise]int64) {
	for first := 0; first < w.outputs; first += vectorLanes * maxVectors {
		vectors := min(maxVectors, div.Ceil(w.outputs-first, vectorLanes))
		lanes := vectors * vectorLanes
		from, to := w.span(first, lanes, 32)
		for t := range w.rows * w.cols {
			for c := from; c < to; c += 32 {
				var anyLane uint32
				var low, high, both int // the most weights in a lane
				for o := first; o < first+lanes; o++ {
					present := presence(w.at(o, 0, t, c, 32))
					anyLane |= present
					low, high = max(low, bits.OnesCount16(uint16(present))), max(high, bits.OnesCount32(present>>16))
					both = max(both, bits.OnesCount32(present))
				}
				steps[asm.Dense] += int64(vectors * bits.OnesCount32((anyLane|anyLane>>1|anyLane>>2|anyLane>>3)&0x11111111))
				steps[asm.Sparse16] += int64(vectors * (div.Ceil(low, 4) + div.Ceil(high, 4)))
				steps[asm.Sparse32] += int64(vectors * div.Ceil(both, 4))
			}
		}
	}
	return steps
}

// presence returns a bit for each channel of a window that has a weight.
func presence(values []int16, skipped int) (mask uint32) {
	for i, v := range values {
		mask |= uint32(uint16(v|-v)>>15) << (i & 31)
	}
	return mask << skipped
}
