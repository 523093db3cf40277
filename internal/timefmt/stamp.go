package timefmt

import "time"

const secondsPerDay = 24 * 60 * 60

// Stamp is a time as it was written, before any zone is assumed.
type Stamp struct {
	// Clock is the date and time of day, held as if they were in UTC.
	Clock time.Time
	// Timed reports that a time of day was written.
	Timed bool

	zoned  bool
	offset int // seconds east of UTC, when zoned
}

// In returns the instant, in zone. A stamp with no offset of its own is taken to be there.
func (s Stamp) In(zone *time.Location) time.Time {
	offset := s.offset
	if !s.zoned {
		offset = offsetOfClock(s.Clock.Unix(), zone)
	}
	return time.Unix(s.Clock.Unix()-int64(offset), int64(s.Clock.Nanosecond())).In(zone)
}

// Wall returns what the clocks of zone showed, held as if in UTC. A stamp with
// no offset stays as written, even if a clock change skipped it.
func (s Stamp) Wall(zone *time.Location) time.Time {
	if !s.zoned {
		return s.Clock
	}
	return Wall(s.In(zone), zone)
}

// Wall returns what the clocks of zone showed at t, held as if in UTC.
func Wall(t time.Time, zone *time.Location) time.Time {
	return t.UTC().Add(time.Duration(offsetAt(t.Unix(), zone)) * time.Second)
}

// offsetOfClock returns the offset to read a wall clock with. time.Date will
// not do: across a clock change it promises neither reading.
func offsetOfClock(clock int64, zone *time.Location) int {
	after := offsetAt(clock+secondsPerDay, zone)
	if offsetAt(clock-int64(after), zone) == after {
		return after
	}
	return offsetAt(clock-secondsPerDay, zone)
}

func offsetAt(unix int64, zone *time.Location) int {
	_, offset := time.Unix(unix, 0).In(zone).Zone()
	return offset
}
