// Package nets lists the convolutions of well-known networks, at batch 1.
package nets

import (
	"fmt"
	"maps"
	"slices"

	"github.com/saffron/saffron/conv"
	"github.com/saffron/saffron/internal/div"
	"github.com/saffron/saffron/tensor"
)

// Layer is a shape of convolution, and how many times a network has it.
type Layer struct {
	conv.Problem
	Count int
}

var networks = map[string]func(*builder){
	"vgg16": vgg16, "resnet18": resnet18, "resnet50": resnet50,
	"mobilenetv1": mobileNetV1, "mobilenetv2": mobileNetV2, "ssd-mobilenetv1": ssdMobileNetV1,
}

// Names returns the names of the networks, sorted.
func Names() []string { return slices.Sorted(maps.Keys(networks)) }

// Layers returns the distinct layers of the network with that name, in order of first use, or else the
// one layer that the name describes in the notation of [conv.Problem].
func Layers(name string) ([]Layer, error) {
	if build, ok := networks[name]; ok {
		b := builder{feature: feature{channels: 3, side: 224}}
		build(&b)
		return b.layers, nil
	}
	p, err := conv.ParseProblem(name)
	if err != nil {
		return nil, fmt.Errorf("%w (the networks are %v)", err, Names())
	}
	return []Layer{{p, 1}}, nil
}

// feature is a square feature map.
type feature struct{ channels, side int }

type builder struct {
	feature // the latest
	layers  []Layer
}

// branch adds a convolution of the latest feature map, padded by half its kernel, and returns its output.
func (b *builder) branch(outputs, kernel, stride, groups int) feature {
	pad := kernel / 2
	p := conv.Problem{
		Window: conv.Window{Stride: [2]int{stride, stride}, Pad: [4]int{pad, pad, pad, pad}},
		Groups: groups, Input: tensor.Shape{1, b.channels, b.side, b.side}, Weights: tensor.Shape{outputs, b.channels / groups, kernel, kernel},
	}
	if i := slices.IndexFunc(b.layers, func(l Layer) bool { return l.String() == p.String() }); i >= 0 {
		b.layers[i].Count++
	} else {
		b.layers = append(b.layers, Layer{p, 1})
	}
	return feature{outputs, div.Ceil(b.side, stride)}
}

func (b *builder) conv(outputs, kernel, stride int) { b.feature = b.branch(outputs, kernel, stride, 1) }

func (b *builder) depthwise(stride int) { b.feature = b.branch(b.channels, 3, stride, b.channels) }

func (b *builder) pool() { b.side /= 2 }

// stage is repeated blocks, of which only the first has the stride.
type stage struct{ channels, blocks, stride int }

func (b *builder) stages(block func(channels, stride int), stages ...stage) {
	for _, s := range stages {
		block(s.channels, s.stride)
		for range s.blocks - 1 {
			block(s.channels, 1)
		}
	}
}

func vgg16(b *builder) {
	for _, s := range []stage{{64, 2, 1}, {128, 2, 1}, {256, 3, 1}, {512, 3, 1}, {512, 3, 1}} {
		b.stages(func(channels, stride int) { b.conv(channels, 3, stride) }, s)
		b.pool()
	}
}

func (b *builder) resnet(blocks [4]int, expansion int, body func(channels, stride int)) {
	b.conv(64, 7, 2)
	b.pool()
	b.stages(func(channels, stride int) {
		if stride > 1 || b.channels != channels*expansion {
			b.branch(channels*expansion, 1, stride, 1)
		}
		body(channels, stride)
	}, stage{64, blocks[0], 1}, stage{128, blocks[1], 2}, stage{256, blocks[2], 2}, stage{512, blocks[3], 2})
}

func resnet18(b *builder) {
	b.resnet([4]int{2, 2, 2, 2}, 1, func(channels, stride int) {
		b.conv(channels, 3, stride)
		b.conv(channels, 3, 1)
	})
}

// resnet50 has the stride on the 3x3 layer, as in torchvision.
func resnet50(b *builder) {
	b.resnet([4]int{3, 4, 6, 3}, 4, func(channels, stride int) {
		b.conv(channels, 1, 1)
		b.conv(channels, 3, stride)
		b.conv(4*channels, 1, 1)
	})
}

func (b *builder) separable(channels, stride int) {
	b.depthwise(stride)
	b.conv(channels, 1, 1)
}

// mobileNetTrunk calls tap on the two feature maps that SSD reads.
func (b *builder) mobileNetTrunk(tap func()) {
	b.conv(32, 3, 2)
	b.stages(b.separable, stage{64, 1, 1}, stage{128, 2, 2}, stage{256, 2, 2}, stage{512, 6, 2})
	tap()
	b.stages(b.separable, stage{1024, 2, 2})
	tap()
}

func mobileNetV1(b *builder) { b.mobileNetTrunk(func() {}) }

func mobileNetV2(b *builder) {
	b.conv(32, 3, 2)
	b.separable(16, 1)
	b.stages(func(channels, stride int) {
		b.conv(6*b.channels, 1, 1)
		b.separable(channels, stride)
	}, stage{24, 2, 2}, stage{32, 3, 2}, stage{64, 4, 2}, stage{96, 3, 1}, stage{160, 3, 2}, stage{320, 1, 1})
	b.conv(1280, 1, 1)
}

// ssdMobileNetV1 is the 300x300 detector for PASCAL VOC's 20 classes and the background.
func ssdMobileNetV1(b *builder) {
	b.side = 300
	anchors := 3
	head := func() {
		b.branch(4*anchors, 1, 1, 1)
		b.branch(21*anchors, 1, 1, 1)
		anchors = 6
	}
	b.mobileNetTrunk(head)
	for _, channels := range []int{512, 256, 256, 128} {
		b.conv(channels/2, 1, 1)
		b.conv(channels, 3, 2)
		head()
	}
}
