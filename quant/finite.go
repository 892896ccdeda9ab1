package quant

import (
	"fmt"
	"math"

	"github.com/saffron/saffron/tensor"
)

// CheckFinite returns an error, with the name and the index, if the float32 tensor x holds a NaN or
// an infinity.
func CheckFinite(name string, x tensor.Tensor) error {
	_, err := finiteValues(name, x)
	return err
}

func finite(v float32) bool { return math.Abs(float64(v)) <= math.MaxFloat32 }

// finiteValues returns the elements of x in row-major order. They may be x's own.
func finiteValues(name string, x tensor.Tensor) ([]float32, error) {
	values, err := tensor.Data[float32](x.Contiguous())
	if err != nil {
		return nil, fmt.Errorf("quant: %s: %w", name, err)
	}
	for i, v := range values {
		if !finite(v) {
			return nil, fmt.Errorf("quant: %s: element %v is %v", name, x.Shape().Index(i), v)
		}
	}
	return values, nil
}

// checkPerChannel checks that values holds one finite number for each channel.
func checkPerChannel(name string, values []float32, channels int) error {
	if len(values) != channels {
		return fmt.Errorf("quant: %s has %d values for %d output channels", name, len(values), channels)
	}
	return CheckFinite(name, tensor.Of(values))
}

// checkedBias returns the bias of each channel, where an empty bias stands for zeros.
func checkedBias(bias []float32, channels int) ([]float32, error) {
	if len(bias) == 0 {
		return make([]float32, channels), nil
	}
	return bias, checkPerChannel("bias", bias, channels)
}

// weightRows returns the finite weights of each output channel, which is the first axis.
func weightRows(w tensor.Tensor) ([][]float32, error) {
	values, err := finiteValues("weights", w)
	if err != nil {
		return nil, err
	}
	if len(values) == 0 {
		return nil, fmt.Errorf("quant: weights of shape %v are empty", w.Shape())
	}
	rows := make([][]float32, w.Dim(0))
	n := len(values) / len(rows)
	for o := range rows {
		rows[o] = values[o*n:][:n]
	}
	return rows, nil
}
