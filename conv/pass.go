package conv

import (
	"fmt"
	"math"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/aligned"
	"github.com/saffron/saffron/internal/div"
)

// pass is one forward convolution: a whole layer, or one phase of a transposed one.
//
// Its staged input is [plane][column run][row][pitch] pixels, where a plane holds as many channels as a
// pixel has bytes, and the rows are those of all row runs.
type pass struct {
	y, x      axis
	firstTile int // among those of the program

	pixel         int // bytes
	pitch, rows   int // pixels
	plane, planes int // bytes in a plane, and how many are staged at a time
	quads         quads
	skipsRows     bool // filters have one segment for each row of taps, to leave out those in the padding
	filters       []filter
}

// Tile sizes. On Zen 3, halving or doubling the pixels, bytes or rows changes times by 2% or less on average.
const (
	// A block of sums for this many pixels takes half of a 32 KiB L1 cache.
	tilePixels = 256
	// A depthwise tile also holds its input there, four times over.
	lanewisePixels = 200
	// Fewer pixels than this do not pay for fetching the weights.
	fewestPixels = 32
	// The staged input is read once for each filter, so it has to stay in L2 beside the weights.
	stagedBytes = 128 << 10
	// Rows of a tile share their input, if the kernel has several.
	sharingRows = 4
	// Below this share of products, leaving out rows of padding costs more than it saves.
	worthSkipping = 0.02
)

// addPass tiles a pass, with tiles as large as the caches allow.
func (p *program) addPass(y, x axis) error {
	s := pass{pixel: asm.Block, planes: 1}
	pixels := lanewisePixels
	if p.form != asm.Lanewise {
		pixels, s.pixel = tilePixels, p.form.PixelBytes()
		s.planes = div.Ceil(p.inputs, s.pixel)
	}
	var bytes int64
	for ; ; pixels /= 2 {
		rows := 1
		if len(y.taps) > 1 {
			rows = min(y.count, sharingRows)
		}
		s.x = x.tiled(max(pixels/rows, 1))
		s.y = y.tiled(pixels / s.x.tile)
		s.pitch, _ = s.x.extents()
		_, s.rows = s.y.extents()
		bytes = int64(len(s.x.runs)*s.pixel) * int64(s.rows) * int64(s.pitch)
		if bytes <= int64(stagedBytes/s.planes) || pixels/2 < fewestPixels {
			break
		}
	}
	// Offsets have 32 bits, and a depthwise pass spreads its input to four times the size, several times.
	if limit := int64(math.MaxInt32 / 16); bytes+2*aligned.Line > limit/int64(s.planes) {
		return fmt.Errorf("conv: a tile of this layer reads %d bytes, over the limit of %d", bytes*int64(s.planes), limit)
	}
	s.plane = aligned.OddLines(int(bytes))
	if p.form == asm.Lanewise {
		s.quads = newQuads(&s)
	} else {
		s.skipsRows = !p.wide && len(x.taps) > 0 && y.paddingShare() >= worthSkipping
	}
	p.appendPass(s)
	return nil
}

func (p *program) appendPass(s pass) {
	s.firstTile = p.tiles
	p.passes = append(p.passes, s)
	p.tiles += p.images * div.Ceil(s.y.count, s.y.tile) * div.Ceil(s.x.count, s.x.tile)
}

// runOffset returns the bytes from the start of a plane to the corner of two runs.
func (s *pass) runOffset(y, x int) int { return (x*s.rows + s.y.runs[y].start) * s.pitch * s.pixel }

// tapOffset returns the bytes from the start of a plane to where a tile's first pixel meets a tap.
func (s *pass) tapOffset(y, x tap) int {
	return s.runOffset(y.run, x.run) + (y.shift*s.pitch+x.shift)*s.pixel
}
