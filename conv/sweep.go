package conv

import (
	"slices"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/div"
	"github.com/saffron/saffron/tensor"
)

// sweep is the method of the usual 3x3 depthwise layers, which it reads in place.
type sweep struct {
	window Window
	kernel func(*asm.Sweep)
	// Each block has weights for each set of kernel rows, as bits, that meets the image on some line.
	rowSets []int
	weights []asm.SweepWeights
}

// sweeping is where a worker's tile lies in the input.
type sweeping struct {
	source    rect
	lines     [2][]asm.Line // for the input itself, and for a gathered copy
	sweepArgs asm.Sweep
}

// sweeps reports whether the sweep kernels can do a depthwise layer.
func sweeps(window Window, w *weights) bool {
	return w.rows == 3 && w.cols == 3 && !window.Transposed && window.stride(1) <= 2 && window.dilation(1) == 1 &&
		max(window.Pad[1], window.Pad[3]) <= 1 && max(window.stride(0), window.dilation(0)) <= sweepSpacing
}

const (
	stepsToSweep = 4 // how many steps take as long as a sweep does on one vector
	sweepSpacing = 4 // of rows; a gathered copy has the rows between too
)

func (p *program) planSweep(l Layer, w *weights, in, out tensor.Shape) {
	s := &sweep{window: l.Window, kernel: p.tier.Sweeper(l.stride(1), l.Input.Type == tensor.Int8)}
	for y := range out[2] {
		if set := s.rowSet(y, in[2]); !slices.Contains(s.rowSets, set) {
			s.rowSets = append(s.rowSets, set)
		}
	}
	s.weights = make([]asm.SweepWeights, div.Ceil(w.outputs, asm.Block)*len(s.rowSets))
	for o := range w.outputs {
		for i, set := range s.rowSets {
			var kernel [3][3]int16
			for ky := range kernel {
				if set>>ky&1 == 1 {
					kernel[ky] = [3]int16(w.values[(3*o+ky)*3:])
				}
			}
			s.weights[o/asm.Block*len(s.rowSets)+i].Set(o%asm.Block, kernel, l.Input.Zero)
		}
	}
	p.method = s
	x := phases(l.Window, 1, 3, in[3], out[3])[0].tiled(tilePixels)
	p.appendPass(pass{y: phases(l.Window, 0, 3, in[2], out[2])[0].tiled(tilePixels / x.tile), x: x})
	p.schedule(int64(out.Len()/p.tier.Lanes) * (stepsToSweep + stepsToFinish))
}

// row returns the input row that a row of the kernel meets on line y.
func (s *sweep) row(y, ky int) int {
	return y*s.window.stride(0) + ky*s.window.dilation(0) - s.window.Pad[0]
}

func (s *sweep) rowSet(y, rows int) (set int) {
	for ky := range 3 {
		if uint(s.row(y, ky)) < uint(rows) {
			set |= 1 << ky
		}
	}
	return set
}

func (s *sweep) begin(w *worker) {
	rows, cols, a := w.pass.y.size, w.pass.x.size, &w.sweepArgs
	top := min(max(s.row(w.y0, 0), 0), rows-1)
	bottom := min(max(s.row(w.y0+w.height-1, 2), top), rows-1)
	left := w.x0*w.pass.x.stride - s.window.Pad[1]
	right := left + (w.width-1)*w.pass.x.stride + 2
	a.Cols, a.PadLeft, a.PadRight = w.width, left < 0, right >= cols
	left, right = max(left, 0), min(right, cols-1)
	w.source = rect{w.image, top, left, bottom - top + 1, right - left + 1, 1, 1}
	for i := range a.Padding {
		a.Padding[i] = w.zero ^ w.flip
	}
	w.lines[0], w.lines[1] = w.lines[0][:0], w.lines[1][:0]
	for y := w.y0; y < w.y0+w.height; y++ {
		inPlace := asm.Line{Weights: slices.Index(s.rowSets, s.rowSet(y, rows))}
		gathered := inPlace
		for ky := range inPlace.Rows {
			row := min(max(s.row(y, ky), top), bottom) - top
			inPlace.Rows[ky], gathered.Rows[ky] = row*w.src.row, row*w.source.cols*asm.Block
		}
		w.lines[0], w.lines[1] = append(w.lines[0], inPlace), append(w.lines[1], gathered)
	}
}

func (s *sweep) sum(w *worker, c, _ int) {
	if c >= w.inputs { // padding
		clear(w.sums)
		return
	}
	a := &w.sweepArgs
	a.Sums, a.Weights = w.sums, s.weights[c/asm.Block*len(s.rowSets):]
	if v := &w.src; v.packed() && v.blockAt(c) == asm.Block {
		a.Src, a.SrcCol, a.Lines = v.at(&w.source, c), v.col, w.lines[0]
	} else {
		w.gather(&w.source, c)
		a.Src, a.SrcCol, a.Lines = w.gathered, asm.Block, w.lines[1]
	}
	s.kernel(a)
}
