package quant

import "github.com/saffron/saffron/internal/names"

// Activation is a function that requantization can absorb.
type Activation uint8

// The activations.
const (
	Linear    Activation = iota // x
	ReLU                        // max(x, 0)
	ReLU6                       // min(max(x, 0), 6)
	LeakyReLU                   // x, or slope*x where x < 0
)

var activations = names.Table[Activation]{Kind: "activation", Names: []string{"none", "relu", "relu6", "leaky"}}

func (a Activation) String() string { return activations.Name(a) }

// UnmarshalText reads "none", "relu", "relu6" or "leaky".
func (a *Activation) UnmarshalText(text []byte) error { return activations.Parse(a, text) }

// Apply returns the activation of a real value. Only LeakyReLU uses the slope.
func (a Activation) Apply(x, slope float32) float32 {
	switch {
	case a == ReLU:
		return max(x, 0)
	case a == ReLU6:
		return min(max(x, 0), 6)
	case a == LeakyReLU && x < 0:
		return slope * x
	}
	return x
}
