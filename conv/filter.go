package conv

import (
	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/aligned"
)

// filter is the packed weights of the output channels that one multiply kernel takes.
type filter struct {
	vectors  int
	steps    []byte
	offsets  []int32
	segments []asm.Segment
	cuts     []cut   // where each segment starts, and where the last ends
	inits    []int32 // for each cut and lane: what makes the segments before it add 0 on the zero point
}

type cut struct{ steps, offsets int }

// segmentSteps is the most steps whose sum always fits 32 bits: 4 products of 255 and 128 each.
const segmentSteps = 1 << 14

// reset empties the filter and keeps its memory.
func (f *filter) reset(vectors int) {
	*f = filter{vectors, f.steps[:0], f.offsets[:0], f.segments[:0], append(f.cuts[:0], cut{}), f.inits[:0]}
}

// calibrator finds the inits of filters by running them on the zero point. That takes away the zero
// point, the sign conversion and the flipped steps' constants at once, with no formula for any of them.
type calibrator struct {
	args    asm.Multiply
	src     [4 * asm.Block]byte
	sums    [2 * asm.Block]int32
	offsets []int32 // zeros
}

func (c *calibrator) calibrate(p *program, f *filter) {
	for i := range c.src {
		c.src[i] = p.zero
	}
	if len(c.offsets) < len(f.offsets) {
		c.offsets = make([]int32, len(f.offsets))
	}
	lanes := f.vectors * p.tier.Lanes
	f.inits = aligned.Grow(f.inits, lanes*len(f.cuts))
	clear(f.inits)
	for i := range f.segments {
		before, after := f.inits[i*lanes:][:lanes], f.inits[(i+1)*lanes:][:lanes]
		c.args = asm.Multiply{
			Src: c.src[:], Sums: c.sums[:], Init: after, Steps: f.steps[f.cuts[i].steps:], Offsets: c.offsets,
			Segments: f.segments[i : i+1], Rows: 1, Tiles: 1, SumsBlock: asm.Block,
		}
		p.tier.Multipliers(p.form, f.vectors)[0](&c.args)
		for lane := range after {
			after[lane] = before[lane] - c.sums[lane]
		}
	}
}
