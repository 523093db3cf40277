package document

import (
	"encoding/binary"
	"math/bits"

	"github.com/sluice/sluice/internal/cell"
)

// scanner checks JSON's grammar and notes its tokens. Each method takes the
// offset at which its construct starts, and returns the offset after it or failed.
type scanner struct {
	body   []byte
	tokens []token

	faultAt int
	wanted  string
	tooDeep bool
}

const (
	failed = -1
	// each times a byte is a word of eight such.
	each = 0x0101010101010101
)

func (s *scanner) fail(at int, wanted string) int {
	s.faultAt, s.wanted = at, wanted
	return failed
}

// peek returns NUL past the end, which no rule accepts.
func (s *scanner) peek(i int) byte {
	if uint(i) < uint(len(s.body)) {
		return s.body[i]
	}
	return 0
}

func (s *scanner) space(i int) int {
	for ; i < len(s.body); i++ {
		if c := s.body[i]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			break
		}
	}
	return i
}

func (s *scanner) note(kind cell.Kind, start, end int) int {
	s.tokens = append(s.tokens, newToken(kind, start, end))
	return end
}

func (s *scanner) value(i, depth int) int {
	switch s.peek(i) {
	case '"':
		return s.text(i)
	case '{':
		return s.container(i, depth, cell.Object, '}')
	case '[':
		return s.container(i, depth, cell.Array, ']')
	case 't':
		return s.word(i, cell.Bool, "true")
	case 'f':
		return s.word(i, cell.Bool, "false")
	case 'n':
		return s.word(i, cell.Null, "null")
	}
	return s.number(i)
}

func (s *scanner) container(i, depth int, kind cell.Kind, closer byte) int {
	if depth == maxDepth {
		s.tooDeep = true
		return s.fail(i, "")
	}
	opening := len(s.tokens)
	i = s.space(s.note(kind, i, i+1))
	if s.peek(i) != closer {
		if i = s.elements(i, depth+1, closer); i == failed {
			return failed
		}
	}
	s.tokens[opening].tail = uint32(len(s.tokens))
	return s.note(kind, i, i+1)
}

// elements scans a container's members or items, and stops at its closer.
func (s *scanner) elements(i, depth int, closer byte) int {
	for {
		if closer == '}' {
			if s.peek(i) != '"' {
				return s.fail(i, "a key in double quotes")
			}
			if i = s.text(i); i == failed {
				return failed
			}
			if i = s.space(i); s.peek(i) != ':' {
				return s.fail(i, "':'")
			}
			i = s.space(i + 1)
		}
		if i = s.value(i, depth); i == failed {
			return failed
		}
		switch i = s.space(i); s.peek(i) {
		case ',':
			i = s.space(i + 1)
		case closer:
			return i
		default:
			return s.fail(i, "',' or '"+string(closer)+"'")
		}
	}
}

func (s *scanner) word(start int, kind cell.Kind, word string) int {
	for i := range len(word) {
		if s.peek(start+i) != word[i] {
			return s.fail(start+i, "the rest of "+word)
		}
	}
	return s.note(kind, start, start+len(word))
}

func (s *scanner) number(start int) int {
	i := start
	if s.peek(i) == '-' {
		i++
	}
	switch c := s.peek(i); {
	case c == '0':
		i++
	case isDigit(c):
		i = s.digits(i)
	default:
		return s.fail(i, "a value")
	}
	if s.peek(i) == '.' {
		if i++; !isDigit(s.peek(i)) {
			return s.fail(i, "a digit")
		}
		i = s.digits(i)
	}
	if c := s.peek(i); c == 'e' || c == 'E' {
		if i++; s.peek(i) == '+' || s.peek(i) == '-' {
			i++
		}
		if !isDigit(s.peek(i)) {
			return s.fail(i, "a digit")
		}
		i = s.digits(i)
	}
	return s.note(cell.Number, start, i)
}

func (s *scanner) digits(i int) int {
	for body := s.body; i+8 <= len(body); i += 8 {
		n := binary.LittleEndian.Uint64(body[i:i+8]) - each*'0'
		if others := (n | (n + each*(0x80-10))) & (each * 0x80); others != 0 {
			return i + bits.TrailingZeros64(others)/8
		}
	}
	for isDigit(s.peek(i)) {
		i++
	}
	return i
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func (s *scanner) text(start int) int {
	body, flag := s.body, uint32(0)
	for i := start + 1; ; {
		for ; i+8 <= len(body); i += 8 {
			if mask := special(binary.LittleEndian.Uint64(body[i : i+8])); mask != 0 {
				i += bits.TrailingZeros64(mask) / 8
				break
			}
		}
		switch c := s.peek(i); {
		case c == '"':
			t := newToken(cell.String, start, i+1)
			t.tail |= flag
			s.tokens = append(s.tokens, t)
			return i + 1
		case c == '\\':
			if i, flag = s.escape(i), escaped; i == failed {
				return failed
			}
		case c < ' ':
			return s.fail(i, "an escape or the string's closing quote")
		default:
			i++
		}
	}
}

// special looks at eight bytes at once. Its lowest set bit lies in the first
// that is a quote, a backslash or a control character; the others mean nothing.
func special(word uint64) uint64 {
	quote, backslash := word^(each*'"'), word^(each*'\\')
	return ((quote - each) | (backslash - each) | (word - each*' ')) &^ word & (each * 0x80)
}

func (s *scanner) escape(start int) int {
	c := s.peek(start + 1)
	if shortEscapes[c] != 0 {
		return start + 2
	}
	if c != 'u' {
		return s.fail(start+1, `one of the escapes " \ / b f n r t u`)
	}
	for i := start + 2; i < start+unitSize; i++ {
		if hexDigit(s.peek(i)) < 0 {
			return s.fail(i, "a hexadecimal digit")
		}
	}
	return start + unitSize
}
