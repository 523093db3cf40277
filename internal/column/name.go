// Package column makes the decisions about one column: its name, its type, and
// the bytes that PostgreSQL is sent for a value. It does no input or output.
package column

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxName is the length, in bytes, at which PostgreSQL cuts a name.
const maxName = 63

var systemColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

// Loose returns the form in which a field's name and a column's are compared:
// case folded, with no spaces, underscores or hyphens.
func Loose(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, name)
}

// Name returns the natural name for the field at path: siteId is site_id, and
// a.b is a__b. Letters and digits of any script stay, and each other character
// becomes an underscore. The name is never empty, but may be too long or in
// use: see [Distinct].
func Name(path []string) string {
	var name strings.Builder
	for i, key := range path {
		if i > 0 {
			name.WriteString("__")
		}
		writeSnakeCase(&name, []rune(key))
	}
	if name.Len() == 0 {
		return "_"
	}
	return name.String()
}

func writeSnakeCase(name *strings.Builder, key []rune) {
	for i, r := range key {
		if startsWord(key, i) {
			name.WriteByte('_')
		}
		if !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) {
			r = '_'
		}
		name.WriteRune(unicode.ToLower(r))
	}
}

// startsWord reports whether key[i] is a capital that begins a word other than
// the first. The last capital of an acronym does (HTTPStatus), unless only a
// plural s follows it (userIDs).
func startsWord(key []rune, i int) bool {
	if i == 0 || !unicode.IsUpper(key[i]) {
		return false
	}
	lower := func(i int) bool { return i < len(key) && unicode.IsLower(key[i]) }
	if unicode.IsUpper(key[i-1]) {
		return lower(i+1) && (key[i+1] != 's' || lower(i+2))
	}
	return lower(i-1) || unicode.IsDigit(key[i-1])
}

// Distinct returns a name for the field at path that PostgreSQL keeps whole and
// that is not taken: its [Name] if that will do, else one that ends in a hash
// of the path, and so does not depend on the order in which fields arrive.
func Distinct(path []string, taken func(name string) bool) string {
	natural := Name(path)
	if len(natural) <= maxName && !slices.Contains(systemColumns, natural) && !taken(natural) {
		return natural
	}
	for try := 0; ; try++ {
		sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%d", strings.Join(path, "\x00"), try))
		suffix := fmt.Sprintf("_%x", sum[:3])
		if name := cut(natural, maxName-len(suffix)) + suffix; !taken(name) {
			return name
		}
	}
}

// cut returns the whole characters among the first size bytes of name.
func cut(name string, size int) string {
	if len(name) <= size {
		return name
	}
	for !utf8.RuneStart(name[size]) {
		size--
	}
	return name[:size]
}
