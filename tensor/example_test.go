package tensor_test

import (
	"fmt"

	"github.com/saffron/saffron/tensor"
)

func Example() {
	x := tensor.Of([]int8{1, -2, 3, 40, 50, -128}, 2, 3)
	fmt.Println(x)
	fmt.Println(x.Transpose(1, 0).Slice(0, 1, 3))
	fmt.Println(x.Reshape(4, 2).Err())
	// Output:
	// int8 2x3
	// [[   1   -2    3]
	//  [  40   50 -128]]
	// int8 2x2
	// [[  -2   50]
	//  [   3 -128]]
	// tensor: shape 4x2 needs 8 elements, got 6
}

func ExampleTensor_String() {
	fmt.Println(tensor.Of([]float32{0.5, -1}))
	fmt.Println(tensor.New(tensor.Uint8, 2, 1, 1000))
	// Output:
	// float32 2 [0.5  -1]
	// uint8 2x1x1000
	// [[[0 0 0 ... 0 0 0]]
	//
	//  [[0 0 0 ... 0 0 0]]]
}
