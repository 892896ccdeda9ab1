package conv

import (
	"slices"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/aligned"
	"github.com/saffron/saffron/internal/div"
)

// pack makes the filters of every pass.
func (p *program) pack(w *weights) {
	k := packer{program: p, weights: w}
	var weightless []filter // shared by the phases that no tap reaches
	for i := range p.passes {
		s := &p.passes[i]
		if len(s.y.taps) > 0 && len(s.x.taps) > 0 {
			s.filters = k.packPass(s)
			continue
		}
		if weightless == nil {
			weightless = k.packPass(s)
		}
		s.filters = weightless
	}
}

// packer turns weights into steps. Any weights fit any form: what one step cannot hold goes in the next.
type packer struct {
	*program
	weights *weights
	calibrator

	filter       filter
	first, lanes int // the filter's output channels

	// The next step, with 4 slots a lane. A weight less its zero point can need 9 bits.
	slots   []int16
	indices []byte
	bytes   []byte
	// Flipped steps wait here for the end of their segment.
	segment        asm.Segment
	flippedSteps   []byte
	flippedOffsets []int32
	flip           asm.Flip
	flipped        [8 * maxLanes]byte
}

func (k *packer) packPass(s *pass) []filter {
	filters := make([]filter, 0, div.Ceil(k.outputs, k.filterLanes))
	for k.first = 0; k.first < k.outputs; k.first += k.lanes {
		k.lanes = min(k.filterLanes, div.RoundUp(k.outputs-k.first, k.tier.Lanes))
		k.filter.reset(k.lanes / k.tier.Lanes)
		k.slots, k.bytes = aligned.Grow(k.slots, 4*k.lanes), aligned.Grow(k.bytes, 4*k.lanes)
		if k.form == asm.Lanewise {
			k.packQuads(s.quads.list)
		} else {
			k.packTaps(s)
		}
		if !s.skipsRows {
			k.endSegment()
		}
		f := k.filter
		f.steps = append(aligned.Make[byte](len(f.steps))[:0], f.steps...)
		f.offsets, f.segments, f.cuts = slices.Clone(f.offsets), slices.Clone(f.segments), slices.Clone(f.cuts)
		k.calibrate(k.program, &f)
		filters = append(filters, f)
	}
	return filters
}

func (k *packer) packQuads(quads []quad) {
	for _, q := range quads {
		clear(k.slots)
		for i := range k.slots {
			if o, t := k.first+i/4, q.taps[i%4]; t[0] >= 0 {
				values, _ := k.weights.at(o, t[0], t[1], o, 1)
				copy(k.slots[i:], values)
			}
		}
		k.addStep(q.offset + k.first%asm.Block*4)
	}
}

func (k *packer) packTaps(s *pass) {
	from, to := k.weights.span(k.first, k.lanes, s.pixel)
	var window [maxLanes]laneWeights
	for _, y := range s.y.taps {
		for c := from; c < to; c += s.pixel {
			for _, x := range s.x.taps {
				for lane := range k.lanes {
					values, skipped := k.weights.at(k.first+lane, y.k, x.k, c, s.pixel)
					window[lane] = laneWeights{}
					copy(window[lane][skipped:], values)
				}
				if offset := c/s.pixel*s.plane + s.tapOffset(y, x); k.form.Selects() {
					k.packSparse(window[:k.lanes], s.pixel, offset)
				} else {
					k.packDense(window[:k.lanes], offset)
				}
			}
		}
		if s.skipsRows {
			k.endSegment()
		}
	}
}

const maxLanes, maxWindow = 2 * asm.Block, 32

// laneWeights are one output channel's weights for the channels of a staged pixel.
type laneWeights [maxWindow]int16

func (k *packer) packDense(window []laneWeights, offset int) {
	for c := 0; c < asm.Block; c += 4 {
		for lane := range window {
			*(*[4]int16)(k.slots[4*lane:]) = [4]int16(window[lane][c:])
		}
		k.addStep(offset + c)
	}
}

