// Package conv computes 8-bit convolutions, exactly.
//
// A [Layer] is the whole specification of one. [Reference] computes it in plain loops, and so defines
// the answer. A [Plan] packs the weights once and then gives the same bits many times, fast, whatever
// the CPU, layout or number of threads. Weights that were pruned in blocks run on sparse kernels with
// no flag. [Trained] makes a Layer from float weights, and [MatMul] offers the kernels on matrices.
package conv

import (
	"cmp"
	"fmt"

	"github.com/saffron/saffron/quant"
	"github.com/saffron/saffron/tensor"
)

// Layer is a quantized convolution. With g the group of output channel o, and I inputs in each group,
//
//	sum[n][o][y][x] = Σ (input[n][g*I + i][row][col] - Input.Zero) * (Weights[o][i][ky][kx] - WeightZeros[o])
//
// over every i, and every tap (ky, kx) that the [Window] lays on a pixel (row, col) of the image. The
// sum is exact, and Output turns it into the result.
type Layer struct {
	Window
	Groups      int           // 0 means 1; for a depthwise layer, the number of input channels
	Weights     tensor.Tensor // int8 or uint8, (O, I, KH, KW), also when transposed
	WeightZeros []int32       // one per output channel, one for all, or none for 0
	Input       quant.Params  // int8 or uint8; the arithmetic does not use Scale
	Output      quant.Requant // int8 or uint8; the zero value gives the sums, as int32
}

// OutputShape returns the (N, O, H, W) shape of the result for an (N, C, H, W) input. It reports any
// fault in the layer.
func (l Layer) OutputShape(in tensor.Shape) (tensor.Shape, error) {
	if err := l.Weights.Err(); err != nil {
		return nil, fmt.Errorf("conv: weights: %w", err)
	}
	out, err := l.outputShape(in, l.Weights.Shape(), l.Groups)
	if err != nil {
		return nil, err
	}
	return out, checkArithmetic(l.Input, l.Weights.Type(), l.WeightZeros, &l.Output, out[1])
}

func checkArithmetic(input quant.Params, weights tensor.Type, zeros []int32, output *quant.Requant, channels int) error {
	if err := checkBytes("input", input); err != nil {
		return err
	}
	if len(zeros) > 1 && len(zeros) != channels {
		return fmt.Errorf("conv: %d weight zero points for %d output channels: want one each, or one for all", len(zeros), channels)
	}
	for o := range max(len(zeros), 1) {
		if err := checkBytes("weights", quant.Params{Type: weights, Zero: zeroOf(zeros, o)}); err != nil {
			return fmt.Errorf("%w (output channel %d)", err, o)
		}
	}
	if output.Raw() {
		return output.Check(channels)
	}
	return cmp.Or(checkBytes("output", output.Params), output.Check(channels))
}

func checkBytes(name string, p quant.Params) error {
	if p.Type.Size() != 1 {
		return fmt.Errorf("conv: %s: type is %v, want int8 or uint8", name, p.Type)
	}
	if err := p.CheckZero(); err != nil {
		return fmt.Errorf("conv: %s: %w", name, err)
	}
	return nil
}

// zeroOf returns the weight zero point of output channel o.
func zeroOf(zeros []int32, o int) int32 {
	if len(zeros) == 0 {
		return 0
	}
	return zeros[o%len(zeros)]
}

func overflowError(sum int64, index ...int) error {
	return fmt.Errorf("conv: the sum at %v is %d, which int32 cannot hold: set Output.Type to Int64", index, sum)
}
