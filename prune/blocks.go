package prune

import (
	"fmt"
	"iter"
	"math"

	"github.com/saffron/saffron/quant"
	"github.com/saffron/saffron/tensor"
)

// block is a run of input channels at one output channel and tap.
type block struct {
	output, channel, tap int // where it starts
	first, step, count   int // where its weights lie in row-major order
}

func (b block) at(i int) int { return b.first + i*b.step }

func (b block) String() string {
	return fmt.Sprintf("output %d, input channels %d to %d, tap %d", b.output, b.channel, b.channel+b.count-1, b.tap)
}

// blocks yields the blocks of a weight shape: by output, then input block, then tap.
func blocks(shape tensor.Shape, tn int) iter.Seq[block] {
	inputs, taps := shape[1], shape[2:].Len()
	return func(yield func(block) bool) {
		for o := range shape[0] {
			for c := 0; c < inputs; c += tn {
				for t := range taps {
					if !yield(block{o, c, t, (o*inputs+c)*taps + t, taps, min(tn, inputs-c)}) {
						return
					}
				}
			}
		}
	}
}

func checkWeights(w tensor.Tensor) error {
	if err := w.Err(); err != nil {
		return fmt.Errorf("prune: weights: %w", err)
	}
	if w.Rank() < 2 {
		return fmt.Errorf("prune: weights have shape %v, want output and input channels first", w.Shape())
	}
	return nil
}

// magnitudes returns |w| in row-major order. They are exact for the types that it accepts.
func magnitudes(w tensor.Tensor) ([]float32, error) {
	if err := checkWeights(w); err != nil {
		return nil, err
	}
	if w.Type() != tensor.Float32 && w.Type().Size() > 2 {
		return nil, fmt.Errorf("prune: weights are %v, want float32 or integers of up to 16 bits", w.Type())
	}
	copied := w.As(tensor.Float32)
	if err := quant.CheckFinite("weights", copied); err != nil {
		return nil, fmt.Errorf("prune: %w", err)
	}
	values, err := tensor.Data[float32](copied)
	for i, v := range values {
		values[i] = float32(math.Abs(float64(v)))
	}
	return values, err
}
