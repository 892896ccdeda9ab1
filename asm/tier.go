package asm

// Block is the number of channels that the kernels keep together in one pixel.
const Block = 16

// Tier is the kernels of one [ISA], and the facts that the loops around them need.
type Tier struct {
	ISA   ISA
	Lanes int // output channels in one vector
	// Saturates says that a plain step adds each pair of products in 16 bits. See [Tier.NeedsFlip].
	Saturates bool
	// Cost is the relative time of one part of a step of each form on one vector.
	Cost [forms]int

	multiply [forms][][]func(*Multiply) // by form, vectors-1, pixels-1
	flip     func(*Flip)
	sweep    [2][2]func(*Sweep) // by stride-1; unsigned, signed
	finish   [scalings]func(*Finish)

	winogradInput, winogradOutput func(*Winograd)

	copy       []func(*Copy) // see CopyClasses
	interleave func(*Interleave)
	transpose  [4][2]func(*Transpose) // by log2 of the element size; square, tall
	shuffle    [ShuffleInputs]func(*Shuffle)
	weave      []weaver
}

// portable returns the tier of Go twins.
func portable() *Tier {
	t := &Tier{
		ISA: Go, Lanes: Block, Cost: [forms]int{Dense: 10, Sparse16: 11, Sparse32: 11, Lanewise: 10, Words: 8},
		flip: func(a *Flip) { flipGo(a, Block) }, interleave: interleaveGo,
		winogradInput: winogradInputGo, winogradOutput: winogradOutputGo,
	}
	for form := range forms {
		byPixels := make([]func(*Multiply), 8)
		for i := range byPixels {
			byPixels[i] = func(a *Multiply) { multiplyGo(a, form, t.Lanes, i+1) }
		}
		t.multiply[form] = append(t.multiply[form], byPixels)
	}
	for i := range t.sweep {
		t.sweep[i][0] = func(a *Sweep) { sweepGo[uint8](a, i+1) }
		t.sweep[i][1] = func(a *Sweep) { sweepGo[int8](a, i+1) }
	}
	for i := range t.finish {
		t.finish[i] = finishGo
	}
	for range CopyClasses {
		t.copy = append(t.copy, copyGo)
	}
	for i := range t.transpose {
		kernel := func(a *Transpose) { transposeGo(a, 1<<i) }
		t.transpose[i] = [2]func(*Transpose){kernel, kernel}
	}
	for i := range t.shuffle {
		t.shuffle[i] = func(a *Shuffle) { shuffleGo(a, i+1) }
	}
	return t
}
