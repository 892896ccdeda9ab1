// Package testkit is what the tests of several packages share.
package testkit

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/saffron/saffron/internal/npy"
	"github.com/saffron/saffron/tensor"
)

// Shared returns the folders inside one of outside test data, such as "layers/trained". The data lies in
// shared/data beside the repository, or for an emulator in a copy under the package's testdata/shared.
// Without it the test is skipped, or fails in CI.
func Shared(t testing.TB, folder string) []string {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	for _, root := range []string{filepath.Join(source, "../../../../shared/data"), "testdata/shared"} {
		entries, _ := os.ReadDir(filepath.Join(root, folder))
		var cases []string
		for _, e := range entries {
			if e.IsDir() {
				cases = append(cases, filepath.Join(root, folder, e.Name()))
			}
		}
		if len(cases) > 0 {
			return cases
		}
	}
	// Only variables that start with SAFFRON_ reach the AVX-512 emulator.
	if os.Getenv("CI") == "true" || os.Getenv("SAFFRON_CI") == "true" {
		t.Fatalf("outside test data shared/data/%s is missing", folder)
	}
	t.Skipf("outside test data shared/data/%s is not beside the repository", folder)
	return nil
}

// Load reads the .npy file with that name in a folder.
func Load(t testing.TB, folder, name string) tensor.Tensor {
	t.Helper()
	x, err := npy.Read(filepath.Join(folder, name+".npy"))
	require.NoError(t, err)
	return x
}
