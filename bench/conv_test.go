package bench_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/saffron/saffron/bench"
	"github.com/saffron/saffron/conv"
	"github.com/saffron/saffron/internal/nets"
	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/layout"
	"github.com/saffron/saffron/prune"
	"github.com/saffron/saffron/quant"
)

// Names are key=value, so that "benchstat -col /sparsity" and the like can group them.

var (
	blocked   = conv.Options{In: layout.Blocked(16), Out: layout.Blocked(16), Threads: 1}
	sparse416 = prune.Pattern{DN: 4, TN: 16}
	// samples stand for the kinds of layer, in the suites that vary something else.
	samples = []string{"ic64ih56oc64kh3ph1", "ic512ih7oc512kh3ph1", "ic32ih112oc64kh1", "ic512ih14oc512kh1", "g128ic128ih56oc128kh3ph1", "ic3ih224oc32kh3sh2ph1"}
)

func reportGOPS(b *testing.B, operations int64) {
	b.ReportMetric(float64(operations)*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GOPS")
}

func runCase(b *testing.B, name string, p conv.Problem, config bench.Config) {
	b.Run(name, func(b *testing.B) {
		c := Must(bench.NewCase(p, config))
		b.ReportAllocs()
		for b.Loop() {
			if err := c.Run(); err != nil {
				b.Fatal(err)
			}
		}
		reportGOPS(b, c.Operations())
		require.True(b, Must(c.Exact()))
	})
}

func BenchmarkLayer(b *testing.B) {
	for _, net := range []string{"vgg16", "resnet18", "mobilenetv1"} {
		for _, l := range Must(nets.Layers(net)) {
			for _, pattern := range bench.Distinct(l.Problem, []prune.Pattern{{}, sparse416}) {
				runCase(b, fmt.Sprintf("net=%s/shape=%v/sparsity=%v", net, l.Problem, pattern), l.Problem, bench.Config{Options: blocked, Sparsity: pattern})
			}
		}
	}
}

// vary runs the sample layers, at 4:16 unless set changes that, with each value of one setting.
func vary[V any](b *testing.B, key string, set func(*bench.Config, V), values ...V) {
	for _, shape := range samples {
		for _, v := range values {
			config := bench.Config{Options: blocked, Sparsity: sparse416}
			set(&config, v)
			runCase(b, fmt.Sprintf("shape=%s/%s=%v", shape, key, v), Must(conv.ParseProblem(shape)), config)
		}
	}
}

func BenchmarkPattern(b *testing.B) {
	vary(b, "sparsity", func(c *bench.Config, p prune.Pattern) { c.Sparsity = p },
		prune.Pattern{}, prune.Pattern{DN: 2, TN: 4}, prune.Pattern{DN: 2, TN: 8}, sparse416,
		prune.Pattern{DN: 8, TN: 16}, prune.Pattern{DN: 4, TN: 32}, prune.Pattern{DN: 8, TN: 32})
}

func BenchmarkLayout(b *testing.B) {
	vary(b, "layout", func(c *bench.Config, l layout.Layout) { c.In, c.Out = l, l }, layout.Blocked(16), layout.NHWC, layout.NCHW)
}

func BenchmarkRule(b *testing.B) {
	vary(b, "rule", func(c *bench.Config, r quant.Rule) { c.Rule = r }, quant.ONNX, quant.TFLite, quant.Fixed, quant.SAF)
}

func BenchmarkThreads(b *testing.B) {
	vary(b, "threads", func(c *bench.Config, n int) { c.Threads = n }, 1, 2)
}

func BenchmarkPack(b *testing.B) {
	p := Must(conv.ParseProblem("ic256ih14oc256kh3ph1"))
	for _, algorithm := range []conv.Algorithm{conv.Direct, conv.Sparse, conv.Winograd} {
		b.Run(fmt.Sprint("algorithm=", algorithm), func(b *testing.B) {
			config := bench.Config{Options: blocked}
			if config.Algorithm = algorithm; algorithm == conv.Sparse {
				config.Sparsity = sparse416
			}
			c := Must(bench.NewCase(p, config))
			for b.Loop() {
				Must(conv.NewPlan(c.Layer, p.Input, config.Options))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(p.Weights.Len()), "ns/weight")
		})
	}
}
