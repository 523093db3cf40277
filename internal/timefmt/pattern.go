package timefmt

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"time"

	strftime "github.com/itchyny/timefmt-go"
)

var (
	directive = regexp.MustCompile(`%[-:]?.?`)
	// dayFirst matches a pattern that looks like ISO but for the order of day and month.
	dayFirst = regexp.MustCompile(`^%Y[-/]%[de]`)
)

// directives holds those that can be read back without a guess, each with the
// unit that it shows. %Z is not one: CST names three zones.
var directives = map[string]unit{
	"%Y": year, "%y": year,
	"%m": month, "%-m": month, "%b": month, "%B": month,
	"%d": day, "%-d": day, "%e": day, "%F": day, "%D": day,
	"%H": hour, "%-H": hour, "%I": hour, "%-I": hour,
	"%M": minute, "%R": minute,
	"%S": second, "%T": second, "%s": second,
	"%f": microsecond,
	"%a": year, "%A": year, "%p": year, "%z": year, "%:z": year, "%%": year,
}

func newPattern(spec string) (Format, error) {
	f := Format{spec: spec, style: pattern, unit: year, wall: true, write: spec}
	hasYear := false
	for _, name := range directive.FindAllString(spec, -1) {
		shown, ok := directives[name]
		if !ok {
			return Format{}, fmt.Errorf("time format %q has %s; use %%Y %%y %%m %%b %%B %%d %%e %%a %%A %%H %%I %%p %%M %%S %%f %%s %%z %%:z %%F %%D %%T %%R or %%%%", spec, name)
		}
		f.unit = min(f.unit, shown)
		f.wall = f.wall && !strings.ContainsAny(name, "zs")
		hasYear = hasYear || strings.ContainsAny(name, "YyFDs")
	}
	if !hasYear {
		return Format{}, fmt.Errorf(`time format %q is not rfc3339, datetime, date, unix, unix_ms or a strftime pattern with a year, such as "%%d/%%m/%%Y %%H:%%M"`, spec)
	}
	// The parser needs no padding, and knows no flag for that.
	f.read = directive.ReplaceAllStringFunc(spec, func(name string) string { return strings.Replace(name, "-", "", 1) })
	return f, nil
}

func (f Format) parsePattern(text []byte) (Stamp, error) {
	source := string(bytes.TrimSpace(text))
	t, err := strftime.Parse(source, f.read)
	if err != nil {
		if stamp, err := ParseISO(text); err == nil && !dayFirst.MatchString(f.read) {
			return stamp, nil
		}
		return Stamp{}, fmt.Errorf("is not a time in the format %q", f.spec)
	}
	if f.overflowed(source, t) {
		return Stamp{}, errNoSuchTime
	}
	switch {
	case !f.wall:
		return inRange(stampOf(t, zoned))
	case f.unit < day:
		return inRange(stampOf(t, timed))
	default:
		return inRange(stampOf(t, dated))
	}
}

// overflowed reports whether the parser took a day such as 31 February for one
// in March. Reading again with the day overridden shows the month as written.
func (f Format) overflowed(source string, t time.Time) bool {
	if t.Day() > 3 {
		return false
	}
	first, err := strftime.Parse(source+" 01", f.read+" %d")
	return err != nil || first.Month() != t.Month()
}
