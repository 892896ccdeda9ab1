package bench_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/saffron/saffron/bench"
	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/layout"
	"github.com/saffron/saffron/tensor"
)

// BenchmarkConvert reports each conversion's speed as a share of copy's, on the larger of its two tensors.
func BenchmarkConvert(b *testing.B) {
	pairs := [][2]layout.Layout{{layout.NCHW, layout.NHWC}, {layout.Blocked(8), layout.Blocked(16)}}
	for _, tn := range []int{4, 8, 16, 32, 64} {
		pairs = append(pairs, [2]layout.Layout{layout.NCHW, layout.Blocked(tn)}, [2]layout.Layout{layout.NHWC, layout.Blocked(tn)})
	}
	for _, c := range []struct {
		typ   tensor.Type
		shape tensor.Shape
	}{
		{tensor.Int8, tensor.Shape{1, 3, 224, 224}}, {tensor.Int8, tensor.Shape{1, 64, 56, 56}}, {tensor.Int8, tensor.Shape{1, 58, 37, 45}},
		{tensor.Int8, tensor.Shape{1, 512, 14, 14}}, {tensor.Int8, tensor.Shape{1, 64, 256, 256}}, {tensor.Float32, tensor.Shape{1, 64, 56, 56}},
	} {
		for _, pair := range pairs {
			for _, l := range [][2]layout.Layout{pair, {pair[1], pair[0]}} {
				b.Run(strings.ToLower(fmt.Sprintf("type=%v/shape=%v/from=%v/to=%v", c.typ, c.shape, l[0], l[1])), func(b *testing.B) {
					convert(b, c.typ, c.shape, l[0], l[1])
				})
			}
		}
	}
}

func convert(b *testing.B, typ tensor.Type, shape tensor.Shape, from, to layout.Layout) {
	x := tensor.New(typ, shape...)
	src, dst := Must(from.Arrange(x)), Must(to.Arrange(x))
	size := max(len(src.Bytes()), len(dst.Bytes()))
	// Both are written first: untouched pages are all one page of zeros, which is always in the cache.
	plain, copied := tensor.Of(make([]uint8, size)).Clone().Bytes(), tensor.Of(make([]uint8, size)).Clone().Bytes()
	run := func() error { return layout.Convert(dst, to, src, from, shape) }
	b.SetBytes(int64(size))
	for b.Loop() {
		if err := run(); err != nil {
			b.Fatal(err)
		}
	}
	us := Must(bench.Medians(30*time.Millisecond, bench.Loop(run), bench.Loop(func() error { copy(copied, plain); return nil })))
	b.ReportMetric(us[1]/us[0], "x-copy")
}
