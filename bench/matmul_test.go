package bench_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/saffron/saffron/conv"
	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/quant"
	"github.com/saffron/saffron/tensor"
)

func BenchmarkMatMul(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range [][3]int{{1, 1024, 1000}, {64, 64, 64}, {197, 768, 768}, {1024, 1024, 1024}} {
		m, k, n := size[0], size[1], size[2]
		left, right := tensor.New(tensor.Uint8, m, k), tensor.New(tensor.Int8, k, n)
		Fill(random, left.Bytes())
		Fill(random, right.Bytes())
		for _, form := range []struct {
			name  string
			b     tensor.Tensor
			zeros []int32
		}{{"rows", right, nil}, {"columns", right.Reshape(n, k).Transpose(1, 0), nil}, {"zeropoint", right, []int32{3}}} {
			b.Run(fmt.Sprintf("size=%dx%dx%d/b=%s", m, k, n, form.name), func(b *testing.B) {
				product := conv.Product{M: m, K: k, N: n, A: quant.Params{Type: tensor.Uint8}, B: tensor.Int8, BZeros: form.zeros}
				matMul, dst := Must(conv.NewMatMul(product, conv.Options{Threads: 1})), tensor.New(tensor.Int32, m, n)
				b.ReportAllocs()
				for b.Loop() {
					if err := matMul.Run(dst, left, form.b); err != nil {
						b.Fatal(err)
					}
				}
				reportGOPS(b, 2*int64(m)*int64(k)*int64(n))
			})
		}
	}
}
