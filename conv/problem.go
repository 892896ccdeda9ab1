package conv

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/saffron/saffron/internal/div"
	"github.com/saffron/saffron/tensor"
)

// Problem is the geometry of a layer and its input. It has a one-line notation, that of oneDNN's
// benchdnn, as in "ic64ih56oc64kh3ph1":
//
//	g        groups             mb       batch
//	ic, oc   channels           ih, iw   input rows and columns
//	kh, kw   kernel             sh, sw   stride
//	dh, dw   dilation less 1    ph, pw   padding on both sides
//	oh, ow   output size, which changes the padding after to suit
//	t1       transposed (not in benchdnn)
//
// ic, ih, oc and kh are required. Each width defaults to its height.
type Problem struct {
	Window
	Groups  int
	Input   tensor.Shape // (N, C, H, W)
	Weights tensor.Shape // (O, I, KH, KW)
}

// Problem returns the geometry of l on an input of the given shape.
func (l Layer) Problem(in tensor.Shape) Problem {
	return Problem{Window: l.Window, Groups: l.Groups, Input: slices.Clone(in), Weights: l.Weights.Shape()}
}

// Output returns the (N, O, H, W) shape of the result, or the fault in p.
func (p Problem) Output() (tensor.Shape, error) { return p.outputShape(p.Input, p.Weights, p.Groups) }

// MultiplyAdds returns the number of products in the layer, counting padding and pruned weights. It is
// 0 if p has a fault.
func (p Problem) MultiplyAdds() int64 {
	positions, err := p.Output()
	if err != nil {
		return 0
	}
	if p.Transposed {
		positions = p.Input
	}
	return int64(positions[0]*positions[2]*positions[3]) * int64(p.Weights.Len())
}

// problemField is compiled on first use, since most programs that import this package parse no shape.
var problemField = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^_?(g|mb|ic|oc|t|[iokspd][hw])(-?\d+)`)
})

// ParseProblem reads the notation of a [Problem].
func ParseProblem(s string) (Problem, error) {
	p, err := parseProblem(s)
	if err != nil {
		return Problem{}, fmt.Errorf("shape %q: %w", s, err)
	}
	return p, nil
}

func parseProblem(s string) (Problem, error) {
	v, err := problemFields(s)
	if err != nil {
		return Problem{}, err
	}
	groups := cmp.Or(v["g"], 1)
	p := Problem{
		Window: Window{
			Stride:     [2]int{cmp.Or(v["sh"], 1), cmp.Or(v["sw"], 1)},
			Dilation:   [2]int{v["dh"] + 1, v["dw"] + 1},
			Pad:        [4]int{v["ph"], v["pw"], v["ph"], v["pw"]},
			Transposed: v["t"] != 0,
		},
		Groups:  groups,
		Input:   tensor.Shape{cmp.Or(v["mb"], 1), v["ic"], v["ih"], v["iw"]},
		Weights: tensor.Shape{v["oc"], div.Ceil(v["ic"], groups), v["kh"], v["kw"]},
	}
	wanted := [2]int{v["oh"], v["ow"]}
	for axis, want := range wanted {
		if size, _ := p.outputSize(axis, p.Weights[2+axis], p.Input[2+axis]); want != 0 && size != int64(want) {
			p.Pad[axis+2] = p.padAfter(axis, want)
		}
	}
	out, err := p.Output()
	for axis, want := range wanted {
		if err == nil && want != 0 && out[2+axis] != want {
			err = fmt.Errorf("the output is at least %dx%d, not %d", out[2], out[3], want)
		}
	}
	return p, err
}

// padAfter returns the least padding after the image that gives an output size.
func (p Problem) padAfter(axis, size int) int {
	in, out := int64(p.Input[2+axis]), int64(size)
	stride, reach := int64(p.stride(axis)), p.span(axis, p.Weights[2+axis])-int64(p.Pad[axis])
	pad := max((out-1)*stride+reach-in, 0)
	if p.Transposed {
		pad = (in-1)*stride + reach - out
	}
	return int(min(max(pad, -MaxExtent-1), MaxExtent+1))
}

func problemFields(s string) (map[string]int, error) {
	v := map[string]int{}
	for s != "" {
		match := problemField().FindStringSubmatch(s)
		if match == nil {
			return nil, fmt.Errorf("want a field such as ic64 or kh3 at %q", s)
		}
		name, lowest := match[1], 1
		if _, seen := v[name]; seen {
			return nil, fmt.Errorf("%s is given twice", name)
		}
		switch name[0] {
		case 'p':
			lowest = -MaxExtent
		case 'd', 't':
			lowest = 0
		}
		n, err := strconv.Atoi(match[2])
		if err != nil || n < lowest || n > MaxExtent {
			return nil, fmt.Errorf("%s is %s, want %d to %d", name, match[2], lowest, MaxExtent)
		}
		v[name], s = n, s[len(match[0]):]
	}
	for _, name := range []string{"ic", "ih", "oc", "kh"} {
		if v[name] == 0 {
			return nil, fmt.Errorf("%s is missing", name)
		}
	}
	for _, letter := range strings.Split("iokspd", "") {
		if _, given := v[letter+"w"]; !given && (letter != "o" || v["iw"] == v["ih"]) {
			v[letter+"w"] = v[letter+"h"]
		}
	}
	return v, nil
}

// String returns the shortest notation of a problem that computes the same.
func (p Problem) String() string {
	out, err := p.Output()
	if err != nil {
		return "<" + err.Error() + ">"
	}
	var b strings.Builder
	field := func(name string, v, usual int) {
		if v != usual {
			fmt.Fprint(&b, name, v)
		}
	}
	pair := func(letter string, h, w, usual int) {
		field(letter+"h", h, usual)
		field(letter+"w", w, h)
	}
	if p.Transposed {
		b.WriteString("t1")
	}
	field("g", cmp.Or(p.Groups, 1), 1)
	field("mb", p.Input[0], 1)
	field("ic", p.Input[1], 0)
	pair("i", p.Input[2], p.Input[3], 0)
	field("oc", out[1], 0)
	even := p
	even.Pad[2], even.Pad[3] = p.Pad[0], p.Pad[1]
	if evenOut, _ := even.Output(); !slices.Equal(evenOut, out) {
		if pair("o", out[2], out[3], 0); out[2] == out[3] && p.Input[2] != p.Input[3] {
			field("ow", out[3], 0)
		}
	}
	pair("k", p.Weights[2], p.Weights[3], 0)
	pair("s", p.stride(0), p.stride(1), 1)
	pair("p", p.Pad[0], p.Pad[1], 0)
	pair("d", p.dilation(0)-1, p.dilation(1)-1, 0)
	return b.String()
}
