package conv

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/saffron/saffron/tensor"
)

// Limits on a layer's geometry, beside those of package tensor.
const (
	// MaxExtent bounds a stride, dilation or padding, and the side of a padded image.
	MaxExtent = 1 << 29
	// MaxPhases bounds the product of the two strides of a transposed layer.
	MaxPhases = 1 << 16
)

// Window says which pixels a kernel meets. Along each axis, tap k joins the output position and input
// position for which
//
//	input  = output*Stride + k*Dilation - PadBefore, or when Transposed
//	output = input*Stride + k*Dilation - PadBefore
//
// Padding adds nothing to a sum, as if it held the zero point. The zero value is stride 1, no dilation
// and no padding.
type Window struct {
	Stride   [2]int // rows, columns; 0 means 1
	Dilation [2]int // rows, columns; 0 means 1, which is none
	// Pad is top, left, bottom, right. When Transposed it crops the output, and a negative one extends
	// it: subtract PyTorch's or ONNX's output_padding from bottom and right.
	Pad        [4]int
	Transposed bool
}

func (w Window) stride(axis int) int { return cmp.Or(w.Stride[axis], 1) }

func (w Window) dilation(axis int) int { return cmp.Or(w.Dilation[axis], 1) }

func (w Window) span(axis, kernel int) int64 { return int64(kernel-1)*int64(w.dilation(axis)) + 1 }

// Same returns w with TensorFlow's SAME padding for a kernel and an input of the given rows and
// columns: the output is ceil(input/stride), or input*stride when Transposed, and an odd pixel of
// padding goes after.
func (w Window) Same(kernel, input [2]int) Window {
	for axis := range 2 {
		span, stride := int(w.span(axis, kernel[axis])), w.stride(axis)
		total := span - stride
		if !w.Transposed {
			total = max(span-1-(input[axis]-1)%stride, 0)
		}
		w.Pad[axis] = max(total, 0) / 2
		w.Pad[axis+2] = total - w.Pad[axis]
	}
	return w
}

// outputSize returns the output's length along an axis, which may be below 1, and the longest extent
// that positions along it reach.
func (w Window) outputSize(axis, kernel, input int) (size, extent int64) {
	before, after := int64(w.Pad[axis]), int64(w.Pad[axis+2])
	span, stride := w.span(axis, kernel), int64(w.stride(axis))
	if w.Transposed {
		whole := int64(input-1)*stride + span
		return whole - before - after, whole - min(before, 0) - min(after, 0)
	}
	padded := int64(input) + before + after
	if padded < span {
		return 0, padded
	}
	return (padded-span)/stride + 1, padded
}

func (w Window) check() error {
	lowestPad := 0
	if w.Transposed {
		lowestPad = -MaxExtent
	}
	for _, field := range []struct {
		name   string
		values []int
		lowest int
	}{{"stride", w.Stride[:], 0}, {"dilation", w.Dilation[:], 0}, {"padding", w.Pad[:], lowestPad}} {
		if slices.Min(field.values) < field.lowest || slices.Max(field.values) > MaxExtent {
			return fmt.Errorf("conv: %s is %v, want %d to %d", field.name, field.values, field.lowest, MaxExtent)
		}
	}
	if w.Transposed && int64(w.stride(0))*int64(w.stride(1)) > MaxPhases {
		return fmt.Errorf("conv: transposed strides %v multiply to more than %d", w.Stride, MaxPhases)
	}
	return nil
}

// outputShape checks the geometry of a layer and returns the shape of its result.
func (w Window) outputShape(in, weights tensor.Shape, groups int) (tensor.Shape, error) {
	if err := cmp.Or(checkShape("input", "N, C, H, W", in), checkShape("weight", "O, I, KH, KW", weights), w.check()); err != nil {
		return nil, err
	}
	if groups = cmp.Or(groups, 1); groups < 0 || in[1]%groups != 0 || weights[0]%groups != 0 {
		return nil, fmt.Errorf("conv: %d groups do not divide %d input and %d output channels", groups, in[1], weights[0])
	}
	if weights[1] != in[1]/groups {
		return nil, fmt.Errorf("conv: weights %v take %d channels, but input %v has %d in each of %d groups", weights, weights[1], in, in[1]/groups, groups)
	}
	out := tensor.Shape{in[0], weights[0], 0, 0}
	for axis, name := range []string{"rows", "columns"} {
		size, extent := w.outputSize(axis, weights[2+axis], in[2+axis])
		if extent > MaxExtent {
			return nil, fmt.Errorf("conv: the layer spans %d %s, over the limit of %d", extent, name, MaxExtent)
		}
		if size < 1 {
			return nil, fmt.Errorf("conv: no output: %d input %s with padding %v, for a kernel that spans %d", in[2+axis], name, w.Pad, w.span(axis, weights[2+axis]))
		}
		out[2+axis] = int(size)
	}
	return out, checkShape("output", "N, O, H, W", out)
}

func checkShape(name, axes string, s tensor.Shape) error {
	if len(s) != 4 || slices.Min(s) < 1 {
		return fmt.Errorf("conv: %s shape is %v, want four positive lengths (%s)", name, s, axes)
	}
	if err := s.Check(); err != nil {
		return fmt.Errorf("conv: %s %w", name, err)
	}
	return nil
}
