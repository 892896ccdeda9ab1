package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/saffron/saffron/bench"
	"github.com/saffron/saffron/conv"
	"github.com/saffron/saffron/internal/nets"
	"github.com/saffron/saffron/layout"
	"github.com/saffron/saffron/prune"
	"github.com/saffron/saffron/quant"
)

type benchCommand struct {
	Names    []string        `arg:"" optional:"" name:"shape|net" help:"What to time. With none: resnet18, dense and 4:16."`
	Sparsity []prune.Pattern `placeholder:"4:16" help:"Patterns to prune to. Default: dense."`
	machineFlags
	Layout    layout.Layout  `default:"nc/16" help:"Layout of input and output: nchw, nhwc or nc/TN."`
	Algorithm conv.Algorithm `default:"auto" help:"auto, direct, sparse, depthwise or winograd."`
	Rule      quant.Rule     `default:"onnx" help:"Rounding rule: onnx, tflite, fixed or saf."`
	Uniform   bool           `help:"Draw uniform weights, not bell-shaped ones."`
	Time      time.Duration  `default:"150ms" help:"Time to spend on each layer."`
	Check     bool           `default:"true" negatable:"" help:"Check the bits against the reference, which is some 200 times slower."`
}

func (*benchCommand) Help() string {
	return `A SHAPE is one layer with random weights, in the notation of oneDNN's benchdnn. A NET is the convolutions of ` +
		strings.Join(nets.Names(), ", ") + `. GOPS count pruned weights as work.

Example:

	saffron bench --sparsity dense,4:16 ic64ih56oc64kh3ph1 mobilenetv1`
}

func (c *benchCommand) Run(r *report) error {
	patterns := []prune.Pattern{{}}
	if len(c.Names) == 0 {
		c.Names, patterns = []string{"resnet18"}, append(patterns, prune.Pattern{DN: 4, TN: 16})
	}
	if len(c.Sparsity) > 0 {
		patterns = c.Sparsity
	}
	groups := make([][]nets.Layer, len(c.Names))
	for i, name := range c.Names {
		var err error
		if groups[i], err = nets.Layers(name); err != nil {
			return err
		}
	}
	var rows []row
	exact := true
	for i, layers := range groups {
		for _, pattern := range patterns {
			fmt.Fprintf(r.progress, "timing %s, %v\n", c.Names[i], pattern)
			timings, err := c.timeLayers(layers, pattern)
			if err != nil {
				return err
			}
			for _, t := range timings {
				rows, exact = append(rows, c.row(t)), exact && t.exact
			}
		}
	}
	if err := r.table(rows...); err != nil || exact {
		return err
	}
	return errDiffers
}

// timing is one layer's result, or a total's. Times are in microseconds.
type timing struct {
	name, count, algorithm any
	isa                    fmt.Stringer
	pattern                prune.Pattern
	run, pack, operations  float64
	exact                  bool
}

// timeLayers adds a total if there are several layers, in which each counts as often as it occurs.
func (c *benchCommand) timeLayers(layers []nets.Layer, pattern prune.Pattern) (timings []timing, err error) {
	config := bench.Config{Options: c.options(), Sparsity: pattern, Rule: c.Rule, Uniform: c.Uniform}
	config.In, config.Out, config.Algorithm = c.Layout, c.Layout, c.Algorithm
	total := timing{name: "total", pattern: pattern, exact: true}
	for _, l := range layers {
		layer, err := bench.NewCase(l.Problem, config)
		if err != nil {
			return nil, fmt.Errorf("%v: %w", l.Problem, err)
		}
		t, err := measure(layer, c.Time, c.Check)
		if err != nil {
			return nil, err
		}
		t.count, t.pattern = l.Count, bench.Distinct(l.Problem, []prune.Pattern{pattern})[0]
		timings = append(timings, t)
		n := float64(l.Count)
		total.run, total.pack, total.operations = total.run+n*t.run, total.pack+n*t.pack, total.operations+n*t.operations
		total.isa, total.exact = t.isa, total.exact && t.exact
	}
	if len(layers) > 1 {
		timings = append(timings, total)
	}
	return timings, nil
}

func measure(c *bench.Case, budget time.Duration, check bool) (timing, error) {
	us, err := bench.Medians(budget, bench.Loop(c.Run))
	if err != nil {
		return timing{}, err
	}
	t := timing{
		name: c.Layer.Problem(c.Input.Shape()), algorithm: c.Plan.Algorithm(), isa: c.Plan.ISA(),
		run: us[0], pack: c.Pack.Seconds() * 1e6, operations: float64(c.Operations()), exact: true,
	}
	if check {
		t.exact, err = c.Exact()
	}
	return t, err
}

func (c *benchCommand) row(t timing) row {
	var exact any
	if c.Check {
		exact = t.exact
	}
	return row{
		{"name", t.name}, {"count", t.count}, {"sparsity", t.pattern}, {"algorithm", t.algorithm}, {"isa", t.isa},
		{"us", figure(t.run)}, {"gops", figure(t.operations / t.run / 1e3)}, {"pack_us", figure(t.pack)}, {"exact", exact},
	}
}
