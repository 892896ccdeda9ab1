package conv_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/conv"
	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/layout"
	"github.com/saffron/saffron/prune"
	"github.com/saffron/saffron/quant"
	"github.com/saffron/saffron/tensor"
)

func readCase(t *testing.T, folder string, into any) {
	t.Helper()
	require.NoError(t, json.Unmarshal(Must(os.ReadFile(filepath.Join(folder, "case.json"))), into))
}

// checkEverywhere compares the reference, and plans on every tier and main layout, with want.
func checkEverywhere(t *testing.T, l conv.Layer, x, want tensor.Tensor) {
	t.Helper()
	Equal(t, want, Must(conv.Reference(l, x)), "reference")
	EachTier(t, func(t *testing.T, tier *asm.Tier) {
		random := rand.New(rand.NewPCG(1, 2))
		for _, form := range []layout.Layout{layout.NCHW, layout.NHWC, layout.Blocked(16)} {
			checkPlan(t, random, l, x, want, conv.Options{In: form, Out: form, ISA: tier.ISA})
		}
	})
}

func TestCMSISNN(t *testing.T) {
	folders := Shared(t, "layers/cmsis-nn")
	require.Len(t, folders, 50)
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			var c map[string]any
			readCase(t, folder, &c)
			number := func(key string) int {
				v, ok := c[key].(float64)
				require.True(t, ok, key)
				return int(v)
			}
			l := conv.Layer{
				Window: conv.Window{
					Stride: [2]int{number("stride_h"), number("stride_w")}, Dilation: [2]int{number("dilation_h"), number("dilation_w")},
					Pad: [4]int{number("pad_top"), number("pad_left"), number("pad_bottom"), number("pad_right")}, Transposed: c["op"] == "transpose_conv",
				},
				Groups:  number("groups"),
				Weights: Load(t, folder, "weights").Transpose(0, 3, 1, 2),
				Input:   quant.Params{Type: tensor.Int8, Zero: int32(number("input_zero_point"))},
				Output: quant.Requant{
					Params: quant.Params{Type: tensor.Int8, Zero: int32(number("output_zero_point"))}, Rule: quant.TFLite,
					Clip: &quant.Clip{Min: int32(number("activation_min")), Max: int32(number("activation_max"))},
				},
			}
			if c["op"] == "depthwise" {
				l.Weights = l.Weights.Transpose(1, 0, 2, 3)
			}
			multipliers, shifts := Values[int32](Load(t, folder, "multiplier")), Values[int32](Load(t, folder, "shift"))
			for o, bias := range Values[int32](Load(t, folder, "bias")) {
				l.Output.Channels = append(l.Output.Channels, quant.Channel{Bias: int64(bias), Multiplier: multipliers[o], Exponent: int(shifts[o])})
			}
			checkEverywhere(t, l, Load(t, folder, "input").Transpose(0, 3, 1, 2), Load(t, folder, "expected").Transpose(0, 3, 1, 2))
		})
	}
}

// TestONNXRuntime needs the cases that .ci/onnxruntime_cases.py writes.
func TestONNXRuntime(t *testing.T) {
	root := os.Getenv("SAFFRON_ONNXRUNTIME_CASES")
	if root == "" {
		t.Skip("SAFFRON_ONNXRUNTIME_CASES is not set: .ci/full sets it")
	}
	folders := Must(filepath.Glob(filepath.Join(root, "*")))
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			var c struct {
				conv.Window
				Groups                  int
				InputScale, OutputScale float32
				InputZero, OutputZero   int32
				WeightZeros             []int32
				WeightScales            []float32
				Bias                    []int64
			}
			readCase(t, folder, &c)
			x, want := Load(t, folder, "input"), Load(t, folder, "expected")
			l := conv.Layer{Window: c.Window, Groups: c.Groups, Weights: Load(t, folder, "weights"), WeightZeros: c.WeightZeros}
			l.Input = quant.Params{Type: x.Type(), Scale: c.InputScale, Zero: c.InputZero}
			Equal(t, x, Must(l.Input.Quantize(Load(t, folder, "real"))), "QuantizeLinear")
			if want.Type() != tensor.Int32 {
				spec := quant.Spec{Input: l.Input, Output: quant.Params{Type: want.Type(), Scale: c.OutputScale, Zero: c.OutputZero}}
				l.Output = Must(spec.Requant(c.WeightScales, nil))
				for o, bias := range c.Bias {
					l.Output.Channels[o].Bias = bias
				}
			}
			checkEverywhere(t, l, x, want)
		})
	}
}

