// Package npy reads and writes tensors as NumPy's .npy files.
package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
	"github.com/google/renameio/v2/maybe"
	"github.com/x448/float16"

	"github.com/saffron/saffron/internal/aligned"
	"github.com/saffron/saffron/tensor"
)

// codes are NumPy's names of the element types.
var codes = [...]string{
	tensor.Int8: "i1", tensor.Uint8: "u1", tensor.Int16: "i2", tensor.Uint16: "u2", tensor.Int32: "i4",
	tensor.Uint32: "u4", tensor.Int64: "i8", tensor.Uint64: "u8", tensor.Float32: "f4",
}

var bigEndianHost = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

// Read returns the array in a file, in either axis order and byte order. Floats become float32.
func Read(path string) (tensor.Tensor, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return tensor.Tensor{}, err
	}
	t, err := decode(data)
	if err != nil {
		return tensor.Tensor{}, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

func decode(data []byte) (tensor.Tensor, error) {
	header, data, err := splitHeader(data)
	if err != nil {
		return tensor.Tensor{}, err
	}
	descr := strings.Trim(header.Descr.Type, `'"`)
	code, shape := strings.TrimLeft(descr, "<>|="), tensor.Shape(header.Descr.Shape)
	typ := tensor.Type(max(slices.Index(codes[:], code), 0))
	size := typ.Size()
	if code == "f2" || code == "f8" {
		typ, size = tensor.Float32, int(code[1]-'0')
	}
	if size == 0 {
		return tensor.Tensor{}, fmt.Errorf("elements are %q, want integers or floats", descr)
	}
	if err := shape.Check(); err != nil {
		return tensor.Tensor{}, err
	}
	if want := int64(shape.Len()) * int64(size); int64(len(data)) != want {
		return tensor.Tensor{}, fmt.Errorf("holds %d bytes of data, but shape %v of %s needs %d", len(data), shape, descr, want)
	}
	if strings.HasPrefix(descr, ">") != bigEndianHost {
		swapBytes(data, size)
	}
	order := make([]int, len(shape))
	for i := range order {
		order[i] = i
	}
	if header.Descr.Fortran {
		slices.Reverse(shape)
		slices.Reverse(order)
	}
	t := tensor.New(typ, shape...)
	if size == typ.Size() {
		copy(t.Bytes(), data)
	} else if err := narrow(aligned.Cast[float32](t.Bytes()), data, size); err != nil {
		return tensor.Tensor{}, err
	}
	t = t.Transpose(order...).Contiguous()
	return t, t.Err()
}

// splitHeader guards npyio, which trusts a header's length and panics on a damaged one.
func splitHeader(data []byte) (header npy.Header, rest []byte, err error) {
	const lengthAt = len(npy.Magic) + 2
	errDamaged := errors.New("the .npy header is damaged or cut short")
	if !bytes.HasPrefix(data, npy.Magic[:]) {
		return header, nil, errors.New("not a .npy file: save one array with numpy.save")
	}
	if len(data) < lengthAt+4 || data[len(npy.Magic)] > 1 && int64(binary.LittleEndian.Uint32(data[lengthAt:])) > int64(len(data)) {
		return header, nil, errDamaged
	}
	if data[len(npy.Magic)] == 3 {
		data[len(npy.Magic)] = 2 // the same for numbers, and the last that npyio knows
	}
	defer func() {
		if recover() != nil {
			err = errDamaged
		}
	}()
	buffer := bytes.NewBuffer(data)
	r, err := npy.NewReader(buffer)
	if err != nil {
		return header, nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return r.Header, buffer.Bytes(), nil
}

// narrow converts floats of 2 or 8 bytes.
func narrow(dst []float32, data []byte, size int) error {
	for i := range dst {
		if size == 2 {
			dst[i] = float16.Frombits(binary.NativeEndian.Uint16(data[2*i:])).Float32()
			continue
		}
		v := math.Float64frombits(binary.NativeEndian.Uint64(data[8*i:]))
		if math.Abs(v) > math.MaxFloat32 && !math.IsInf(v, 0) {
			return fmt.Errorf("value %d is %v, which float32 cannot hold", i, v)
		}
		dst[i] = float32(v)
	}
	return nil
}

func swapBytes(data []byte, size int) {
	for element := range slices.Chunk(data, size) {
		slices.Reverse(element)
	}
}

// Write saves t in format 1.0, little-endian and row-major. The file appears whole or not at all.
func Write(path string, t tensor.Tensor) error {
	if err := t.Err(); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s: not a regular file", path)
	}
	if err := maybe.WriteFile(path, encode(t), 0o666); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

// encode writes the header itself, since npyio gives a shape only to nested Go arrays.
func encode(t tensor.Tensor) []byte {
	var shape strings.Builder
	for _, n := range t.Shape() {
		fmt.Fprintf(&shape, "%d,", n)
	}
	header := fmt.Sprintf("{'descr': '<%s', 'fortran_order': False, 'shape': (%s), }", codes[t.Type()], shape.String())
	const preamble, alignment = len(npy.Magic) + 4, 64
	header += strings.Repeat(" ", alignment-1-(preamble+len(header))%alignment) + "\n"
	file := binary.LittleEndian.AppendUint16(append(npy.Magic[:], 1, 0), uint16(len(header)))
	file = slices.Concat(file, []byte(header), t.Contiguous().Bytes())
	if bigEndianHost {
		swapBytes(file[preamble+len(header):], t.Type().Size())
	}
	return file
}
