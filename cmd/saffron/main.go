// Command saffron runs, times and checks int8 convolutions. See "saffron --help".
package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/alecthomas/kong"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/conv"
)

type commands struct {
	JSON bool `name:"json" help:"Print one JSON object a line."`

	Conv  convCommand  `cmd:"" help:"Run one layer from .npy files: fold, prune, quantize, run and check."`
	Bench benchCommand `cmd:"" help:"Time layers, and check their bits."`
}

// machineFlags choose how a command uses the CPU.
type machineFlags struct {
	Threads int     `default:"1" placeholder:"N" help:"Threads to use; 0 for all. Default: ${default}."`
	ISA     asm.ISA `name:"isa" default:"auto" help:"Kernel tier: auto, go, avx2 or avx512."`
}

func (f machineFlags) options() conv.Options { return conv.Options{Threads: f.Threads, ISA: f.ISA} }

// errDiffers is the failure of a check, as opposed to bad input.
var errDiffers = errors.New("the result differs from the reference")

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

// run returns the exit status: 0 when done, 1 if a check found a difference, and 2 on bad input.
func run(args []string, stdout, stderr io.Writer) int {
	var c commands
	helped := false
	parser := kong.Must(&c, kong.Name("saffron"), kong.Description("Exact int8 convolution, dense and sparse."),
		kong.Writers(stdout, stderr), kong.Exit(func(int) { helped = true }))
	context, err := parser.Parse(args)
	if helped {
		return 0
	}
	if err == nil {
		err = context.Run(&report{out: stdout, progress: stderr, json: c.JSON})
	} else {
		err = fmt.Errorf("%w (see --help)", err)
	}
	if err == nil {
		return 0
	}
	fmt.Fprintln(stderr, "saffron:", err)
	if errors.Is(err, errDiffers) {
		return 1
	}
	return 2
}
