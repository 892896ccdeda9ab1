package prune_test

import (
	"fmt"
	"log"

	"github.com/saffron/saffron/prune"
	"github.com/saffron/saffron/tensor"
)

func Example() {
	p := prune.Pattern{DN: 2, TN: 4}
	w, err := p.Prune(tensor.Of([]int8{1, -7, 2, 5, 3, 3, 3, 0}, 1, 8))
	if err != nil {
		log.Fatal(err)
	}
	entries, err := p.Encode(w)
	if err != nil {
		log.Fatal(err)
	}
	stream, err := p.Pack(entries)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(w)
	fmt.Printf("% x\n", stream)
	// Output:
	// int8 1x8
	// [[ 0 -7  0  5  3  3  0  0]]
	// f9 15 3c c0 40
}
