package column

import (
	"bytes"
	"cmp"
	"slices"
)

// A Sorter writes JSON objects as jsonb, with their members in the order in
// which jsonb keeps them: shorter keys first, and then by bytes. PostgreSQL
// sorts any other order anew for each value, and slowly. A Sorter does so once
// for successive objects that have the same keys.
//
// The zero Sorter is ready for use.
type Sorter struct {
	// heads are the last object's members up to the end of their keys, and order their places in jsonb.
	heads   [][]byte
	order   []int
	members [][]byte
}

// Append appends valid JSON, which must outlive the Sorter, in jsonb's binary
// form. Unlike [Type.Append] it neither mends nor checks it.
func (s *Sorter) Append(dst, text []byte) []byte {
	if dst = append(dst, jsonbVersion); !s.split(text) {
		return append(dst, text...)
	}
	separator := byte('{')
	for _, i := range s.order {
		dst, separator = append(append(dst, separator), s.members[i]...), ','
	}
	return append(dst, '}')
}

// split finds the members of an object that has any, and their order.
func (s *Sorter) split(text []byte) bool {
	if !bytes.HasPrefix(text, []byte("{")) || bytes.IndexByte(text, '"') < 0 {
		return false
	}
	s.members = s.members[:0]
	known := true
	for rest := text; len(rest) > len("}"); {
		n := len(s.members)
		if rest = rest[1:]; n == len(s.heads) || !bytes.HasPrefix(rest, s.heads[n]) {
			s.heads, known = append(s.heads[:n], rest[:endOfString(rest, bytes.IndexByte(rest, '"')+1)]), false
		}
		end := endOfMember(rest, len(s.heads[n]))
		s.members, rest = append(s.members, rest[:end]), rest[end:]
	}
	if !known || len(s.order) != len(s.members) {
		s.sort()
	}
	return true
}

// sort keeps repeats of a key in their order, since the last one wins. A key
// with an escape may be another's repeat, so then all stay as they are.
func (s *Sorter) sort() {
	s.order = s.order[:0]
	escaped := false
	for i := range s.members {
		s.order, escaped = append(s.order, i), escaped || bytes.IndexByte(s.heads[i], '\\') >= 0
	}
	if escaped {
		return
	}
	key := func(i int) []byte { return s.heads[i][bytes.IndexByte(s.heads[i], '"')+1 : len(s.heads[i])-1] }
	slices.SortStableFunc(s.order, func(i, j int) int {
		a, b := key(i), key(j)
		return cmp.Or(len(a)-len(b), bytes.Compare(a, b))
	})
}

// endOfMember returns where the comma or brace is that ends the member whose key ends at i.
func endOfMember(text []byte, i int) int {
	if text[i] == ':' && isDigit(text[i+1]) { // the value is a number, so any comma after it is the member's end
		if n := bytes.IndexByte(text[i:], ','); n >= 0 {
			return i + n
		}
	}
	for depth := 0; ; i++ {
		switch text[i] {
		case '"':
			i = endOfString(text, i+1) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return i
			}
		case ',':
			if depth == 0 {
				return i
			}
		}
	}
}

// endOfString returns the offset after the string whose content starts at i.
func endOfString(text []byte, i int) int {
	for {
		i += bytes.IndexByte(text[i:], '"') + 1
		escapes := 0
		for text[i-2-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i
		}
	}
}
