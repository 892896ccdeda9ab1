package conv

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/div"
	"github.com/saffron/saffron/quant"
	"github.com/saffron/saffron/tensor"
)

// MaxDepth is the limit on K in a [Product].
const MaxDepth = 1 << 21

// Product specifies the product of an M x K matrix a and a K x N matrix b:
//
//	sum[m][n] = Σ (a[m][k] - A.Zero) * (b[k][n] - BZeros[n])
//
// It is a 1x1 [Layer] whose pixels are the rows of a, and whose output channels are the columns of b.
type Product struct {
	M, K, N int
	A       quant.Params  // int8 or uint8; the arithmetic does not use Scale
	B       tensor.Type   // int8 or uint8
	BZeros  []int32       // one per column, one for all, or none for 0
	Output  quant.Requant // int8 or uint8; the zero value gives the sums, as int32
}

// MatMul multiplies matrices that may both change on each call. It is immutable, and safe for concurrent
// use. Where b stays the same, a [Plan] is faster: it packs b once, and finds its sparsity.
type MatMul struct {
	program
	a, b, out tensor.Shape
	aType     tensor.Type
	bType     tensor.Type
	matrix    matrix
}

// NewMatMul prepares a product. Of the options it uses Threads and ISA.
func NewMatMul(p Product, o Options) (*MatMul, error) {
	m := &MatMul{a: tensor.Shape{p.M, p.K}, b: tensor.Shape{p.K, p.N}, out: tensor.Shape{p.M, p.N}, aType: p.A.Type, bType: p.B}
	if min(p.M, p.K, p.N) < 1 || p.K > MaxDepth || p.M > MaxExtent {
		return nil, fmt.Errorf("conv: product of %v and %v: want positive sizes, K up to %d and M up to %d", m.a, m.b, MaxDepth, MaxExtent)
	}
	if err := cmp.Or(m.a.Check(), m.b.Check(), m.out.Check()); err != nil {
		return nil, fmt.Errorf("conv: %w", err)
	}
	if o != (Options{Threads: o.Threads, ISA: o.ISA}) {
		return nil, errors.New("conv: a MatMul takes no layout or algorithm: the strides of its tensors give their layout")
	}
	if err := cmp.Or(checkArithmetic(p.A, p.B, p.BZeros, &p.Output, p.N), m.setOptions(o)); err != nil {
		return nil, err
	}
	lowest, _ := p.B.Limits()
	m.matrix.flip = byte(lowest) ^ 0x80
	norms, zeros := make([]int64, p.N), make([]int32, p.N)
	for n := range p.N {
		zero := zeroOf(p.BZeros, n)
		norms[n], zeros[n] = int64(p.K)*reach(quant.Params{Type: p.B, Zero: zero}), zero-int32(m.matrix.flip)
	}
	m.setForm(asm.Dense)
	m.method, m.images, m.inputs, m.outputs = packing{}, 1, p.K, p.N
	m.setArithmetic(p.A, &p.Output, norms)
	if err := m.addPass(phases(Window{}, 0, 1, 1, 1)[0], phases(Window{}, 1, 1, p.M, p.M)[0]); err != nil {
		return nil, err
	}
	for k := 0; k < p.K; k += 4 {
		m.matrix.offsets = append(m.matrix.offsets, int32(k/asm.Block*m.passes[0].plane+k%asm.Block))
	}
	if slices.Max(zeros) != 0 || slices.Min(zeros) != 0 {
		m.matrix.zeros, m.matrix.ones = zeros, m.packOnes()
	}
	m.schedule(int64(p.M+rowsToPack) * int64(div.Ceil(p.N, m.tier.Lanes)) * int64(div.Ceil(p.K, 4)+stepsToFinish))
	return m, nil
}

// rowsToPack is the number of rows that take as long to multiply as b takes to pack.
const rowsToPack = 8

// packOnes returns a filter whose first lane adds up a row of a.
func (m *MatMul) packOnes() *filter {
	one := m.program
	one.outputs, one.wide, one.passes = 1, false, slices.Clone(m.passes)
	one.pack(&weights{values: slices.Repeat([]int16{1}, m.inputs), outputs: 1, perGroup: 1, inputs: m.inputs, rows: 1, cols: 1})
	return &one.passes[0].filters[0]
}

// Run sets dst (M x N) to the product of a (M x K) and b (K x N). They may have any strides, as from
// [tensor.Strided] or Transpose, but dst must not overlap the others. A warm run allocates nothing.
func (m *MatMul) Run(dst, a, b tensor.Tensor) error {
	out, errOut := rowsAsPixels("dst", dst, m.requant.OutputType(), m.out)
	left, errA := rowsAsPixels("a", a, m.aType, m.a)
	right, errB := rowsAsPixels("b", b, m.bType, m.b)
	if err := cmp.Or(errA, errB, errOut); err != nil {
		return err
	}
	if err := dst.CheckDestination(a, b); err != nil {
		return fmt.Errorf("conv: %w", err)
	}
	o := operands{dst: out, src: left, matrix: m.matrix}
	o.matrix.data, o.matrix.down, o.matrix.across = right.data, right.col, right.lane
	return m.run(o)
}

func rowsAsPixels(role string, t tensor.Tensor, typ tensor.Type, shape tensor.Shape) (view, error) {
	if err := t.Expect(typ, shape); err != nil {
		return view{}, fmt.Errorf("conv: %s: %w", role, err)
	}
	size := typ.Size()
	return view{data: t.Bytes(), size: size, channels: shape[1], tn: unblocked, col: t.Stride(0) * size, lane: t.Stride(1) * size}, nil
}
