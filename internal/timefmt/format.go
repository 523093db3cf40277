// Package timefmt reads and writes times as a source spells them.
//
// A wall clock that names no offset is read as PostgreSQL reads it. One that a
// clock change repeats is its second occurrence. One that a change skips keeps
// the offset from before, so 02:30 becomes 03:30.
package timefmt

import (
	"cmp"
	"strconv"
	"time"

	strftime "github.com/itchyny/timefmt-go"
)

// Format is one way to spell times. It is comparable, and the zero Format is rfc3339.
type Format struct {
	spec  string
	style style
	unit  unit
	// wall reports that the text is a wall clock, which needs a zone to name an instant.
	wall bool
	// The strftime patterns to write and to read with.
	write, read string
}

type style uint8

const (
	iso style = iota
	epoch
	pattern
)

// New returns the format that spec names: rfc3339 (or ""), datetime, date,
// unix, unix_ms or a strftime pattern.
func New(spec string) (Format, error) {
	switch spec {
	case "", "rfc3339":
		return Format{}, nil
	case "datetime":
		return Format{spec: spec, unit: second, wall: true, write: "%F %T"}, nil
	case "date":
		return Format{spec: spec, unit: day, wall: true, write: "%F"}, nil
	case "unix":
		return Format{spec: spec, style: epoch, unit: second}, nil
	case "unix_ms":
		return Format{spec: spec, style: epoch, unit: millisecond}, nil
	}
	return newPattern(spec)
}

// String returns the format's spec.
func (f Format) String() string { return cmp.Or(f.spec, "rfc3339") }

// Numeric reports whether times are rendered as JSON numbers.
func (f Format) Numeric() bool { return f.style == epoch }

// Render spells t, dropping what is finer than the format's unit. The unit of
// rfc3339 is the second.
func (f Format) Render(t time.Time, zone *time.Location) string {
	switch {
	case f.write != "":
		return strftime.Format(t.In(zone), f.write)
	case f.style == iso:
		return t.In(zone).Format(time.RFC3339)
	case f.unit == millisecond:
		return strconv.FormatInt(t.UnixMilli(), 10)
	default:
		return strconv.FormatInt(t.Unix(), 10)
	}
}

// Read returns the instant that text names, taking a wall clock to be in zone.
func (f Format) Read(text []byte, zone *time.Location) (time.Time, error) {
	stamp, err := f.Parse(text)
	if err != nil {
		return time.Time{}, err
	}
	return stamp.In(zone), nil
}

// Parse returns the time as text has it. Every format also takes what
// [ParseISO] takes, unless it would itself put the day before the month there.
// An error is a predicate, to follow the value: "is not a time".
func (f Format) Parse(text []byte) (Stamp, error) {
	switch f.style {
	case epoch:
		return f.parseEpoch(text)
	case pattern:
		return f.parsePattern(text)
	default:
		return ParseISO(text)
	}
}
