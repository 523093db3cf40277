package column

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"

	"github.com/sluice/sluice/internal/cell"
)

// maxTextualDigits is the longest run of digits that passes for a number.
const maxTextualDigits = 40

// SeeText is [Guess.See] for a source that has only text. A string counts as a
// number or a boolean if its column would give the same text back, so 007,
// +86 and 1e5 stay text.
func (g *Guess) SeeText(v cell.Value) {
	switch {
	case v.Kind != cell.String:
	case isUsualID(v.Text):
		g.seen |= integers
		return
	case isWrittenNumber(v.Text), isScientific(v.Text):
		v.Kind = cell.Number
	case bytes.EqualFold(v.Text, []byte("true")), bytes.EqualFold(v.Text, []byte("false")):
		v.Kind = cell.Bool
	}
	sort := sortOf(v)
	if sort == texts && g.seen&texts == 0 && spelledDate.Match(v.Text) {
		if sort, g.spelled = dates, cmp.Or(g.spelled, string(v.Text)); bytes.ContainsRune(v.Text, ':') {
			sort = times
		}
	}
	g.seen |= sort
}

const (
	monthName = `(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*`
	timeOfDay = `(,? \d\d?:\d\d(:\d\d([.,]\d+)?)?( ?(?i:am|pm))?)?`
)

// spelledDate knows the dates that spreadsheets write, other than ISO ones.
var spelledDate = regexp.MustCompile(`^(\d\d?/\d\d?/(\d\d|\d{4})|\d\d?[.-]\d\d?[.-](19|20)\d\d|` +
	`\d\d?[ -]` + monthName + `[ -](\d\d|\d{4})|` + monthName + ` \d\d?, \d{4})` + timeOfDay + `$`)

// Spelled returns a date such as 03/04/2025 that [Guess.SeeText] counted as one
// though it takes a format to read, or "" if there was none.
func (g Guess) Spelled() string { return g.spelled }

// scientific is how programs write a very large or small number. Its sign tells it from a code such as 1e5.
var scientific = regexp.MustCompile(`^-?[1-9](\.\d{1,20})?[eE][-+]\d\d\d?$`)

func isScientific(text []byte) bool {
	return len(text) > 0 && isDigit(text[len(text)-1]) && (bytes.IndexByte(text, 'e') > 0 || bytes.IndexByte(text, 'E') > 0) && scientific.Match(text)
}

func isWrittenNumber(text []byte) bool {
	whole, fraction, pointed := bytes.Cut(bytes.TrimPrefix(text, []byte("-")), []byte("."))
	return isFigure(whole) && (whole[0] != '0' || len(whole) == 1) && (!pointed || isFigure(fraction))
}

func isFigure(text []byte) bool {
	return len(text) > 0 && len(text) <= maxTextualDigits && !slices.ContainsFunc(text, func(c byte) bool { return !isDigit(c) })
}

var sortsByType = map[string]sorts{
	"boolean": booleans, "bigint": integers, "numeric": decimals, "date": dates,
	"timestamptz": times, "timestamp with time zone": times,
}

// Resume returns the guess that gave a column its type, so that more values can
// be seen. It reports false for a type that no value would change.
func Resume(sql string) (Guess, bool) {
	return Guess{seen: sortsByType[sql]}, sortsByType[sql] != 0
}
