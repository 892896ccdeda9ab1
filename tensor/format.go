package tensor

import (
	"fmt"
	"strings"

	"github.com/saffron/saffron/internal/aligned"
)

const (
	printWhole = 200 // elements in the largest tensor that is printed in full
	printEdge  = 3   // positions kept at each end of a long axis of a larger one
)

// String formats t with its type and shape, in aligned rows. Of a large tensor it shows the corners.
func (t Tensor) String() string {
	if err := t.Err(); err != nil {
		return "<" + err.Error() + ">"
	}
	head := fmt.Sprintf("%v %v", t.typ, t.shape)
	if t.Len() == 0 {
		return head + " []"
	}
	p := printer{Tensor: t}
	p.print(0, 0) // once to find the widest element
	p.out.Reset()
	p.print(0, 0)
	if t.Rank() < 2 {
		return head + " " + p.out.String()
	}
	return head + "\n" + p.out.String()
}

type printer struct {
	Tensor
	out   strings.Builder
	width int
}

func (p *printer) print(axis, offset int) {
	if axis == p.Rank() {
		text := p.text(offset)
		p.width = max(p.width, len(text))
		fmt.Fprintf(&p.out, "%*s", p.width, text)
		return
	}
	separator := " "
	if below := p.Rank() - 1 - axis; below > 0 {
		separator = strings.Repeat("\n", min(below, 2)) + strings.Repeat(" ", axis+1)
	}
	p.out.WriteByte('[')
	for i, n := 0, p.shape[axis]; i < n; i++ {
		if i > 0 {
			p.out.WriteString(separator)
		}
		if i == printEdge && n > 2*printEdge && p.Len() > printWhole {
			p.out.WriteString("..." + separator)
			i = n - printEdge
		}
		p.print(axis+1, offset+i*p.strides[axis])
	}
	p.out.WriteByte(']')
}

// text formats the element at an offset from the first.
func (t Tensor) text(offset int) string {
	return [...]func([]byte, int) string{
		Int8: text[int8], Uint8: text[uint8], Int16: text[int16], Uint16: text[uint16],
		Int32: text[int32], Uint32: text[uint32], Int64: text[int64], Uint64: text[uint64],
		Float32: text[float32],
	}[t.typ](t.data, offset)
}

func text[T Elem](data []byte, offset int) string { return fmt.Sprint(aligned.Cast[T](data)[offset]) }
