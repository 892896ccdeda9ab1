package quant_test

import (
	"fmt"
	"log"

	"github.com/saffron/saffron/quant"
	"github.com/saffron/saffron/tensor"
)

func ExampleScheme_Fit() {
	x := tensor.Of([]float32{-0.5, 0, 1, 2.05})
	p, err := quant.Scheme{}.Fit("x", x)
	if err != nil {
		log.Fatal(err)
	}
	q, err := p.Quantize(x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Scale, p.Zero, q)
	// Output: 0.01 -78 int8 4 [-128  -78   22  127]
}

// A requantizer in RTL with a 16-bit multiplier, a 5-bit shift that truncates, and a ReLU.
func ExampleRequant() {
	r := quant.Requant{
		Params:   quant.Params{Type: tensor.Int8},
		Rule:     quant.Fixed,
		Format:   quant.Format{MultiplierBits: 16, ShiftBits: 5, Rounding: quant.Floor},
		Channels: []quant.Channel{{Bias: 100, Multiplier: 20000, Shift: 22}},
		Clip:     &quant.Clip{Min: 0, Max: 127},
	}
	if err := r.Check(1); err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Apply(0, -5000), r.Apply(0, 5000), r.Apply(0, 50000))
	// Output: 0 24 127
}
