package move

import (
	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/aligned"
)

// A matrix is transposed in tiles that stay in L1. Its rows are along the axis on which the destination
// is contiguous, and its columns along the one on which the source is.
const (
	tileBytes = 16 << 10
	// Lines at a multiple of this stride fall into so few cache sets that 16 of them evict each other.
	// They go through a bounce buffer, which takes them whole.
	conflicting = 2048
	// A matrix this wide is faster to fill up to a whole vector in that buffer than to shuffle.
	worthFilling = 7
)

// transposed moves the box and returns true if it has a matrix that suits the transpose kernel.
func (m *Mover) transposed(dst, src []byte, size int, b *box) bool {
	across := b.across(size)
	if across < 1 || b.axes[0].Dst != size || size > 8 || size&(size-1) != 0 {
		return false
	}
	outer := *b
	cols, rows := outer.take(across), outer.take(0)
	side, reach := vector/size, (rows.Count-1)*rows.Src+vector
	for _, a := range outer.list() {
		if reach += (a.Count - 1) * a.Src; a.Pad > 0 {
			return false
		}
	}
	switch {
	case cols.Pad > 0, rows.Count+rows.Pad < side:
		return false
	case rows.Count < side && rows.Count < worthFilling && (rows.Count+rows.Pad)*size <= maxVectors:
		return false
	case cols.Count < side && (cols.Count < worthFilling || rows.Src < vector || reach > len(src)):
		return false // reading a whole vector of each row must stay inside the source
	}
	outer.each(func(d, s int) { m.transposeMatrix(dst[d:], src[s:], size, rows, cols) })
	return true
}

func (m *Mover) transposeMatrix(dst, src []byte, size int, rows, cols Axis) {
	side, height, width := vector/size, rows.Count+rows.Pad, cols.Count
	// The shorter side is taken whole if it can be, so that one of the tensors is visited in order.
	long := func(short int) int { return max(tileBytes/size/max(short, side)&^63, 64) }
	tileHeight, tileWidth := 64, 64
	if height < 128 && height <= width {
		tileHeight, tileWidth = height, long(height)
	} else if width < 128 {
		tileHeight, tileWidth = long(width), width
	}
	bounceSrc := rows.Pad > 0 || rows.Src%conflicting == 0
	bounceDst := width < side || cols.Dst%conflicting == 0
	for col, nc := 0, 0; col < width; col += nc {
		nc = piece(width-col, tileWidth, side)
		for row, nr := 0, 0; row < height; row += nr {
			nr = piece(height-row, tileHeight, side)
			a, out := &m.transpose, dst[col*cols.Dst+row*size:]
			*a = asm.Transpose{Dst: out, Rows: nr, Cols: max(nc, side), DstRow: cols.Dst, SrcRow: rows.Src}
			real := min(max(rows.Count-row, 0), nr)
			if real > 0 {
				a.Src = src[row*rows.Src+col*size:]
			}
			if bounceSrc {
				in := a.Src
				a.Src, a.SrcRow = m.spare(0, nr, a.Cols*size)
				m.copyLines(a.Src, in, real, nc*size, a.SrcRow, rows.Src)
				clear(a.Src[real*a.SrcRow:])
			}
			if bounceDst {
				a.Dst, a.DstRow = m.spare(1, a.Cols, nr*size)
			}
			if m.Tier.Transpose(a, size); bounceDst {
				m.copyLines(out, a.Dst, nc, nr*size, cols.Dst, a.DstRow)
			}
		}
	}
}

// piece returns how much of what is left to take next, leaving nothing or at least the minimum.
func piece(left, usual, minimum int) int {
	if left < usual+minimum {
		return left
	}
	return usual
}

// spare returns one of the two bounce buffers, with room for lines of the given length, and their stride.
func (m *Mover) spare(which, lines, length int) (buffer []byte, stride int) {
	stride = ((length+aligned.Line-1)/aligned.Line | 1) * aligned.Line
	m.bounce[which] = aligned.Grow(m.bounce[which], lines*stride)
	return m.bounce[which], stride
}

func (m *Mover) copyLines(dst, src []byte, lines, length, dstStride, srcStride int) {
	if lines > 0 {
		m.copy = asm.Copy{Dst: dst, Src: src, Rows: 1, Cols: lines, Run: length, DstCol: dstStride, SrcCol: srcStride}
		m.Tier.Copy(&m.copy)
	}
}
