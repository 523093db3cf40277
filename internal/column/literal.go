package column

import (
	"bytes"
	"encoding/binary"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/internal/timefmt"
)

// Spelling is what a string means in a column that is not text.
type Spelling uint8

const (
	// Guessed strings come from JSON or a file, where "" and the year 1 stand for no value.
	Guessed Spelling = iota
	// Literal strings come from a SQL column, and are as PostgreSQL spells its values.
	Literal
	// LiteralJSON strings come from a JSON column, and each is a document's text.
	LiteralJSON
)

// SpellingOf returns the spelling of the values of a source's column, given its type or "".
func SpellingOf(sql string) Spelling {
	switch {
	case strings.HasPrefix(sql, "json"):
		return LiteralJSON
	case sql == "" || sql == "text" || strings.HasPrefix(sql, "character") && !strings.HasSuffix(sql, "]"):
		return Guessed
	default:
		return Literal
	}
}

// special is a value that is no number and no time, with its binary forms.
type special struct {
	text    string
	float   float64
	numeric uint16 // its sign
	date    int32  // 0 where the type has no such value
	micros  int64
}

var specials = []special{
	{"NaN", math.NaN(), 0xC000, 0, 0},
	{"Infinity", math.Inf(1), 0xD000, math.MaxInt32, math.MaxInt64},
	{"-Infinity", math.Inf(-1), 0xF000, math.MinInt32, math.MinInt64},
}

// append appends nothing if t has no such value.
func (s special) append(dst []byte, t Type) []byte {
	switch {
	case t.OID == pgtype.Float4OID:
		return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(s.float)))
	case t.OID == pgtype.Float8OID:
		return binary.BigEndian.AppendUint64(dst, math.Float64bits(s.float))
	case t.OID == pgtype.NumericOID:
		return binary.BigEndian.AppendUint64(dst, uint64(s.numeric)<<16)
	case s.date == 0 || !t.IsTime():
		return dst
	case t.OID == pgtype.DateOID:
		return binary.BigEndian.AppendUint32(dst, uint32(s.date))
	default:
		return binary.BigEndian.AppendUint64(dst, uint64(s.micros))
	}
}

// formatSpecial returns "" for an ordinary value.
func (t Type) formatSpecial(wire []byte) string {
	for _, s := range specials {
		var buffer [8]byte
		if len(wire) > 0 && bytes.Equal(s.append(buffer[:0], t), wire) {
			return s.text
		}
	}
	return ""
}

// appendLiteral appends the values that only a SQL column has, and reports false for any other.
func (t Type) appendLiteral(dst, text []byte, r Reading) ([]byte, bool) {
	switch {
	case t.Element != nil:
		return append(dst, text...), bytes.HasSuffix(text, []byte("}"))
	case t.IsJSON():
		return t.appendDocument(dst, text, r)
	case len(text) == 0:
		return dst, t.Wire() == pgtype.TextOID && len(t.Labels) == 0 // as a varbit may be
	case t.IsTime() && r.Format == nil && isFarDate(text):
		return t.appendFarTime(dst, text, r.Zone)
	case text[len(text)-1] == 'N' || text[len(text)-1] == 'y':
		if i := slices.IndexFunc(specials, func(s special) bool { return strings.EqualFold(s.text, string(text)) }); i >= 0 {
			longer := specials[i].append(dst, t)
			return longer, len(longer) > len(dst)
		}
	}
	return dst, false
}

// appendDocument leaves one that nests too deep to be checked here to the server.
func (t Type) appendDocument(dst, text []byte, r Reading) ([]byte, bool) {
	if r.Spelling != LiteralJSON {
		return dst, false
	}
	if _, err := document.Parse(text); err != nil && bytes.IndexAny(text, "[{") != 0 {
		return dst, false // a column's default, say
	}
	if t.OID == pgtype.JSONBOID {
		dst = append(dst, jsonbVersion)
	}
	start := len(dst)
	dst = append(dst, text...)
	return dst, mend(dst[start:]) == nil
}

// isFarDate knows the year 1, those before it and those after 9999.
func isFarDate(text []byte) bool {
	return bytes.HasPrefix(text, []byte("0001-")) || bytes.HasSuffix(text, []byte(" BC")) || bytes.IndexByte(text, '-') > len("9999")
}

// appendFarTime reads the time in a nearby year with the same calendar, which repeats every 400.
func (t Type) appendFarTime(dst, text []byte, zone *time.Location) ([]byte, bool) {
	text, bc := bytes.CutSuffix(text, []byte(" BC"))
	digits, rest, _ := bytes.Cut(text, []byte("-"))
	year, err := strconv.Atoi(string(digits))
	if bc {
		year = 1 - year
	}
	near := 2400 + year%400
	stamp, misspelt := timefmt.ParseISO(append([]byte(strconv.Itoa(near)+"-"), rest...))
	if err != nil || misspelt != nil {
		return dst, false
	}
	switch t.OID {
	case pgtype.TimestamptzOID:
		return appendTimestamp(dst, stamp.In(zone).UTC().AddDate(year-near, 0, 0), t.Modifier), true
	case pgtype.TimestampOID:
		return appendTimestamp(dst, stamp.Wall(zone).AddDate(year-near, 0, 0), t.Modifier), true
	default:
		return appendDate(dst, stamp.Clock().AddDate(year-near, 0, 0)), isMidnight(stamp.Clock())
	}
}

// ladders list types such that each holds all the values of those before it.
var ladders = [][]string{
	{"smallint", "integer", "bigint", "numeric"},
	{"real", "double precision"},
	{"character", "character varying", "text"},
	{"bit", "bit varying"},
	{"date", "timestamp without time zone"},
}

var modifier = regexp.MustCompile(`\((\d+)(?:,(-?\d+))?\)`)

// sized is a type's name, and how many digits or characters it has before and after the point.
type sized struct {
	name            string
	whole, fraction int
}

func sizeOf(sql string) sized {
	s := sized{modifier.ReplaceAllString(sql, ""), math.MaxInt, math.MaxInt}
	if digits, ok := map[string]int{"smallint": 5, "integer": 10, "bigint": 19}[sql]; ok {
		s.whole, s.fraction = digits, 0
	}
	if match := modifier.FindStringSubmatch(sql); match != nil {
		s.whole, _ = strconv.Atoi(match[1])
		s.fraction, _ = strconv.Atoi(match[2])
		s.whole -= s.fraction
	}
	return s
}

// Follow returns the type that a column must become to hold the values of its
// source's column too, or "" if it should stay. Both are as format_type spells
// them. A column never narrows, and never changes to another sort of type.
func Follow(column, source string) string {
	if column == source {
		return ""
	}
	have, want := sizeOf(column), sizeOf(source)
	ladder := []string{have.name}
	if i := slices.IndexFunc(ladders, func(l []string) bool { return slices.Contains(l, have.name) }); i >= 0 {
		ladder = ladders[i]
	}
	from, to := slices.Index(ladder, have.name), slices.Index(ladder, want.name)
	switch {
	case to < 0, from >= to && have.whole >= want.whole && have.fraction >= want.fraction:
		return ""
	case to >= from && want.whole >= have.whole && want.fraction >= have.fraction && want.name != "bit":
		return source
	default:
		return ladder[len(ladder)-1]
	}
}
