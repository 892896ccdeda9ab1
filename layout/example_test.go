package layout_test

import (
	"fmt"
	"log"

	"github.com/saffron/saffron/layout"
	"github.com/saffron/saffron/tensor"
)

func ExampleLayout_Arrange() {
	rgb := tensor.Of([]uint8{1, 2, 10, 20, 100, 200}, 1, 3, 1, 2)
	blocked, err := layout.Blocked(4).Arrange(rgb)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v %d\n", blocked.Shape(), blocked.Bytes())
	// Output: 1x1x1x2x4 [1 10 100 0 2 20 200 0]
}

func ExampleEngine_Arrange() {
	w := tensor.Of([]int8{0, -7, 0, 5, 0, 0, 9, 0}, 2, 4, 1, 1)
	image, err := layout.Engine{TM: 2, TN: 4, DN: 2}.Arrange(w)
	if err != nil {
		log.Fatal(err)
	}
	entries, err := tensor.Data[uint16](image)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v %03x\n", image.Shape(), entries)
	// Output: 1x1x2x2 [1f9 305 209 000]
}
