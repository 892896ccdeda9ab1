package conv

import (
	"cmp"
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
