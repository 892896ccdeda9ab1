package asm

import (
	"encoding/binary"
	"math/bits"
)

// Copy is the argument of the kernel that copies Rows x Cols runs of bytes, each byte XORed with Flip.
// Dst and Src must not overlap.
type Copy struct {
	Dst, Src       []byte
	Rows, Cols     int // at least 1
	Run            int // bytes, at least 1
	DstRow, DstCol int // bytes
	SrcRow, SrcCol int
	Flip           byte
}

// CopyClasses is the number of copy kernels. Kernel 2k takes runs of exactly 2^k bytes, and kernel
// 2k+1 longer ones below 2^(k+1). The last takes all from 64 up.
const CopyClasses = 13

// Copy runs the kernel that suits the length of a's runs.
func (t *Tier) Copy(a *Copy) {
	class := 2*bits.Len(uint(a.Run)) - 2 + min(a.Run&(a.Run-1), 1)
	t.copy[min(class, CopyClasses-1)](a)
}

func copyGo(a *Copy) {
	flip := uint64(a.Flip) * 0x0101010101010101
	for row := range a.Rows {
		for col := range a.Cols {
			dst, src := a.Dst[row*a.DstRow+col*a.DstCol:][:a.Run], a.Src[row*a.SrcRow+col*a.SrcCol:][:a.Run]
			for ; len(dst) >= 8; dst, src = dst[8:], src[8:] {
				binary.NativeEndian.PutUint64(dst, binary.NativeEndian.Uint64(src)^flip)
			}
			for i, b := range src {
				dst[i] = b ^ a.Flip
			}
		}
	}
}

// Interleave is the argument of the kernel that makes [Lanewise] input from four streams of bytes:
//
//	Dst[4*i + j] = Src[Streams[j] + i]
type Interleave struct {
	Dst, Src []byte
	Streams  [4]int
	Length   int // of each stream: a positive multiple of InterleaveUnit
}

// InterleaveUnit is the number of bytes of a stream that the widest kernel takes at once.
const InterleaveUnit = 64

// Interleave runs the interleave kernel.
func (t *Tier) Interleave(a *Interleave) { t.interleave(a) }

func interleaveGo(a *Interleave) {
	for j, stream := range a.Streams {
		for i, b := range a.Src[stream:][:a.Length] {
			a.Dst[4*i+j] = b
		}
	}
}

// Transpose is the argument of the kernel that turns Rows x Cols elements into Cols x Rows.
type Transpose struct {
	Dst, Src       []byte
	Rows, Cols     int // each at least 16 bytes' worth
	DstRow, SrcRow int // bytes
}

// Transpose runs the kernel for elements of 1, 2, 4 or 8 bytes.
func (t *Tier) Transpose(a *Transpose, size int) {
	t.transpose[bits.TrailingZeros(uint(size))][min(a.Rows*size/32, 1)](a)
}

func transposeGo(a *Transpose, size int) {
	for row := range a.Rows {
		src, dst := a.Src[row*a.SrcRow:][:a.Cols*size], a.Dst[row*size:]
		for b := range size {
			for col := range a.Cols {
				dst[col*a.DstRow+b] = src[col*size+b]
			}
		}
	}
}

// Shuffle is the argument of the kernel that rearranges groups of 16-byte vectors by table. It serves
// the transposes that are too narrow for [Transpose].
type Shuffle struct {
	Dst, Src []byte
	// Table has 32 bytes for each output and, within it, each input: for each byte of the output, its
	// position in that input or 0x80 for none; and then the same again. A byte with no source is 0.
	Table []byte

	Pairs, Outputs       int // pairs of groups, and vectors that a group writes; at least 1
	DstVector, SrcVector int // bytes between the vectors of a group
	DstGroup, SrcGroup   int // bytes between groups
}

// ShuffleInputs is the most vectors that a group can read.
const ShuffleInputs = 16

// Shuffler returns the kernel for groups that read that many vectors.
func (t *Tier) Shuffler(inputs int) func(*Shuffle) { return t.shuffle[inputs-1] }

func shuffleGo(a *Shuffle, inputs int) {
	for out := range a.Outputs {
		var from [16]int
		for i := range from {
			from[i] = -1
			for in := range inputs {
				if at := a.Table[(out*inputs+in)*32+i]; at < 16 {
					from[i] = in*a.SrcVector + int(at)
				}
			}
		}
		for group := range 2 * a.Pairs {
			dst, src := a.Dst[group*a.DstGroup+out*a.DstVector:][:16], a.Src[group*a.SrcGroup:]
			for i, at := range from {
				if dst[i] = 0; at >= 0 {
					dst[i] = src[at]
				}
			}
		}
	}
}

// Weave is the argument of the kernels that move a few planes of elements to pixels with no gaps, or
// back. They are shortcuts, for the block sizes that are common: [Shuffle] or [Transpose] can do the same.
type Weave struct {
	Planes, Pixels []byte
	Plane          int // bytes between planes
	Units          int // the length of a plane in WeaveUnits, at least 1
}

// WeaveUnit is the number of bytes of each plane that a kernel takes at once.
const WeaveUnit = 32

type weaver struct {
	planes, size    int
	together, apart func(*Weave)
}

// Weavers returns the kernels to and from pixels of that many elements of a size, or nil if there are none.
func (t *Tier) Weavers(planes, size int) (together, apart func(*Weave)) {
	for _, w := range t.weave {
		if w.planes == planes && w.size == size {
			return w.together, w.apart
		}
	}
	return nil, nil
}
