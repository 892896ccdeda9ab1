package conv

import (
	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/aligned"
	"github.com/saffron/saffron/internal/div"
)

// finishing is a worker's sums for one chunk of output channels, and where their outputs go.
type finishing struct {
	sums      []int32 // [block][row][column][Block]
	wideSums  []int64 // the same, if the program is wide
	sumsPitch int     // pixels
	sumsBlock int     // elements

	target     rect
	finished   []byte
	finishArgs asm.Finish
}

func (w *worker) startFinishing() {
	w.sumsPitch = div.RoundUp(w.width, w.patch)
	w.sumsBlock = div.RoundUp(w.height, w.patch) * w.sumsPitch * asm.Block
	size := w.chunk / asm.Block * w.sumsBlock
	w.sums = aligned.Grow(w.sums, size+asm.FinishSlack)
	if w.wide {
		w.wideSums = aligned.Grow(w.wideSums, size)
	}
	y, x := &w.pass.y, &w.pass.x
	w.target = rect{w.image, y.first + w.y0*y.step, x.first + w.x0*x.step, w.height, w.width, y.step, x.step}
}

// finish writes the tile's outputs for the block of channels at c, which is at a lane of the chunk.
func (w *worker) finish(c, lane int) {
	v, r := &w.dst, &w.target
	first := lane / asm.Block * w.sumsBlock
	var results []byte
	switch {
	case w.wide:
		results = w.narrowed(r, c, w.wideSums[first:][:w.sumsBlock])
	case w.finishers == nil:
		results = aligned.Cast[byte](w.sums[first:])
	case v.packed() && v.blockAt(c) == asm.Block:
		w.requantize(c, w.sums[first:], v.at(r, c), v.row*r.yStep, v.col*r.xStep)
		return
	default:
		w.finished = aligned.Grow(w.finished, w.sumsBlock)
		results = w.finished
		w.requantize(c, w.sums[first:], results, w.sumsPitch*asm.Block, asm.Block)
	}
	v.exchange(&w.mover, r, c, results, w.sumsPitch, true)
}

func (w *worker) requantize(c int, sums []int32, dst []byte, dstRow, dstCol int) {
	a := &w.finishArgs
	a.Dst, a.Sums, a.Output = dst, sums, w.finishers[c/asm.Block]
	a.Rows, a.Cols, a.SumsRow, a.DstRow, a.DstCol = w.height, w.width, w.sumsPitch*asm.Block, dstRow, dstCol
	if dstRow == a.Cols*dstCol && w.sumsPitch == w.width {
		a.Rows, a.Cols = 1, a.Rows*a.Cols
	}
	w.tier.Finish(a)
}

// narrowed returns the outputs for a block of 64-bit sums.
func (w *worker) narrowed(r *rect, c int, sums []int64) []byte {
	w.finished = aligned.Grow(w.finished, len(sums)*w.dst.size)
	for i, sum := range sums {
		var y int64
		o, pixel := c+i%asm.Block, i/asm.Block
		if o < w.channels {
			y = w.requant.Apply(o, sum)
		}
		switch w.dst.size {
		case 1:
			w.finished[i] = byte(y)
		case 4:
			if aligned.Cast[int32](w.finished)[i] = int32(y); y != int64(int32(y)) {
				w.fail(y, r.image, o, r.y+pixel/r.cols*r.yStep, r.x+pixel%r.cols*r.xStep)
			}
		default:
			aligned.Cast[int64](w.finished)[i] = y
		}
	}
	return w.finished
}

func (j *job) fail(sum int64, n, o, y, x int) {
	if j.failure.Load() != nil {
		return
	}
	if j.stacked {
		n, y = y, 0
	}
	err := overflowError(sum, n, o, y, x)
	if j.matrix.data != nil {
		err = overflowError(sum, x, o)
	}
	j.failure.CompareAndSwap(nil, &err)
}
