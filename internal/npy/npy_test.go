package npy

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/saffron/saffron/tensor"
)

func file(descr, fortran, shape, data string) []byte {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", descr, fortran, shape)
	return append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))), header+data...)
}

func TestFormsThatNumPyWrites(t *testing.T) {
	for want, data := range map[string][]byte{
		"int8 2x3\n[[1 2 3]\n [4 5 6]]":           file("|i1", "True", "(2, 3)", "\x01\x04\x02\x05\x03\x06"),
		"int16 2 [258  -2]":                       file(">i2", "False", "(2,)", "\x01\x02\xff\xfe"),
		"float32 scalar 1.5":                      file(">f8", "False", "()", "\x3f\xf8\x00\x00\x00\x00\x00\x00"),
		"float32 2 [           -2 5.9604645e-08]": file("<f2", "False", "(2,)", "\x00\xc0\x01\x00"),
		"uint8 1 [7]":                             append([]byte("\x93NUMPY\x03\x00\x3a\x00\x00\x00"), file("|u1", "False", "(1,)", "\x07")[10:]...),
		"uint64 0x3 []":                           file("<u8", "False", "(0, 3)", ""),
	} {
		x, err := decode(data)
		require.NoError(t, err)
		assert.Equal(t, want, x.String())
	}
}

func TestBadFiles(t *testing.T) {
	for message, data := range map[string][]byte{
		"not a .npy file":           []byte("PK\x03\x04"),
		"damaged or cut short":      file("<f4", "False", "(1,)", "")[:30],
		"header is damaged":         []byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"),
		"holds 3 bytes of data":     file("<f4", "False", "(1,)", "abc"),
		"needs 8000000000":          file("<f8", "False", "(1000000000,)", ""),
		"over the limit":            file("<f4", "False", "(1000000, 1000000)", ""),
		"axis 0 is negative":        file("<f4", "False", "(-1,)", ""),
		`elements are "|O"`:         file("|O", "False", "(1,)", ""),
		"which float32 cannot hold": file(">f8", "False", "()", "\x7f\xe0\x00\x00\x00\x00\x00\x00"),
	} {
		_, err := decode(data)
		require.ErrorContains(t, err, message)
	}
}

func TestWrite(t *testing.T) {
	folder := t.TempDir()
	path, x := filepath.Join(folder, "é 1.npy"), tensor.Of([]int32{1, -2, 3, 4, 5, 6}, 2, 3).Transpose(1, 0)
	require.NoError(t, Write(path, x))
	require.Error(t, Write(path, tensor.Tensor{}))
	require.ErrorContains(t, Write(folder, x), "not a regular file")
	require.Error(t, Write(filepath.Join(folder, "absent", "y.npy"), x))
	back, err := Read(path)
	require.NoError(t, err)
	assert.True(t, back.Equal(x))
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
	assert.Len(t, encode(x), 128+24)
}

func FuzzDecode(f *testing.F) {
	f.Add(file("<i2", "True", "(2, 1)", "abcd"))
	f.Add(file(">f2", "False", "()", "ab"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if x, err := decode(data); err == nil {
			again, err := decode(encode(x))
			require.NoError(t, err)
			require.True(t, again.Equal(x))
		}
	})
}
