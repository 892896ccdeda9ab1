package move

import (
	"github.com/saffron/saffron/asm"
)

const (
	vector     = 16 // bytes
	maxVectors = asm.ShuffleInputs
)

// shuffler moves a long, narrow matrix, such as the pixels of an RGB image, by table. A group is as
// many positions along the long axis as one vector has elements.
type shuffler struct {
	args  asm.Shuffle
	key   [2]side // what the table was made for
	table [maxVectors * maxVectors * 2 * vector]byte
}

// side is how the source or the destination holds the matrix: each narrow position in a plane of its
// own, or all of them together at a pitch.
type side struct {
	size, count int // of the elements, and along the narrow axis
	pitch       int // bytes; 0 for planes
}

func sideOf(size, count, narrow, long int) (s side, vectorStride, groupStride int, ok bool) {
	if long == size && count > 1 {
		return side{size, count, 0}, narrow, vector, count <= maxVectors
	}
	ok = (narrow == size || count == 1) && long%size == 0 && long >= count*size && long <= maxVectors*size
	return side{size, count, long}, vector, long * vector / size, ok
}

func (s side) vectors() int {
	if s.pitch == 0 {
		return s.count
	}
	return s.pitch / s.size
}

// locate returns where in a group's vectors an element starts.
func (s side) locate(narrow, long int) int {
	if s.pitch == 0 {
		return narrow*vector + long*s.size
	}
	return long*s.pitch + narrow*s.size
}

// shuffled moves the box and returns true if it has a matrix that is too narrow for the other kernels.
func (m *Mover) shuffled(dst, src []byte, size int, b *box) bool {
	for i, narrow := range b.list() {
		width, adjacent := narrow.Count*size, narrow.Dst == size && narrow.Src == size
		if width >= vector || adjacent && narrow.Pad == 0 && width&(width-1) == 0 || narrow.Dst != size && narrow.Src != size {
			continue
		}
		for j, long := range b.list() {
			// The kernel takes a pair of groups, and may have to leave out the last position.
			if j == i || long.Count*size <= 2*vector {
				continue
			}
			outer := *b
			outer.take(max(i, j))
			outer.take(min(i, j))
			if m.shuffleMatrix(dst, src, size, narrow, long, &outer) {
				return true
			}
		}
	}
	return false
}

func (m *Mover) shuffleMatrix(dst, src []byte, size int, narrow, long Axis, outer *box) bool {
	to, dstVector, dstGroup, dstOK := sideOf(size, narrow.Count, narrow.Dst, long.Dst)
	from, srcVector, srcGroup, srcOK := sideOf(size, narrow.Count, narrow.Src, long.Src)
	// The kernel writes whole vectors, so the destination may have no gaps but its padding.
	if to.pitch == 0 {
		dstOK = dstOK && narrow.Pad == 0 && from.pitch != 0
	} else {
		dstOK = dstOK && to.pitch == (narrow.Count+narrow.Pad)*size && (narrow.Pad == 0 || narrow.Dst == size)
	}
	if !dstOK || !srcOK || long.Pad > 0 || outer.padded() {
		return false
	}
	m.shuffle.prepare(to, from)
	a := &m.shuffle.args
	*a = asm.Shuffle{
		Table: m.shuffle.table[:], Outputs: to.vectors(),
		DstVector: dstVector, SrcVector: srcVector, DstGroup: dstGroup, SrcGroup: srcGroup,
	}
	kernel := m.Tier.Shuffler(from.vectors())
	pair := 2 * vector / size
	outer.each(func(d, s int) {
		count := long.Count
		if s+count*from.pitch > len(src) {
			// The gap after the last position lies outside the source.
			count--
			for n := range narrow.Count + narrow.Pad {
				element := dst[d+count*long.Dst+n*narrow.Dst:][:size]
				if clear(element); n < narrow.Count {
					copy(element, src[s+count*long.Src+n*narrow.Src:])
				}
			}
		}
		a.Dst, a.Src, a.Pairs = dst[d:], src[s:], count/pair
		kernel(a)
		if last := count - pair; count%pair != 0 {
			a.Dst, a.Src, a.Pairs = dst[d+last*long.Dst:], src[s+last*long.Src:], 1
			kernel(a)
		}
	})
	return true
}

func (s *shuffler) prepare(to, from side) {
	if s.key == [2]side{to, from} {
		return
	}
	s.key = [2]side{to, from}
	table := s.table[:to.vectors()*from.vectors()*2*vector]
	table[0] = 0x80
	for n := 1; n < len(table); n *= 2 {
		copy(table[n:], table[:n])
	}
	for narrow := range to.count {
		for i := range vector {
			long, b := i/to.size, i%to.size
			d, at := to.locate(narrow, long)+b, from.locate(narrow, long)+b
			entry := table[(d/vector*from.vectors()+at/vector)*2*vector+d%vector:]
			entry[0], entry[vector] = byte(at%vector), byte(at%vector)
		}
	}
}
