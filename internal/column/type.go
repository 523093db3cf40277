package column

import (
	"bytes"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/timefmt"
)

// ErrNull is the error for a value that means NULL in its column.
var ErrNull = errors.New("is null")

// Type is a column's type, as the catalog has it.
type Type struct {
	// OID is that of the base type, with domains resolved.
	OID uint32
	// Modifier is atttypmod. None is -1: for a timestamp, 0 means whole seconds.
	Modifier int32
	// Labels are those of an enum.
	Labels []string
	// Element is the type of an array's items.
	Element *Type
	// Textual marks a string type with no fixed OID, such as citext.
	Textual bool
}

// Reading says how a column's values are read.
type Reading struct {
	// Zone is that of times that name none, and of the days and wall clocks that
	// are stored. A time column needs one.
	Zone *time.Location
	// Format is nil for ISO times.
	Format   *timefmt.Format
	Spelling Spelling
}

// Wire returns the OID of the type whose binary form [Type.Append] writes.
// Where that is not t's own it is text, which the server must cast.
func (t Type) Wire() uint32 {
	switch t.OID {
	case pgtype.BoolOID, pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID,
		pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID,
		pgtype.VarcharOID, pgtype.BPCharOID, pgtype.JSONOID, pgtype.JSONBOID,
		pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID,
		pgtype.UUIDOID, pgtype.ByteaOID:
		return t.OID
	default:
		return pgtype.TextOID
	}
}

// IsJSON reports whether t is json or jsonb.
func (t Type) IsJSON() bool { return t.OID == pgtype.JSONOID || t.OID == pgtype.JSONBOID }

// IsText reports whether t is text, varchar, char or another string type.
func (t Type) IsText() bool {
	return t.OID == pgtype.TextOID || t.OID == pgtype.VarcharOID || t.OID == pgtype.BPCharOID || t.Textual
}

// IsTime reports whether t is date, timestamp or timestamptz.
func (t Type) IsTime() bool {
	return t.OID == pgtype.DateOID || t.OID == pgtype.TimestampOID || t.OID == pgtype.TimestamptzOID
}

// Append appends v in the binary form of [Type.Wire], with no length before it.
// It rounds only to a scale that the column declares, to the nearest float and
// to the microsecond.
//
// The error is [ErrNull] for a null and, in a column that is not text, for an
// empty string or a zero date. Any other says why v does not fit, as a predicate
// to follow the value: "is not a whole number". dst is then returned unchanged.
//
// Of the types that are sent as text, only enums and arrays are checked here.
// The server may still refuse a bad interval or inet.
//
// A value that fits costs no allocation, unless it is for an array column or is
// read by a strftime pattern.
func (t Type) Append(dst []byte, v cell.Value, r Reading) ([]byte, error) {
	if r.Spelling != Guessed && v.Kind == cell.String && !t.IsText() {
		if longer, ok := t.appendLiteral(dst, v.Text, r); ok {
			return longer, nil
		}
	}
	if v.Kind == cell.Null || !t.IsText() && isBlank(v) {
		return dst, ErrNull
	}
	longer, err := t.append(dst, v, r)
	if err != nil {
		return dst, err
	}
	return longer, nil
}

func (t Type) append(dst []byte, v cell.Value, r Reading) ([]byte, error) {
	switch t.OID {
	case pgtype.BoolOID:
		return appendBool(dst, v)
	case pgtype.Int2OID:
		return appendInteger(dst, v, 2)
	case pgtype.Int4OID:
		return appendInteger(dst, v, 4)
	case pgtype.Int8OID:
		return appendInteger(dst, v, 8)
	case pgtype.Float4OID:
		return appendFloat(dst, v, 32)
	case pgtype.Float8OID:
		return appendFloat(dst, v, 64)
	case pgtype.NumericOID:
		return appendNumeric(dst, v, t.Modifier)
	case pgtype.TextOID:
		return append(dst, v.Text...), nil
	case pgtype.VarcharOID:
		return appendVarchar(dst, v.Text, t.Modifier)
	case pgtype.BPCharOID:
		return appendVarchar(dst, bytes.TrimRight(v.Text, " "), t.Modifier)
	case pgtype.JSONOID:
		return appendJSON(dst, v)
	case pgtype.JSONBOID:
		return appendJSON(append(dst, jsonbVersion), v)
	case pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID:
		return t.appendStamp(dst, v, r)
	case pgtype.UUIDOID:
		return appendUUID(dst, v.Text)
	case pgtype.ByteaOID:
		return appendBytea(dst, v.Text), nil
	}
	if t.Element != nil {
		return t.appendArray(dst, v, r)
	}
	return appendLabel(dst, v.Text, t.Labels)
}

// isBlank reports whether v is one of the strings that sources write for "no value".
func isBlank(v cell.Value) bool {
	return v.Kind == cell.String && (len(v.Text) == 0 || isZeroDate(v.Text))
}

// isZeroDate knows MySQL's zero date, and that of .NET and Go.
func isZeroDate(text []byte) bool {
	if !bytes.HasPrefix(text, []byte("000")) {
		return false
	}
	if bytes.HasPrefix(text, []byte("0000-00-00")) || bytes.HasPrefix(text, []byte("0000/00/00")) {
		return true
	}
	stamp, err := timefmt.ParseISO(text)
	return err == nil && stamp.Clock().IsZero()
}
