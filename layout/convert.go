package layout

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/div"
	"github.com/saffron/saffron/internal/move"
	"github.com/saffron/saffron/tensor"
)

// Arrange returns a new tensor with the elements of the logical (NCHW or OIHW) tensor x in layout l.
func (l Layout) Arrange(x tensor.Tensor) (tensor.Tensor, error) {
	return converted(l, x, NCHW, x.Shape())
}

// Restore is the inverse of [Layout.Arrange]. It needs the logical shape, which blocks do not keep.
func (l Layout) Restore(t tensor.Tensor, logical tensor.Shape) (tensor.Tensor, error) {
	return converted(NCHW, t, l, logical)
}

func converted(to Layout, src tensor.Tensor, from Layout, logical tensor.Shape) (tensor.Tensor, error) {
	if err := from.bind("source", new(side), src, src.Type(), logical); err != nil {
		return tensor.Tensor{}, err
	}
	shape, err := to.Shape(logical)
	if err != nil {
		return tensor.Tensor{}, err
	}
	dst := tensor.New(src.Type(), shape...)
	if err := Convert(dst, to, src, from, logical); err != nil {
		return tensor.Tensor{}, err
	}
	return dst, nil
}

var converters = sync.Pool{New: func() any { return new(converter) }}

// Convert copies src, in layout from, to dst, in layout to. Both have the same element type and the
// given logical shape. Either may be a view, but they must not overlap.
func Convert(dst tensor.Tensor, to Layout, src tensor.Tensor, from Layout, logical tensor.Shape) error {
	tier, err := asm.Select(asm.Auto)
	if err != nil {
		return err
	}
	c, _ := converters.Get().(*converter)
	defer converters.Put(c)
	if err := cmp.Or(from.bind("source", &c.src, src, src.Type(), logical), to.bind("destination", &c.dst, dst, src.Type(), logical)); err != nil {
		return err
	}
	if err := dst.CheckDestination(src); err != nil {
		return fmt.Errorf("layout: %w", err)
	}
	if dst.Len() == 0 {
		return nil
	}
	for axis, n := range logical {
		c.cut(axis, n)
	}
	c.mover.Tier, c.size = tier, src.Type().Size()
	c.move(dst.Bytes(), src.Bytes(), 0, false)
	c.mover.Release()
	return nil
}

// side is a layout with the strides of one tensor.
type side struct {
	axes    []Axis
	strides tensor.Shape // bytes
}

// bind checks that t is a tensor in l, and describes it in s.
func (l Layout) bind(role string, s *side, t tensor.Tensor, typ tensor.Type, logical tensor.Shape) (err error) {
	if err := t.Err(); err != nil {
		return fmt.Errorf("layout: %s: %w", role, err)
	}
	if s.axes, err = l.appendAxes(s.axes[:0]); err != nil {
		return err
	}
	shape, err := appendShape(s.strides[:0], s.axes, logical)
	if err != nil {
		return err
	}
	if err := t.Expect(typ, shape); err != nil {
		return fmt.Errorf("layout: %s in %v: %w", role, l, err)
	}
	s.strides = shape
	for k := range shape {
		s.strides[k] = t.Stride(k) * typ.Size()
	}
	return nil
}

// offset returns the bytes from position 0 to position i of a logical axis.
func (s *side) offset(axis, i int) (bytes int) {
	for k, a := range s.axes {
		if a.Of == axis {
			bytes += a.position(i) * s.strides[k]
		}
	}
	return bytes
}

// blocking returns the product of the blocks of a logical axis, and how many positions in a row lie
// evenly spaced in memory, which is 0 for all of them.
func (s *side) blocking(axis int) (whole, run int) {
	for _, a := range s.axes {
		if a.Of == axis && a.Block == 0 {
			whole = a.Unit
		} else if a.Of == axis && a.Block > 1 {
			run = a.Block
		}
	}
	return whole, run
}

// piece is a set of positions along a logical axis that forms a box in both layouts.
type piece struct {
	dst, src             int // bytes
	run, repeats, period move.Axis
	padding              bool
}

// converter cuts each logical axis into pieces and moves every combination of them.
type converter struct {
	dst, src side
	size     int
	pieces   [4][]piece
	box      [move.MaxAxes]move.Axis
	mover    move.Mover
}

// cut finds the pieces of an axis of n positions. Both layouts repeat with some period, so one period
// stands for all the whole ones.
func (c *converter) cut(axis, n int) {
	c.pieces[axis] = c.pieces[axis][:0]
	dstWhole, dstRun := c.dst.blocking(axis)
	srcWhole, srcRun := c.src.blocking(axis)
	period := dstWhole
	for period%srcWhole != 0 {
		period += dstWhole
	}
	step := func(count, distance int) move.Axis {
		return move.Axis{Count: count, Dst: c.dst.offset(axis, distance), Src: c.src.offset(axis, distance)}
	}
	if period == 1 {
		c.pieces[axis] = append(c.pieces[axis], piece{run: step(n, 1), repeats: move.Axis{Count: 1}, period: move.Axis{Count: 1}})
		return
	}
	add := func(from, to int, periods move.Axis, padding bool) {
		first := len(c.pieces[axis])
		for i, end := from, 0; i < to; i = end {
			end = min(to, nextMultiple(i, dstRun, to), nextMultiple(i, srcRun, to))
			p := piece{c.dst.offset(axis, i), c.src.offset(axis, i), step(end-i, 1), move.Axis{Count: 1}, periods, padding}
			if end == n && dstRun > 0 {
				p.run.Pad = div.RoundUp(n, dstRun) - n
			}
			if last := len(c.pieces[axis]) - 1; last < first || !c.pieces[axis][last].absorb(p) {
				c.pieces[axis] = append(c.pieces[axis], p)
			}
		}
	}
	if n >= period {
		add(0, period, step(n/period, period), false)
	}
	add(n/period*period, n, move.Axis{Count: 1}, false)
	if dstRun > 0 {
		add(div.RoundUp(n, dstRun), div.RoundUp(n, dstWhole), move.Axis{Count: 1}, true)
	}
}

func nextMultiple(i, of, otherwise int) int {
	if of == 0 {
		return otherwise
	}
	return (i/of + 1) * of
}

// absorb makes next one more repeat of p, if it continues p evenly.
func (p *piece) absorb(next piece) bool {
	r := p.repeats
	if r.Count == 1 {
		r.Dst, r.Src = next.dst-p.dst, next.src-p.src
	}
	if next.run != p.run || min(r.Dst, r.Src) < 0 || next.dst != p.dst+r.Count*r.Dst || next.src != p.src+r.Count*r.Src {
		return false
	}
	r.Count++
	p.repeats = r
	return true
}

func (c *converter) move(dst, src []byte, axis int, padding bool) {
	switch {
	case axis < len(c.pieces):
		for _, p := range c.pieces[axis] {
			c.box[3*axis], c.box[3*axis+1], c.box[3*axis+2] = p.run, p.repeats, p.period
			if padding || p.padding {
				c.move(dst[p.dst:], nil, axis+1, true)
			} else {
				c.move(dst[p.dst:], src[p.src:], axis+1, false)
			}
		}
	case padding:
		c.mover.Clear(dst, c.size, c.box[:]...)
	default:
		c.mover.Move(dst, src, c.size, c.box[:]...)
	}
}
