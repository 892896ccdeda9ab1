package conv_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/saffron/saffron/conv"
	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/tensor"
)

func TestProblemNotation(t *testing.T) {
	for text, out := range map[string]tensor.Shape{
		"ic64ih56oc64kh3ph1":          {1, 64, 56, 56},
		"g32ic32ih112oc32kh3sh2ph1":   {1, 32, 56, 56},
		"ic256ih32oc256kh3ph6dh5":     {1, 256, 32, 32},
		"mb8ic3ih17iw9oc5kh1kw7pw3":   {8, 5, 17, 9},
		"ic3ih224oc32oh112kh3sh2":     {1, 32, 112, 112},
		"t1ic8ih5oc4oh10kh3sh2ph1":    {1, 4, 10, 10},
		"ic3ih8iw9oc2oh4ow4kh3sh2":    {1, 2, 4, 4},
		"ic2ih9oc2kh3sh2sw1ph1pw0dw1": {1, 2, 5, 5},
	} {
		p := Must(conv.ParseProblem(text))
		assert.Equal(t, out, Must(p.Output()), text)
		assert.Equal(t, text, p.String())
	}
	assert.Equal(t, "ic3ih8oc4kh3", Must(conv.ParseProblem("g1mb1_ic3ih8_oc4oh6_kh3sh1ph0dh0")).String())
	assert.EqualValues(t, 115_605_504, Must(conv.ParseProblem("ic64ih56oc64kh3ph1")).MultiplyAdds())

	for text, message := range map[string]string{
		"": "ic is missing", "ic3ih8oc4": "kh is missing", "ic3ih8oc4kh3x1": `at "x1"`, "ic3ic3": "ic is given twice",
		"ic3ih8oc4kh3sh0": "sh is 0", "ic99999999999999999999": "want 1 to", "g2ic3ih8oc4kh3": "2 groups do not divide",
		"ic3ih8oc4oh2kh3": "at least 6x6", "ic3ih2oc4kh3": "no output", "ic100000ih100000oc1kh1": "over the limit",
	} {
		_, err := conv.ParseProblem(text)
		require.ErrorContains(t, err, message)
	}
}

func checkNotation(t require.TestingT, p conv.Problem) {
	again, err := conv.ParseProblem(p.String())
	require.NoError(t, err)
	require.Equal(t, Must(p.Output()), Must(again.Output()))
	again.Pad[2], again.Pad[3] = p.Pad[2], p.Pad[3] // padding that no tap reaches is not kept
	require.Equal(t, p, again)
}

func TestProblemsPrintAndParse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkNotation(t, randomProblem(Random(t), 1<<30)) })
}

func FuzzParseProblem(f *testing.F) {
	f.Add("g32ic32ih112oc32kh3sh2ph1")
	f.Add("t1mb2ic8ih5iw7oc4oh10kh3sh2ph-1dh2")
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := conv.ParseProblem(text); err == nil {
			checkNotation(t, p)
		}
	})
}
