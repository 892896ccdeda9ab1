package quant

import (
	"cmp"
	"fmt"
	"math"

	"github.com/saffron/saffron/tensor"
)

// BatchNorm is a trained batch normalization, with one value per channel in each slice:
//
//	y = (x - Mean) / sqrt(Variance + Epsilon) * Gamma + Beta
type BatchNorm struct {
	Gamma, Beta, Mean, Variance []float32
	Epsilon                     float32 // the model's own: it sets the gain of dead channels
}

// Fold returns the weights and bias of one layer that does the work of the given layer followed by
// bn. The first axis of w is the output channel; bias may be nil. Each step rounds to float32, as in
// ONNX Runtime:
//
//	gain  = Gamma / sqrt(Variance + Epsilon)
//	w'    = w * gain
//	bias' = (bias - Mean) * gain + Beta
func (bn BatchNorm) Fold(w tensor.Tensor, bias []float32) (tensor.Tensor, []float32, error) {
	folded := w.Clone()
	rows, err := weightRows(folded)
	if err != nil {
		return tensor.Tensor{}, nil, err
	}
	n := len(rows)
	bias, err = checkedBias(bias, n)
	err = cmp.Or(err, checkPerChannel("gamma", bn.Gamma, n), checkPerChannel("beta", bn.Beta, n),
		checkPerChannel("mean", bn.Mean, n), checkPerChannel("variance", bn.Variance, n))
	if err != nil {
		return tensor.Tensor{}, nil, err
	}
	foldedBias := make([]float32, n)
	for o, row := range rows {
		spread := bn.Variance[o] + bn.Epsilon
		if !finite(spread) || spread <= 0 {
			return tensor.Tensor{}, nil, fmt.Errorf("quant: variance[%d] + epsilon is %v + %v, want a positive sum: set the model's epsilon", o, bn.Variance[o], bn.Epsilon)
		}
		gain := bn.Gamma[o] / float32(math.Sqrt(float64(spread)))
		for i := range row {
			row[i] *= gain
		}
		foldedBias[o] = float32((bias[o]-bn.Mean[o])*gain) + bn.Beta[o]
	}
	if err := cmp.Or(CheckFinite("folded weights", folded), checkPerChannel("folded bias", foldedBias, n)); err != nil {
		return tensor.Tensor{}, nil, err
	}
	return folded, foldedBias, nil
}
