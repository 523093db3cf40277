// Package cell is one value of a row, as the normalizer hands it to the loader.
// A cell points into its row's text, so most values are never copied.
package cell

import (
	"encoding/binary"
	"iter"
	"slices"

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

const kindBits = 3

// Value is a cell's content. The Text of a String is decoded: valid UTF-8 with
// no quotes, escapes or NUL. Any other Text is JSON as the source wrote it.
type Value struct {
	Kind Kind
	Text []byte
}

// Cells are those of a row in the making. Each is placed by its distance from
// the one before, which most rows have in common, so that they compress well.
type Cells struct {
	Encoded []byte
	end     int
}

// Of returns a row's cells, for more to be added. That does not change the row.
func Of(row *sluicev1.Row) Cells {
	c := Cells{Encoded: slices.Clip(row.GetCells())}
	for at := 0; at < len(c.Encoded); {
		var gap, size int
		_, at = varint(c.Encoded, at)
		gap, at = varint(c.Encoded, at)
		size, at = varint(c.Encoded, at)
		c.end += signed(gap) + size
	}
	return c
}

// Add adds a cell whose value is size bytes of the row's text, from start.
func (c *Cells) Add(field int, kind Kind, start, size int) {
	cells := binary.AppendUvarint(c.Encoded, uint64(field)<<kindBits|uint64(kind))
	c.Encoded, c.end = binary.AppendUvarint(binary.AppendVarint(cells, int64(start-c.end)), uint64(size)), start+size
}

// All yields each cell of a row, with the index of its field.
func All(row *sluicev1.Row) iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		cells, text := row.GetCells(), row.GetText()
		for at, end := 0, 0; at < len(cells); {
			var head, gap, size int
			head, at = varint(cells, at)
			gap, at = varint(cells, at)
			size, at = varint(cells, at)
			end += signed(gap) + size
			if !yield(head>>kindBits, Value{Kind(head & (1<<kindBits - 1)), text[end-size : end]}) {
				return
			}
		}
	}
}

// Sound reports whether a row's payload and cells lie within its text, and its
// cells within so many fields. The rest of this package takes that for granted.
func Sound(row *sluicev1.Row, fields int) bool {
	cells, text := row.GetCells(), len(row.GetText())
	if int(row.GetPayloadSize()) > text || len(cells) > 0 && cells[len(cells)-1] >= 0x80 {
		return false
	}
	for at, end := 0, 0; at < len(cells); {
		var head, gap, size int
		if head, at = varint(cells, at); at == len(cells) {
			return false
		}
		if gap, at = varint(cells, at); at == len(cells) {
			return false
		}
		size, at = varint(cells, at)
		end += signed(gap) + size
		if uint(head>>kindBits) >= uint(fields) || uint(end) > uint(text) || uint(size) > uint(end) {
			return false
		}
	}
	return true
}

// signed returns the number that binary.AppendVarint wrote as n.
func signed(n int) int { return n>>1 ^ -(n & 1) }

// varint is binary.Uvarint, less the checks that keep that from being inlined.
func varint(cells []byte, at int) (n, next int) {
	for shift := 0; ; shift += 7 {
		b := cells[at]
		if n, at = n|int(b&0x7f)<<shift, at+1; b < 0x80 {
			return n, at
		}
	}
}

// Payload returns a row's record.
func Payload(row *sluicev1.Row) []byte {
	return row.GetText()[:row.GetPayloadSize()]
}
