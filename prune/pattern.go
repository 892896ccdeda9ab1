// Package prune makes weights sparse in the way that the kernels and the accelerator exploit: in
// every block of tn input channels, at one output channel and one tap, at most dn weights are not 0.
//
// Weights are OIHW, or any shape that starts with output and input channels, such as OI. Blocks run
// along the input channels, from channel 0; the last block may be short.
package prune

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// Pattern keeps DN of every TN input channels. TN is 4, 8, 16, 32 or 64, and DN is from 1 to TN.
// The zero value is dense: it keeps everything.
type Pattern struct{ DN, TN int }

var blockSizes = []int{4, 8, 16, 32, 64}

// Check reports a pattern that is not allowed.
func (p Pattern) Check() error {
	switch {
	case p == Pattern{}:
		return nil
	case !slices.Contains(blockSizes, p.TN):
		return fmt.Errorf("prune: pattern %v: block size is %d, want one of %v", p, p.TN, blockSizes)
	case p.DN < 1 || p.DN > p.TN:
		return fmt.Errorf("prune: pattern %v keeps %d weights, want 1 to %d", p, p.DN, p.TN)
	}
	return nil
}

// Dense reports whether p keeps every weight.
func (p Pattern) Dense() bool { return p.DN == p.TN }

// IndexBits returns the width of a position in a block: log2(TN).
func (p Pattern) IndexBits() int { return bits.Len(uint(max(p.TN, 1) - 1)) }

// String returns "dn:tn", or "dense" for the zero value.
func (p Pattern) String() string {
	if p == (Pattern{}) {
		return "dense"
	}
	return fmt.Sprintf("%d:%d", p.DN, p.TN)
}

// UnmarshalText reads what [Pattern.String] writes.
func (p *Pattern) UnmarshalText(text []byte) error {
	var parsed Pattern
	if s := string(text); s != "dense" {
		dn, tn, _ := strings.Cut(s, ":")
		var errDN, errTN error
		parsed.DN, errDN = strconv.Atoi(dn)
		parsed.TN, errTN = strconv.Atoi(tn)
		if errDN != nil || errTN != nil || parsed == (Pattern{}) {
			return fmt.Errorf(`prune: pattern %q: want dn:tn, such as 4:16, or "dense"`, s)
		}
	}
	if err := parsed.Check(); err != nil {
		return err
	}
	*p = parsed
	return nil
}
