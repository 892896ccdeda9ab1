package conv

import (
	"errors"
	"fmt"
	"math"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/aligned"
	"github.com/saffron/saffron/internal/div"
	"github.com/saffron/saffron/tensor"
)

// winograd is the method of dense 3x3 layers. It transforms a tile's input once. Then, for each chunk of
// output channels, it does a 1x1 layer of 16-bit values at each of the 36 points, and transforms back.
type winograd struct {
	steps    []byte // [filter][point][step]
	offsets  []int32
	segments []asm.Segment
	// Each sum is computed as its distance from the middle of its range.
	inits   []int32 // takes the middle away, at asm.WinogradCentre
	centres []int32 // adds it again, and takes the zero point away
	// Bytes in a block of the transformed input, and in a plane of it and of the products.
	inputBlock, inputPlane, productPlane int
}

// transforming is a worker's tile at the 36 points.
type transforming struct {
	inputs16     []byte  // [point][block][patch][Block]int16
	products     []int32 // [block][point][patch][Block]
	winogradArgs asm.Winograd
}

const (
	patchSide      = asm.WinogradOutputs
	maxTransformed = 1 << 28 // bytes of weights
)

// Tile sizes in patches, from measurements on Zen 3.
const (
	// A tile is its weights' only reuse: 12 patches are 13% slower than this, and 64 no faster.
	tilePatches = 49
	// The transformed weights are eight times the size, and fewer patches than this wait for memory.
	fewestPatches = 9
)

// winogradFault returns why a layer cannot run exactly by Winograd, or nil.
func (p *program) winogradFault(l Layer, w *weights) error {
	if w.rows != 3 || w.cols != 3 || w.perGroup != w.outputs || l.Transposed || max(l.stride(0), l.stride(1), l.dilation(0), l.dilation(1)) > 1 {
		return errors.New("it needs a forward 3x3 layer with no stride, dilation or groups")
	}
	if bytes := 2 * asm.WinogradPoints * int64(div.RoundUp(w.outputs, asm.Block)) * int64(div.RoundUp(w.inputs, asm.Block)); bytes > maxTransformed {
		return fmt.Errorf("its weights would take %d bytes, over the limit of %d", bytes, maxTransformed)
	}
	for o, norm := range w.norms {
		if (255*norm+1)/2 >= asm.WinogradReach {
			return fmt.Errorf("the weights of output channel %d are too large: their magnitudes add to %d", o, norm)
		}
	}
	// G multiplies a weight's magnitude by up to 144.
	if w.largest > math.MaxInt16/144 {
		return fmt.Errorf("a weight is %d from its zero point", w.largest)
	}
	if p.wide {
		return errors.New("it does not give int64 sums")
	}
	return nil
}

// What transforming one patch of one block costs, in the units of asm.Tier.Cost.
const inputTransformCost, outputTransformCost = 800, 1200

func patchesIn(out tensor.Shape) int {
	return div.Ceil(out[2], patchSide) * div.Ceil(out[3], patchSide)
}

// winogradCost returns the time that one image takes.
func winogradCost(tier *asm.Tier, in, out tensor.Shape) int64 {
	products := int64(asm.WinogradPoints*div.Ceil(in[1], 2*asm.Words.Parts())*asm.Words.Parts()) * int64(div.RoundUp(out[1], asm.Block)/tier.Lanes)
	transforms := int64(div.Ceil(in[1], asm.Block))*inputTransformCost + int64(div.Ceil(out[1], asm.Block))*outputTransformCost
	return int64(patchesIn(out)) * (products*int64(tier.Cost[asm.Words]) + transforms)
}

