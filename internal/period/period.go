// Package period divides time into the half hours, hours, days, weeks, months
// or years of a zone.
package period

import (
	"time"

	"github.com/sluice/sluice/internal/timefmt"
)

// Every is a length of period, as a pipeline file names it.
type Every string

// The lengths. A week begins on Monday.
const (
	HalfHour Every = "halfhour"
	Hour     Every = "hour"
	Day      Every = "day"
	Week     Every = "week"
	Month    Every = "month"
	Year     Every = "year"
	// Run makes each instant a period of its own.
	Run Every = "run"
)

// Dated reports whether the periods are whole days.
func (e Every) Dated() bool { return e.length() == 0 }

func (e Every) length() time.Duration {
	switch e {
	case HalfHour:
		return 30 * time.Minute
	case Hour:
		return time.Hour
	case Run:
		return time.Microsecond
	default:
		return 0
	}
}

// Of returns the label of the period that holds a time: its first instant or,
// if it is Dated, its first date as midnight in UTC, whatever the zone.
func (e Every) Of(at time.Time, zone *time.Location) time.Time {
	wall := timefmt.Wall(at, zone)
	if !e.Dated() {
		return at.Add(wall.Truncate(e.length()).Sub(wall)).UTC()
	}
	year, month, day := wall.Date()
	switch e {
	case Week:
		day -= int(wall.Weekday()+6) % 7
	case Month:
		day = 1
	case Year:
		month, day = time.January, 1
	}
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// Next returns the label that follows one.
func (e Every) Next(label time.Time) time.Time {
	switch label = label.UTC(); e {
	case Day:
		return label.AddDate(0, 0, 1)
	case Week:
		return label.AddDate(0, 0, 7)
	case Month:
		return label.AddDate(0, 1, 0)
	case Year:
		return label.AddDate(1, 0, 0)
	default:
		return label.Add(e.length())
	}
}

// Start returns the first instant of a period.
func (e Every) Start(label time.Time, zone *time.Location) time.Time {
	if !e.Dated() {
		return label
	}
	year, month, day := label.UTC().Date()
	start := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if start.Day() != day { // the clocks skipped midnight
		_, start = start.ZoneBounds()
	}
	return start
}

// Spell returns a label as a user would type it.
func (e Every) Spell(label time.Time, zone *time.Location) string {
	if e.Dated() {
		return label.UTC().Format(time.DateOnly)
	}
	return label.In(zone).Format(time.RFC3339)
}

// Suffix returns a label as the end of a partition's name.
func (e Every) Suffix(label time.Time, zone *time.Location) string {
	if e.Dated() {
		return label.UTC().Format("_20060102")
	}
	return label.In(zone).Format("_20060102_1504")
}
