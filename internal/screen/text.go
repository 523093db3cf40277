package screen

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
)

// Safe returns text as one line that a terminal shows rather than obeys:
// control characters become escapes such as \n and \x1b, and bad UTF-8 becomes U+FFFD.
func Safe(text string) string {
	return escape(strings.ToValidUTF8(text, "\uFFFD"), obeyed, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// obeyed reports whether a terminal may act on a character. That includes those that reorder a line.
func obeyed(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func escape(text string, unwanted func(rune) bool, spell func(rune) string) string {
	if !strings.ContainsFunc(text, unwanted) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if unwanted(r) {
			escaped.WriteString(spell(r))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// JSON returns a value's JSON on one line, or indented. It also escapes the
// control characters that JSON allows, so it is safe on a terminal.
func JSON[T any](value T, indent string) (string, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	err := encoder.Encode(value)
	return escape(strings.ToValidUTF8(strings.TrimSuffix(text.String(), "\n"), "\uFFFD"),
		func(r rune) bool { return r != '\n' && obeyed(r) },
		func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }), err
}

// Fit makes text Safe, and cuts or pads it to a width in cells.
func Fit(text string, width int) string { return runewidth.FillRight(Cut(text, width), width) }

// Cut makes text Safe, and cuts it to a width in cells.
func Cut(text string, width int) string { return runewidth.Truncate(Safe(text), width, "…") }
