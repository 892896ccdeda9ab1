package conv

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/layout"
	"github.com/saffron/saffron/tensor"
)

// Options say how a plan runs. None of them changes a bit of the result.
type Options struct {
	// In and Out are the layouts of the tensors: NCHW by default, NHWC, or NC/tn, of which
	// layout.Blocked(16) is the fastest.
	In, Out layout.Layout
	// Threads is the most goroutines that work on one run. 0 means GOMAXPROCS, and 1 the caller's alone.
	// Small layers use fewer.
	Threads   int
	ISA       asm.ISA
	Algorithm Algorithm
}

// Plan runs one layer on inputs of one shape. It is immutable, and safe for concurrent use.
type Plan struct {
	program
	in, out port
}

// NewPlan packs a layer for inputs of the logical shape (N, C, H, W). It copies what it keeps.
func NewPlan(l Layer, in tensor.Shape, o Options) (*Plan, error) {
	out, err := l.OutputShape(in)
	if err != nil {
		return nil, err
	}
	p := &Plan{}
	if err := cmp.Or(p.in.set(l.Input.Type, in, o.In), p.out.set(l.Output.OutputType(), out, o.Out), p.setOptions(o)); err != nil {
		return nil, err
	}
	if p.stacked = in[2] == 1 && out[2] == 1 && l.Weights.Dim(2) == 1 && l.Pad[0] == 0; p.stacked {
		l.Stride[0], l.Pad[2] = 1, 0
		in, out = tensor.Shape{1, in[1], in[0], in[3]}, tensor.Shape{1, out[1], out[0], out[3]}
	}
	w := newWeights(l)
	p.images, p.inputs, p.outputs = in[0], in[1], p.out.channels
	p.setArithmetic(l.Input, &l.Output, w.norms)
	form, err := p.chooseForm(o.Algorithm, l, w, in, out)
	if err != nil {
		return nil, err
	}
	switch p.setForm(form); {
	case form == asm.Words:
		p.planWinograd(l, w, in, out)
	case form == asm.Lanewise && !p.wide && sweeps(l.Window, w):
		p.planSweep(l, w, in, out)
	default:
		if err := p.planSteps(l, w, in, out); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *program) planSteps(l Layer, w *weights, in, out tensor.Shape) error {
	columns := phases(l.Window, 1, w.cols, in[3], out[3])
	for _, y := range phases(l.Window, 0, w.rows, in[2], out[2]) {
		for _, x := range columns {
			if err := p.addPass(y, x); err != nil {
				return err
			}
		}
	}
	p.pack(w)
	p.schedule(p.steps())
	return nil
}

// Run computes dst from src, which it leaves unchanged. They have the plan's types, and the physical
// shapes of its layouts. Either may be a view, such as a range of channels or the inside of a bordered
// image, but they must not overlap. A warm run allocates nothing.
func (p *Plan) Run(dst, src tensor.Tensor) error {
	from, errSrc := p.in.view("input", src)
	to, errDst := p.out.view("output", dst)
	if err := cmp.Or(errSrc, errDst); err != nil {
		return err
	}
	if err := dst.CheckDestination(src); err != nil {
		return fmt.Errorf("conv: %w", err)
	}
	if p.stacked {
		from.row, to.row = from.image, to.image
	}
	return p.run(operands{dst: to, src: from})
}

// NewOutput returns a tensor for [Plan.Run] to write to.
func (p *Plan) NewOutput() tensor.Tensor { return tensor.New(p.out.typ, p.out.physical...) }

// OutputShape returns the logical (N, O, H, W) shape of the result.
func (p *Plan) OutputShape() tensor.Shape { return slices.Clone(p.out.logical) }

// ISA returns the tier that the plan runs on.
func (p *Plan) ISA() asm.ISA { return p.tier.ISA }

// Algorithm returns the algorithm that the plan chose, or was given.
func (p *Plan) Algorithm() Algorithm {
	return [...]Algorithm{asm.Dense: Direct, asm.Sparse16: Sparse, asm.Sparse32: Sparse, asm.Lanewise: Depthwise, asm.Words: Winograd}[p.form]
}
