package asm

// Finish is the argument of a finish kernel, which requantizes Rows x Cols pixels of one block of
// sums to Block bytes each.
type Finish struct {
	Dst    []byte
	Sums   []int32 // [row][pixel][Block], with room for FinishSlack more elements
	Output *Output

	Rows, Cols     int // at least 1
	SumsRow        int // elements
	DstRow, DstCol int // bytes
}

// FinishSlack is how far a finish kernel may read past the last sum.
const FinishSlack = 3 * Block

// Finish runs the kernel that suits a.Output.
func (t *Tier) Finish(a *Finish) {
	if a.Output.scalar {
		finishGo(a)
		return
	}
	t.finish[a.Output.scaling](a)
}

func finishGo(a *Finish) {
	o := a.Output
	for row := range a.Rows {
		for col := range a.Cols {
			sums, dst := a.Sums[row*a.SumsRow+col*Block:], a.Dst[row*a.DstRow+col*a.DstCol:][:Block]
			for lane := range o.channels {
				dst[lane] = byte(o.requant.Apply(o.first+lane, int64(sums[lane])))
			}
			clear(dst[o.channels:])
		}
	}
}
