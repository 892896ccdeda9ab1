package conv

import (
	"cmp"
	"slices"

	"github.com/saffron/saffron/internal/div"
)

// axis is a forward convolution along the rows or the columns. Output i of count lies at first+i*step
// in the result, and each tap reads the input at its position plus i*stride.
type axis struct {
	count, first, step int
	stride, size       int   // size is the input's
	taps               []tap // by position

	// A tile has up to this many outputs, and staging copies its input as these runs.
	tile int
	runs []run
}

type tap struct {
	k, position int
	run, shift  int // it reads that run, from that pixel on
}

// run is input pixels at the axis's stride, from origin for the first output on. They serve all taps
// that are a whole number of strides apart, and so the kernels need to know of no stride or dilation.
type run struct {
	origin, extra int // it is longer than the tile by extra
	start         int // the lengths of the runs before it
}

// phases returns an axis of a layer as forward convolutions. A transposed one is one of them for each
// output position modulo the stride, each with the taps that reach it.
func phases(w Window, dim, kernel, in, out int) []axis {
	stride, dilation, pad := w.stride(dim), w.dilation(dim), w.Pad[dim]
	axes := []axis{{count: out, step: 1, stride: stride, size: in}}
	if w.Transposed {
		axes = make([]axis, min(stride, out))
		for i := range axes {
			axes[i] = axis{count: div.Ceil(out-i, stride), first: i, step: stride, stride: 1, size: in}
		}
	}
	for k := range kernel {
		phase, position := 0, k*dilation-pad
		if w.Transposed {
			phase, position = position-div.Floor(position, stride)*stride, -div.Floor(position, stride)
		}
		if phase >= len(axes) {
			continue
		}
		if from, to := axes[phase].inside(position, axes[phase].count); from < to {
			axes[phase].taps = append(axes[phase].taps, tap{k: k, position: position})
		}
	}
	for _, a := range axes {
		slices.SortFunc(a.taps, func(s, t tap) int { return cmp.Compare(s.position, t.position) })
	}
	return axes
}

// inside returns the range of i below n for which origin + i*stride is a pixel of the image.
func (a *axis) inside(origin, n int) (from, to int) {
	return max(div.Ceil(-origin, a.stride), 0), min(div.Ceil(a.size-origin, a.stride), n)
}

// tiled returns a with even tiles of at most limit outputs, and its taps gathered into runs. Taps that
// are further apart than a tile get runs of their own, so that no dilation makes staging large.
func (a axis) tiled(limit int) axis {
	a.tile = div.Ceil(a.count, div.Ceil(a.count, limit))
	a.taps, a.runs = slices.Clone(a.taps), nil
	latest := map[int]int{} // the run of each position modulo the stride
	for i := range a.taps {
		t := &a.taps[i]
		phase := (t.position - a.taps[0].position) % a.stride
		r, ok := latest[phase]
		if !ok || (t.position-a.runs[r].origin)/a.stride > a.runs[r].extra+a.tile {
			r, latest[phase] = len(a.runs), len(a.runs)
			a.runs = append(a.runs, run{origin: t.position})
		}
		t.run, t.shift = r, (t.position-a.runs[r].origin)/a.stride
		a.runs[r].extra = t.shift
	}
	for r := 1; r < len(a.runs); r++ {
		a.runs[r].start = a.runs[r-1].start + a.tile + a.runs[r-1].extra
	}
	return a
}

// extents returns the length of the longest run and of all together.
func (a *axis) extents() (longest, total int) {
	for _, r := range a.runs {
		longest, total = max(longest, a.tile+r.extra), r.start+a.tile+r.extra
	}
	return max(longest, a.tile), total
}

// reaching returns the range of taps that meet the image at output i.
func (a *axis) reaching(i int) (from, to int) {
	at := func(position int) int {
		n, _ := slices.BinarySearchFunc(a.taps, position, func(t tap, p int) int { return cmp.Compare(t.position, p) })
		return n
	}
	return at(-i * a.stride), at(a.size - i*a.stride)
}

// paddingShare returns the share of an axis's products that fall on padding.
func (a *axis) paddingShare() float64 {
	outside := 0.0
	for _, t := range a.taps {
		from, to := a.inside(t.position, a.count)
		outside += float64(a.count - (to - from))
	}
	return outside / (float64(a.count) * float64(max(len(a.taps), 1)))
}
