package shape

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/document"
)

// PostgreSQL refuses NUL in text, and \u0000 and lone surrogates in jsonb.
// Each becomes U+FFFD.

// appendStorableJSON appends a value as written, less the escapes that jsonb
// refuses. Their stand-in is as long as they are, so nothing in the value moves.
func appendStorableJSON(dst []byte, v document.Value) []byte {
	first := len(dst)
	dst = append(dst, v.Raw()...)
	for rest := dst[first:]; ; {
		i := bytes.IndexByte(rest, '\\')
		if i < 0 {
			return dst
		}
		r, size := document.Unescape(rest[i:])
		if r == 0 || r == utf8.RuneError && !bytes.EqualFold(rest[i:i+size], []byte(`\ufffd`)) {
			copy(rest[i:], `\ufffd`)
		}
		rest = rest[i+size:]
	}
}

// appendStorableText appends a decoded string.
func appendStorableText(dst []byte, v document.Value) []byte {
	first := len(dst)
	if dst = v.AppendText(dst); bytes.IndexByte(dst[first:], 0) >= 0 {
		return append(dst[:first], withoutNUL(string(dst[first:]))...)
	}
	return dst
}

func withoutNUL(text string) string { return strings.ReplaceAll(text, "\x00", "\ufffd") }
