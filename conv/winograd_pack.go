package conv

import (
	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/aligned"
	"github.com/saffron/saffron/internal/div"
)

// pack transforms the weights, and finds the middle of each channel's sums.
func (m *winograd) pack(p *program, w *weights) {
	outputs, perLane := div.RoundUp(p.outputs, asm.Block), m.pointBytes()/2
	m.steps = aligned.Make[byte](outputs * asm.WinogradPoints * m.pointBytes())
	for first := 0; first < w.outputs; first += p.filterLanes {
		lanes, filter := m.lanes(p, first), aligned.Cast[int16](m.steps)[first*asm.WinogradPoints*perLane:]
		for c := 0; c < w.inputs; c += 2 {
			// The points lie far apart, so a pair of channels is gathered before it is written.
			var pair [asm.WinogradPoints][2 * maxLanes]int16
			for lane := range min(lanes, w.outputs-first) {
				for i := range min(2, w.inputs-c) {
					transformKernel(&pair, 2*lane+i, w.values[(first+lane)*9*w.inputs+c+i:], w.inputs)
				}
			}
			for point := range pair {
				copy(filter[(point*perLane+c)*lanes:], pair[point][:2*lanes])
			}
		}
	}
	m.inits, m.centres = aligned.Make[int32](outputs), aligned.Make[int32](outputs)
	for o := range w.outputs {
		var total int32
		for _, v := range w.values[o*9*w.inputs:][:9*w.inputs] {
			total += int32(v)
		}
		middle := 255 * total / 2
		m.inits[o], m.centres[o] = -asm.WinogradScale*middle, middle-int32(p.zero)*total
	}
}

// transformKernel sets one slot of every point from nine weights that are a stride apart.
func transformKernel(points *[asm.WinogradPoints][2 * maxLanes]int16, slot int, g []int16, stride int) {
	var rows [3][asm.WinogradInputs]int16
	for ky := range rows {
		r := &rows[ky]
		r[0], r[1], r[2], r[3], r[4], r[5] = asm.WinogradWeights(g[3*ky*stride], g[(3*ky+1)*stride], g[(3*ky+2)*stride])
	}
	for x := range asm.WinogradInputs {
		p := points[asm.WinogradInputs*x:][:asm.WinogradInputs]
		p[0][slot], p[1][slot], p[2][slot], p[3][slot], p[4][slot], p[5][slot] = asm.WinogradWeights(rows[0][x], rows[1][x], rows[2][x])
	}
}
