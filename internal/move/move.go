// Package move copies boxes of elements between any two strided arrangements, on the kernel that suits
// the strides. Layout conversion and the staging of convolutions both stand on it.
package move

import (
	"slices"

	"github.com/saffron/saffron/asm"
)

// Axis is one side of a box.
type Axis struct {
	Count    int
	Dst, Src int // bytes between neighbours
	Pad      int // positions after Count that are set to zero in the destination
}

// MaxAxes is the most axes that a box may have.
const MaxAxes = 12

// Mover holds the kernels' arguments, so that moving allocates nothing. It serves one goroutine.
type Mover struct {
	Tier *asm.Tier

	copy      asm.Copy
	transpose asm.Transpose
	weave     asm.Weave
	shuffle   shuffler
	bounce    [2][]byte
}

// Release drops the references to the memory last moved.
func (m *Mover) Release() {
	m.copy, m.transpose, m.weave, m.shuffle.args = asm.Copy{}, asm.Transpose{}, asm.Weave{}, asm.Shuffle{}
}

// box is a list of axes, by ascending stride in the destination.
type box struct {
	axes [MaxAxes]Axis
	n    int
}

func (b *box) list() []Axis { return b.axes[:b.n] }

// set fills the box with the same elements as axes, on as few axes as it can.
func (b *box) set(axes []Axis) {
	b.n = 0
	for _, a := range axes {
		if a.Count == 1 && a.Pad == 0 {
			continue
		}
		i := b.n
		for b.n++; i > 0 && b.axes[i-1].Dst > a.Dst; i-- {
			b.axes[i] = b.axes[i-1]
		}
		b.axes[i] = a
	}
	for i := b.n - 2; i >= 0; i-- {
		if in, out := &b.axes[i], b.axes[i+1]; in.Pad == 0 && out.Dst == in.Count*in.Dst && out.Src == in.Count*in.Src {
			in.Count, in.Pad = in.Count*out.Count, in.Count*out.Pad
			b.take(i + 1)
		}
	}
}

// take removes and returns the i-th axis, or an axis of one element if there is none.
func (b *box) take(i int) Axis {
	if i >= b.n {
		return Axis{Count: 1}
	}
	a := b.axes[i]
	b.n = len(slices.Delete(b.list(), i, i+1))
	return a
}

// across returns the axis along which the source is contiguous, or -1.
func (b *box) across(size int) int {
	return slices.IndexFunc(b.list(), func(a Axis) bool { return a.Src == size })
}

func (b *box) padded() bool {
	return slices.ContainsFunc(b.list(), func(a Axis) bool { return a.Pad > 0 })
}

// each calls do with the offsets of every position in the box.
func (b *box) each(do func(dst, src int)) {
	var index [MaxAxes]int
	for dst, src := 0, 0; ; {
		do(dst, src)
		i := 0
		for ; i < b.n && index[i] == b.axes[i].Count-1; i++ {
			dst, src, index[i] = dst-index[i]*b.axes[i].Dst, src-index[i]*b.axes[i].Src, 0
		}
		if i == b.n {
			return
		}
		dst, src, index[i] = dst+b.axes[i].Dst, src+b.axes[i].Src, index[i]+1
	}
}

// Move copies a box, with no empty axis, of elements of the given size. The slices must not overlap.
func (m *Mover) Move(dst, src []byte, size int, axes ...Axis) {
	var b box
	b.set(axes)
	if m.turned(dst, src, size, &b) || m.shuffled(dst, src, size, &b) {
		return
	}
	for i, a := range b.list() {
		if a.Pad > 0 {
			padding := b
			padding.axes[i].Count = 0
			m.Clear(dst[a.Count*a.Dst:], size, padding.list()...)
			b.axes[i].Pad = 0
		}
	}
	if a := b.axes[0]; b.n > 0 && a.Dst == size && a.Src == size {
		size *= b.take(0).Count
	}
	if !m.turned(dst, src, size, &b) {
		m.copied(dst, src, size, b.across(size), &b)
	}
}

var zeros [1024]byte

// Clear sets a box in dst to zero, with its padding.
func (m *Mover) Clear(dst []byte, size int, axes ...Axis) {
	var whole, b box
	for _, a := range axes {
		whole.axes[whole.n] = Axis{Count: a.Count + a.Pad, Dst: a.Dst}
		whole.n++
	}
	b.set(whole.list())
	if b.n > 0 && b.axes[0].Dst == size {
		size *= b.take(0).Count
	}
	if size <= len(zeros) {
		m.copied(dst, zeros[:], size, -1, &b)
		return
	}
	b.each(func(d, _ int) { clear(dst[d:][:size]) })
}

// strip is how many cache lines, far apart, a kernel visits before it comes back for the rest of them.
const strip = 64

// copied moves runs of the given size. The source is contiguous along the axis across, if there is one.
func (m *Mover) copied(dst, src []byte, size, across int, b *box) {
	rows := b.take(max(across, 1))
	cols, width := b.take(0), strip
	if across < 1 || size >= 64 {
		width = cols.Count
	}
	if cols.Count < min(rows.Count, 8) { // too short for an inner loop
		rows, cols, width = cols, rows, strip
	}
	a := &m.copy
	*a = asm.Copy{Rows: rows.Count, Run: size, DstRow: rows.Dst, SrcRow: rows.Src, DstCol: cols.Dst, SrcCol: cols.Src}
	b.each(func(d, s int) {
		for col := 0; col < cols.Count; col += width {
			a.Dst, a.Src, a.Cols = dst[d+col*cols.Dst:], src[s+col*cols.Src:], min(width, cols.Count-col)
			m.Tier.Copy(a)
		}
	})
}
