package asm

// Sweep is the argument of the kernel for 3x3 depthwise layers. These have too few products to pay for
// staging, so the kernel reads one block of channels where it lies and slides along each line of output,
// widening every input once.
type Sweep struct {
	Src     []byte
	Sums    []int32 // [line][pixel][Block]
	Lines   []Line  // at least one
	Weights []SweepWeights

	Cols   int // outputs in a line, at least 1
	SrcCol int // bytes between pixels of Src
	// The first or the last column that a line reads is not in Src, and holds Padding instead.
	PadLeft, PadRight bool
	Padding           [Block]byte
}

// Line is one row of outputs.
type Line struct {
	Rows    [3]int // where each row of input starts in Src
	Weights int    // an index: a line leaves out a row of padding by having no weights for it
}

// SweepWeights are the weights of one block, paired for a 16-bit multiply and add.
type SweepWeights struct {
	upper [3][Block][2]int16 // the first two rows, by column
	lower [2][Block][2]int16 // the last row, as (0, first) and (second, third)
	init  [Block]int32
}

// Set gives a lane its weights, of up to 9 bits, for inputs with the given zero point.
func (s *SweepWeights) Set(lane int, w [3][3]int16, zero int32) {
	s.init[lane] = 0
	for kx := range 3 {
		s.upper[kx][lane] = [2]int16{w[0][kx], w[1][kx]}
		s.init[lane] -= zero * int32(w[0][kx]+w[1][kx]+w[2][kx])
	}
	s.lower[0][lane], s.lower[1][lane] = [2]int16{0, w[2][0]}, [2]int16{w[2][1], w[2][2]}
}

// Sweeper returns the kernel for a stride of 1 or 2 along the lines, and int8 or uint8 input.
func (t *Tier) Sweeper(stride int, signed bool) func(*Sweep) {
	if signed {
		return t.sweep[stride-1][1]
	}
	return t.sweep[stride-1][0]
}

func sweepGo[X int8 | uint8](a *Sweep, stride int) {
	last, sums := (a.Cols-1)*stride+2, a.Sums
	for _, line := range a.Lines {
		w := &a.Weights[line.Weights]
		for col := range a.Cols {
			out := (*[Block]int32)(sums)
			*out, sums = w.init, sums[Block:]
			for kx := range 3 {
				x, at := [3]*[Block]byte{&a.Padding, &a.Padding, &a.Padding}, col*stride+kx
				if padding := at == 0 && a.PadLeft || at == last && a.PadRight; !padding {
					if a.PadLeft {
						at--
					}
					for ky, row := range line.Rows {
						x[ky] = (*[Block]byte)(a.Src[row+at*a.SrcCol:])
					}
				}
				upper, lower := &w.upper[kx], &w.lower[min(kx, 1)]
				for lane := range Block {
					out[lane] += int32(upper[lane][0])*int32(X(x[0][lane])) + int32(upper[lane][1])*int32(X(x[1][lane])) +
						int32(lower[lane][^kx&1])*int32(X(x[2][lane]))
				}
			}
		}
	}
}
