package main

import (
	"fmt"
	"go/token"
	"go/types"
	"reflect"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// generator emits the kernels of one target.
type generator struct {
	*build.Context
	target
	data map[string]Mem

	// The state of the kernel being written.
	args   record
	used   int // vector registers
	labels int
	cold   []func()
}

// record is a Go struct in memory. Offsets come from its type, so they cannot go stale.
type record struct {
	Mem
	typ reflect.Type
}

// field returns the address of a field, such as "Rows" or "main.gain". A slice starts with its pointer.
func (r record) field(path string) Mem {
	for name := range strings.SplitSeq(path, ".") {
		f, ok := r.typ.FieldByName(name)
		if !ok {
			panic(fmt.Sprintf("%v has no field %s", r.typ, name))
		}
		r = record{r.Offset(int(f.Offset)), f.Type}
	}
	return r.Mem
}

// kernel emits a function that takes a pointer to a struct like args, and returns its name.
func (g *generator) kernel(name string, args any, body func()) string {
	name = fmt.Sprint(name, strings.ToUpper(g.name))
	typ, pkg := reflect.TypeOf(args), types.NewPackage("asm", "asm")
	named := types.NewNamed(types.NewTypeName(token.NoPos, pkg, typ.Name(), nil), types.NewStruct(nil, nil), nil)
	params := types.NewTuple(types.NewParam(token.NoPos, pkg, "a", types.NewPointer(named)))

	g.Function(name)
	g.Attributes(attr.NOSPLIT)
	g.Signature(gotypes.NewSignature(pkg, types.NewSignatureType(nil, nil, nil, params, nil, false)))
	g.Pragma("noescape")
	g.args, g.used, g.labels = record{Mem{Base: g.Load(g.Param("a"), g.GP64())}, typ}, 0, 0
	body()
	g.VZEROUPPER()
	g.RET()
	for _, emit := range g.cold {
		emit()
	}
	g.cold = nil
	return name
}

// arg returns the address of a field of the kernel's argument.
func (g *generator) arg(name string) Mem { return g.args.field(name) }

// load returns a new register with the value of a register or of 8 bytes of memory.
func (g *generator) load(from Op) reg.GPVirtual {
	r := g.GP64()
	g.MOVQ(from, r)
	return r
}

func (g *generator) newLabel(name string) LabelRef {
	g.labels++
	return LabelRef(fmt.Sprint(name, g.labels))
}

func (g *generator) place(l LabelRef) { g.Label(string(l)) }

// here places a new label on the next instruction.
func (g *generator) here(name string) LabelRef {
	l := g.newLabel(name)
	g.place(l)
	return l
}

// hot is here for an inner loop, whose speed should not depend on where the linker puts it.
func (g *generator) hot(name string) LabelRef {
	g.Instruction(&ir.Instruction{Opcode: "PCALIGN", Operands: []Op{U8(32)}})
	return g.here(name)
}

// repeat runs body count times, which is at least once.
func (g *generator) repeat(name string, count Op, body func()) { g.loop(g.here, name, count, body) }

// loop is repeat with a choice of here or hot for its label.
func (g *generator) loop(label func(string) LabelRef, name string, count Op, body func()) {
	left := g.load(count)
	top := label(name)
	body()
	g.DECQ(left)
	g.JNZ(top)
}

// rarely runs body if a bool in memory is true. Its code goes after the kernel's, so that the usual
// path takes no jump.
func (g *generator) rarely(flag Mem, body func()) {
	rare := g.newLabel("rare")
	g.CMPB(flag, U8(0))
	g.JNE(rare)
	back := g.here("back")
	g.cold = append(g.cold, func() {
		g.place(rare)
		body()
		g.JMP(back)
	})
}

// advance adds a count of elements, of a size that x86 can scale by, to a pointer.
func (g *generator) advance(pointer reg.Register, count Mem, size uint8) {
	g.LEAQ(Mem{Base: pointer, Index: g.load(count), Scale: size}, pointer)
}

// constant returns the address of one vector of 32-bit words, which repeat to fill it.
func (g *generator) constant(name string, words ...uint32) Mem {
	if _, ok := g.data[name]; !ok {
		if g.data == nil {
			g.data = map[string]Mem{}
		}
		g.data[name] = g.StaticGlobal(name)
		g.DataAttributes(attr.RODATA | attr.NOPTR)
		for i := range g.lanes() {
			g.AppendDatum(U32(words[i%len(words)]))
		}
	}
	return g.data[name]
}
