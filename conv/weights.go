package conv

import (
	"cmp"
	"errors"
	"math/bits"

	"github.com/saffron/saffron/asm"
)

// weights are a layer's weights less their zero points. To the packer a grouped layer is an ordinary
// one whose weights outside the groups are 0, since it leaves out steps that have no weight.
type weights struct {
	values            []int16 // [output][ky][kx][input of the group]
	outputs, perGroup int     // output channels in all, and in a group
	inputs            int     // in a group
	rows, cols        int
}

func newWeights(l Layer) *weights {
	shape := l.Weights.Shape()
	w := &weights{
		values: make([]int16, shape.Len()), outputs: shape[0], perGroup: shape[0] / cmp.Or(l.Groups, 1),
		inputs: shape[1], rows: shape[2], cols: shape[3],
	}
	data, taps := l.Weights.Contiguous().Bytes(), w.rows*w.cols
	lowest, _ := l.Weights.Type().Limits()
	flip := byte(lowest)
	for o := range w.outputs {
		zero := int16(int64(zeroOf(l.WeightZeros, o)) - lowest)
		for t := range taps {
			src := data[o*taps*w.inputs+t:]
			for i, dst := 0, w.values[(o*taps+t)*w.inputs:][:w.inputs]; i < len(dst); i++ {
				dst[i] = int16(src[i*taps]^flip) - zero
			}
		}
	}
	return w
}

// norms returns the sum of the magnitudes of each output channel's weights.
func (w *weights) norms() []int64 {
	norms, n := make([]int64, w.outputs), len(w.values)/w.outputs
	for o := range norms {
		for _, v := range w.values[o*n:][:n] {
			norms[o] += int64(max(v, -v))
		}
	}
	return norms
}

// at returns the weights of output o and a tap for the input channels from first up to first+n, and how
// many of those channels come before them. The others have no weight.
func (w *weights) at(o, ky, kx, first, n int) (values []int16, skipped int) {
	group := o / w.perGroup * w.inputs
	from, to := max(first, group), min(first+n, group+w.inputs)
	if o >= w.outputs || from >= to {
		return nil, 0
	}
	return w.values[((o*w.rows+ky)*w.cols+kx)*w.inputs+from-group:][:to-from], from - first
}

// span returns the input channels that n outputs read, from the start of a window of the given size.
func (w *weights) span(first, n, window int) (from, to int) {
	if first >= w.outputs {
		return 0, 0
	}
	last := min(first+n, w.outputs) - 1
	return first / w.perGroup * w.inputs / window * window, (last/w.perGroup + 1) * w.inputs
}

// chooseForm returns the form of step that the algorithm allows and that takes the least time.
func (w *weights) chooseForm(tier *asm.Tier, a Algorithm) (asm.Form, error) {
	switch depthwise := w.inputs == 1 && w.perGroup == 1; {
	case a == Depthwise && !depthwise:
		return 0, errors.New("conv: the depthwise algorithm needs one input and one output channel in each group")
	case a == Depthwise, a == Auto && depthwise:
		return asm.Lanewise, nil
	case a == Direct:
		return asm.Dense, nil
	}
	steps := w.countSteps(tier.Lanes * tier.Vectors(asm.Dense))
	cost := func(f asm.Form) int64 { return steps[f] * int64(tier.Cost[f]) }
	best := asm.Sparse16
	if tier.Cost[asm.Sparse32] > 0 && cost(asm.Sparse32) < cost(best) {
		best = asm.Sparse32
	}
	if a == Auto && cost(asm.Dense) <= cost(best) {
		best = asm.Dense
	}
	return best, nil
}

// countSteps returns the steps that filters of that many lanes take in each form.
func (w *weights) countSteps(lanes int) (steps [asm.Lanewise]int64) {
	for first := 0; first < w.outputs; first += lanes {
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
				steps[asm.Dense] += int64(bits.OnesCount32((anyLane | anyLane>>1 | anyLane>>2 | anyLane>>3) & 0x11111111))
				steps[asm.Sparse16] += int64(ceilDiv(low, 4) + ceilDiv(high, 4))
				steps[asm.Sparse32] += int64(ceilDiv(both, 4))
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
