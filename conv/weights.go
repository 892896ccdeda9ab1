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
	norms             []int64 // the sum of each output channel's magnitudes
	largest           int16   // magnitude
}

func newWeights(l Layer) *weights {
	shape := l.Weights.Shape()
	w := &weights{
		values: make([]int16, shape.Len()), outputs: shape[0], perGroup: shape[0] / cmp.Or(l.Groups, 1),
		inputs: shape[1], rows: shape[2], cols: shape[3], norms: make([]int64, shape[0]),
	}
	data, taps := l.Weights.Contiguous().Bytes(), w.rows*w.cols
	lowest, _ := l.Weights.Type().Limits()
	flip, largest := byte(lowest), int16(0)
	for o := range w.outputs {
		zero, norm := int16(int64(zeroOf(l.WeightZeros, o))-lowest), int64(0)
		for t := range taps {
			src, dst := data[o*taps*w.inputs+t:], w.values[(o*taps+t)*w.inputs:][:w.inputs]
			for i := range dst {
				v := int16(src[i*taps]^flip) - zero
				size := (v ^ v>>15) - v>>15 // without a branch, which random signs would defeat
				dst[i], norm, largest = v, norm+int64(size), max(largest, size)
			}
		}
		w.norms[o] = norm
	}
	w.largest = largest
	return w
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
