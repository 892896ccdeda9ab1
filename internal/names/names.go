// Package names turns small enumerations into text and back.
package names

import (
	"fmt"
	"slices"
	"strings"
)

// Table lists the names of an enumeration's values, from 0 up.
type Table[E ~uint8] struct {
	Kind  string // what a value is called in an error
	Names []string
}

// Name returns the name of e, or its number if it has none.
func (t Table[E]) Name(e E) string {
	if int(e) >= len(t.Names) {
		return fmt.Sprintf("%s(%d)", t.Kind, e)
	}
	return t.Names[e]
}

// Check reports an e that has no name.
func (t Table[E]) Check(e E) error {
	if int(e) >= len(t.Names) {
		return fmt.Errorf("unknown %s %d", t.Kind, e)
	}
	return nil
}

// Parse sets e to the value that text names, in either case.
func (t Table[E]) Parse(e *E, text []byte) error {
	i := slices.Index(t.Names, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("unknown %s %q: want one of %s", t.Kind, text, strings.Join(t.Names, ", "))
	}
	*e = E(i)
	return nil
}
