package nets

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The totals are the networks' well-known ones, less their fully connected layers.
func TestSizes(t *testing.T) {
	for name, want := range map[string]struct {
		layers   int
		millions float64
	}{"vgg16": {13, 15347}, "resnet18": {20, 1814}, "resnet50": {53, 4087}, "mobilenetv1": {27, 568}, "mobilenetv2": {52, 299}, "ssd-mobilenetv1": {47, 1147}} {
		layers, err := Layers(name)
		require.NoError(t, err)
		count, work := 0, int64(0)
		for _, l := range layers {
			count, work = count+l.Count, work+int64(l.Count)*l.MultiplyAdds()
		}
		assert.Equal(t, want.layers, count, name)
		assert.InEpsilon(t, want.millions, float64(work)/1e6, 0.005, name)
	}
}
