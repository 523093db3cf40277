package timefmt

import (
	"bytes"
	"errors"
	"time"
)

// ErrNotISO is the error for text that is not spelt like an ISO date or time.
var ErrNotISO = errors.New("is not a time such as 2025-01-31 08:00:00")

var (
	errNoSuchTime = errors.New("is not a day or time that exists")
	errRange      = errors.New("is outside the years 1 to 9999")
)

// misspelt stands for a field that is not two digits. It keeps a year's sum negative.
const misspelt = -10000

// ReadISO returns the instant that [ParseISO] finds in text, taking a wall clock to be in zone.
func ReadISO(text []byte, zone *time.Location) (time.Time, error) {
	stamp, err := ParseISO(text)
	if err != nil {
		return time.Time{}, err
	}
	return stamp.In(zone), nil
}

// ParseISO reads a date (2025-01-31 or 2025/1/31), which T or a space and a
// time of day may follow. Seconds, their fraction and an offset (Z, +08, +0800
// or +08:00, after a space or not) are optional. It does not allocate.
func ParseISO(text []byte) (Stamp, error) {
	text = bytes.TrimSpace(text)
	if has(text, 4, '/') {
		var buffer [64]byte
		text = appendHyphenated(buffer[:0], text)
	}
	midnight, err := parseDate(text)
	if err != nil || len(text) == len(time.DateOnly) {
		return Stamp{seconds: midnight}, err
	}
	if c := text[len(time.DateOnly)]; c != 'T' && c != ' ' && c != 't' {
		return Stamp{}, ErrNotISO
	}
	stamp, rest, err := parseTimeOfDay(text[len(time.DateOnly)+1:])
	stamp.seconds += midnight
	if err == nil && len(rest) > 0 {
		stamp.detail = zoned
		stamp.offset, err = parseOffset(rest)
	}
	return stamp, err
}

// appendHyphenated respells 2025/1/5 8:00 as 2025-01-05 08:00.
func appendHyphenated(dst, text []byte) []byte {
	dst, text = append(dst, text[:4]...), text[4:]
	for i, c := range text {
		if c == '/' {
			c = '-'
		}
		dst = append(dst, c)
		// The month, the day and the hour each follow a separator.
		if c-'0' > 9 && len(dst) <= len("2025-01-05 ") && pair(text, i+1) == misspelt {
			dst = append(dst, '0')
		}
	}
	return dst
}

// parseDate returns the Unix time, in UTC, of the date that text begins with.
func parseDate(text []byte) (int64, error) {
	y, m, d := pair(text, 0)*100+pair(text, 2), pair(text, 5), pair(text, 8)
	if y < 0 || m < 0 || d < 0 || text[4] != '-' || text[7] != '-' {
		return 0, ErrNotISO
	}
	date := time.Date(y, time.Month(m), d, 0, 0, 0, 0, time.UTC)
	if y == 0 || m == 0 || m > 12 || d == 0 || d > 28 && date.Day() != d {
		return 0, errNoSuchTime
	}
	return date.Unix(), nil
}

// parseTimeOfDay takes 24:00:00 and a leap second, which run over as in PostgreSQL.
func parseTimeOfDay(text []byte) (stamp Stamp, rest []byte, err error) {
	h, m, s := pair(text, 0), pair(text, 3), 0
	if h < 0 || m < 0 || text[2] != ':' {
		return Stamp{}, nil, ErrNotISO
	}
	if rest = text[5:]; has(rest, 0, ':') && pair(rest, 1) != misspelt {
		s, rest = pair(rest, 1), rest[3:]
		stamp.nanos, rest = cutFraction(rest)
	}
	stamp.seconds, stamp.detail = int64(h*3600+m*60+s), timed
	if m > 59 || s > 60 || stamp.seconds*1e9+int64(stamp.nanos) > secondsPerDay*1e9 {
		return Stamp{}, nil, errNoSuchTime
	}
	return stamp, rest, nil
}

// cutFraction rounds to an odd nanosecond, so that digits past the ninth still
// break a tie when the time is rounded again.
func cutFraction(text []byte) (nanos int32, rest []byte) {
	if len(text) < 2 || text[0] != '.' && text[0] != ',' || text[1]-'0' > 9 {
		return 0, text
	}
	rest = text[1:]
	for place := int32(1e8); len(rest) > 0 && rest[0]-'0' <= 9; place, rest = place/10, rest[1:] {
		nanos += int32(rest[0]-'0') * place
		if place == 0 && rest[0] != '0' {
			nanos |= 1
		}
	}
	return nanos, rest
}

// parseOffset returns seconds east of UTC.
func parseOffset(text []byte) (int32, error) {
	text = bytes.TrimPrefix(text, []byte(" "))
	var h, m, s int
	switch {
	case string(text) == "Z" || string(text) == "z":
		return 0, nil
	case len(text) == len("+08"):
		h = pair(text, 1)
	case len(text) == len("+0800"):
		h, m = pair(text, 1), pair(text, 3)
	case len(text) == len("+08:00") && text[3] == ':':
		h, m = pair(text, 1), pair(text, 4)
	case len(text) == len("+08:05:43") && text[3] == ':' && text[6] == ':':
		h, m, s = pair(text, 1), pair(text, 4), pair(text, 7)
	default:
		return 0, ErrNotISO
	}
	switch seconds := int32(h*3600 + m*60 + s); {
	case h < 0 || m < 0 || s < 0 || text[0] != '+' && text[0] != '-':
		return 0, ErrNotISO
	case h > 15 || m > 59 || s > 59:
		return 0, errNoSuchTime
	case text[0] == '-':
		return -seconds, nil
	default:
		return seconds, nil
	}
}

// pair returns the two digits at i, or misspelt.
func pair(text []byte, i int) int {
	if i+1 >= len(text) || text[i]-'0' > 9 || text[i+1]-'0' > 9 {
		return misspelt
	}
	return int(text[i]-'0')*10 + int(text[i+1]-'0')
}

func has(text []byte, i int, c byte) bool { return i < len(text) && text[i] == c }
