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

// ReadISO returns the instant that [ParseISO] finds in text, taking a wall clock to be in zone.
func ReadISO(text []byte, zone *time.Location) (time.Time, error) {
	return Format{}.Read(text, zone)
}

// ParseISO reads a date (2025-01-31 or 2025/1/31), which T or a space and a
// time of day may follow. Seconds, their fraction and an offset (Z, +08, +0800
// or +08:00, after a space or not) are optional. It does not allocate.
func ParseISO(text []byte) (Stamp, error) {
	s := scanner{text: bytes.TrimSpace(text)}
	var stamp Stamp
	var sinceMidnight time.Duration
	date := s.date()
	if stamp.Timed = s.skip('T') || s.skip(' ') || s.skip('t'); stamp.Timed {
		sinceMidnight = s.timeOfDay()
		if stamp.zoned = s.more(); stamp.zoned {
			stamp.offset = s.offset()
		}
	}
	switch {
	case s.misspelt || s.more():
		return Stamp{}, ErrNotISO
	case s.impossible:
		return Stamp{}, errNoSuchTime
	}
	stamp.Clock = date.Add(sinceMidnight)
	return stamp, nil
}

// scanner reads on past a fault, and remembers it.
type scanner struct {
	text []byte
	at   int
	// loose lets a two-digit field have one digit, as dates with slashes often do.
	loose      bool
	misspelt   bool
	impossible bool
}

func (s *scanner) date() time.Time {
	y := s.field(0, 99)*100 + s.field(0, 99)
	separator := byte('-')
	if s.loose = s.more() && s.text[s.at] == '/'; s.loose {
		separator = '/'
	}
	s.expect(separator)
	m := s.field(1, 12)
	s.expect(separator)
	d := s.field(1, 31)
	date := time.Date(y, time.Month(m), d, 0, 0, 0, 0, time.UTC)
	s.impossible = s.impossible || y == 0 || d > 28 && date.Day() != d
	return date
}

// timeOfDay takes 24:00:00 and a leap second, which run over as in PostgreSQL.
func (s *scanner) timeOfDay() time.Duration {
	d := time.Duration(s.field(0, 24)) * time.Hour
	s.loose = false
	s.expect(':')
	d += time.Duration(s.field(0, 59)) * time.Minute
	if s.skip(':') {
		d += time.Duration(s.field(0, 60)) * time.Second
		if s.skip('.') || s.skip(',') {
			d += s.fraction()
		}
	}
	s.impossible = s.impossible || d > 24*time.Hour
	return d
}

// fraction rounds to an odd nanosecond, so that digits past the ninth still
// break a tie when the time is rounded again.
func (s *scanner) fraction() time.Duration {
	var nanos time.Duration
	s.misspelt = s.misspelt || !s.atDigit()
	for place := time.Second / 10; s.atDigit(); place /= 10 {
		digit := time.Duration(s.digit())
		nanos += digit * place
		if place == 0 && digit != 0 {
			nanos |= 1
		}
	}
	return nanos
}

func (s *scanner) offset() int {
	s.skip(' ')
	if s.skip('Z') || s.skip('z') {
		return 0
	}
	sign := -1
	if !s.skip('-') {
		sign = 1
		s.expect('+')
	}
	seconds := s.field(0, 15) * 3600
	if s.skip(':') || s.more() {
		seconds += s.field(0, 59) * 60
	}
	if s.skip(':') {
		seconds += s.field(0, 59)
	}
	return sign * seconds
}

// field reads two digits.
func (s *scanner) field(least, most int) int {
	if !s.atDigit() {
		s.misspelt = true
		return least
	}
	value := s.digit()
	if s.atDigit() {
		value = value*10 + s.digit()
	} else if !s.loose {
		s.misspelt = true
	}
	s.impossible = s.impossible || value < least || value > most
	return value
}

func (s *scanner) more() bool    { return s.at < len(s.text) }
func (s *scanner) atDigit() bool { return s.more() && s.text[s.at]-'0' <= 9 }

func (s *scanner) digit() int {
	s.at++
	return int(s.text[s.at-1] - '0')
}

func (s *scanner) skip(c byte) bool {
	if !s.more() || s.text[s.at] != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) expect(c byte) {
	if !s.skip(c) {
		s.misspelt = true
	}
}
