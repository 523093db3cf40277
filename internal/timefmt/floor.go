package timefmt

import "time"

// unit is the finest part of a time that a format shows. Finer units are smaller.
type unit int8

const (
	microsecond unit = iota - 2
	millisecond
	second // the zero Format's
	minute
	hour
	day
	month
	year
)

// Floor rounds t down to a time that the format spells exactly, so that reading
// back what Render makes of the result gives the result.
//
// Where the format has no offset, a time of day that a clock change repeats
// goes down to before the repeat, since a source could take it for either
// occurrence. Times up to two hours apart may therefore share one floor.
func (f Format) Floor(t time.Time, zone *time.Location) time.Time {
	if f.unit <= second && !f.wall {
		return f.unit.floor(t).In(zone)
	}
	wall := Wall(t, zone)
	clock := f.unit.floor(wall)
	if !f.wall {
		// Rendered with another offset than t's, the same clock would be another time.
		floor := t.Add(clock.Sub(wall)).In(zone)
		if change, _ := t.In(zone).ZoneBounds(); !change.IsZero() && floor.Before(change) {
			return f.Floor(change.Add(-time.Nanosecond), zone)
		}
		return floor
	}
	floor := stampOf(clock, timed).In(zone)
	if first, ok := startOfRepeat(floor); ok && (f.unit < day || floor.After(t)) {
		return f.Floor(first.Add(-time.Nanosecond), zone)
	}
	return floor
}

// startOfRepeat reports whether t shows a wall clock for the second time and,
// if so, when the repeated stretch first began.
func startOfRepeat(t time.Time) (time.Time, bool) {
	change, _ := t.ZoneBounds()
	if change.IsZero() {
		return time.Time{}, false
	}
	repeated := time.Duration(offsetAt(change.Unix()-1, t.Location())-offsetAt(t.Unix(), t.Location())) * time.Second
	return change.Add(-repeated), t.Sub(change) < repeated
}

// floor rounds down a clock that is held as if in UTC.
func (u unit) floor(clock time.Time) time.Time {
	switch u {
	case microsecond:
		return clock.Truncate(time.Microsecond)
	case millisecond:
		return clock.Truncate(time.Millisecond)
	case second:
		return clock.Truncate(time.Second)
	case minute:
		return clock.Truncate(time.Minute)
	case hour:
		return clock.Truncate(time.Hour)
	case day:
		return clock.Truncate(24 * time.Hour)
	case month:
		return time.Date(clock.Year(), clock.Month(), 1, 0, 0, 0, 0, time.UTC)
	default:
		return time.Date(clock.Year(), time.January, 1, 0, 0, 0, 0, time.UTC)
	}
}
