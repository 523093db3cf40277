package probe

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/internal/pipeline"
)

var (
	bareWord = regexp.MustCompile(`^[A-Za-z_/][\w./-]*$`)
	keyword  = regexp.MustCompile(`^(?i:true|false|null|yes|no|on|off)$`)
)

// scalar writes text as a YAML string that reads back as it is, with no ${}
// value in it. The text may be the source's, so it cannot be trusted.
func scalar(text string) string {
	if bareWord.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return strconv.Quote(strings.ReplaceAll(text, "${", "$${"))
}

// speller writes a scalar that has a name.
type speller func(name string, value document.Value) string

func plainValue(_ string, value document.Value) string {
	if value.Kind() == cell.String {
		return scalar(value.Text())
	}
	return value.Text()
}

func mapping(params []pipeline.Param, spell speller) string {
	parts := make([]string, len(params))
	for i, param := range params {
		value, _ := document.Parse([]byte(param.JSON))
		parts[i] = scalar(param.Name) + ": " + flow(param.Name, value, spell)
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// flow writes a JSON value in YAML's flow style.
func flow(name string, value document.Value, spell speller) string {
	var parts []string
	switch value.Kind() {
	case cell.Array:
		for item := range value.Items() {
			parts = append(parts, flow(name, item, spell))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case cell.Object:
		for key, member := range value.Members() {
			parts = append(parts, scalar(key)+": "+flow(key, member, spell))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	default:
		return spell(name, value)
	}
}
