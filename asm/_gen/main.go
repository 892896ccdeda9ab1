// Command _gen writes the assembly kernels of package asm, and the tables that list them, into the
// directory that it is given. Run it with "go generate ./asm".
package main

import (
	"cmp"
	"fmt"
	"go/format"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: _gen DIRECTORY")
	}
	// Some kernels would gain little from wider vectors, so every x86 tier shares the AVX2 ones.
	var shared string
	for _, t := range []target{avx2, avx512} {
		g := &generator{Context: build.NewContext(), target: t}
		g.ConstraintExpr("!purego")
		if t == avx2 {
			shared = g.moveKernels() + g.winogradInputKernel()
		}
		table := fmt.Sprintf("\nvar %s = Tier{\nISA: %s,\nLanes: %d,\nSaturates: %t,\n%s}\n",
			t.name, strings.ToUpper(t.name), t.lanes(), !t.vnni,
			g.multiplyKernels()+g.flipKernel()+g.sweepKernels()+g.finishKernels()+g.interleaveKernel()+g.winogradOutputKernel()+shared)
		if err := g.write(filepath.Join(os.Args[1], t.name+"_amd64"), table); err != nil {
			log.Fatal(err)
		}
	}
}

// write compiles the kernels to base.s, and their declarations and the table to base.go.
func (g *generator) write(base, table string) error {
	file, err := g.Result()
	if err != nil {
		return err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return err
	}
	config := printer.Config{Name: "asm/_gen", Pkg: "asm"}
	assembly, errAssembly := printer.NewGoAsm(config).Print(file)
	stubs, errStubs := printer.NewStubs(config).Print(file)
	source, errFormat := format.Source(append(stubs, table...))
	if err := cmp.Or(errAssembly, errStubs, errFormat); err != nil {
		return err
	}
	return cmp.Or(os.WriteFile(base+".s", assembly, 0o644), os.WriteFile(base+".go", source, 0o644))
}

// list formats the elements of a composite literal, one to a line.
func list(items []string) string { return "{\n" + strings.Join(items, ",\n") + ",\n}" }
