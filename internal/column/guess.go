package column

import (
	"bytes"
	"errors"
	"math"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/timefmt"
)

// Guess chooses a new column's type from its values, in whatever order they
// come. The zero Guess has seen none.
type Guess struct {
	seen sorts
	// spelled is the first date seen in a text that takes a format to read.
	spelled string
}

// sorts is a set of the sorts of value that bear on a type.
type sorts uint16

const (
	booleans sorts = 1 << iota
	integers
	decimals
	dates
	times
	texts
	arrays
	emptyStrings
	zeroDates
)

// See takes v into account. Nulls and objects say nothing of a type.
func (g *Guess) See(v cell.Value) { g.seen |= sortOf(v) }

func sortOf(v cell.Value) sorts {
	switch v.Kind {
	case cell.Bool:
		return booleans
	case cell.Number:
		// 12.00 is a price that happens to be whole.
		if isBigint(v.Text) && !bytes.ContainsAny(v.Text, ".eE") {
			return integers
		}
		return decimals
	case cell.String:
		return sortOfString(v.Text)
	case cell.Array:
		return arrays
	default:
		return 0
	}
}

func sortOfString(text []byte) sorts {
	switch stamp, err := timefmt.ParseISO(text); {
	case len(text) == 0:
		return emptyStrings
	case isZeroDate(text):
		return zeroDates
	case err != nil:
		return texts
	case stamp.IsDate():
		return dates
	default:
		return times
	}
}

// SQL returns the narrowest of boolean, bigint, numeric, date, timestamptz,
// jsonb and text that suits all that was seen, or "" if nothing was. Empty
// strings and zero dates count only when there was nothing else.
func (g Guess) SQL() string {
	switch seen := g.seen &^ (emptyStrings | zeroDates); {
	case g.seen == 0:
		return ""
	case g.seen == emptyStrings:
		return "text"
	case seen == booleans:
		return "boolean"
	case seen == integers:
		return "bigint"
	case seen&^integers == decimals:
		return "numeric"
	case seen == dates:
		return "date"
	case seen == 0 || seen&^dates == times:
		return "timestamptz"
	case seen&arrays != 0:
		return "jsonb"
	default:
		return "text"
	}
}

// Widen returns the type that a column should become so that v fits, or "" if
// it should stay. It is for a column whose type came from a [Guess], so times
// are taken to be ISO.
//
// A bigint becomes numeric. A key also becomes text rather than refuse v or
// merge it with another key, as it would "007" with 7.
func (t *Type) Widen(v cell.Value, key bool) string {
	bigint := t.OID == pgtype.Int8OID
	switch {
	case bigint && isUsualID(v.Text), !bigint && !key, t.IsText(), v.Kind == cell.Null, isBlank(v):
		return ""
	case key && !t.keepsKey(v):
		return "text"
	case bigint && needsNumeric(v.Text):
		return "numeric"
	default:
		return ""
	}
}

// keepsKey reports whether v stays the key that it is, in t or in numeric.
func (t Type) keepsKey(v cell.Value) bool {
	switch t.OID {
	case pgtype.Int8OID, pgtype.NumericOID:
		return (v.Kind == cell.Number || isPlainNumber(v.Text)) && numberFits(v.Text)
	case pgtype.BoolOID:
		return v.Kind == cell.Bool || string(v.Text) == "true" || string(v.Text) == "false"
	default:
		_, err := t.Append(nil, v, Reading{Zone: time.UTC})
		return err == nil || errors.Is(err, ErrNull)
	}
}

// isPlainNumber reports whether text is a number in its one shortest spelling with no exponent.
func isPlainNumber(text []byte) bool {
	n, ok := decimal.Parse(text)
	size := max(n.High, 1)
	if n.Low < 0 {
		size += len(".") - n.Low
	}
	if n.Negative && !n.IsZero() {
		text = text[1:]
	}
	return ok && len(text) == size && isDigit(text[0]) && isDigit(text[size-1]) && !bytes.ContainsAny(text, "eE")
}

// isUsualID knows most bigints at a glance: only digits, the first not 0.
func isUsualID(text []byte) bool {
	n, ok := digits(text)
	return ok && text[0] != '0' && n <= math.MaxInt64
}

func isBigint(text []byte) bool {
	n, isNumber := decimal.Parse(text)
	_, fits := n.Int64()
	return isNumber && fits
}

func needsNumeric(text []byte) bool {
	n, isNumber := decimal.Parse(text)
	_, fits := n.Int64()
	return isNumber && !fits && fitsNumeric(&n)
}
