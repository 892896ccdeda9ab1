package main

import (
	"fmt"
	"reflect"
	"unsafe"

	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/saffron/saffron/asm"
)

// sweepKernels emits one kernel for each stride and signedness, and returns their table.
func (g *generator) sweepKernels() string {
	var byStride []string
	for stride := 1; stride <= 2; stride++ {
		var bySign []string
		for _, typ := range []string{"Uint8", "Int8"} {
			s := sweeper{generator: g, stride: stride, signed: typ == "Int8"}
			bySign = append(bySign, g.kernel(fmt.Sprint("sweep", typ, "Stride", stride), asm.Sweep{}, s.emit))
		}
		byStride = append(byStride, list(bySign))
	}
	return "sweep: [2][2]func(*Sweep)" + list(byStride) + ",\n"
}

// sweeper emits one sweep kernel. Each new column of input adds to every output that it belongs to.
// An unsigned byte is widened into the low half of a word. A signed one goes in the high half, which
// needs no sign extension, and makes the sums 256 times too large until they are stored.
type sweeper struct {
	*generator
	stride int
	signed bool

	upperWeights, lowerWeights []vector
	init, spread               vector
	upper, lower, temp         vector // the column's first two rows; two neighbours in the last row
	previous, current          vector // the last row's bytes
	fresh, half                vector // the sums of the outputs that have one column, and two

	rows         [3]reg.Register
	at, step, to reg.Register
}

func (s *sweeper) emit() {
	s.upperWeights, s.lowerWeights = s.newVectors(3), s.newVectors(2)
	for _, v := range []*vector{&s.init, &s.spread, &s.upper, &s.lower, &s.temp, &s.previous, &s.current, &s.fresh, &s.half} {
		*v = s.newVector()
	}
	s.prepareWidening(s.signed, s.spread)
	s.step = s.load(s.arg("SrcCol"))
	for lane := 0; lane < asm.Block; lane += s.lanes() {
		line := record{Mem{Base: s.load(s.arg("Lines"))}, reflect.TypeFor[asm.Line]()}
		s.to = s.load(s.arg("Sums"))
		s.repeat("line", s.arg("Lines").Offset(8), func() {
			s.startLine(line, lane)
			s.sweepLine(lane)
			s.ADDQ(U8(line.typ.Size()), line.Base)
		})
	}
}

func (s *sweeper) startLine(line record, lane int) {
	weights := record{Mem{Base: s.GP64(), Disp: 4 * lane}, reflect.TypeFor[asm.SweepWeights]()}
	s.IMUL3Q(U32(unsafe.Sizeof(asm.SweepWeights{})), line.field("Weights"), weights.Base)
	s.ADDQ(s.arg("Weights"), weights.Base)
	for i, v := range s.upperWeights {
		s.move(weights.field("upper").Offset(i*sumsPixel), v)
	}
	for i, v := range s.lowerWeights {
		s.move(weights.field("lower").Offset(i*sumsPixel), v)
	}
	if s.move(weights.field("init"), s.init); s.signed {
		s.VPSLLD(U8(8), s.init, s.init)
	}
	for ky := range s.rows {
		s.rows[ky] = s.load(s.arg("Src"))
		s.ADDQ(line.field("Rows").Offset(8*ky), s.rows[ky])
	}
	s.at = s.load(U32(lane))
}

func (s *sweeper) sweepLine(lane int) {
	s.edgeColumn("PadLeft")
	s.widenPair(s.current, s.current, s.spread, s.lower)
	s.begin()
	if s.stride == 1 {
		s.column()
		s.widenPair(s.previous, s.current, s.spread, s.lower)
		s.extend()
		s.begin()
	}
	output := func(lastColumn func()) {
		if s.stride == 2 {
			s.column()
			s.extend()
		}
		lastColumn()
		s.widenPair(s.previous, s.current, s.spread, s.lower)
		s.addProducts(s.half, s.upper, s.upperWeights[2], s.half, s.temp)
		s.addProducts(s.half, s.lower, s.lowerWeights[1], s.half, s.temp)
		if s.signed {
			s.VPSRAD(U8(8), s.half, s.half)
		}
		s.move(s.half, Mem{Base: s.to, Disp: 4 * lane})
		s.ADDQ(U8(sumsPixel), s.to)
	}
	left, last := s.load(s.arg("Cols")), s.newLabel("last")
	s.DECQ(left)
	s.JZ(last)
	top := s.hot("pixel")
	output(s.column)
	if s.stride == 1 {
		s.extend()
	}
	s.begin()
	s.DECQ(left)
	s.JNZ(top)
	s.place(last)
	output(func() {
		s.move(s.current, s.previous)
		s.edgeColumn("PadRight")
	})
}

// begin starts the output whose first column is the current one.
func (s *sweeper) begin() {
	s.addProducts(s.init, s.upper, s.upperWeights[0], s.fresh, s.temp)
	s.addProducts(s.fresh, s.lower, s.lowerWeights[0], s.fresh, s.temp)
}

// extend adds the current column to the output whose second it is.
func (s *sweeper) extend() { s.addProducts(s.fresh, s.upper, s.upperWeights[1], s.half, s.temp) }

// column loads the next column of Src.
func (s *sweeper) column() {
	s.move(s.current, s.previous)
	s.loadColumn()
	s.widenPair(s.upper, s.temp, s.spread, s.upper)
}

func (s *sweeper) loadColumn() {
	for ky, v := range []vector{s.upper, s.temp, s.current} {
		s.broadcast(s.lanes(), Mem{Base: s.rows[ky], Index: s.at, Scale: 1}, v)
	}
	s.ADDQ(s.step, s.at)
}

// edgeColumn loads the padding if the flag is set, and else the next column of Src.
func (s *sweeper) edgeColumn(flag string) {
	for _, v := range []vector{s.upper, s.temp, s.current} {
		s.broadcast(s.lanes(), s.arg("Padding"), v)
	}
	padded := s.newLabel("padded")
	s.CMPB(s.arg(flag), U8(0))
	s.JNE(padded)
	s.loadColumn()
	s.place(padded)
	s.widenPair(s.upper, s.temp, s.spread, s.upper)
}
