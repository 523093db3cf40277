package screen

import (
	"regexp"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Count is "1 row" or "1,200 rows".
func Count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
}

// Span rounds a duration to what is worth reading.
func Span(d time.Duration) string {
	switch {
	case d >= time.Minute:
		return d.Round(time.Second).String()
	case d >= time.Second:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Millisecond).String()
}

var rejectsHint = regexp.MustCompile(`\.? See \w+ with: sluice rejects$`)

// CutHint takes off the end of a stored message that points to its rejects. Whoever shows it knows a better way there.
func CutHint(message string) (rest string, found bool) {
	rest = rejectsHint.ReplaceAllString(message, "")
	return rest, rest != message
}
