package document

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/cell"
)

// Text returns a string decoded, and any other value as written.
func (v Value) Text() string {
	if v.Escaped() {
		return string(v.AppendText(nil))
	}
	return string(v.unquoted())
}

// AppendText appends what [Value.Text] returns.
func (v Value) AppendText(dst []byte) []byte {
	text := v.unquoted()
	if !v.Escaped() {
		return append(dst, text...)
	}
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return append(dst, text...)
		}
		r, size := Unescape(text[i:])
		dst = utf8.AppendRune(append(dst, text[:i]...), r)
		text = text[i+size:]
	}
}

// Escaped reports whether the value is a string written with a backslash. The
// text of any other string is the bytes between its quotes.
func (v Value) Escaped() bool {
	return v.doc != nil && v.doc.tokens[v.at].tail&escaped != 0
}

func (v Value) unquoted() []byte {
	raw := v.Raw()
	if v.Kind() == cell.String {
		return raw[1 : len(raw)-1]
	}
	return raw
}

// shortEscapes maps the letter after a backslash to what the two stand for.
var shortEscapes = [256]byte{
	'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t',
}

const unitSize = len(`\u0000`)

// Unescape decodes the escape at the start of text, which must be part of a
// parsed body, and returns its size in bytes. A surrogate pair is one escape,
// and a lone surrogate is U+FFFD.
func Unescape(text []byte) (r rune, size int) {
	if text[1] != 'u' {
		return rune(shortEscapes[text[1]]), 2
	}
	r = codeUnit(text)
	if !utf16.IsSurrogate(r) {
		return r, unitSize
	}
	if rest := text[unitSize:]; bytes.HasPrefix(rest, []byte(`\u`)) {
		if pair := utf16.DecodeRune(r, codeUnit(rest)); pair != utf8.RuneError {
			return pair, 2 * unitSize
		}
	}
	return utf8.RuneError, unitSize
}

func codeUnit(escape []byte) (r rune) {
	for _, c := range escape[2:unitSize] {
		r = r<<4 | hexDigit(c)
	}
	return r
}

// hexDigit returns -1 for a byte that is none.
func hexDigit(c byte) rune {
	switch lower := c | 0x20; {
	case '0' <= c && c <= '9':
		return rune(c - '0')
	case 'a' <= lower && lower <= 'f':
		return rune(lower-'a') + 10
	}
	return -1
}
