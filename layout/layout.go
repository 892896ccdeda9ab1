// Package layout says where each element of a four-axis tensor lies in memory, and converts between
// layouts. The logical axes are always N, C, H, W for activations and O, I, H, W for weights.
//
// A tensor in a layout has that layout's physical shape: (N, H, W, C) for [NHWC], and
// (N, ceil(C/tn), H, W, tn) for [Blocked]. Positions that fill up a last block are padding: this module
// writes 0 there and ignores what it reads. [Engine] gives the accelerator's weight order.
package layout

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/saffron/saffron/internal/div"
	"github.com/saffron/saffron/tensor"
)

// Layout is an order of axes, any of which may be cut into blocks. Equal layouts compare equal.
// The zero value is [NCHW].
type Layout struct{ tag string }

// The plain layouts. For weights, NCHW is OIHW and NHWC is OHWI.
var (
	NCHW = Layout{}
	NHWC = Layout{"nhwc"}
)

// MaxBlock is the limit on the product of the block sizes of one axis.
const MaxBlock = 1 << 15

// Blocked returns NC/tn, where (n, c, y, x) lies at (n, c/tn, y, x, c%tn). Blocked(16) is the layout
// that convolutions run fastest on. A size outside 1 to [MaxBlock] is an error when the layout is used.
func Blocked(tn int) Layout { return Layout{"nchw" + strconv.Itoa(tn) + "c"} }

// Parse reads a layout in oneDNN's notation, such as "nhwc", "nChw16c", "HWIO" or "OIhw8i4o": axes
// from the outermost in, where a number makes a block of that size. Case does not matter, o is the same
// axis as n, and i as c. "nc/16" is short for Blocked(16).
func Parse(s string) (Layout, error) {
	tag := strings.NewReplacer("o", "n", "i", "c").Replace(strings.ToLower(s))
	if tn, ok := strings.CutPrefix(tag, "nc/"); ok {
		tag = "nchw" + tn + "c"
	}
	if _, err := parse(tag, nil); err != nil {
		return Layout{}, fmt.Errorf("layout %q: %w", s, err)
	}
	if tag == "nchw" {
		return NCHW, nil
	}
	return Layout{tag}, nil
}

// UnmarshalText is [Parse].
func (l *Layout) UnmarshalText(text []byte) (err error) {
	*l, err = Parse(string(text))
	return err
}

// String returns the notation that [Parse] reads, in lower case and with the letters of activations.
func (l Layout) String() string {
	if l == NCHW {
		return "nchw"
	}
	return l.tag
}

// Axis is one physical axis. Logical position i lies at i/Unit along it, modulo Block if that is not 0.
type Axis struct {
	Of    int // the logical axis: 0 to 3
	Unit  int
	Block int // 0 for the outer axis, which is as long as it needs to be
}

// Axes returns the physical axes, outermost first.
func (l Layout) Axes() ([]Axis, error) { return l.appendAxes(nil) }

func (l Layout) appendAxes(axes []Axis) ([]Axis, error) {
	axes, err := parse(l.String(), axes)
	if err != nil {
		return nil, fmt.Errorf("layout %q: %w", l, err)
	}
	return axes, nil
}

func parse(tag string, axes []Axis) ([]Axis, error) {
	const letters = "nchw"
	var outer [4]int
	for tag != "" {
		rest := strings.TrimLeftFunc(tag, unicode.IsDigit)
		if rest == "" || strings.IndexByte(letters, rest[0]) < 0 {
			return nil, fmt.Errorf("want an axis (n, c, h, w, o or i) at %q", tag)
		}
		a := Axis{Of: strings.IndexByte(letters, rest[0])}
		if size := tag[:len(tag)-len(rest)]; size == "" {
			outer[a.Of]++
		} else if a.Block, _ = strconv.Atoi(size); a.Block < 1 || a.Block > MaxBlock || size[0] == '0' {
			return nil, fmt.Errorf("block size is %s, want 1 to %d", size, MaxBlock)
		} else if outer[a.Of] == 0 {
			return nil, fmt.Errorf("a block of %c comes before its axis", rest[0])
		}
		if axes, tag = append(axes, a), rest[1:]; len(axes) > tensor.MaxRank {
			return nil, fmt.Errorf("more than %d axes", tensor.MaxRank)
		}
	}
	if outer != [4]int{1, 1, 1, 1} {
		return nil, fmt.Errorf("want each of the axes %s once", letters)
	}
	units := [4]int{1, 1, 1, 1}
	for i, a := range slices.Backward(axes) {
		axes[i].Unit = units[a.Of]
		if units[a.Of] *= max(a.Block, 1); units[a.Of] > MaxBlock {
			return nil, fmt.Errorf("the blocks of %c multiply to more than %d", letters[a.Of], MaxBlock)
		}
	}
	return axes, nil
}

// position returns where logical position i lies along a.
func (a Axis) position(i int) int {
	// Dividing only where it matters cuts the fixed cost of a conversion.
	if a.Unit > 1 {
		i /= a.Unit
	}
	if a.Block != 0 && i >= a.Block {
		i %= a.Block
	}
	return i
}

// Shape returns the physical shape of a tensor with the given logical one.
func (l Layout) Shape(logical tensor.Shape) (tensor.Shape, error) {
	axes, err := l.Axes()
	if err != nil {
		return nil, err
	}
	return appendShape(nil, axes, logical)
}

func appendShape(shape tensor.Shape, axes []Axis, logical tensor.Shape) (tensor.Shape, error) {
	if len(logical) != 4 {
		return nil, fmt.Errorf("layout: logical shape is %s, want 4 axes", logical.String())
	}
	err := logical.Check()
	if err == nil {
		for _, a := range axes {
			n := a.Block
			if n == 0 {
				n = div.Ceil(logical[a.Of], a.Unit)
			}
			shape = append(shape, n)
		}
		err = shape.Check()
	}
	if err != nil {
		return nil, fmt.Errorf("layout: %w", err)
	}
	return shape, nil
}

// Offset returns how many elements come before a logical position in a contiguous tensor.
func (l Layout) Offset(logical tensor.Shape, index [4]int) (int, error) {
	axes, err := l.Axes()
	if err != nil {
		return 0, err
	}
	shape, err := appendShape(nil, axes, logical)
	if err != nil {
		return 0, err
	}
	offset := 0
	for k, a := range axes {
		if i := index[a.Of]; i < 0 || i >= logical[a.Of] {
			return 0, fmt.Errorf("layout: index %v is outside shape %v", index, logical)
		}
		offset = offset*shape[k] + a.position(index[a.Of])
	}
	return offset, nil
}
