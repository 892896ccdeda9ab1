package asm

// SafePair reports whether two adjacent weights, times any unsigned bytes, add up within 16 bits.
func SafePair(a, b int8) bool { return uint(int(a)+int(b)+128) <= 256 }

// NeedsFlip reports whether a step with these weights would saturate as a plain one.
func (t *Tier) NeedsFlip(weights []byte) bool {
	for i := 0; t.Saturates && i+1 < len(weights); i += 2 {
		if !SafePair(int8(weights[i]), int8(weights[i+1])) {
			return true
		}
	}
	return false
}

// Flip is the argument of the kernel that turns the weights of steps, one vector of lanes each, into
// the magnitudes and masks of flipped steps. Only a tier that saturates needs it.
//
// The mask 0x80 turns x into x-128, and 0x7f turns it into 127-x, which suits a negative weight. Both
// are in -128..127 and no magnitude is over 128, so a pair of products always fits 16 bits.
type Flip struct {
	Dst, Src []byte
	Steps    int // at least 1
	SrcStep  int // bytes
}

// Flip runs the flip kernel.
func (t *Tier) Flip(a *Flip) { t.flip(a) }

func flipGo(a *Flip, lanes int) {
	for step := range a.Steps {
		magnitudes, masks := a.Dst[8*lanes*step:], a.Dst[8*lanes*step+4*lanes:]
		for i, w := range a.Src[step*a.SrcStep:][:4*lanes] {
			if magnitudes[i], masks[i] = w, 0x80; int8(w) < 0 {
				magnitudes[i], masks[i] = -w, 0x7f
			}
		}
	}
}
