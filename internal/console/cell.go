package console

import (
	"strings"
	"time"

	"github.com/sluice/sluice/internal/dataset"
)

// cell is a value with what it takes to draw it.
type cell struct {
	Label, Text   string
	Null, Numeric bool
}

func cells(columns []dataset.Column, row []dataset.Value) []cell {
	list := make([]cell, len(row))
	for i, v := range row {
		list[i] = cell{columns[i].Label, shown(columns[i].Type, v.Text), v.Null, columns[i].Type.Numeric()}
	}
	return list
}

// maxCell is how many characters of a value are drawn. An export has them all.
const maxCell = 300

// shown spells a value for people. A number keeps every digit.
func shown(t dataset.Type, text string) string {
	switch {
	case t.Numeric():
		return grouped(text, t == dataset.Money)
	case t == dataset.Time && len(text) >= len(time.DateTime):
		return strings.Replace(text[:len(time.DateTime)], "T", " ", 1)
	}
	return cut(maxCell, text)
}

// grouped puts commas between a number's thousands, and gives money its cents.
func grouped(number string, cents bool) string {
	whole, fraction, _ := strings.Cut(number, ".")
	digits := strings.TrimPrefix(whole, "-")
	if digits == "" || strings.Trim(digits+fraction, "0123456789") != "" {
		return number // NaN, or with an exponent
	}
	out := []byte(whole[:len(whole)-len(digits)])
	for i := range len(digits) {
		if i > 0 && (len(digits)-i)%3 == 0 {
			out = append(out, ',')
		}
		out = append(out, digits[i])
	}
	if cents {
		fraction += "00"[min(2, len(fraction)):]
	}
	return strings.TrimSuffix(string(out)+"."+fraction, ".")
}
