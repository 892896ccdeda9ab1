package conv

import (
	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/aligned"
)

// staging is a worker's copy of a tile's input, in the form that the kernels read: unsigned, in blocks,
// with the zero point for padding, and with every stride undone.
type staging struct {
	staged, sheets, gathered []byte
	patches                  []patch
	bounds                   rect // around all patches; empty if that is mostly other pixels

	copyArgs       asm.Copy
	interleaveArgs asm.Interleave
}

// patch is the pixels of the image in the meeting of a row run and a column run.
type patch struct {
	rect
	offset int // in a staged plane
}

// startStaging finds the tile's patches and fills in the padding.
func (w *worker) startStaging() {
	s := w.pass
	w.staged = aligned.Grow(w.staged, s.planes*s.plane+asm.InterleaveUnit)
	if padded := w.findPatches(); padded {
		w.copyArgs = asm.Copy{Dst: w.staged, Src: zeros[:], Rows: 1, Cols: s.planes * s.plane / len(zeros), Run: len(zeros), DstCol: len(zeros), Flip: w.zero}
		w.tier.Copy(&w.copyArgs)
	}
}

// direct is the method of dense and sparse layers: it stages all of a tile's input, once.
type direct struct{}

func (direct) sum(w *worker, c, n int) { w.sumFilters(w.staged, c, n) }

func (direct) begin(w *worker) {
	w.startStaging()
	w.startSumming()
	s := w.pass
	for c := 0; c < w.inputs; c += asm.Block {
		w.stage(c, w.staged[c/s.pixel*s.plane+c%s.pixel:])
	}
}

var zeros [32]byte

func (w *worker) findPatches() (padded bool) {
	s := w.pass
	w.patches = w.patches[:0]
	top, left, bottom, right := s.y.size, s.x.size, 0, 0
	for i, ry := range s.y.runs {
		y := ry.origin + w.y0*s.y.stride
		y0, y1 := s.y.inside(y, w.height+ry.extra)
		for j, rx := range s.x.runs {
			x := rx.origin + w.x0*s.x.stride
			x0, x1 := s.x.inside(x, w.width+rx.extra)
			padded = padded || y1-y0 < w.height+ry.extra || x1-x0 < w.width+rx.extra
			if y0 < y1 && x0 < x1 {
				r := rect{w.image, y + y0*s.y.stride, x + x0*s.x.stride, y1 - y0, x1 - x0, s.y.stride, s.x.stride}
				w.patches = append(w.patches, patch{r, s.runOffset(i, j) + (y0*s.pitch+x0)*s.pixel})
				top, bottom = min(top, r.y), max(bottom, r.y+(r.rows-1)*r.yStep+1)
				left, right = min(left, r.x), max(right, r.x+(r.cols-1)*r.xStep+1)
			}
		}
	}
	if right == s.x.size-1 {
		right++ // whole rows join into one long one
	}
	w.bounds = rect{}
	if len(w.patches) > 0 && (bottom-top)*(right-left) <= 5*s.plane/s.pixel {
		w.bounds = rect{w.image, top, left, bottom - top, right - left, 1, 1}
	}
	return padded
}

// stage copies the block of channels at c into a plane.
func (w *worker) stage(c int, plane []byte) {
	v := &w.src
	packed, bounds := v.packed(), w.bounds
	if !packed && bounds.rows > 0 {
		w.gather(&bounds, c)
	}
	for i := range w.patches {
		p := &w.patches[i]
		switch dst := plane[p.offset:]; {
		case packed:
			w.copyPatch(dst, v.at(&p.rect, c), p, v.blockAt(c), v.row*p.yStep, v.col*p.xStep)
		case bounds.rows > 0:
			src := w.gathered[((p.y-bounds.y)*bounds.cols+p.x-bounds.x)*asm.Block:]
			w.copyPatch(dst, src, p, asm.Block, bounds.cols*asm.Block*p.yStep, asm.Block*p.xStep)
		default:
			w.gather(&p.rect, c)
			w.copyPatch(dst, w.gathered, p, asm.Block, p.cols*asm.Block, asm.Block)
		}
	}
}

// gather brings together a block of channels that the input keeps apart.
func (w *worker) gather(r *rect, c int) {
	w.gathered = aligned.Grow(w.gathered, r.rows*r.cols*asm.Block)
	w.src.exchange(&w.mover, r, c, w.gathered, r.cols, false)
}

// copyPatch may leave the bytes after a short block as they were: they meet only weights of 0.
func (w *worker) copyPatch(dst, src []byte, p *patch, channels, srcRow, srcCol int) {
	a := &w.copyArgs
	a.Dst, a.Src, a.Flip = dst, src, w.flip
	a.Rows, a.DstRow, a.SrcRow = p.rows, w.pass.pitch*w.pass.pixel, srcRow
	a.Cols, a.DstCol, a.SrcCol, a.Run = p.cols, w.pass.pixel, srcCol, channels
	for a.DstCol == a.Run && a.SrcCol == a.Run && a.Rows*a.Cols > 1 {
		a.Run, a.Cols, a.DstCol, a.SrcCol, a.Rows = a.Run*a.Cols, a.Rows, a.DstRow, a.SrcRow, 1
	}
	w.tier.Copy(a)
}
