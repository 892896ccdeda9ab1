package conv

import (
	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/div"
)

// summing is the kernel calls that cover a worker's tile.
type summing struct {
	calls        []call
	init         [maxLanes]int32
	multiplyArgs asm.Multiply
}

// call is some rows of the tile that use the same segments, as register tiles of one width.
type call struct {
	rows, tiles, pixels int
	src, sums           int // offsets
	from, to            int // segments, if the pass skips rows
}

func (w *worker) startSumming() {
	s := w.pass
	a := &w.multiplyArgs
	a.SrcRow, a.SumsRow, a.SumsBlock = s.pitch*w.form.PixelBytes(), w.width*asm.Block, w.sumsBlock

	w.calls = w.calls[:0]
	for y, end := 0, 0; y < w.height; y = end {
		var from, to int
		if end = w.height; s.skipsRows {
			from, to = s.y.reaching(w.y0 + y)
			for end = y + 1; end < w.height; end++ {
				if f, t := s.y.reaching(w.y0 + end); f != from || t != to {
					break
				}
			}
		}
		w.addCalls(call{rows: end - y, src: y * a.SrcRow, sums: y * a.SumsRow, from: from, to: to})
	}
}

func (w *worker) addCalls(c call) {
	width := w.width
	if width == w.pass.pitch { // no border between the rows
		width, c.rows = width*c.rows, 1
	}
	w.splitRows(c, width)
}

// splitRows covers rows with register tiles whose widths differ by at most one.
func (w *worker) splitRows(c call, width int) {
	tiles := div.Ceil(width, len(w.tier.Multipliers(w.form, 1)))
	if c.tiles, c.pixels = width%tiles, width/tiles+1; c.tiles > 0 {
		w.calls = append(w.calls, c)
		c.src, c.sums = c.src+c.tiles*c.pixels*w.form.PixelBytes(), c.sums+c.tiles*c.pixels*asm.Block
	}
	c.tiles, c.pixels = tiles-c.tiles, c.pixels-1
	w.calls = append(w.calls, c)
}

// sumFilters computes the sums of n output channels from c on, with the pass's filters.
func (w *worker) sumFilters(src []byte, c, n int) {
	for lane := 0; lane < n; lane += w.filterLanes {
		w.sum(&w.pass.filters[(c+lane)/w.filterLanes], src, lane)
	}
}

// sum computes a filter's sums, which start at the given lane of the chunk.
func (w *worker) sum(f *filter, src []byte, lane int) {
	if !w.wide {
		w.multiply(f, src, lane, 0, len(f.segments))
		return
	}
	for i := range f.segments {
		w.multiply(f, src, lane, i, i+1)
		w.eachSum(lane, f.vectors*w.tier.Lanes, func(at, _, _ int) {
			if i == 0 {
				w.wideSums[at] = 0
			}
			w.wideSums[at] += int64(w.sums[at])
		})
	}
}

// eachSum calls do with the place of each pixel's sum in n lanes from first on.
func (w *worker) eachSum(first, n int, do func(at, pixel, lane int)) {
	for lane := range n {
		at := (first+lane)/asm.Block*w.sumsBlock + (first+lane)%asm.Block
		for pixel := range w.height * w.width {
			do(at+pixel*asm.Block, pixel, lane)
		}
	}
}

var noSteps = []asm.Segment{{}}

// multiply sets the sums to those of a range of segments.
func (w *worker) multiply(f *filter, src []byte, lane, from, to int) {
	a, lanes := &w.multiplyArgs, f.vectors*w.tier.Lanes
	kernels := w.tier.Multipliers(w.form, f.vectors)
	for i := range w.calls {
		c := &w.calls[i]
		if w.pass.skipsRows {
			from, to = c.from, c.to
		}
		a.Steps, a.Offsets, a.Segments = f.steps[f.cuts[from].steps:], f.offsets[f.cuts[from].offsets:], f.segments[from:to]
		if a.Init = f.inits[to*lanes:]; from > 0 {
			for l, before := range f.inits[from*lanes:][:lanes] {
				w.init[l] = a.Init[l] - before
			}
			a.Init = w.init[:]
		}
		if from == to {
			a.Segments = noSteps
		}
		a.Src, a.Sums, a.Rows, a.Tiles = src[min(c.src, len(src)):], w.sums[c.sums+lane:], c.rows, c.tiles
		kernels[c.pixels-1](a)
	}
}
