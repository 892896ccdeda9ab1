//go:build linux

// Command peers times saffron beside oneDNN, on the same layers and in the same run:
//
//	taskset -c 1 go run ./bench/peers [SHAPE|NET...]
//
// Pinning gives both the same core, and so the same neighbours on a shared machine.
// On first use it installs oneDNN from conda-forge, for which it needs micromamba and g++.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/alecthomas/kong"
	"github.com/klauspost/cpuid/v2"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/bench"
	"github.com/saffron/saffron/conv"
	"github.com/saffron/saffron/internal/nets"
	"github.com/saffron/saffron/layout"
	"github.com/saffron/saffron/prune"
	"github.com/saffron/saffron/tensor"
)

type command struct {
	Names    []string        `arg:"" name:"shape|net" optional:"" help:"Layers to time. Default: vgg16 resnet18 mobilenetv1."`
	Sparsity []prune.Pattern `default:"dense,4:16" help:"Patterns to prune to. The peer runs the same weights."`
	Layout   layout.Layout   `default:"nc/16" help:"Our layout. The peer chooses its own."`
	Threads  int             `default:"1" help:"Threads, for both."`
	Uniform  bool            `help:"Draw uniform weights, not bell-shaped ones."`
	Time     time.Duration   `default:"500ms" help:"Time to spend on each layer."`
	Check    bool            `default:"true" negatable:"" help:"Check our bits against the reference."`
}

func main() {
	var c command
	context := kong.Parse(&c, kong.Description("Time saffron beside oneDNN."))
	context.FatalIfErrorf(c.run())
}

func (c *command) run() (err error) {
	if len(c.Names) == 0 {
		c.Names = []string{"vgg16", "resnet18", "mobilenetv1"}
	}
	var problems []conv.Problem
	for _, name := range c.Names {
		layers, err := nets.Layers(name)
		if err != nil {
			return err
		}
		for _, l := range layers {
			if !slices.ContainsFunc(problems, func(p conv.Problem) bool { return p.String() == l.String() }) {
				problems = append(problems, l.Problem)
			}
		}
	}
	tier, err := asm.Select(asm.Auto)
	if err != nil {
		return err
	}
	peer, err := startOneDNN(c.Threads)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, peer.close()) }()

	fmt.Printf("%s (family %d, model %d), tier %v, %d thread(s), oneDNN %s\n\n", cpuid.CPU.BrandName, cpuid.CPU.Family, cpuid.CPU.Model, tier.ISA, c.Threads, oneDNNVersion)
	fmt.Printf("%-34s %-22s %10s %10s %6s %9s  %s\n", "layer", "class", "saffron us", "oneDNN us", "ratio", "peer off", "oneDNN implementation")
	ratios := map[string][]float64{}
	for _, p := range problems {
		for _, pattern := range bench.Distinct(p, c.Sparsity) {
			chosen, err := c.compare(peer, p, pattern, conv.Auto, ratios)
			if err == nil && chosen == conv.Winograd && pattern.Dense() {
				_, err = c.compare(peer, p, pattern, conv.Direct, ratios)
			}
			if err != nil {
				return fmt.Errorf("%v: %w", p, err)
			}
		}
	}
	fmt.Printf("\n%-22s %6s %8s %6s %6s\n", "class", "layers", "geomean", "least", "most")
	for _, class := range slices.Sorted(maps.Keys(ratios)) {
		r := ratios[class]
		fmt.Printf("%-22s %6d %8.2f %6.2f %6.2f\n", class, len(r), geometricMean(r), slices.Min(r), slices.Max(r))
	}
	return nil
}

// compare prints one row, files the peer's time over ours under its class, and returns our algorithm.
func (c *command) compare(peer *oneDNN, p conv.Problem, pattern prune.Pattern, a conv.Algorithm, ratios map[string][]float64) (conv.Algorithm, error) {
	options := conv.Options{In: c.Layout, Out: c.Layout, Threads: c.Threads, Algorithm: a}
	ours, err := bench.NewCase(p, bench.Config{Options: options, Sparsity: pattern, Uniform: c.Uniform})
	if err != nil {
		return 0, err
	}
	implementation, theirs, err := peer.load(ours)
	if err != nil {
		return 0, err
	}
	us, err := bench.Medians(c.Time, bench.Loop(ours.Run), peer.time)
	if err != nil {
		return 0, err
	}
	if c.Check {
		if exact, err := ours.Exact(); !exact {
			return 0, cmp.Or(err, errors.New("our output differs from the reference"))
		}
	}
	output, err := ours.Output()
	if err != nil {
		return 0, err
	}
	class := classOf(p, pattern, ours.Plan.Algorithm())
	ratios[class] = append(ratios[class], us[1]/us[0])
	fmt.Printf("%-34v %-22s %10.1f %10.1f %6.2f %8.1f%%  %s\n", p, class, us[0], us[1], us[1]/us[0], 100*shareOff(output, theirs), implementation)
	return ours.Plan.Algorithm(), nil
}

func classOf(p conv.Problem, pattern prune.Pattern, a conv.Algorithm) string {
	kernel := p.Weights[2:].String()
	switch {
	case p.Groups > 1 && p.Weights[1] == 1:
		return "depthwise " + kernel
	case pattern.Dense():
		return "dense, " + a.String()
	case a != conv.Sparse:
		return fmt.Sprintf("%v, %v", pattern, a)
	}
	return fmt.Sprintf("sparse %v, %s", pattern, kernel)
}

// shareOff returns the share of int8 outputs that differ by more than the one step that rounding explains.
func shareOff(a, b tensor.Tensor) float64 {
	off, theirs := 0, b.Bytes()
	for i, v := range a.Bytes() {
		if d := int(int8(v)) - int(int8(theirs[i])); max(d, -d) > 1 {
			off++
		}
	}
	return float64(off) / float64(a.Len())
}

func geometricMean(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}