func readTrained(t *testing.T, folder string) conv.Trained {
	t.Helper()
	var c struct {
		Stride, Dilation [2]int
		Pads             [4]int
		Groups           int
		Epsilon          float32
		Activation       quant.Activation
	}
	readCase(t, folder, &c)
	vector := func(name string) []float32 { return Values[float32](Load(t, folder, name)) }
	return conv.Trained{
		Window: conv.Window{Stride: c.Stride, Dilation: c.Dilation, Pad: c.Pads}, Groups: c.Groups,
		Weights: Load(t, folder, "weights"), Activation: c.Activation,
		BatchNorm: &quant.BatchNorm{Gamma: vector("bn_gamma"), Beta: vector("bn_beta"), Mean: vector("bn_mean"), Variance: vector("bn_var"), Epsilon: c.Epsilon},
	}
}

// roundedEnds returns the SQNR of the float layer when only its input and output are 8 bits: a bound on
// what any int8 layer with those scales can reach.
func roundedEnds(trained conv.Trained, l conv.Layer, x, want tensor.Tensor) float64 {
	round := func(p quant.Params, x tensor.Tensor) tensor.Tensor { return Must(p.Dequantize(Must(p.Quantize(x)))) }
	return Must(quant.SQNR(want, round(l.Output.Params, Must(trained.Eval(round(l.Input, x))))))
}

func TestTrainedLayers(t *testing.T) {
	folders := Shared(t, "layers/trained")
	require.Len(t, folders, 10)
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			trained, x, want := readTrained(t, folder), Load(t, folder, "input"), Load(t, folder, "expected")
			require.Greater(t, Must(quant.SQNR(want, Must(trained.Eval(x)))), 110.0, "folding in float")
			for _, recipe := range []conv.Recipe{
				{},
				{Rule: quant.TFLite},
				{Rule: quant.Fixed},
				{Rule: quant.SAF},
				{Sparsity: prune.Pattern{DN: 4, TN: 16}},
				{Rule: quant.SAF, Sparsity: prune.Pattern{DN: 2, TN: 4}},
			} {
				t.Run(fmt.Sprint(recipe.Rule, ",", recipe.Sparsity), func(t *testing.T) {
					if testing.Short() && recipe.Rule != quant.ONNX {
						t.Skip("too slow under an emulator")
					}
					l, pruned := Must(trained.Quantize(x, recipe)), Must(trained.Prune(recipe.Sparsity))
					q := Must(l.Input.Quantize(x))
					y := Must(conv.Reference(l, q))
					checkEverywhere(t, l, q, y)

					float := Must(pruned.Eval(x))
					sqnr, bound := Must(quant.SQNR(float, Must(l.Output.Dequantize(y)))), roundedEnds(pruned, l, x, float)
					t.Logf("SQNR %.1f dB; with float weights %.1f dB", sqnr, bound)
					require.Greater(t, sqnr, bound-3)
					require.True(t, Must(recipe.Sparsity.Fits(l.Weights)))
					if recipe.Sparsity.TN == 16 && l.Weights.Dim(1) >= 12 {
						require.Equal(t, conv.Sparse, Must(conv.NewPlan(l, x.Shape(), conv.Options{})).Algorithm())
					}
				})
			}
		})
	}
}
