package api

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/document"
)

// lookup returns the value at a path or at header.NAME, or null. A body that has
// a "header" object of its own is asked when no such header came.
func (r *response) lookup(place string) document.Value {
	if place == "" {
		return document.Value{}
	}
	if name, ok := strings.CutPrefix(place, "header."); ok && r.header.Get(name) != "" {
		return parsed(quote(r.header.Get(name)))
	}
	value, _ := r.doc.Get(place)
	return value
}

// unstated is the count of a source that states none.
const unstated = -1

// count returns the whole number at a place, quoted or not, or unstated.
func (r *response) count(place string) int {
	text := r.lookup(place).Text()
	// Content-Range and its kin put the total after a slash.
	n, err := strconv.ParseFloat(text[strings.LastIndexByte(text, '/')+1:], 64)
	if err != nil || !(0 <= n && n < 1<<53) {
		return unstated
	}
	return int(n)
}

// flag returns the boolean at a place, and whether there is one.
func (r *response) flag(place string) (value, stated bool) {
	value, err := strconv.ParseBool(r.lookup(place).Text())
	return value, err == nil
}

// blank reports whether a cursor or link says that there is no next page.
func blank(value document.Value) bool {
	switch value.Kind() {
	case cell.Null, cell.Bool:
		return true
	case cell.Array, cell.Object:
		return strings.Trim(value.Text(), "[]{} \t\r\n") == ""
	default:
		return value.Text() == ""
	}
}

var (
	// webLink is one link of a Link header: its target, and its parameters.
	webLink = regexp.MustCompile(`<([^>]*)>((?:"(?:[^"\\]|\\.)*"|[^,"<])*)`)
	// linkParam is one of those parameters: its name, and its value quoted or bare.
	linkParam = regexp.MustCompile(`;\s*([\w*-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^;\s]*))`)
)

// nextLink returns the target of the link whose relation is "next" (RFC 8288).
func nextLink(headers []string) string {
	for _, link := range webLink.FindAllStringSubmatch(strings.Join(headers, ","), -1) {
		for _, param := range linkParam.FindAllStringSubmatch(link[2], -1) {
			relations := strings.Fields(strings.ToLower(strings.Trim(param[2]+param[3], "'")))
			if strings.EqualFold(param[1], "rel") && slices.Contains(relations, "next") {
				return strings.TrimSpace(link[1])
			}
		}
	}
	return ""
}
