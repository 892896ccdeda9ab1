package asm

import "encoding/binary"

// Form is the way that a step finds the 4 input bytes that each lane multiplies by its 4 weights.
type Form uint8

// The forms.
const (
	Dense    Form = iota // all lanes take the same 4 bytes
	Sparse16             // each lane selects any 4 of 16 bytes
	Sparse32             // each lane selects any 4 of 32 bytes
	Lanewise             // lane i takes bytes 4i to 4i+3
	Words                // all lanes take the same two int16, and have two int16 weights
	forms
)

// PixelBytes returns the distance between neighbouring pixels of the input.
func (f Form) PixelBytes() int {
	return [...]int{Dense: Block, Sparse16: 16, Sparse32: 32, Lanewise: 4 * Block, Words: 2 * Block}[f]
}

// Parts returns how many times a step does this, with the next 4 bytes of input and the next weights.
func (f Form) Parts() int {
	if f == Words {
		return 4 // its products are so cheap that a loop around each would show
	}
	return 1
}

// Selects reports whether the steps carry indices.
func (f Form) Selects() bool { return f == Sparse16 || f == Sparse32 }

// Segment counts consecutive steps: first plain ones, then flipped ones.
type Segment struct{ Plain, Flipped int32 }

// Multiply is the argument of a multiply kernel. For Rows x Tiles tiles of a few adjacent pixels, the
// kernel starts each lane (output channel) at Init, adds every step modulo 2^32, and stores the sums.
//
// A step is an entry of Offsets, which says where in Src the first pixel's input is, and a record in
// Steps. For each of the form's Parts, the record has 4 bytes a lane of each of these, in this order:
//
//	indices  if the Form selects
//	weights  int8; in a flipped step, their magnitudes
//	masks    in a flipped step
//
// A plain step adds x*w, with x unsigned. A flipped step adds int8(x^mask)*|w|, which is x*w plus a
// constant that Init takes away again.
type Multiply struct {
	Src      []byte
	Sums     []int32 // [lane/Block][row][pixel][lane%Block]
	Init     []int32
	Steps    []byte
	Offsets  []int32
	Segments []Segment // at least one

	Rows, Tiles int // at least 1
	SrcRow      int // bytes between rows of Src
	SumsRow     int // elements between rows of Sums
	SumsBlock   int // elements between blocks of Sums
	// Ahead is how far from Steps the next call's weights start. Words kernels, whose weights rarely fit a
	// cache, fetch them over their first two tiles.
	Ahead int
}

// Vectors returns the most vectors of lanes that a multiply kernel of the form takes.
func (t *Tier) Vectors(f Form) int { return len(t.multiply[f]) }

// Multipliers returns the kernels for that many vectors of lanes. The i-th has tiles of i+1 pixels.
func (t *Tier) Multipliers(f Form, vectors int) []func(*Multiply) { return t.multiply[f][vectors-1] }

func multiplyGo(a *Multiply, form Form, lanes, pixels int) {
	width, pitch := a.Tiles*pixels, form.PixelBytes()
	for row := range a.Rows {
		for lane := range lanes {
			sums := a.Sums[lane/Block*a.SumsBlock+row*a.SumsRow+lane%Block:]
			for p := range width {
				sums[p*Block] = a.Init[lane]
			}
			steps, offsets := a.Steps, a.Offsets
			next := func() (part [4]byte) {
				part, steps = [4]byte(steps[4*lane:]), steps[4*lanes:]
				return part
			}
			for _, segment := range a.Segments {
				for step := range segment.Plain + segment.Flipped {
					src, index := a.Src[row*a.SrcRow+int(offsets[0]):], [4]byte{0, 1, 2, 3}
					if offsets = offsets[1:]; form.Selects() {
						index = next()
					} else if form == Lanewise {
						src = src[4*lane:]
					}
					for part := range form.Parts() {
						switch weights := next(); {
						case form == Words:
							addWords(sums, src[4*part:], weights, width, pitch)
						case step < segment.Plain:
							addPlain(sums, src, index, weights, width, pitch)
						default:
							addFlipped(sums, src, index, weights, next(), width, pitch)
						}
					}
				}
			}
		}
	}
}

func addPlain(sums []int32, src []byte, index, weights [4]byte, width, pitch int) {
	w0, w1, w2, w3 := int32(int8(weights[0])), int32(int8(weights[1])), int32(int8(weights[2])), int32(int8(weights[3]))
	i0, i1, i2, i3 := int(index[0]), int(index[1]), int(index[2]), int(index[3])
	for p := range width {
		at := p * pitch
		sums[p*Block] += w0*int32(src[at+i0]) + w1*int32(src[at+i1]) + w2*int32(src[at+i2]) + w3*int32(src[at+i3])
	}
}

func addFlipped(sums []int32, src []byte, index, magnitudes, masks [4]byte, width, pitch int) {
	for p := range width {
		for j, m := range magnitudes {
			sums[p*Block] += int32(m) * int32(int8(src[p*pitch+int(index[j])]^masks[j]))
		}
	}
}

func addWords(sums []int32, src []byte, weights [4]byte, width, pitch int) {
	word := func(b []byte) int32 { return int32(int16(binary.NativeEndian.Uint16(b))) }
	w0, w1 := word(weights[:]), word(weights[2:])
	for p := range width {
		x := src[p*pitch:][:4]
		sums[p*Block] += w0*word(x) + w1*word(x[2:])
	}
}
