// Package cell is one value of a row, as the normalizer hands it to the loader.
// A cell points into its row's text, so most values are never copied.
package cell

import (
	"iter"

	"github.com/sluice/sluice/proto/sluicev1"
)

// Kind is a value's JSON type. The numbers are part of the message format.
type Kind uint8

// The kinds of value. A null has no cell, so Null is what an absent one reads as.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

const (
	kindBits = 3
	stride   = 3
)

// Value is a cell's content. The Text of a String is decoded: valid UTF-8 with
// no quotes, escapes or NUL. Any other Text is JSON as the source wrote it.
type Value struct {
	Kind Kind
	Text []byte
}

// Append adds a cell whose value is size bytes of the row's text, from start.
func Append(cells []uint32, field int, kind Kind, start, size int) []uint32 {
	return append(cells, uint32(field)<<kindBits|uint32(kind), uint32(start), uint32(size))
}

// All yields each cell of a row, with the index of its field.
func All(row *sluicev1.Row) iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		for cells := row.GetCells(); len(cells) >= stride; cells = cells[stride:] {
			value := Value{Kind(cells[0] & (1<<kindBits - 1)), row.GetText()[cells[1] : cells[1]+cells[2]]}
			if !yield(int(cells[0]>>kindBits), value) {
				return
			}
		}
	}
}

// Payload returns a row's record.
func Payload(row *sluicev1.Row) []byte {
	return row.GetText()[:row.GetPayloadSize()]
}
