package conv

import (
	"cmp"
	"slices"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/aligned"
	"github.com/saffron/saffron/internal/div"
)

// quads lets a depthwise layer use the same 4-product steps as any other. Four taps in a line make a
// quad, and the staged input is interleaved so that each channel has its four pixels side by side.
type quads struct {
	list   []quad
	sheets []sheet
	bytes  int // in all sheets
}

type quad struct {
	taps   [4][2]int // ky and kx; ky is -1 for a slot with no weight
	offset int       // bytes into the sheets
}

// sheet is one interleaving of four streams. Quads of the same shape read it at different offsets.
type sheet struct {
	streams [4]int // bytes into the staged plane
	extra   int    // each is longer than a tile by this many bytes
	start   int    // bytes in the sheets before it
}

func newQuads(s *pass) (q quads) {
	// Down the columns if that takes no more quads, since a tile's rows are longer than its columns.
	ny, nx := len(s.y.taps), len(s.x.taps)
	lines, length, down := ny, nx, div.Ceil(ny, 4)*nx <= div.Ceil(nx, 4)*ny
	if down {
		lines, length = nx, ny
	}
	type placed struct {
		quad
		streams [4]int
	}
	var all []placed
	for line := range lines {
		for first := 0; first < length; first += 4 {
			var p placed
			for j := range 4 {
				// A last quad moves back to be whole, so that it has the shape of the others.
				i := max(min(first, length-4), 0) + j
				iy, ix := line, min(i, length-1)
				if down {
					iy, ix = ix, iy
				}
				y, x := s.y.taps[iy], s.x.taps[ix]
				if p.streams[j], p.taps[j] = s.tapOffset(y, x), [2]int{y.k, x.k}; i < first || i >= length {
					p.taps[j][0] = -1
				}
			}
			all = append(all, p)
		}
	}
	slices.SortFunc(all, func(a, b placed) int {
		sa, sb := shapeOf(a.streams), shapeOf(b.streams)
		return cmp.Or(slices.Compare(sa[:], sb[:]), cmp.Compare(a.streams[0], b.streams[0]))
	})
	tile := s.y.tile * s.pitch * asm.Block
	for _, p := range all {
		last := len(q.sheets) - 1
		if last < 0 || shapeOf(p.streams) != shapeOf(q.sheets[last].streams) || p.streams[0]-q.sheets[last].streams[0] > q.sheets[last].extra+tile {
			q.sheets, last = append(q.sheets, sheet{streams: p.streams, start: q.bytes}), last+1
		}
		sh := &q.sheets[last]
		sh.extra = p.streams[0] - sh.streams[0]
		p.offset, q.bytes = sh.start+4*sh.extra, sh.start+4*sh.length(s, s.y.tile, s.x.tile)
		q.list = append(q.list, p.quad)
	}
	return q
}

func shapeOf(streams [4]int) [3]int {
	return [3]int{streams[1] - streams[0], streams[2] - streams[0], streams[3] - streams[0]}
}

// length returns the bytes of each stream that a tile needs.
func (sh *sheet) length(s *pass, rows, cols int) int {
	return div.RoundUp(sh.extra+((rows-1)*s.pitch+cols)*asm.Block, asm.InterleaveUnit)
}

// lanewise is the method of depthwise layers of any geometry: it stages one block of channels at a time.
type lanewise struct{}

func (lanewise) begin(w *worker) {
	w.startStaging()
	w.startSumming()
	w.sheets = aligned.Grow(w.sheets, w.pass.quads.bytes)
}

func (lanewise) sum(w *worker, c, n int) {
	if c < w.inputs { // the rest is padding, which has no steps
		w.stage(c, w.staged)
		a := &w.interleaveArgs
		for i := range w.pass.quads.sheets {
			sh := &w.pass.quads.sheets[i]
			a.Dst, a.Src, a.Streams, a.Length = w.sheets[sh.start:], w.staged, sh.streams, sh.length(w.pass, w.height, w.width)
			w.tier.Interleave(a)
		}
	}
	w.sumFilters(w.sheets, c, n)
}
