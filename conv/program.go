package conv

import (
	"cmp"
	"fmt"
	"math"
	"runtime"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/div"
	"github.com/saffron/saffron/quant"
)

// program is what a [Plan] and a [MatMul] have in common: all that workers need to know, but the operands.
type program struct {
	tier    *asm.Tier
	threads int

	method      method
	form        asm.Form
	filterLanes int // the most output channels in one call of a multiply kernel
	patch       int // a tile's sums have room for whole squares of this many pixels a side
	chunk       int // the output channels whose sums a worker holds at a time

	images, inputs int
	outputs        int // channels to write, padding included
	passes         []pass
	// stacked says that images of one row are taken as the rows of one image, so that they share tiles and
	// with them the fetching of weights.
	stacked bool

	// The kernels see inputs, and so their zero point, as unsigned: XORed with flip.
	flip, zero byte
	requant    quant.Requant
	channels   int           // the outputs that are not padding
	finishers  []*asm.Output // by block; nil for raw or wide sums
	wide       bool          // sums are gathered in 64 bits

	// A run is tiles x parts items, which workers take in turn. A part is a range of output channels.
	tiles, parts, partSize int
}

func (p *program) setOptions(o Options) (err error) {
	if o.Threads < 0 {
		return fmt.Errorf("conv: Threads is %d, want 0 or more", o.Threads)
	}
	p.threads = cmp.Or(o.Threads, runtime.GOMAXPROCS(0))
	if err := algorithms.Check(o.Algorithm); err != nil {
		return fmt.Errorf("conv: %w", err)
	}
	p.tier, err = asm.Select(o.ISA)
	return err
}

// reach returns the largest distance of a value from its zero point.
func reach(p quant.Params) int64 {
	lo, hi := p.Type.Limits()
	return max(int64(p.Zero)-lo, hi-int64(p.Zero))
}

// setArithmetic proves how wide the sums can get, from the sum of each channel's weight magnitudes.
func (p *program) setArithmetic(input quant.Params, output *quant.Requant, norms []int64) {
	lowest, _ := input.Type.Limits()
	p.flip, p.zero = byte(lowest), byte(int64(input.Zero)-lowest)
	p.requant, p.channels = output.Clone(), len(norms)
	p.wide = output.Type.Size() == 8
	bounds := make([]int64, len(norms))
	for o, norm := range norms {
		bounds[o] = norm * reach(input)
		p.wide = p.wide || bounds[o] > math.MaxInt32
	}
	for c := 0; c < p.outputs && !p.wide && !output.Raw(); c += asm.Block {
		block := bounds[min(c, len(bounds)):min(c+asm.Block, len(bounds))]
		p.finishers = append(p.finishers, asm.NewOutput(&p.requant, c, block))
	}
}

func (p *program) setForm(f asm.Form) {
	p.form, p.filterLanes, p.patch, p.method = f, p.tier.Lanes*p.tier.Vectors(f), 1, direct{}
	if p.chunk = max(p.filterLanes, asm.Block); f == asm.Lanewise {
		p.method = lanewise{}
	}
}

// steps returns the work in a run, in steps of one vector on one pixel.
func (p *program) steps() (total int64) {
	for i := range p.passes {
		s := &p.passes[i]
		for _, f := range s.filters {
			total += int64(p.images*s.y.count*s.x.count) * int64((len(f.offsets)+stepsToFinish)*f.vectors)
		}
	}
	return total
}

const (
	stepsToFinish = 4 // what storing and requantizing a vector of sums costs
	// Threads finish together only if each has several items.
	itemsPerThread = 6
)

// stepsPerThread is some 15 µs of work, which is what inviting a sleeping helper can cost the caller.
// Only tests change it.
var stepsPerThread int64 = 50_000

// schedule cuts a run of that many steps into items.
func (p *program) schedule(steps int64) {
	p.threads = int(max(min(int64(p.threads), steps/stepsPerThread), 1))
	p.parts = 1
	if p.threads > 1 {
		p.parts = div.Ceil(p.threads*itemsPerThread, p.tiles)
	}
	p.partSize = div.RoundUp(div.Ceil(p.outputs, p.parts), p.chunk)
	p.parts = div.Ceil(p.outputs, p.partSize)
	p.threads = min(p.threads, p.tiles*p.parts)
}