func (p *program) planWinograd(l Layer, w *weights, in, out tensor.Shape) {
	s := pass{pixel: asm.Block, planes: 1}
	s.x = winogradAxis(l.Pad[1], in[3], out[3], tilePatches)
	s.y = winogradAxis(l.Pad[0], in[2], out[2], tilePatches*patchSide/s.x.tile)
	s.pitch, s.rows = s.x.tile+2, s.y.tile+2
	s.plane = aligned.OddLines(s.rows * s.pitch * asm.Block)
	p.appendPass(s)

	patches, channels := s.x.tile/patchSide*s.y.tile/patchSide, 2*asm.Words.Parts()
	m := &winograd{inputBlock: patches * asm.Words.PixelBytes(), productPlane: aligned.OddLines(patches * 4 * asm.Block)}
	m.inputPlane = aligned.OddLines(div.Ceil(p.inputs, asm.Block) * m.inputBlock)
	for c := 0; c < p.inputs; c += channels {
		m.offsets = append(m.offsets, int32(c/asm.Block*m.inputBlock+2*(c%asm.Block)))
	}
	m.segments = []asm.Segment{{Plain: int32(len(m.offsets))}}
	m.pack(p, w)
	p.method, p.patch = m, patchSide
	p.schedule(int64(p.images) * winogradCost(p.tier, in, out) / int64(p.tier.Cost[asm.Dense]))
}

// winogradAxis returns an axis in even tiles of at most that many whole patches.
func winogradAxis(pad, in, out, limit int) axis {
	patches := div.Ceil(out, patchSide)
	return axis{
		count: out, step: 1, stride: 1, size: in, tile: patchSide * div.Ceil(patches, div.Ceil(patches, limit)),
		runs: []run{{origin: -pad, extra: 2}},
	}
}

// lanes returns the size of the filter at output channel c.
func (m *winograd) lanes(p *program, c int) int {
	return min(p.filterLanes, div.RoundUp(p.outputs-c, asm.Block))
}

// pointBytes returns the size of one lane's weights at one point.
func (m *winograd) pointBytes() int { return 4 * asm.Words.Parts() * len(m.offsets) }

func (m *winograd) begin(w *worker) {
	w.startStaging()
	w.inputs16 = aligned.Grow(w.inputs16, asm.WinogradPoints*m.inputPlane)
	w.products = aligned.Grow(w.products, w.chunk/asm.Block*asm.WinogradPoints*m.productPlane/4)
	a := &w.winogradArgs
	a.Rows, a.Cols, a.Scratch = div.Ceil(w.height, patchSide), div.Ceil(w.width, patchSide), aligned.Grow(a.Scratch, asm.WinogradScratch)
	a.Image, a.ImageRow, a.Plane = w.staged, w.pass.pitch*asm.Block, m.inputPlane
	// Patches that overhang the tile read whatever was staged before. That reaches only the outputs that
	// overhang it too, which are dropped.
	for c := 0; c < w.inputs; c += asm.Block {
		w.stage(c, w.staged)
		a.Planes = w.inputs16[c/asm.Block*m.inputBlock:]
		w.tier.WinogradInput(a)
	}
	w.calls = w.calls[:0]
	w.splitRows(call{rows: 1}, a.Rows*a.Cols)
}

var noInit [maxLanes]int32

func (m *winograd) sum(w *worker, c, _ int) {
	lanes, a := m.lanes(w.program, c), &w.multiplyArgs
	kernels, steps := w.tier.Multipliers(asm.Words, lanes/w.tier.Lanes), m.steps[c*asm.WinogradPoints*m.pointBytes():]
	a.Offsets, a.Segments, a.Rows, a.SumsBlock = m.offsets, m.segments, 1, asm.WinogradPoints*m.productPlane/4
	a.Ahead = lanes * m.pointBytes()
	for point := range asm.WinogradPoints {
		if a.Steps, a.Init = steps[point*a.Ahead:], noInit[:]; point == asm.WinogradCentre {
			a.Init = m.inits[c:]
		}
		for i := range w.calls {
			call := &w.calls[i]
			a.Src, a.Sums, a.Tiles = w.inputs16[point*m.inputPlane+call.src:], w.products[point*m.productPlane/4+call.sums:], call.tiles
			kernels[call.pixels-1](a)
		}
	}
	t := &w.winogradArgs
	t.ImageRow, t.Plane = 4*w.sumsPitch*asm.Block, m.productPlane
	for block := range lanes / asm.Block {
		t.Image, t.Planes = aligned.Cast[byte](w.sums[block*w.sumsBlock:]), aligned.Cast[byte](w.products[block*a.SumsBlock:])
		t.Centres = m.centres[c+block*asm.Block:]
		w.tier.WinogradOutput(t)
	}
}
