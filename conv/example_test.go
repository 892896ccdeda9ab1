package conv_test

import (
	"fmt"
	"log"
	"math"
	"slices"

	"github.com/saffron/saffron/conv"
	"github.com/saffron/saffron/layout"
	"github.com/saffron/saffron/prune"
	"github.com/saffron/saffron/quant"
	"github.com/saffron/saffron/tensor"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

// wave stands in for trained values.
func wave(n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(math.Sin(float64(i * i % 1009)))
	}
	return values
}

// From float weights and batch normalization to a running sparse int8 layer.
func Example() {
	weights, image := wave(64*32*3*3), wave(32*56*56)
	gamma, beta, mean, variance := wave(64), wave(64), wave(64), slices.Repeat([]float32{2}, 64)

	trained := conv.Trained{
		Window:     conv.Window{Pad: [4]int{1, 1, 1, 1}},
		Weights:    tensor.Of(weights, 64, 32, 3, 3), // O, I, KH, KW
		BatchNorm:  &quant.BatchNorm{Gamma: gamma, Beta: beta, Mean: mean, Variance: variance, Epsilon: 1e-5},
		Activation: quant.ReLU,
	}
	sample := tensor.Of(image, 1, 32, 56, 56) // N, C, H, W; it sets the ranges
	layer := must(trained.Quantize(sample, conv.Recipe{Sparsity: prune.Pattern{DN: 4, TN: 16}}))
	plan := must(conv.NewPlan(layer, sample.Shape(), conv.Options{}))

	x, y := must(layer.Input.Quantize(sample)), plan.NewOutput()
	if err := plan.Run(y, x); err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Algorithm(), y.Shape(), y.Equal(must(conv.Reference(layer, x))))
	// Output: sparse 1x64x56x56 true
}

// With no output stage, a layer gives its exact sums.
func ExampleReference() {
	layer := conv.Layer{
		Window:  conv.Window{Pad: [4]int{0, 1, 0, 1}},
		Weights: tensor.Of([]int8{1, 1, 1}, 1, 1, 1, 3),
		Input:   quant.Params{Type: tensor.Uint8, Zero: 128},
	}
	fmt.Println(must(conv.Reference(layer, tensor.Of([]uint8{129, 130, 131}, 1, 1, 1, 3))))
	// Output:
	// int32 1x1x1x3
	// [[[[3 6 5]]]]
}

// Two layers write NHWC outputs side by side, which concatenates them.
func ExamplePlan_Run() {
	x, both := tensor.Of([]int8{1, 2, 3}, 1, 1, 3, 1), tensor.New(tensor.Int32, 1, 1, 3, 2)
	for channel, weight := range []int8{10, -1} {
		layer := conv.Layer{Weights: tensor.Of([]int8{weight}, 1, 1, 1, 1), Input: quant.Params{Type: tensor.Int8}}
		plan := must(conv.NewPlan(layer, tensor.Shape{1, 1, 1, 3}, conv.Options{In: layout.NHWC, Out: layout.NHWC}))
		if err := plan.Run(both.Slice(3, channel, channel+1), x); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(must(tensor.Data[int32](both)))
	// Output: [10 -1 20 -2 30 -3]
}

func ExampleMatMul() {
	product := conv.Product{M: 2, K: 2, N: 3, A: quant.Params{Type: tensor.Uint8}, B: tensor.Int8}
	m := must(conv.NewMatMul(product, conv.Options{}))

	a := tensor.Strided([]uint8{1, 2, 0, 0, 3, 4}, tensor.Shape{2, 2}, []int{4, 1}) // rows 4 apart
	b, c := tensor.Of([]int8{1, 0, -1, 0, 1, 10}, 2, 3), make([]int32, 6)
	if err := m.Run(tensor.Of(c, 2, 3), a, b); err != nil {
		log.Fatal(err)
	}
	fmt.Println(c)
	// Output: [1 2 19 3 4 37]
}
