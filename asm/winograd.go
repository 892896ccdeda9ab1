package asm

import "github.com/saffron/saffron/internal/aligned"

// Winograd's F(4x4, 3x3) gets a patch of 4x4 outputs from 6x6 inputs with 36 products for each pair of
// channels, in place of 144. In integers, with d the input and g the kernel,
//
//	576 * sums = A ((G g G') . (B d B')) A'
//
// The sums of products may wrap. Multiplying by the inverse of 9 then leaves 64 * sums modulo 2^32, so a
// sum is exact if it is known to lie within WinogradReach of some centre.
const (
	WinogradInputs  = 6
	WinogradOutputs = 4
	WinogradPoints  = WinogradInputs * WinogradInputs
	WinogradScale   = 576
	WinogradReach   = 1 << 25
	// WinogradCentre is the point that adds once to every output, and so can carry a constant.
	WinogradCentre = WinogradInputs + 1
	// InverseOf9 is modulo 2^32.
	InverseOf9 = 954437177
)

var (
	// No row of B has magnitudes that add to more than 10, so transformed bytes fit 16 bits.
	winogradB = [6][6]int32{{4, 0, -5, 0, 1, 0}, {0, -4, -4, 1, 1, 0}, {0, 4, -4, -1, 1, 0}, {0, -2, -1, 2, 1, 0}, {0, 2, -1, -2, 1, 0}, {0, 4, 0, -5, 0, 1}}
	winogradA = [6][6]int32{{1, 1, 1, 1, 1, 0}, {0, 1, -1, 2, -2, 0}, {0, 1, 1, 4, 4, 0}, {0, 1, -1, 8, -8, 4}}
)

// WinogradWeights returns G times one row or column of a kernel.
func WinogradWeights(a, b, c int16) (_, _, _, _, _, _ int16) {
	return 6 * a, -4 * (a + b + c), -4 * (a - b + c), a + 2*b + 4*c, a - 2*b + 4*c, 6 * c
}

// Winograd is the argument of the two transform kernels, which take Rows x Cols patches of one block of
// channels between an image and 36 planes, one for each point. Points are numbered down the columns, and
// the patches lie in order in each plane.
//
// The input transform reads pixels of unsigned bytes, and writes int16. The output transform reads int32,
// and writes pixels of int32 with Centres added.
type Winograd struct {
	Image, Planes []byte
	Centres       []int32
	Scratch       []byte // WinogradScratch bytes

	Rows, Cols int // at least 1
	ImageRow   int // bytes
	Plane      int // bytes
}

// WinogradScratch is room for one patch, half transformed.
const WinogradScratch = WinogradPoints * 4 * Block

// WinogradInput runs the input transform.
func (t *Tier) WinogradInput(a *Winograd) { t.winogradInput(a) }

// WinogradOutput runs the output transform.
func (t *Tier) WinogradOutput(a *Winograd) { t.winogradOutput(a) }

// sandwich returns m x m', as far as the first n rows of m go.
func sandwich(m, x *[6][6]int32, n int) (y [6][6]int32) {
	var half [6][6]int32
	for i := range n {
		for j := range 6 {
			for k := range 6 {
				half[i][j] += m[i][k] * x[k][j]
			}
		}
		for j := range n {
			for k := range 6 {
				y[i][j] += half[i][k] * m[j][k]
			}
		}
	}
	return y
}

func winogradInputGo(a *Winograd) {
	planes := aligned.Cast[int16](a.Planes)
	for i := range a.Rows * a.Cols * Block {
		patch, lane := i/Block, i%Block
		corner := a.Image[WinogradOutputs*(patch/a.Cols*a.ImageRow+patch%a.Cols*Block)+lane:]
		var d [6][6]int32
		for p := range WinogradPoints {
			d[p/6][p%6] = int32(corner[p/6*a.ImageRow+p%6*Block])
		}
		d = sandwich(&winogradB, &d, WinogradInputs)
		for p := range WinogradPoints {
			planes[p*a.Plane/2+i] = int16(d[p%6][p/6])
		}
	}
}

func winogradOutputGo(a *Winograd) {
	planes, image, row := aligned.Cast[int32](a.Planes), aligned.Cast[int32](a.Image), a.ImageRow/4
	for i := range a.Rows * a.Cols * Block {
		patch, lane := i/Block, i%Block
		var m [6][6]int32
		for p := range WinogradPoints {
			m[p%6][p/6] = planes[p*a.Plane/4+i]
		}
		m = sandwich(&winogradA, &m, WinogradOutputs)
		corner := image[WinogradOutputs*(patch/a.Cols*row+patch%a.Cols*Block)+lane:]
		for p := range WinogradOutputs * WinogradOutputs {
			corner[p/4*row+p%4*Block] = m[p/4][p%4]*InverseOf9>>6 + a.Centres[lane]
		}
	}
}
