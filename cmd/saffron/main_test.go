package main

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/saffron/saffron/internal/npy"
	. "github.com/saffron/saffron/internal/testkit"
	"github.com/saffron/saffron/quant"
	"github.com/saffron/saffron/tensor"
)

func saffron(args ...string) (status int, stdout, stderr string) {
	var out, errors strings.Builder
	return run(args, &out, &errors), out.String(), errors.String()
}

func jsonRows(t *testing.T, args ...string) (rows []map[string]any) {
	t.Helper()
	status, stdout, stderr := saffron(append(args, "--json")...)
	require.Zero(t, status, stderr)
	for line := range strings.Lines(stdout) {
		rows = append(rows, nil)
		require.NoError(t, json.Unmarshal([]byte(line), &rows[len(rows)-1]))
	}
	return rows
}

// inFolder moves to a new folder that holds the tensors as NAME.npy.
func inFolder(t *testing.T, tensors map[string]tensor.Tensor) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, x := range tensors {
		require.NoError(t, npy.Write(name+".npy", x))
	}
}

func TestHelpHasExamples(t *testing.T) {
	for _, command := range []string{"conv", "bench"} {
		status, stdout, _ := saffron(command, "--help")
		assert.Zero(t, status)
		assert.Contains(t, stdout, "Example:")
	}
}

func TestBench(t *testing.T) {
	rows := jsonRows(t, "bench", "--time", "0s", "--sparsity", "dense,4:16", "--layout", "nhwc", "--threads", "2", "ic32ih9oc16kh3sh2")
	require.Len(t, rows, 2)
	for i, algorithm := range []string{"direct", "sparse"} {
		assert.Subset(t, rows[i], map[string]any{"name": "ic32ih9oc16kh3sh2", "algorithm": algorithm, "exact": true})
		assert.Positive(t, rows[i]["us"])
		assert.NotEmpty(t, rows[i]["isa"])
	}
}

func TestBenchTotalsANetwork(t *testing.T) {
	if testing.Short() {
		t.Skip("too slow under an emulator")
	}
	rows, sum := jsonRows(t, "bench", "--time", "0s", "--no-check", "--sparsity", "4:16", "mobilenetv1"), 0.0
	total := rows[len(rows)-1]
	for _, row := range rows[:len(rows)-1] {
		us, _ := row["us"].(float64)
		count, _ := row["count"].(float64)
		sum += us * count
	}
	assert.Equal(t, "total", total["name"])
	assert.InDelta(t, sum, total["us"], 1)
	assert.NotContains(t, total, "exact")
}

func TestConvOnTrainedLayers(t *testing.T) {
	for _, folder := range Shared(t, "layers/trained") {
		var c map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(Must(os.ReadFile(filepath.Join(folder, "case.json"))), &c))
		out := filepath.Join(t.TempDir(), "y.npy")
		args := []string{"conv", "--out", out}
		for _, name := range []string{"weights", "input", "bn_gamma", "bn_beta", "bn_mean", "bn_var"} {
			args = append(args, "--"+strings.ReplaceAll(name, "_", "-"), filepath.Join(folder, name+".npy"))
		}
		for flag, key := range map[string]string{"stride": "stride", "dilation": "dilation", "pad": "pads", "epsilon": "epsilon", "activation": "activation"} {
			args = append(args, "--"+flag, strings.NewReplacer("[", "", "]", "", " ", "", `"`, "").Replace(string(c[key])))
		}
		row := jsonRows(t, args...)[0]
		sqnr := Must(quant.SQNR(Load(t, folder, "expected"), Must(npy.Read(out))))
		assert.Equal(t, true, row["exact"])
		assert.InDelta(t, sqnr, row["sqnr_db"], 0.01)
		assert.Greater(t, sqnr, 25.0, folder)
		assert.Equal(t, true, jsonRows(t, append(args, "--sparsity", "4:16", "--quantized")...)[0]["exact"])
		assert.Equal(t, tensor.Int8, Must(npy.Read(out)).Type())
	}
}

func TestConvOnIntegers(t *testing.T) {
	inFolder(t, map[string]tensor.Tensor{"w": tensor.Of([]int64{1, 1, -1}, 1, 1, 1, 3), "x": tensor.Of([]int64{129, 130, 131}, 1, 1, 3)})
	status, stdout, stderr := saffron(strings.Fields("conv --weights w.npy --input x.npy --out y.npy --pad 0,1 --input-zero 128")...)
	require.Zero(t, status, stderr)
	assert.Regexp(t, `exact +true`, stdout)
	Equal(t, tensor.Of([]int32{-1, 0, 5}, 1, 1, 3), Must(npy.Read("y.npy")))
}

func TestBadInputLeavesNoOutput(t *testing.T) {
	inFolder(t, map[string]tensor.Tensor{
		"w": tensor.Of([]float32{1, 2}, 1, 2, 1, 1), "nan": tensor.Of([]float32{1, float32(math.NaN())}, 1, 2, 1, 1),
		"int": tensor.Of([]int32{1, 2}, 1, 2, 1, 1), "wide": tensor.Of([]int32{1, 300}, 1, 2, 1, 1), "two": tensor.Of([]float32{1, 2}),
	})
	const conv = "conv --out y.npy --weights w.npy --input "
	for args, message := range map[string]string{
		"":                            "expected one of",
		"bench resnet19":              "the networks are",
		"bench --sparsity 5:7 vgg16":  "block size is 7",
		"bench --isa mmx":             "unknown ISA",
		"bench ic1000ih1000oc1kh1":    "over the limit of 268435456",
		conv + "absent.npy":           "absent.npy",
		conv + "nan.npy":              "nan.npy: element [0 1 0 0] is NaN",
		conv + "two.npy":              "input shape is 2",
		conv + "w.npy --bias two.npy": "bias has 2 values for 1",
		conv + "w.npy --bn-var w.npy": "must be used together",
		conv + "w.npy --pad 20000":    "over the limit of 268435456",
		conv + "w.npy --stride 0":     "--stride is [0]",
		conv + "w.npy --pad 1,2,3":    "--pad is [1 2 3]",
		conv + "w.npy --slope 0.1":    "for leaky ReLU only",
		conv + "w.npy --input-zero 1": "zero points are for integer",
		"conv --out y.npy --weights int.npy --input wide.npy":                  "wide.npy fits neither",
		"conv --out y.npy --weights int.npy --input int.npy --activation relu": "do not apply",
	} {
		status, stdout, stderr := saffron(strings.Fields(args)...)
		assert.Equal(t, 2, status, args)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, message)
		assert.NoFileExists(t, "y.npy")
	}
}
