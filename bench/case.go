// Package bench times convolutions on seeded random data that resembles trained layers, and checks the
// bits of what it timed. Its tests hold the suites for "go test -bench . ./bench".
package bench

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/saffron/saffron/conv"
	"github.com/saffron/saffron/layout"
	"github.com/saffron/saffron/prune"
	"github.com/saffron/saffron/quant"
	"github.com/saffron/saffron/tensor"
)

// Config says what data a [Case] has and how it runs.
type Config struct {
	conv.Options
	Sparsity prune.Pattern
	Rule     quant.Rule
	// Uniform draws weights evenly from -127 to 127. Otherwise they are bell-shaped, and the largest in
	// each channel is ±127. Without VNNI, large weights are slower.
	Uniform bool
}

// Case is a planned layer with its input.
type Case struct {
	Layer conv.Layer
	Input tensor.Tensor // NCHW
	Plan  *conv.Plan
	Pack  time.Duration // how long planning took

	out      layout.Layout
	src, dst tensor.Tensor
}

// MaxElements is the limit on each tensor of a case, since checking it takes some 16 bytes an element.
const MaxElements = 1 << 28

// CheckSize reports a geometry that is faulty, or past [MaxElements].
func CheckSize(p conv.Problem) error {
	out, err := p.Output()
	if n := max(p.Input.Len(), p.Weights.Len(), out.Len()); err == nil && n > MaxElements {
		return fmt.Errorf("bench: %v has a tensor of %d elements, over the limit of %d", p, n, MaxElements)
	}
	return err
}

// NewCase makes a layer of the given geometry, with a full-range uint8 input, and plans it.
func NewCase(p conv.Problem, config Config) (*Case, error) {
	if err := CheckSize(p); err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(1, 2))
	layer, err := randomLayer(p, config, random)
	if err != nil {
		return nil, err
	}
	return CaseOf(layer, randomBytes(random, p.Input), config.Options)
}

// CaseOf plans a given layer for an NCHW input.
func CaseOf(l conv.Layer, input tensor.Tensor, o conv.Options) (c *Case, err error) {
	c = &Case{Layer: l, Input: input, out: o.Out}
	start := time.Now()
	if c.Plan, err = conv.NewPlan(l, input.Shape(), o); err != nil {
		return nil, err
	}
	c.Pack, c.dst = time.Since(start), c.Plan.NewOutput()
	if c.src, err = o.In.Arrange(input); err != nil {
		return nil, err
	}
	return c, c.Run()
}

// Run runs the plan once.
func (c *Case) Run() error { return c.Plan.Run(c.dst, c.src) }

// Output returns the result of the last run, as NCHW.
func (c *Case) Output() (tensor.Tensor, error) {
	return c.out.Restore(c.dst, c.Plan.OutputShape())
}

// Exact reports whether the last run gave the bits of the reference.
func (c *Case) Exact() (bool, error) {
	want, errWant := conv.Reference(c.Layer, c.Input)
	got, errGot := c.Output()
	return got.Equal(want), cmp.Or(errWant, errGot)
}

// Operations returns twice the multiply-adds of the dense layer, whatever its sparsity.
func (c *Case) Operations() int64 { return 2 * c.Layer.Problem(c.Input.Shape()).MultiplyAdds() }

func randomBytes(random *rand.Rand, shape tensor.Shape) tensor.Tensor {
	t := tensor.New(tensor.Uint8, shape...)
	for i, data := 0, t.Bytes(); i < len(data); i++ {
		data[i] = byte(random.Uint32())
	}
	return t
}

func randomLayer(p conv.Problem, config Config, random *rand.Rand) (conv.Layer, error) {
	values := make([]float32, p.Weights.Len())
	for i := range values {
		if values[i] = float32(random.NormFloat64()); config.Uniform {
			values[i] = 2*random.Float32() - 1
		}
	}
	w, err := config.Sparsity.Prune(tensor.Of(values, p.Weights...))
	if err != nil {
		return conv.Layer{}, err
	}
	values, err = tensor.Data[float32](w)
	if err != nil {
		return conv.Layer{}, err
	}
	// The bias centres each channel, and the scale spreads outputs over their range with few at the clip.
	const inputMean, inputDeviation, outputDeviation = 127.5, 74, 40
	bias, power := make([]float32, p.Weights[0]), 0.0
	for i, v := range values {
		bias[i/p.Weights[1:].Len()] -= inputMean * v
		power += float64(v * v)
	}
	spec := quant.Spec{
		Input:  quant.Params{Type: tensor.Uint8, Scale: 1},
		Output: quant.Params{Type: tensor.Int8, Scale: float32(math.Sqrt(power/float64(len(bias))) * inputDeviation / outputDeviation)},
		Rule:   config.Rule,
	}
	q, requant, err := spec.Quantize(w, bias, quant.WeightScheme{})
	return conv.Layer{Window: p.Window, Groups: p.Groups, Weights: q.Values, Input: spec.Input, Output: requant}, err
}

// Distinct returns the patterns that give different layers of a geometry. One that keeps all of the
// layer's few input channels, as in a stem or a depthwise layer, counts as dense.
func Distinct(p conv.Problem, patterns []prune.Pattern) []prune.Pattern {
	var distinct []prune.Pattern
	for _, pattern := range patterns {
		if pattern.Dense() || p.Weights[1] <= pattern.DN {
			pattern = prune.Pattern{}
		}
		if !slices.Contains(distinct, pattern) {
			distinct = append(distinct, pattern)
		}
	}
	return distinct
}
