package shape

import (
	"regexp"
	"strings"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/document"
)

var (
	runTimeValue = regexp.MustCompile(`\{(each|from|to|start|now)\}`)
	// clockValue matches the run-time values that differ from one run to the next.
	clockValue = regexp.MustCompile(`\{(from|to|now)\}`)
)

func usesClock(json string) bool { return clockValue.MatchString(json) }

// allKnown reports whether values has each run-time value that a constant uses.
func allKnown(json string, values map[string]string) bool {
	for _, match := range runTimeValue.FindAllStringSubmatch(json, -1) {
		if _, ok := values[match[1]]; !ok {
			return false
		}
	}
	return true
}

// readConstant returns the cell for some JSON text.
func readConstant(json string) (cell.Value, error) {
	v, err := document.Parse([]byte(json))
	if err != nil {
		return cell.Value{}, err
	}
	if v.Kind() == cell.String {
		return cell.Value{Kind: cell.String, Text: appendStorableText(nil, v)}, nil
	}
	return cell.Value{Kind: v.Kind(), Text: appendStorableJSON(nil, v)}, nil
}

// fillConstant is readConstant with run-time values put into its strings.
func fillConstant(json string, values map[string]string) (cell.Value, error) {
	v, err := document.Parse([]byte(json))
	if err != nil {
		return cell.Value{}, err
	}
	return readConstant(string(appendFilled(nil, v, values)))
}

func appendFilled(dst []byte, v document.Value, values map[string]string) []byte {
	switch v.Kind() {
	case cell.String:
		return appendFilledString(dst, v.Text(), values)
	case cell.Array:
		dst = append(dst, '[')
		for item := range v.Items() {
			dst = append(appendFilled(dst, item, values), ',')
		}
		return closeWith(dst, ']')
	case cell.Object:
		dst = append(dst, '{')
		for name, member := range v.Members() {
			dst = append(appendQuoted(dst, name), ':')
			dst = append(appendFilled(dst, member, values), ',')
		}
		return closeWith(dst, '}')
	default:
		return append(dst, v.Raw()...)
	}
}

// appendFilledString lets a value that stands alone keep its type. In a longer
// string a null is nothing, and braces inside a value stay as they are.
func appendFilledString(dst []byte, text string, values map[string]string) []byte {
	json := func(match string) string { return values[strings.Trim(match, "{}")] }
	if text != "" && runTimeValue.FindString(text) == text {
		return append(dst, json(text)...)
	}
	return appendQuoted(dst, runTimeValue.ReplaceAllStringFunc(text, func(match string) string {
		if v, _ := document.Parse([]byte(json(match))); v.Kind() != cell.Null {
			return v.Text()
		}
		return ""
	}))
}
