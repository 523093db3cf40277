package column

import (
	"bytes"
	"encoding/hex"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/decimal"
)

// jsonbVersion is the byte that comes before the text in jsonb's binary form.
const jsonbVersion = 1

const escapeSize = len(`\u0000`)

func appendJSON(dst []byte, v cell.Value) ([]byte, error) {
	if v.Kind == cell.String {
		return jsontext.AppendQuote(dst, v.Text)
	}
	longer := append(dst, v.Text...)
	return longer, mend(longer[len(dst):])
}

// mend deals with the valid JSON that PostgreSQL refuses. It overwrites the
// escapes of NUL and of lone surrogates, and fails on a number past numeric's range.
func mend(text []byte) error {
	for i := 0; i < len(text); {
		switch c := text[i]; {
		case c == '"':
			i = mendString(text, i+1)
		case c-'0' <= 9:
			end := endOfNumber(text, i)
			if !numberFits(text[i:end]) {
				return errNumericRange
			}
			i = end
		default:
			i++
		}
	}
	return nil
}

// mendString mends the string whose content starts at i, and returns where it ends.
func mendString(text []byte, i int) int {
	for i < len(text) && text[i] != '"' {
		if text[i] != '\\' {
			i++
			continue
		}
		switch r, ok := escapeAt(text, i); {
		case !ok:
			i += len(`\n`)
		case isPair(r, text, i+escapeSize):
			i += 2 * escapeSize
		case r == 0 || utf16.IsSurrogate(r):
			i += copy(text[i:], `\ufffd`)
		default:
			i += escapeSize
		}
	}
	return i + 1
}

// isPair reports whether the escape at i completes the surrogate first.
func isPair(first rune, text []byte, i int) bool {
	second, _ := escapeAt(text, i)
	return utf16.DecodeRune(first, second) != utf8.RuneError
}

// escapeAt decodes the \u escape at i, if there is one.
func escapeAt(text []byte, i int) (rune, bool) {
	if i+escapeSize > len(text) || text[i] != '\\' || text[i+1] != 'u' {
		return 0, false
	}
	var code [2]byte
	_, err := hex.Decode(code[:], text[i+2:i+escapeSize])
	return rune(code[0])<<8 | rune(code[1]), err == nil
}

func endOfNumber(text []byte, i int) int {
	for i < len(text) && text[i] > ' ' && text[i] != ',' && text[i] != ']' && text[i] != '}' {
		i++
	}
	return i
}

func numberFits(text []byte) bool {
	if len(text) <= maxScale && bytes.IndexByte(text, 'e') < 0 && bytes.IndexByte(text, 'E') < 0 {
		return true
	}
	n, ok := decimal.Parse(text)
	return ok && fitsNumeric(&n)
}
