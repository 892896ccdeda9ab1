package conv

import (
	"cmp"
	"fmt"

	"github.com/saffron/saffron/tensor"
)

// Reference computes a layer on an (N, C, H, W) input, and returns an (N, O, H, W) result. It is the
// specification: plain loops, which share no code with the fast paths that are tested against them.
func Reference(l Layer, x tensor.Tensor) (tensor.Tensor, error) {
	in, kernel := x.Shape(), l.Weights.Shape()
	if err := x.Err(); err != nil {
		return tensor.Tensor{}, fmt.Errorf("conv: input: %w", err)
	}
	out, err := l.OutputShape(in)
	if err != nil {
		return tensor.Tensor{}, err
	}
	if err := x.Expect(l.Input.Type, in); err != nil {
		return tensor.Tensor{}, fmt.Errorf("conv: input: %w", err)
	}
	input, errInput := tensor.Data[int16](channelsLast(x).As(tensor.Int16))
	weights, errWeights := tensor.Data[int16](channelsLast(l.Weights).As(tensor.Int16))
	if err := cmp.Or(errInput, errWeights); err != nil {
		return tensor.Tensor{}, err
	}

	// The input less its zero point, times the weights less theirs, summed without overflow.
	for i := range input {
		input[i] -= int16(l.Input.Zero)
	}
	for i := range weights {
		weights[i] -= int16(zeroOf(l.WeightZeros, i/kernel[1:].Len()))
	}
	y := convolve[int16, int64](l.Window, input, in, weights, kernel, out)

	// Each sum becomes an output by the layer's rule.
	for i, sum := range y {
		if l.Output.OutputType() == tensor.Int32 && sum != int64(int32(sum)) {
			return tensor.Tensor{}, overflowError(sum, out.Index(i)...)
		}
		y[i] = l.Output.Apply(i/out[2:].Len()%out[1], sum)
	}
	result := tensor.Of(y, out...).As(l.Output.OutputType())
	return result, result.Err()
}

// convolve returns the sums of a layer, as [n][o][y][x]. Its input is stored as [n][row][col][channel]
// and its weights as [o][ky][kx][channel]; the shapes are the logical ones.
func convolve[Value int16 | float32, Sum int64 | float64](w Window, input []Value, in tensor.Shape, weights []Value, kernel, out tensor.Shape) []Sum {
	channels, rows, cols := in[1], in[2], in[3]
	perGroup, kernelRows, kernelCols := kernel[1], kernel[2], kernel[3]
	outputsPerGroup := out[1] / (channels / perGroup)

	sums := make([]Sum, 0, out.Len())
	for n := range out[0] {
		for o := range out[1] {
			firstChannel := o / outputsPerGroup * perGroup
			for y := range out[2] {
				for x := range out[3] {
					var sum Sum
					for ky := range kernelRows {
						row := w.inputFor(0, y, ky)
						for kx := range kernelCols {
							col := w.inputFor(1, x, kx)
							if row < 0 || row >= rows || col < 0 || col >= cols {
								continue // padding adds nothing
							}
							pixel := input[((n*rows+row)*cols+col)*channels+firstChannel:][:perGroup]
							tap := weights[((o*kernelRows+ky)*kernelCols+kx)*perGroup:][:perGroup]
							for i := range tap {
								sum += Sum(pixel[i]) * Sum(tap[i])
							}
						}
					}
					sums = append(sums, sum)
				}
			}
		}
	}
	return sums
}

// inputFor returns the input position that tap k joins to an output position along an axis, or a
// negative number if there is none.
func (w *Window) inputFor(axis, output, k int) int {
	stride, dilation, pad := max(w.Stride[axis], 1), max(w.Dilation[axis], 1), w.Pad[axis]
	if !w.Transposed {
		return output*stride + k*dilation - pad
	}
	if distance := output + pad - k*dilation; distance%stride == 0 {
		return distance / stride
	}
	return -1
}

func channelsLast(t tensor.Tensor) tensor.Tensor { return t.Transpose(0, 2, 3, 1) }
