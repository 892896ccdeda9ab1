package conv

import (
	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/aligned"
	"github.com/saffron/saffron/internal/div"
	"github.com/saffron/saffron/internal/move"
)

// matrix is weights that are packed during the run.
type matrix struct {
	data         []byte
	down, across int     // bytes
	flip         byte    // makes the weights signed
	offsets      []int32 // of the steps of every filter
	// The zero points of the signed weights, and the filter that they need, or nil if all are 0.
	zeros []int32
	ones  *filter
}

// matrixPacking is a worker's part of a matrix.
type matrixPacking struct {
	panel, signed []byte // [K/4][panelColumns][4]
	filter        filter
	calibrator    calibrator
	flipArgs      asm.Flip
	rowSums       []int32
}

// panelColumns is how much of the matrix is fetched at a time: whole cache lines of its rows.
const panelColumns = 64

// packing is the method of a [MatMul]: direct, with each filter packed just before it is used.
type packing struct{ direct }

func (packing) sum(w *worker, c, n int) {
	for lane := 0; lane < n; lane += w.filterLanes {
		w.sumMatrix(c+lane, lane)
	}
}

// sumMatrix computes the sums of the filter at column c, which is at a lane of the chunk.
func (w *worker) sumMatrix(c, lane int) {
	m, first := &w.matrix, w.partStart
	if c == first && m.ones != nil {
		w.multiply(m.ones, w.staged, 0, 0, 1)
		w.rowSums = aligned.Grow(w.rowSums, w.width)
		w.eachSum(0, 1, func(at, pixel, _ int) { w.rowSums[pixel] = w.sums[at] })
	}
	column := (c - first) % panelColumns
	if column == 0 {
		w.fetchPanel(c)
	}
	lanes := min(w.filterLanes, w.outputs-c)
	w.packPanel(column, div.Ceil(lanes, w.tier.Lanes))
	w.sum(&w.filter, w.staged, lane)

	// The kernels multiplied by b, not by b less its zero point.
	switch {
	case m.zeros == nil:
	case w.wide:
		w.eachSum(lane, lanes, func(at, pixel, l int) { w.wideSums[at] -= int64(m.zeros[c+l]) * int64(w.rowSums[pixel]) })
	default:
		w.eachSum(lane, lanes, func(at, pixel, l int) { w.sums[at] -= m.zeros[c+l] * w.rowSums[pixel] })
	}
}

// fetchPanel copies the columns from c on, as signed bytes, with each four rows side by side.
func (w *worker) fetchPanel(c int) {
	const quad = 4 * panelColumns
	m, whole, rest := &w.matrix, w.inputs/4, w.inputs%4
	w.panel = aligned.Grow(w.panel, div.Ceil(w.inputs, 4)*quad)
	columns := move.Axis{Count: min(panelColumns, w.outputs-c), Dst: 4, Src: m.across}
	if whole > 0 {
		w.mover.Move(w.panel, m.data[c*m.across:], 1, columns, move.Axis{Count: 4, Dst: 1, Src: m.down}, move.Axis{Count: whole, Dst: quad, Src: 4 * m.down})
	}
	if rest > 0 {
		last := w.panel[whole*quad:]
		for i := range last {
			last[i] = m.flip
		}
		w.mover.Move(last, m.data[c*m.across+4*whole*m.down:], 1, columns, move.Axis{Count: rest, Dst: 1, Src: m.down})
	}
	if m.flip != 0 {
		w.signed = aligned.Grow(w.signed, len(w.panel))
		w.copyArgs = asm.Copy{Dst: w.signed, Src: w.panel, Rows: 1, Cols: 1, Run: len(w.panel), Flip: m.flip}
		w.tier.Copy(&w.copyArgs)
		w.panel, w.signed = w.signed, w.panel
	}
}

// packPanel makes the worker's filter from columns of the panel. Where plain steps can saturate it
// flips them all, which costs less than looking.
func (w *worker) packPanel(column, vectors int) {
	f, weights, quads := &w.filter, 4*vectors*w.tier.Lanes, len(w.matrix.offsets)
	step := weights
	if w.tier.Saturates {
		step *= 2
	}
	f.reset(vectors)
	f.steps, f.offsets = aligned.Grow(f.steps, step*quads), w.matrix.offsets
	if w.tier.Saturates {
		w.flipArgs = asm.Flip{Dst: f.steps, Src: w.panel[4*column:], Steps: quads, SrcStep: 4 * panelColumns}
		w.tier.Flip(&w.flipArgs)
	} else {
		w.copyArgs = asm.Copy{Dst: f.steps, Src: w.panel[4*column:], Rows: 1, Cols: quads, Run: weights, DstCol: step, SrcCol: 4 * panelColumns}
		w.tier.Copy(&w.copyArgs)
	}
	for end := 0; end < quads; {
		s := asm.Segment{Plain: int32(min(segmentSteps, quads-end))}
		if end += int(s.Plain); w.tier.Saturates {
			s = asm.Segment{Flipped: s.Plain}
		}
		f.segments, f.cuts = append(f.segments, s), append(f.cuts, cut{end * step, end})
	}
	w.calibrator.calibrate(w.program, f)
}
