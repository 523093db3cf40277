package column

import (
	"bytes"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/document"
)

// jsonbVersion is the byte that comes before the text in jsonb's binary form.
const jsonbVersion = 1

func appendJSON(dst []byte, v cell.Value) ([]byte, error) {
	if v.Kind == cell.String {
		return jsontext.AppendQuote(dst, v.Text)
	}
	start := len(dst)
	dst = append(dst, v.Text...)
	return dst, mend(dst[start:])
}

// mend deals with the valid JSON that PostgreSQL refuses. It overwrites the
// escapes of NUL and of lone surrogates, and fails on a number past numeric's range.
func mend(text []byte) error {
	for i := 0; i < len(text); {
		switch c := text[i]; {
		case c == '"':
			i = mendString(text, i+1)
		case isDigit(c):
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
		r, size := document.Unescape(text[i:])
		if r == 0 || r == utf8.RuneError {
			copy(text[i:], `\ufffd`)
		}
		i += size
	}
	return i + 1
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
