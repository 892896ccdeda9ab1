//go:build linux || darwin

package testkit

import (
	"os"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// Guarded returns n bytes that end, or else start, at a page which faults when it is touched.
func Guarded(t T, n int, atEnd bool) []byte {
	t.Helper()
	page := os.Getpagesize()
	size := (n + page - 1) / page * page
	memory, err := unix.Mmap(-1, 0, size+2*page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, unix.Munmap(memory)) })
	require.NoError(t, unix.Mprotect(memory[:page], unix.PROT_NONE))
	require.NoError(t, unix.Mprotect(memory[page+size:], unix.PROT_NONE))
	if atEnd {
		return memory[page+size-n:][:n:n]
	}
	return memory[page:][:n:n]
}
