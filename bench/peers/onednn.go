//go:build linux

package main

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/saffron/saffron/bench"
	"github.com/saffron/saffron/tensor"
)

const oneDNNVersion = "3.13.4"

//go:embed _src/onednn.cpp
var oneDNNSource string

// installOneDNN returns the path of the driver program, which it builds in the user's cache if need be.
func installOneDNN() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "saffron", "onednn-"+oneDNNVersion)
	hash := sha256.Sum256([]byte(oneDNNSource))
	program, lib := filepath.Join(prefix, fmt.Sprintf("driver-%x", hash[:8])), filepath.Join(prefix, "lib")
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	fmt.Fprintln(os.Stderr, "installing oneDNN", oneDNNVersion, "in", prefix)
	for _, args := range [][]string{
		{"micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", "onednn=" + oneDNNVersion + "=omp*"},
		{"g++", "-O2", "-std=c++17", "-xc++", "-", "-I" + filepath.Join(prefix, "include"), "-L" + lib, "-Wl,-rpath," + lib, "-ldnnl", "-o", program},
	} {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(oneDNNSource), os.Stderr, os.Stderr
		if err := cmd.Run(); err != nil {
			return "", fmt.Errorf("installing oneDNN needs micromamba and g++: %s: %w", args[0], err)
		}
	}
	return program, nil
}

// oneDNN is a running driver. Its source describes the requests.
type oneDNN struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader
}

func startOneDNN(threads int) (*oneDNN, error) {
	program, err := installOneDNN()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program)
	cmd.Env, cmd.Stderr = append(os.Environ(), fmt.Sprint("OMP_NUM_THREADS=", threads)), os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // a stopped driver would not notice
	requests, errIn := cmd.StdinPipe()
	answers, errOut := cmd.StdoutPipe()
	if err := cmp.Or(errIn, errOut); err != nil {
		return nil, err
	}
	return &oneDNN{cmd, requests, bufio.NewReader(answers)}, cmd.Start()
}

func (d *oneDNN) close() error {
	d.resume()
	return errors.Join(d.requests.Close(), d.cmd.Wait())
}

// load gives oneDNN the case's layer and input, and returns the name of its implementation and its output.
func (d *oneDNN) load(c *bench.Case) (implementation string, output tensor.Tensor, err error) {
	defer d.resume()()
	l, in, out := c.Layer, c.Input.Shape(), c.Plan.OutputShape()
	if l.Transposed {
		return "", output, errors.New("transposed layers are not compared")
	}
	scales, bias := make([]float32, out[1]), make([]float32, out[1])
	for o := range scales {
		channel := l.Output.Channel(o)
		scales[o], bias[o] = channel.Gain, float32(channel.Bias)*channel.Gain
	}
	_, err = fmt.Fprintln(d.requests, "layer", l.Groups, in[0], in[1], in[2], in[3], out[1], out[2], out[3], l.Weights.Dim(2), l.Weights.Dim(3),
		l.Stride[0], l.Stride[1], max(l.Dilation[0]-1, 0), max(l.Dilation[1]-1, 0), l.Pad[0], l.Pad[1], l.Pad[2], l.Pad[3])
	for _, data := range []any{c.Input.Bytes(), l.Weights.Bytes(), scales, bias} {
		err = cmp.Or(err, binary.Write(d.requests, binary.NativeEndian, data))
	}
	output = tensor.New(tensor.Int8, out...)
	implementation, errName := d.answers.ReadString('\n')
	_, errOutput := io.ReadFull(d.answers, output.Bytes())
	return strings.TrimSpace(implementation), output, cmp.Or(err, errName, errOutput)
}

// time is a bench.Timer.
func (d *oneDNN) time(n int) (elapsed time.Duration, err error) {
	defer d.resume()()
	if _, err = fmt.Fprintln(d.requests, "time", n); err == nil {
		_, err = fmt.Fscanln(d.answers, &elapsed)
	}
	return elapsed, err
}

// resume lets the driver run until the function that it returns is called. In between requests it is
// stopped, since OpenMP's idle threads would spin on the cores that we are being timed on. A signal can
// fail only if the driver has died, which the next request reports.
func (d *oneDNN) resume() (stop func()) {
	_ = d.cmd.Process.Signal(syscall.SIGCONT)
	return func() {
		_ = d.cmd.Process.Signal(syscall.SIGSTOP)
		time.Sleep(time.Millisecond) // until its cores are idle, or Linux wakes all our threads on one
	}
}
