// Package document reads JSON without copying or converting it. One pass checks
// a body and notes where each value lies; numbers keep the digits that the
// source wrote.
//
// The grammar is strict, except that an escaped lone surrogate is accepted and
// reads as U+FFFD. Where an object repeats a key, the last one wins.
package document

import (
	"iter"

	"github.com/sluice/sluice/internal/cell"
)

// Value is one value of a parsed body. It is safe for concurrent use. The zero
// Value is a null with no text.
type Value struct {
	doc *document
	at  uint32
}

// document is a body and a token for each of its keys and values, in order.
type document struct {
	body   []byte
	tokens []token
}

// token is the bytes of a key or a scalar, packed so that a walk over values
// never has to touch the body. An array or object has two tokens: the end of
// the opening one is the index of the closing one.
type token struct {
	head uint32 // the start, shifted left, and the kind
	tail uint32 // the end, and the escaped bit
}

const (
	kindBits = 3
	// escaped marks a string that holds a backslash.
	escaped = 1 << 31
)

func newToken(kind cell.Kind, start, end int) token {
	return token{uint32(start)<<kindBits | uint32(kind), uint32(end)}
}

func (t token) kind() cell.Kind { return cell.Kind(t.head & (1<<kindBits - 1)) }
func (t token) start() int      { return int(t.head >> kindBits) }
func (t token) end() int        { return int(t.tail &^ escaped) }
func (t token) opens() bool     { return t.kind() >= cell.Array }

// Kind returns the value's JSON type.
func (v Value) Kind() cell.Kind {
	if v.doc == nil {
		return cell.Null
	}
	return v.doc.tokens[v.at].kind()
}

// Span returns the offsets of the value's first byte, and of the byte after its
// last, in the body given to [Parse].
func (v Value) Span() (start, end int) {
	if v.doc == nil {
		return 0, 0
	}
	return v.doc.span(v.at)
}

// Raw returns the value as written. The bytes are the body's own.
func (v Value) Raw() []byte {
	if v.doc == nil {
		return nil
	}
	start, end := v.doc.span(v.at)
	return v.doc.body[start:end:end]
}

// Items yields the elements of an array, and nothing for any other kind.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.Kind() != cell.Array {
			return
		}
		for at, end := v.at+1, v.doc.last(v.at); at < end; at = v.doc.last(at) + 1 {
			if !yield(Value{v.doc, at}) {
				return
			}
		}
	}
}

// Members yields the keys and values of an object, and nothing for any other
// kind. A repeated key comes once, in its last place.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		last := map[string]Value{}
		for key, value := range v.Pairs() {
			last[key.Text()] = value
		}
		for key, value := range v.Pairs() {
			if name := key.Text(); last[name] == value && !yield(name, value) {
				return
			}
		}
	}
}

// Pairs is [Value.Members] without allocation: keys are not decoded, and a
// repeated key comes each time that it was written.
func (v Value) Pairs() iter.Seq2[Value, Value] {
	return func(yield func(key, value Value) bool) {
		if v.Kind() != cell.Object {
			return
		}
		for at, end := v.at+1, v.doc.last(v.at); at < end; at = v.doc.last(at+1) + 1 {
			if !yield(Value{v.doc, at}, Value{v.doc, at + 1}) {
				return
			}
		}
	}
}

// last returns the index of the last token of the value that starts at a token.
func (d *document) last(at uint32) uint32 {
	if t := d.tokens[at]; t.opens() {
		return t.tail
	}
	return at
}

func (d *document) span(at uint32) (start, end int) {
	t := d.tokens[at]
	start = t.start()
	if t.opens() {
		t = d.tokens[t.tail]
	}
	return start, t.end()
}
