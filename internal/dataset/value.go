package dataset

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// Type is how a column's values are shown and exported.
type Type string

// The types. An ID is text, even when it is all digits.
const (
	Text    Type = "text"
	ID      Type = "id"
	Integer Type = "integer"
	Number  Type = "number"
	Money   Type = "money"
	Boolean Type = "boolean"
	Date    Type = "date"
	Time    Type = "time"
	JSON    Type = "json"
)

// Numeric reports whether values of the type are quantities.
func (t Type) Numeric() bool { return t == Integer || t == Number || t == Money }

func (t Type) temporal() bool { return t == Date || t == Time }

// Column describes the values at one place in a row.
type Column struct {
	Name  string `json:"name"`
	Label string `json:"label"`
	Type  Type   `json:"type"`

	sql string
}

// Value is one cell. Its text has a number's exact digits, true or false, a
// date as 2025-01-31, a time in RFC 3339 and the pipeline's zone, or JSON.
type Value struct {
	Text string
	Null bool
}

// respeller turns rows from PostgreSQL's spelling into that of Value. Its result lasts until the next call.
type respeller struct {
	columns []Column
	scratch []byte
}

var trueText, falseText = []byte("true"), []byte("false")

func (r *respeller) respell(row [][]byte) [][]byte {
	r.scratch = r.scratch[:0]
	for i := range r.columns {
		switch t := r.columns[i].Type; {
		case len(row[i]) == 0:
		case t == Boolean && row[i][0] == 't':
			row[i] = trueText
		case t == Boolean:
			row[i] = falseText
		case t == Time:
			start := len(r.scratch)
			r.scratch = appendRFC3339(r.scratch, row[i])
			row[i] = r.scratch[start:]
		}
	}
	return row
}

// appendRFC3339 respells 2025-01-31 08:00:00+08. Infinity stays as it is.
func appendRFC3339(dst, text []byte) []byte {
	date, clock, ok := bytes.Cut(text, []byte(" "))
	if !ok {
		return append(dst, text...)
	}
	dst = append(append(append(dst, date...), 'T'), clock...)
	if sign := clock[max(0, len(clock)-len("+08"))]; sign == '+' || sign == '-' {
		dst = append(dst, ":00"...)
	}
	return dst
}

func values(row [][]byte) []Value {
	list := make([]Value, len(row))
	for i, text := range row {
		list[i] = Value{Text: string(text), Null: text == nil}
	}
	return list
}

// AppendObject appends a row as a JSON object. A nil value is null.
func AppendObject(dst []byte, columns []Column, row [][]byte) []byte {
	dst = append(dst, '{')
	for i, c := range columns {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst, _ = jsontext.AppendQuote(dst, c.Name) // the server sends only valid UTF-8
		dst = append(dst, ':')
		switch text := row[i]; {
		case text == nil:
			dst = append(dst, "null"...)
		case c.Type == Boolean, c.Type == JSON, c.Type.Numeric() && jsontext.Value(text).IsValid():
			dst = append(dst, text...)
		default:
			dst, _ = jsontext.AppendQuote(dst, text)
		}
	}
	return append(dst, '}')
}

// objects is rows that marshal as an array of objects.
type objects struct {
	columns []Column
	rows    [][]Value
}

func (o objects) MarshalJSON() ([]byte, error) {
	out, texts := []byte("["), make([][]byte, len(o.columns))
	for n, row := range o.rows {
		for i, v := range row {
			if texts[i] = []byte(v.Text); v.Null {
				texts[i] = nil
			}
		}
		if n > 0 {
			out = append(out, ',')
		}
		out = AppendObject(out, o.columns, texts)
	}
	return append(out, ']'), nil
}
