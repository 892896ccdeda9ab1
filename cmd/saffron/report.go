package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// report prints results, as tables or as JSON lines.
type report struct {
	out, progress io.Writer
	json          bool
}

// field is a JSON key or a column's heading, with its value. A nil value is left out.
type field struct {
	key   string
	value any
}

type row []field

// table prints rows that have the same keys.
func (r *report) table(rows ...row) error {
	if r.json {
		return r.jsonLines(rows)
	}
	w := tabwriter.NewWriter(r.out, 0, 0, 2, ' ', 0)
	for i, fields := range rows {
		var keys, values []string
		for _, f := range fields {
			keys, values = append(keys, f.key), append(values, text(f.value))
		}
		if i == 0 {
			fmt.Fprintln(w, strings.Join(keys, "\t"))
		}
		fmt.Fprintln(w, strings.Join(values, "\t"))
	}
	return w.Flush()
}

// record prints one row, with a line for each field.
func (r *report) record(fields row) error {
	if r.json {
		return r.jsonLines([]row{fields})
	}
	w := tabwriter.NewWriter(r.out, 0, 0, 2, ' ', 0)
	for _, f := range fields {
		if f.value != nil {
			fmt.Fprintf(w, "%s\t%s\n", f.key, text(f.value))
		}
	}
	return w.Flush()
}

func (r *report) jsonLines(rows []row) error {
	for _, fields := range rows {
		object := map[string]any{}
		for _, f := range fields {
			_, number := f.value.(json.Number)
			if s, ok := f.value.(fmt.Stringer); ok && !number {
				object[f.key] = s.String()
			} else if f.value != nil {
				object[f.key] = f.value
			}
		}
		if err := json.NewEncoder(r.out).Encode(object); err != nil {
			return err
		}
	}
	return nil
}

// text formats a value for a table. Text that could break the table, or drive a terminal, is quoted.
func text(value any) string {
	if value == nil {
		return "-"
	}
	s := fmt.Sprint(value)
	if strings.ContainsFunc(s, unicode.IsControl) {
		return strconv.Quote(s)
	}
	return s
}

// figure rounds a measurement to two decimals. One that is not finite is left out, as JSON has no form for it.
func figure(v float64) any {
	if math.IsInf(v, 0) || math.IsNaN(v) {
		return nil
	}
	return json.Number(strconv.FormatFloat(v, 'f', 2, 64))
}
