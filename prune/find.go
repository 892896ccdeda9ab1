package prune

import "github.com/saffron/saffron/tensor"

// Find returns the pattern that holds every non-zero weight of w and keeps the fewest. Of patterns
// that keep equally many it returns the one with the smallest block, which has the shortest indices.
// If none drops anything it returns the zero Pattern.
func Find(w tensor.Tensor) (Pattern, error) {
	size, err := magnitudes(w)
	if err != nil {
		return Pattern{}, err
	}
	inputs := w.Dim(1)
	best, fewest := Pattern{}, inputs
	for _, tn := range blockSizes {
		dn := max(fullestBlock(size, w.Shape(), tn), 1)
		if kept := inputs/tn*dn + min(inputs%tn, dn); kept < fewest {
			best, fewest = Pattern{dn, tn}, kept
		}
	}
	return best, nil
}

// Fits reports whether no block of w has more than DN weights that are not 0.
func (p Pattern) Fits(w tensor.Tensor) (bool, error) {
	if err := p.Check(); err != nil {
		return false, err
	}
	size, err := magnitudes(w)
	return err == nil && (p.Dense() || fullestBlock(size, w.Shape(), p.TN) <= p.DN), err
}

func fullestBlock(size []float32, shape tensor.Shape, tn int) (most int) {
	for b := range blocks(shape, tn) {
		count := 0
		for i := range b.count {
			if size[b.at(i)] != 0 {
				count++
			}
		}
		most = max(most, count)
	}
	return most
}
