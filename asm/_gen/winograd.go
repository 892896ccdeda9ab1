package main

import (
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/saffron/saffron/asm"
)

// winogradInputKernel emits the input transform, whose block of words is one 32-byte vector, and returns
// its entry in the table.
func (g *generator) winogradInputKernel() string {
	return "winogradInput: " + g.kernel("winogradInput", asm.Winograd{}, func() {
		d, temps := g.newVectors(6), g.newVectors(4)
		g.eachPatch(asm.Block, 2*asm.Block, func(image, planes lines, scratch Mem) {
			for y := range d {
				row := image.line(y)
				for x, v := range d {
					g.VPMOVZXBW(row.Offset(x*asm.Block), v)
				}
				for x, v := range g.transformInputs(d, temps) {
					g.move(v, scratch.Offset((y*6+x)*g.bytes))
				}
			}
			for x := range d {
				for y, v := range d {
					g.move(scratch.Offset((y*6+x)*g.bytes), v)
				}
				for y, v := range g.transformInputs(d, temps) {
					g.move(v, planes.line(x*6+y))
				}
			}
		})
	}) + ",\n"
}

// transformInputs multiplies six vectors of words by B, and returns the registers with the result.
func (g *generator) transformInputs(d, temps []vector) []vector {
	a, b, c, e := temps[0], temps[1], temps[2], temps[3]
	g.VPSUBW(d[2], d[4], c)
	g.VPSUBW(d[1], d[3], e)
	g.VPSLLW(U8(2), d[2], a)
	g.VPSLLW(U8(2), d[1], b)
	g.VPSUBW(a, d[4], a) // d4 - 4*d2
	g.VPSUBW(b, d[3], b) // d3 - 4*d1
	g.VPSUBW(d[2], d[0], d[0])
	g.VPSLLW(U8(2), d[0], d[0])
	g.VPADDW(c, d[0], d[0])
	g.VPSUBW(d[3], d[5], d[5])
	g.VPADDW(b, a, d[1])
	g.VPSUBW(b, a, d[2])
	g.VPADDW(e, e, e)
	g.VPADDW(e, c, d[3])
	g.VPSUBW(e, c, d[4])
	g.VPADDW(e, e, e)
	g.VPSUBW(e, d[5], d[5])
	return d
}

// winogradOutputKernel emits the output transform, and returns its entry in the table.
func (g *generator) winogradOutputKernel() string {
	return "winogradOutput: " + g.kernel("winogradOutput", asm.Winograd{}, func() {
		m, temps, inverse := g.newVectors(6), g.newVectors(2), g.newVector()
		centres := g.newVectors(asm.Block / g.lanes())
		g.move(g.constant("inverseOf9", asm.InverseOf9), inverse)
		first := Mem{Base: g.load(g.arg("Centres"))}
		for i, v := range centres {
			g.move(first.Offset(i*g.bytes), v)
		}
		g.eachPatch(sumsPixel, sumsPixel, func(image, planes lines, scratch Mem) {
			for x := range m {
				column := g.load(planes.at)
				for part := range centres {
					g.MOVQ(column, planes.at)
					for y, v := range m {
						g.move(planes.line(y).Offset(part*g.bytes), v)
					}
					for y, v := range g.transformSums(m, temps) {
						g.move(v, scratch.Offset((y*6+x)*sumsPixel+part*g.bytes))
					}
				}
				g.LEAQ(Mem{Base: column, Index: planes.triple, Scale: 2}, planes.at)
			}
			for y := range asm.WinogradOutputs {
				row := image.line(y)
				for part, centre := range centres {
					for x, v := range m {
						g.move(scratch.Offset((y*6+x)*sumsPixel+part*g.bytes), v)
					}
					for x, v := range g.transformSums(m, temps) {
						g.VPMULLD(inverse, v, v)
						g.VPSRAD(U8(6), v, v)
						g.VPADDD(centre, v, v)
						g.move(v, row.Offset(x*sumsPixel+part*g.bytes))
					}
				}
			}
		})
	}) + ",\n"
}

// transformSums multiplies six vectors by A, and returns the four registers with the result.
func (g *generator) transformSums(m, temps []vector) []vector {
	near, far := temps[0], temps[1]
	g.VPADDD(m[2], m[1], near)
	g.VPSUBD(m[2], m[1], m[1])
	g.VPADDD(m[4], m[3], far)
	g.VPSUBD(m[4], m[3], m[3])
	g.VPADDD(near, m[0], m[0])
	g.VPADDD(far, m[0], m[0])
	g.VPSLLD(U8(2), far, far)
	g.VPADDD(far, near, m[2])
	g.VPADDD(m[3], m[3], m[3]) // 2 * (m3 - m4)
	g.VPADDD(m[3], m[5], m[5])
	g.VPSLLD(U8(2), m[5], m[5])
	g.VPADDD(m[1], m[5], m[5])
	g.VPADDD(m[3], m[1], m[1])
	return []vector{m[0], m[1], m[2], m[5]}
}

// eachPatch runs body with the first line of the image and of the planes at each patch.
func (g *generator) eachPatch(imagePixel, planePixel int, body func(image, planes lines, scratch Mem)) {
	image, planes, scratch := g.newLines(g.arg("ImageRow")), g.newLines(g.arg("Plane")), Mem{Base: g.load(g.arg("Scratch"))}
	var corner, patch reg.Register = g.load(g.arg("Image")), g.load(g.arg("Planes"))
	g.repeat("row", g.arg("Rows"), func() {
		g.repeat("patch", g.arg("Cols"), func() {
			g.MOVQ(corner, image.at)
			g.MOVQ(patch, planes.at)
			body(image, planes, scratch)
			g.ADDQ(U32(asm.WinogradOutputs*imagePixel), corner)
			g.ADDQ(U8(planePixel), patch)
		})
		g.IMUL3Q(I32(-asm.WinogradOutputs*imagePixel), g.arg("Cols"), image.at)
		g.ADDQ(image.at, corner)
		g.LEAQ(Mem{Base: corner, Index: image.stride, Scale: asm.WinogradOutputs}, corner)
	})
}
