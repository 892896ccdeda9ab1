package conv

import (
	"fmt"
	"slices"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/div"
	"github.com/saffron/saffron/internal/move"
	"github.com/saffron/saffron/layout"
	"github.com/saffron/saffron/tensor"
)

// port is what a plan expects of its input or output tensor.
type port struct {
	typ               tensor.Type
	layout            layout.Layout
	logical, physical tensor.Shape
	channels, tn      int    // with padding; and in a block
	axes              [4]int // the physical axes of n, the channel's block, y and x
	lane              int    // and of the channel within its block
}

// unblocked is a block size that holds all channels, and is a multiple of the kernels'.
const unblocked = tensor.MaxElements &^ (asm.Block - 1)

func (p *port) set(typ tensor.Type, logical tensor.Shape, l layout.Layout) error {
	physical, err := l.Shape(logical)
	if err != nil {
		return err
	}
	axes, err := l.Axes()
	*p = port{typ: typ, layout: l, logical: slices.Clone(logical), physical: physical, channels: logical[1], tn: unblocked}
	for k, a := range axes {
		switch {
		case a.Block == 0:
			p.axes[a.Of] = k
		case a.Of == 1 && len(axes) == 5:
			p.lane, p.tn, p.channels = k, a.Block, div.RoundUp(logical[1], a.Block)
		default:
			return fmt.Errorf("conv: layout %v: a plan takes blocks of channels only, on one level", l)
		}
	}
	if p.tn == unblocked || p.tn == 1 {
		p.lane, p.tn = p.axes[1], unblocked
	}
	return err
}

func (p *port) view(role string, t tensor.Tensor) (view, error) {
	if err := t.Expect(p.typ, p.physical); err != nil {
		return view{}, fmt.Errorf("conv: %s in layout %v: %w", role, p.layout, err)
	}
	size := p.typ.Size()
	return view{
		data: t.Bytes(), size: size, channels: p.channels, tn: p.tn, lane: t.Stride(p.lane) * size,
		image: t.Stride(p.axes[0]) * size, block: t.Stride(p.axes[1]) * size,
		row: t.Stride(p.axes[2]) * size, col: t.Stride(p.axes[3]) * size,
	}, nil
}

// view is a tensor in any layout that a plan takes. Strides are in bytes.
type view struct {
	data                         []byte
	size, channels, tn           int
	image, block, lane, row, col int
}

// packed reports whether each kernel block of channels is contiguous.
func (v *view) packed() bool { return (v.lane == v.size || v.channels == 1) && v.tn%asm.Block == 0 }

// rect is evenly spaced pixels of one image.
type rect struct {
	image, y, x  int
	rows, cols   int
	yStep, xStep int
}

// at returns the memory from channel c of a rect's first pixel on.
func (v *view) at(r *rect, c int) []byte {
	block := int(uint32(c) / uint32(v.tn)) // a 64-bit division takes as long as a small kernel call
	return v.data[r.image*v.image+block*v.block+(c-block*v.tn)*v.lane+r.y*v.row+r.x*v.col:]
}

// blockAt returns how many channels there are in the kernel block that starts at c.
func (v *view) blockAt(c int) int { return min(v.channels-c, asm.Block) }

// exchange copies a rect of the kernel block at channel c between the view and a tile of
// [row][pitch][Block] elements: into the view if store is set, and out of it otherwise.
func (v *view) exchange(m *move.Mover, r *rect, c int, tile []byte, pitch int, store bool) {
	pixel := asm.Block * v.size
	for first, end := c, c+v.blockAt(c); c < end; {
		lanes, blocks := min(v.tn-c%v.tn, end-c), 1
		if lanes == v.tn {
			blocks = (end - c) / v.tn
		}
		box := [...]move.Axis{
			{Count: lanes, Dst: v.size, Src: v.lane},
			{Count: blocks, Dst: lanes * v.size, Src: v.block},
			{Count: r.cols, Dst: pixel, Src: v.col * r.xStep},
			{Count: r.rows, Dst: pixel * pitch, Src: v.row * r.yStep},
		}
		dst, src := tile[(c-first)*v.size:], v.at(r, c)
		if store {
			dst, src = src, dst
			for i, a := range box {
				box[i].Dst, box[i].Src = a.Src, a.Dst
			}
		} else if lanes == end-first {
			box[0].Pad = asm.Block - lanes // whole pixels are faster to write
		}
		m.Move(dst, src, v.size, box[:]...)
		c += lanes * blocks
	}
}
