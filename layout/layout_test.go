package layout_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/layout"
	"github.com/saffron/saffron/tensor"
)

func TestOffsets(t *testing.T) {
	const channels, h, w = 21, 3, 5
	shape := tensor.Shape{6, channels, h, w}
	for tag, formula := range map[string]func(n, c, y, x int) int{
		"NCHW":     func(n, c, y, x int) int { return ((n*channels+c)*h+y)*w + x },
		"ohwi":     func(n, c, y, x int) int { return ((n*h+y)*w+x)*channels + c },
		"HWIO":     func(n, c, y, x int) int { return ((y*w+x)*channels+c)*6 + n },
		"NC/16":    func(n, c, y, x int) int { return (((n*2+c/16)*h+y)*w+x)*16 + c%16 },
		"OIhw8i4o": func(n, c, y, x int) int { return ((((n/4*3+c/8)*h+y)*w+x)*8+c%8)*4 + n%4 },
		"OIhw2i4o4i": func(n, c, y, x int) int {
			return (((((n/4*3+c/8)*h+y)*w+x)*2+c/4%2)*4+n%4)*4 + c%4
		},
	} {
		l, values := Must(layout.Parse(tag)), make([]int32, shape.Len())
		for i := range values {
			values[i] = int32(i + 1)
		}
		x := tensor.Of(values, shape...)
		arranged := Must(l.Arrange(x))
		for i, v := range values {
			index := [4]int(shape.Index(i))
			want := formula(index[0], index[1], index[2], index[3])
			require.Equal(t, want, Must(l.Offset(shape, index)), tag)
			require.Equal(t, v, Values[int32](arranged)[want], tag)
		}
		Equal(t, x, Must(l.Restore(arranged, shape)))
	}
	_, err := layout.NCHW.Offset(shape, [4]int{0, channels, 0, 0})
	require.ErrorContains(t, err, "outside shape")
}

func TestParse(t *testing.T) {
	assert.Equal(t, layout.NCHW, Must(layout.Parse("OIHW")))
	assert.Equal(t, layout.Blocked(8), Must(layout.Parse("nChw8c")))
	for tag, message := range map[string]string{
		"": "each of the axes", "nchh": "each of the axes", "ncdhw": `at "dhw"`, "nchw16": `at "16"`, "n4cchw": "before its axis",
		"nc/0": "block size is 0", "nchw99999999999999999999c": "block size is", "nchw999c999c": "multiply to more",
	} {
		_, err := layout.Parse(tag)
		require.ErrorContains(t, err, message)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("OIhw4i16o4i")
	f.Add("nc/16")
	f.Fuzz(func(t *testing.T, tag string) {
		l, err := layout.Parse(tag)
		if err != nil {
			return
		}
		require.Equal(t, l, Must(layout.Parse(l.String())))
		x := tensor.Of([]int8{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, 1, 3, 2, 2)
		if shape, err := l.Shape(x.Shape()); err == nil && shape.Len() < 1<<16 {
			Equal(t, byDefinition(l, x, 0), Must(l.Arrange(x)))
		}
	})
}
