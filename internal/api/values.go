package api

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/internal/pipeline"
)

const null = "null"

// values maps the name of each run-time value to its JSON text.
type values map[string]string

var placeholder = regexp.MustCompile(`\{[^{}]+\}`)

// fill puts the values, escaped, into text. It makes one pass, so braces
// inside a value stay as they are.
func (v values) fill(text string, escape func(string) string) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		if value, ok := v[match[1:len(match)-1]]; ok {
			return escape(plain(value))
		}
		return match
	})
}

// fillJSON puts the values into the strings of a JSON value. One that is a
// whole string takes its place, and keeps its own type.
func (v values) fillJSON(value document.Value) string {
	var parts []string
	switch value.Kind() {
	case cell.String:
		text := value.Text()
		if whole, ok := v[strings.Trim(text, "{}")]; ok && placeholder.FindString(text) == text {
			return whole
		}
		return quote(v.fill(text, verbatim))
	case cell.Array:
		for item := range value.Items() {
			parts = append(parts, v.fillJSON(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case cell.Object:
		return object(v.fillParams(members(value)))
	default:
		return string(value.Raw())
	}
}

func (v values) fillParams(params []pipeline.Param) []pipeline.Param {
	filled := slices.Clone(params)
	for i, param := range filled {
		if strings.Contains(param.JSON, "{") {
			filled[i].JSON = v.fillJSON(parsed(param.JSON))
		}
	}
	return filled
}

// set gives a parameter a value, in its old place if it has one.
func set(params []pipeline.Param, name, json string) []pipeline.Param {
	if i := index(params, name); i >= 0 {
		params[i].JSON = json
		return params
	}
	return append(params, pipeline.Param{Name: name, JSON: json})
}

// nest is set for a body, where each dot of a name opens an object.
func nest(params []pipeline.Param, name, json string) []pipeline.Param {
	outer, inner, dotted := strings.Cut(name, ".")
	if !dotted {
		return set(params, name, json)
	}
	var nested []pipeline.Param
	if i := index(params, outer); i >= 0 {
		nested = members(parsed(params[i].JSON))
	}
	return set(params, outer, object(nest(nested, inner, json)))
}

func index(params []pipeline.Param, name string) int {
	return slices.IndexFunc(params, func(p pipeline.Param) bool { return p.Name == name })
}

func members(value document.Value) (params []pipeline.Param) {
	for name, member := range value.Members() {
		params = append(params, pipeline.Param{Name: name, JSON: string(member.Raw())})
	}
	return params
}

func object(params []pipeline.Param) string {
	parts := make([]string, len(params))
	for i, param := range params {
		parts[i] = quote(param.Name) + ":" + param.JSON
	}
	return "{" + strings.Join(parts, ",") + "}"
}

// texts returns what a JSON value is in a query, form or header: nothing for
// null, and one text for each element of a list.
func texts(json string) []string {
	switch value := parsed(json); value.Kind() {
	case cell.Null:
		return nil
	case cell.Array:
		var items []string
		for item := range value.Items() {
			items = append(items, item.Text())
		}
		return items
	default:
		return []string{value.Text()}
	}
}

// plain returns a JSON value as text, with null as nothing.
func plain(json string) string {
	if json == null {
		return ""
	}
	return parsed(json).Text()
}

// parsed reads text that is known to be JSON.
func parsed(json string) document.Value {
	value, _ := document.Parse([]byte(json))
	return value
}

// quote returns text as a JSON string, with U+FFFD for bytes that are not UTF-8.
func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text)
	return string(quoted)
}

func verbatim(text string) string { return text }

// percentEncode escapes the bytes of text for which unsafe, given the text from
// that byte on, is true.
func percentEncode(text string, unsafe func(rest string) bool) string {
	var out strings.Builder
	for i := range len(text) {
		if unsafe(text[i:]) {
			fmt.Fprintf(&out, "%%%02X", text[i])
		} else {
			out.WriteByte(text[i])
		}
	}
	return out.String()
}
