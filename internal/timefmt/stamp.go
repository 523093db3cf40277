package timefmt

import "time"

const secondsPerDay = 24 * 60 * 60

// Stamp is a time as it was written, before any zone is assumed.
type Stamp struct {
	seconds int64 // the Unix time of the clock, as if it were in UTC
	nanos   int32
	offset  int32 // seconds east of UTC, when zoned
	detail  detail
}

// detail is how much a stamp states. Each level includes those before it.
type detail uint8

const (
	dated detail = iota
	timed
	zoned
)

// stampOf returns t's clock and offset.
func stampOf(t time.Time, stated detail) Stamp {
	_, offset := t.Zone()
	return Stamp{seconds: t.Unix() + int64(offset), nanos: int32(t.Nanosecond()), offset: int32(offset), detail: stated}
}

// Clock returns the date and time of day as written, held as if in UTC.
func (s Stamp) Clock() time.Time { return time.Unix(s.seconds, int64(s.nanos)).UTC() }

// IsDate reports whether only a date was written.
func (s Stamp) IsDate() bool { return s.detail == dated }

// In returns the instant, in zone. A stamp with no offset of its own is taken to be there.
func (s Stamp) In(zone *time.Location) time.Time {
	offset := int(s.offset)
	if s.detail != zoned {
		offset = offsetOfClock(s.seconds, zone)
	}
	return time.Unix(s.seconds-int64(offset), int64(s.nanos)).In(zone)
}

// Wall returns what the clocks of zone showed, held as if in UTC. A stamp with
// no offset stays as written, even if a clock change skipped it.
func (s Stamp) Wall(zone *time.Location) time.Time {
	if s.detail != zoned {
		return s.Clock()
	}
	return Wall(s.In(zone), zone)
}

// Wall returns what the clocks of zone showed at t, held as if in UTC.
func Wall(t time.Time, zone *time.Location) time.Time { return stampOf(t.In(zone), zoned).Clock() }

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