// entry is a weight times 256, plus its index, so that entries sort by weight.
type entry = int32

func (k *packer) packSparse(window []laneWeights, channels, offset int) {
	var entries [maxLanes][maxWindow + 1]entry
	most := 0
	for lane := range window {
		n := 0
		for i, v := range window[lane][:channels] {
			entries[lane][n] = entry(v)<<8 | entry(i)
			n += int(uint16(v|-v) >> 15)
		}
		entries[lane][n], most = 0, max(most, n)
	}
	most = div.RoundUp(most, 4)
	for lane := 0; lane < len(window) && k.tier.Saturates; lane++ {
		pairSafely(entries[lane][:most])
	}
	k.indices = aligned.Grow(k.indices, len(k.slots))
	for first := 0; first < most; first += 4 {
		for i := range k.slots {
			e := entries[i/4][first+i%4]
			k.slots[i], k.indices[i] = int16(e>>8), byte(e)
		}
		k.addStep(offset)
	}
}

// pairSafely orders a lane's entries so that as few steps as possible need flipping. Pairing the
// smallest weight with the largest, and so on inwards, keeps sums small; unsafe pairs go last.
func pairSafely(entries []entry) {
	if e := entries; len(e) == 4 { // the usual case, without branches
		a, b, c, d := min(e[0], e[1]), max(e[0], e[1]), min(e[2], e[3]), max(e[2], e[3])
		e[0], e[1], e[2], e[3] = min(a, c), max(b, d), max(a, c), min(b, d)
		return
	}
	var sorted [maxWindow]entry
	n := copy(sorted[:], entries)
	slices.Sort(sorted[:n])
	front, back := 0, n-2
	for i := range n / 2 {
		a, b := sorted[i], sorted[n-1-i]
		if asm.SafePair(int8(a>>8), int8(b>>8)) {
			entries[front], entries[front+1], front = a, b, front+2
		} else {
			entries[back], entries[back+1], back = a, b, back-2
		}
	}
}

// addStep adds the steps that the slots need: none if all are 0, and several for weights outside int8.
func (k *packer) addStep(offset int) {
	for left := int16(1); left != 0; {
		var taken int16
		taken, left = takeBytes(k.bytes, k.slots)
		switch f := &k.filter; {
		case taken == 0:
		case k.tier.NeedsFlip(k.bytes):
			k.flip = asm.Flip{Dst: k.flipped[:], Src: k.bytes, Steps: 1}
			k.tier.Flip(&k.flip)
			k.flippedSteps = append(append(k.flippedSteps, k.indices...), k.flipped[:2*len(k.bytes)]...)
			k.flippedOffsets = append(k.flippedOffsets, int32(offset))
			k.segment.Flipped++
		default:
			f.steps, f.offsets = append(append(f.steps, k.indices...), k.bytes...), append(f.offsets, int32(offset))
			k.segment.Plain++
		}
		if k.wide && k.segment.Plain+k.segment.Flipped == segmentSteps {
			k.endSegment()
		}
	}
}

// takeBytes moves as much of each weight as fits into a byte. Its results are 0 if nothing was taken, and
// if nothing is left.
func takeBytes(bytes []byte, slots []int16) (taken, left int16) {
	bytes = bytes[:len(slots)]
	for i, v := range slots {
		bytes[i], taken, left = byte(v), taken|v, left|(v+128)>>8
	}
	for i := 0; left != 0 && i < len(slots); i++ {
		part := min(max(slots[i], -128), 127)
		bytes[i], slots[i] = byte(part), slots[i]-part
	}
	return taken, left
}

func (k *packer) endSegment() {
	f := &k.filter
	f.steps, f.offsets = append(f.steps, k.flippedSteps...), append(f.offsets, k.flippedOffsets...)
	f.segments, f.cuts = append(f.segments, k.segment), append(f.cuts, cut{len(f.steps), len(f.offsets)})
	k.segment, k.flippedSteps, k.flippedOffsets = asm.Segment{}, k.flippedSteps[:0], k.flippedOffsets[:0]
}
