package document

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	simd "github.com/segmentio/asm/utf8"

	"github.com/sluice/sluice/internal/spare"
)

const (
	// maxDepth is how many arrays and objects may lie one inside another.
	maxDepth = 200
	// maxBody keeps every offset within a token's bits.
	maxBody = 1 << (32 - kindBits)
)

const byteOrderMark = "\xef\xbb\xbf"

// Parse checks that body is one JSON value in UTF-8, with or without a
// byte-order mark. The result points into body, which must not change.
//
// An error is a sentence about "the body". It quotes one character at most, so
// it cannot repeat a secret that the source echoed.
func Parse(body []byte) (Value, error) {
	return parse(body, func(size int) []token { return make([]token, 0, size) })
}

var spareTokens = spare.Slices[token]{Most: 1 << 20}

// ParsePage is [Parse] for a large body, in memory that [Value.Release] has given back.
func ParsePage(body []byte) (Value, error) { return parse(body, spareTokens.Take) }

// Release ends the life of every value of v's body, though not of its bytes.
func (v Value) Release() {
	if v.doc != nil {
		spareTokens.Give(v.doc.tokens)
		v.doc.tokens = nil
	}
}

func parse(body []byte, room func(size int) []token) (Value, error) {
	if len(body) > maxBody {
		return Value{}, fmt.Errorf("the body is larger than %d MiB; ask for smaller pages", maxBody>>20)
	}
	s := scanner{body: body, tokens: room(mostTokens(body))}
	first := s.space(len(body) - len(bytes.TrimPrefix(body, []byte(byteOrderMark))))
	end := s.value(first, 0)
	if end != failed {
		if end = s.space(end); end < len(body) {
			end = s.fail(end, "the end of the body")
		}
	}
	if end == failed {
		return Value{}, s.explain(first)
	}
	if !simd.Valid(body) {
		return Value{}, notUTF8(body)
	}
	return Value{doc: &document{body: body, tokens: s.tokens}}, nil
}

// mostTokens bounds a body's tokens from above, so that they are allocated
// once. Counting is vectorized, and far cheaper than growing a slice.
func mostTokens(body []byte) int {
	count := func(c byte) int { return bytes.Count(body, []byte{c}) }
	return min(1+count(',')+count(':')+2*(count('[')+count('{')), len(body))
}

// explain words the scanner's fault. The body's content starts at first.
func (s *scanner) explain(first int) error {
	body, at := s.body, s.faultAt
	switch {
	case first == len(body):
		return errors.New("the body is empty")
	case body[first] == '<':
		return errors.New("the body looks like HTML or XML, not JSON; check the URL and the Accept header")
	case s.tooDeep:
		return fmt.Errorf("the body is nested more than %d levels deep at byte %d", maxDepth, at)
	case at == len(body):
		return fmt.Errorf("the body is cut off at byte %d", at)
	case !utf8.Valid(body):
		return notUTF8(body)
	case at < 2 && body[at] == 0:
		return errors.New("the body is not UTF-8: it looks like UTF-16; ask the source for UTF-8")
	}
	found, _ := utf8.DecodeRune(body[at:])
	return fmt.Errorf("the body is not JSON: byte %d is %q, where %s should be", at, found, s.wanted)
}

func notUTF8(body []byte) error {
	at := 0
	for {
		r, size := utf8.DecodeRune(body[at:])
		if r == utf8.RuneError && size == 1 {
			return fmt.Errorf("the body is not UTF-8: byte %d is 0x%02x; ask the source for UTF-8", at, body[at])
		}
		at += size
	}
}
