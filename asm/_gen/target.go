package main

import (
	"math/bits"

	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// target describes an x86 tier. The methods in this file hide most of what differs between encodings.
type target struct {
	name      string
	bytes     int  // in a vector
	registers int  // vector registers
	vnni      bool // one instruction adds four byte products exactly
	// The largest tile of a multiply kernel.
	vectors, pixels int
}

var (
	avx2   = target{name: "avx2", bytes: 32, registers: 16, vectors: 1, pixels: 8}
	avx512 = target{name: "avx512", bytes: 64, registers: 32, vnni: true, vectors: 2, pixels: 12}
)

func (t target) lanes() int { return t.bytes / 4 }

// quarters returns the number of 128-bit parts of a vector.
func (t target) quarters() int { return t.bytes / 16 }

func (t target) evex() bool { return t.bytes == 64 }

// vector is a physical register: avo's allocator could give AVX2 code ones that need AVX-512.
type vector = reg.Register

func (g *generator) newVector() vector {
	if g.used == g.registers {
		panic("out of vector registers")
	}
	g.used++
	return sized(g.used-1, g.bytes)
}

func (g *generator) newVectors(n int) []vector {
	vs := make([]vector, n)
	for i := range vs {
		vs[i] = g.newVector()
	}
	return vs
}

func sized(index, bytes int) vector {
	return reg.Vector.Lookup(reg.Index(index), map[int]reg.Spec{16: reg.S128, 32: reg.S256, 64: reg.S512}[bytes])
}

// low returns the first 16 bytes of a register.
func low(v vector) vector { return sized(int(v.ID().Index()), 16) }

// either emits the first instruction for 256-bit vectors, or the second for 512-bit ones.
func (g *generator) either(vex, evex func(...Op), ops ...Op) {
	if g.evex() {
		evex(ops...)
	} else {
		vex(ops...)
	}
}

func two(f func(a, b Op)) func(...Op) { return func(o ...Op) { f(o[0], o[1]) } }

func three(f func(a, b, c Op)) func(...Op) { return func(o ...Op) { f(o[0], o[1], o[2]) } }

func (g *generator) move(from, to Op) { g.either(two(g.VMOVDQU), g.VMOVDQU32, from, to) }

func (g *generator) and(a, b, to Op) { g.either(three(g.VPAND), g.VPANDD, a, b, to) }

func (g *generator) or(a, b, to Op) { g.either(three(g.VPOR), g.VPORD, a, b, to) }

func (g *generator) xor(a, b, to Op) { g.either(three(g.VPXOR), g.VPXORD, a, b, to) }

// broadcast repeats 4, 8, 16 or 32 bytes of memory across a vector.
func (g *generator) broadcast(bytes int, from Mem, to vector) {
	switch bytes {
	case 4:
		g.VPBROADCASTD(from, to)
	case 8:
		g.VPBROADCASTQ(from, to)
	case 16:
		g.either(two(g.VBROADCASTI128), g.VBROADCASTI32X4, from, to)
	default:
		g.VBROADCASTI64X4(from, to)
	}
}

// selectBytes picks from a broadcast window, so that it does not matter which copy an index meets.
func (g *generator) selectBytes(indices, window, to vector) {
	if g.evex() {
		g.VPERMB(window, indices, to)
	} else {
		g.VPSHUFB(indices, window, to)
	}
}

// storeQuarter stores the i-th 16 bytes of v.
func (g *generator) storeQuarter(i int, v vector, to Mem) {
	if i == 0 {
		g.move(low(v), to)
	} else {
		g.either(three(g.VEXTRACTI128), g.VEXTRACTI32X4, U8(i), v, to)
	}
}

// replaceNegative sets the 32-bit lanes of v whose top bit is set to those of with.
func (g *generator) replaceNegative(v, with vector) {
	if g.evex() {
		g.VPMOVD2M(v, reg.K1)
		g.VMOVDQU32(with, reg.K1, v)
	} else {
		g.VBLENDVPS(v, with, v, v)
	}
}

// joinLowHalves alternates the low halves of the 64-bit lanes of even and odd, into even.
func (g *generator) joinLowHalves(even, odd vector) {
	if g.evex() {
		g.VPSHUFD(U8(0xa0), odd, oddLanes, even)
	} else {
		g.VPSLLQ(U8(32), odd, odd)
		g.VPBLENDD(U8(0xaa), odd, even, even)
	}
}

var oddLanes, secondQuarter, wordBytes = reg.K2, reg.K3, reg.K4

// prepareJoin must come before the loop that has joinLowHalves.
func (g *generator) prepareJoin() {
	if g.evex() {
		g.setMask(oddLanes, 0xaaaa)
	}
}

func (g *generator) setMask(mask reg.Register, bits uint64) { g.KMOVQ(g.load(U64(bits)), mask) }

// widenPair takes two broadcasts of one byte for each lane, and gives each lane its two bytes as words.
func (g *generator) widenPair(a, b, spread, to vector) {
	if g.evex() {
		g.VPBLENDMD(b, a, secondQuarter, to)
		g.VPERMB_Z(to, spread, wordBytes, to)
	} else {
		g.VPBLENDD(U8(0xcc), b, a, to)
		g.VPSHUFB(spread, to, to)
	}
}

// prepareWidening sets spread for widenPair, to put bytes in the high or the low half of their words.
func (g *generator) prepareWidening(high bool, spread vector) {
	name, shift := "lowWords", 0
	if high {
		name, shift = "highWords", 8
	}
	words := make([]uint32, g.lanes())
	for i := range words {
		words[i] = bits.RotateLeft32(0x80008000|uint32(i)|uint32(i+g.lanes())<<16, shift)
	}
	if g.move(g.constant(name, words...), spread); g.evex() {
		g.setMask(secondQuarter, 0xf0)
		g.setMask(wordBytes, 0x5555555555555555<<(shift/8))
	}
}

// addProducts sets to to the sum of from and each lane's two products of words.
func (g *generator) addProducts(from, x, weights, to, temp vector) {
	if !g.vnni {
		g.VPMADDWD(weights, x, temp)
		g.VPADDD(temp, from, to)
		return
	}
	if from != to {
		g.move(from, to)
	}
	g.VPDPWSSD(weights, x, to)
}
