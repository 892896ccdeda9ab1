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

// turned moves the box and returns true if it has a matrix that suits a weave or transpose kernel.
func (m *Mover) turned(dst, src []byte, size int, b *box) bool {
	across := b.across(size)
	if across < 1 || b.axes[0].Dst != size || size > 8 || size&(size-1) != 0 {
		return false
	}
	outer := *b
	cols, rows := outer.take(across), outer.take(0)
	if cols.Pad > 0 || outer.padded() {
		return false
	}
	return m.woven(dst, src, size, rows, cols, &outer) || m.transposed(dst, src, size, rows, cols, &outer)
}

func (m *Mover) woven(dst, src []byte, size int, rows, cols Axis, outer *box) bool {
	planes, long, pitch, a := rows.Count, cols.Count, cols.Dst, &m.weave
	kernel, _ := m.Tier.Weavers(planes, size)
	apart := rows.Count > cols.Count
	if a.Plane = rows.Src; apart {
		planes, long, pitch, a.Plane = cols.Count, rows.Count, rows.Src, cols.Dst
		_, kernel = m.Tier.Weavers(planes, size)
	}
	length := long * size
	if kernel == nil || rows.Pad > 0 || pitch != planes*size || length < asm.WeaveUnit {
		return false
	}
	outer.each(func(d, s int) {
		if a.Planes, a.Pixels = src[s:], dst[d:]; apart {
			a.Planes, a.Pixels = dst[d:], src[s:]
		}
		a.Units = length / asm.WeaveUnit
		kernel(a)
		if last := length - asm.WeaveUnit; length%asm.WeaveUnit != 0 {
			a.Planes, a.Pixels, a.Units = a.Planes[last:], a.Pixels[last*planes:], 1
			kernel(a)
		}
	})
	return true
}

func (m *Mover) transposed(dst, src []byte, size int, rows, cols Axis, outer *box) bool {
	side, reach := vector/size, (rows.Count-1)*rows.Src+vector
	for _, a := range outer.list() {
		reach += (a.Count - 1) * a.Src
	}
	switch {
	case rows.Count+rows.Pad < side:
		return false
	case rows.Count < side && rows.Count < worthFilling && rows.Count+rows.Pad == side:
		return false
	case cols.Count < side && (cols.Count < worthFilling || rows.Src < vector || reach > len(src)):
		return false // reading a whole vector of each row must stay inside the source
	}
	t := newTiling(size, rows, cols)
	outer.each(func(d, s int) { m.transposeTiles(dst[d:], src[s:], &t) })
	return true
}

// tiling is a matrix, and how it is cut.
type tiling struct {
	rows, cols           Axis
	size, side           int // of an element in bytes, and of a vector in elements
	height, width        int // of a tile
	bounceSrc, bounceDst bool
}

func newTiling(size int, rows, cols Axis) tiling {
	t := tiling{rows: rows, cols: cols, size: size, side: vector / size, height: strip, width: strip}
	t.bounceSrc = rows.Pad > 0 || rows.Src%conflicting == 0
	t.bounceDst = cols.Count < t.side || cols.Dst%conflicting == 0
	// The shorter side is taken whole if it can be, so that one of the tensors is visited in order.
	long := func(short int) int { return max(tileBytes/size/max(short, t.side)&^(strip-1), strip) }
	switch height := rows.Count + rows.Pad; {
	case height < 2*strip && height <= cols.Count:
		t.height, t.width = height, long(height)
	case cols.Count < 2*strip:
		t.height, t.width = long(cols.Count), cols.Count
	case !t.bounceDst && cols.Dst%(conflicting/4) == 0:
		t.height, t.width = 4*strip, t.side // as many lines as their few cache sets hold
	}
	return t
}

func (m *Mover) transposeTiles(dst, src []byte, t *tiling) {
	a, height := &m.transpose, t.rows.Count+t.rows.Pad
	for row, nr := 0, 0; row < height; row += nr {
		nr = piece(height-row, t.height, 2*t.side)
		filled := min(t.rows.Count-row, nr)
		for col, nc := 0, 0; col < t.cols.Count; col += nc {
			nc = piece(t.cols.Count-col, t.width, t.side)
			in, out := src[min(row, t.rows.Count-1)*t.rows.Src+col*t.size:], dst[col*t.cols.Dst+row*t.size:]
			a.Dst, a.Src, a.Rows, a.Cols, a.DstRow, a.SrcRow = out, in, nr, max(nc, t.side), t.cols.Dst, t.rows.Src
			if t.bounceSrc {
				a.Src, a.SrcRow = m.spare(0, nr, a.Cols*t.size)
				m.copyLines(a.Src, in, filled, nc*t.size, a.SrcRow, t.rows.Src)
				clear(a.Src[max(filled, 0)*a.SrcRow:])
			}
			if t.bounceDst {
				a.Dst, a.DstRow = m.spare(1, a.Cols, nr*t.size)
			}
			if m.Tier.Transpose(a, t.size); t.bounceDst {
				m.copyLines(out, a.Dst, nc, nr*t.size, t.cols.Dst, a.DstRow)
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
	stride = aligned.OddLines(length)
	m.bounce[which] = aligned.Grow(m.bounce[which], lines*stride)
	return m.bounce[which], stride
}

func (m *Mover) copyLines(dst, src []byte, lines, length, dstStride, srcStride int) {
	if lines > 0 {
		m.copy = asm.Copy{Dst: dst, Src: src, Rows: 1, Cols: lines, Run: length, DstCol: dstStride, SrcCol: srcStride}
		m.Tier.Copy(&m.copy)
	}
}
