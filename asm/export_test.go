package asm

// MultiplyGo is the twin of a multiply kernel with any tier's number of lanes.
var MultiplyGo = multiplyGo

// Vectorized reports whether o runs on a tier's finish kernel.
func (o *Output) Vectorized() bool { return !o.scalar }
