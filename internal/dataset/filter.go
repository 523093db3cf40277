package dataset

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/internal/timefmt"
)

// Filter is a way to choose rows by one column.
type Filter struct {
	Field    string              `json:"field"`
	Label    string              `json:"label"`
	Type     Type                `json:"type"`
	Kind     pipeline.FilterKind `json:"kind"`
	Required bool                `json:"required"`
	// Params are the names of its parameters. A range has three: min, max and below.
	Params []string `json:"params"`

	attribute *attribute
}

const (
	maxValues    = 1000
	maxValueSize = 4096
)

// reserved are the parameters that are not filters, here or in the server.
var reserved = []string{"sort", "limit", "after", "before", "format", "group", "token"}

// operators compare a column with each of a filter's parameters.
var operators = map[pipeline.FilterKind][]string{
	pipeline.FilterEqual: {"in"}, pipeline.FilterOneOf: {"in"}, pipeline.FilterRange: {">=", "<=", "<"}, pipeline.FilterPrefix: {"like"},
}

func (f *fitter) fitFilters() {
	for _, declared := range f.declared.Filters {
		a := f.needOrdered(declared.Column, "filters")
		if a == nil {
			continue
		}
		c := f.column(a)
		filter := Filter{Field: c.Name, Label: c.Label, Type: c.Type, Kind: declared.Kind, Required: declared.Required, attribute: a}
		switch {
		case declared.Kind == pipeline.FilterRange:
			filter.Params = []string{a.Name + ".min", a.Name + ".max", a.Name + ".below"}
		case a.natural() == Time:
			f.fail("%s is a time, so its filter must be range", a.Name)
		case declared.Kind == pipeline.FilterPrefix && a.Category != "S":
			f.fail("%s is not text, so its filter cannot be prefix", a.Name)
		case declared.Kind == pipeline.FilterPrefix:
			filter.Params = []string{a.Name + ".prefix"}
		case slices.Contains(reserved, a.Name):
			filter.Params = []string{a.Name + ".is"}
		default:
			filter.Params = []string{a.Name}
		}
		f.Filters = append(f.Filters, filter)
	}
}

func (f *fitter) fitScope() {
	for _, fixed := range f.declared.Scope {
		if a := f.needOrdered(fixed.Column, "scope"); a != nil {
			value, err := a.parse(fixed.Text, f.column(a).Type, f.declared.Zone)
			if err != nil {
				f.fail("in scope, %s %v", a.Name, err)
			}
			f.scope = append(f.scope, choice{a, "in", []string{value}})
		}
	}
}

// exact reports whether the filter names the values that it wants.
func (f Filter) exact() bool { return f.Kind == pipeline.FilterEqual || f.Kind == pipeline.FilterOneOf }

// choose reads the filter's parameters. An empty one, as a form sends, is not given.
func (f Filter) choose(params url.Values, zone *time.Location) (choices []choice, err error) {
	for i, name := range f.Params {
		texts := slices.DeleteFunc(slices.Clone(params[name]), func(text string) bool { return text == "" })
		switch {
		case len(texts) == 0:
			continue
		case len(texts) > 1 && f.Kind != pipeline.FilterOneOf:
			return nil, Errorf(ErrBadQuery, "%s takes one value, and has %d", name, len(texts))
		case len(texts) > maxValues:
			return nil, Errorf(ErrBadQuery, "%s has %d values, and the limit is %d", name, len(texts), maxValues)
		}
		c := choice{attribute: f.attribute, operator: operators[f.Kind][i]}
		if day, err := timefmt.ParseISO([]byte(texts[0])); err == nil && day.IsDate() && c.operator == "<=" && c.natural() == Time {
			c.operator, texts[0] = endOf(day.Clock())
		}
		for _, text := range texts {
			value, err := c.parse(text, f.Type, zone)
			if err != nil {
				return nil, Errorf(ErrBadQuery, "%s: %.40q %v", name, text, err)
			}
			c.values = append(c.values, value)
		}
		slices.Sort(c.values)
		c.values = slices.Compact(c.values)
		choices = append(choices, c)
	}
	return choices, nil
}

// endOf returns the comparison that takes in the whole of a day.
func endOf(day time.Time) (operator, text string) {
	if next := day.AddDate(0, 0, 1); next.Year() <= 9999 {
		return "<", next.Format(time.DateOnly)
	}
	return "<=", day.Format(time.DateOnly) + " 23:59:59.999999"
}

// parse returns a value of the column as PostgreSQL reads it. The server judges the types that are left.
func (a *attribute) parse(text string, shown Type, zone *time.Location) (string, error) {
	switch natural := a.natural(); {
	case len(text) > maxValueSize:
		return "", fmt.Errorf("is longer than the limit of %d bytes", maxValueSize)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return "", errors.New("is not UTF-8 text")
	case natural == Boolean || shown == Boolean:
		return parseBoolean(text)
	case natural.Numeric():
		return parseNumber(text, natural)
	case natural.temporal():
		return a.parseTime(text, zone)
	}
	return text, nil
}

func (a *attribute) parseTime(text string, zone *time.Location) (string, error) {
	const clock = "2006-01-02 15:04:05.999999"
	stamp, err := timefmt.ParseISO([]byte(text))
	switch wall := stamp.Wall(zone); {
	case err != nil && strings.Count(text, " ") == 1 && strings.Contains(text, "T"):
		return "", fmt.Errorf("%w. In a URL, an offset's + is written %%2B", err)
	case err != nil:
		return "", err
	case a.OID == pgtype.TimestamptzOID:
		return stamp.In(zone).Format(clock + "-07:00:00"), nil // in UTC it could be in year 0, which PostgreSQL lacks
	case a.OID == pgtype.DateOID && !wall.Equal(wall.Truncate(24*time.Hour)):
		return "", errors.New("has a time of day, and the column holds dates")
	default:
		return wall.Format(clock), nil
	}
}

// parseBoolean spells its result so that an integer column reads it too.
func parseBoolean(text string) (string, error) {
	switch truth, err := strconv.ParseBool(text); {
	case err != nil:
		return "", errors.New("is neither true nor false")
	case truth:
		return "1", nil
	}
	return "0", nil
}

func parseNumber(text string, t Type) (string, error) {
	n, ok := decimal.Parse([]byte(text))
	if !ok {
		return "", errors.New("is not a number")
	}
	if t != Integer {
		return strings.TrimSpace(text), nil
	}
	whole, ok := n.Int64()
	if !ok {
		return "", errors.New("is not a whole number of at most 64 bits")
	}
	return strconv.FormatInt(whole, 10), nil
}

// choice is one condition of a query. Only "in" has several values.
type choice struct {
	*attribute
	operator string
	values   []string
}

var likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

func (c choice) sql(s *Statement) string {
	subject := c.term()
	if slices.ContainsFunc(c.values, func(value string) bool { return utf8.RuneCountInString(value) >= clipLength }) {
		subject = c.Ident
	}
	return subject + " " + c.operator + " (" + table.Join(c.values, ", ", func(_ int, value string) string {
		switch {
		case c.operator == "like":
			return s.bind(likeEscaper.Replace(value) + "%")
		case c.natural() == Integer:
			return s.bind(value) + "::bigint" // a value too large for the column matches nothing
		}
		return s.bind(value)
	}) + ")"
}
