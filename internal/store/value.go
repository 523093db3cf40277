package store

import (
	"database/sql/driver"
	"encoding/json"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
)

// Time is a time whose zero value is NULL in the database and null in JSON.
// It also reads -infinity as zero.
type Time struct{ time.Time }

// Scan implements sql.Scanner.
func (t *Time) Scan(src any) error {
	var read pgtype.Timestamptz
	err := read.Scan(src)
	t.Time = read.Time
	return err
}

// Value implements driver.Valuer.
func (t Time) Value() (driver.Value, error) {
	return pgtype.Timestamptz{Time: t.Time, Valid: !t.IsZero()}.Value()
}

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) {
	if t.IsZero() {
		return []byte("null"), nil
	}
	return t.UTC().MarshalJSON()
}

// JSON returns a value's JSON as a parameter. The statement must cast it.
func JSON[T any](value T) driver.Valuer { return jsonParam[T]{value} }

type jsonParam[T any] struct{ value T }

func (p jsonParam[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(p.value)
	return string(text), err
}

// list makes a nil slice an empty array rather than NULL.
func list[T any](values []T) []T {
	if values == nil {
		return []T{}
	}
	return values
}

// Text makes any string one that a text column accepts.
func Text(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}

func texts(values []string) []string {
	clean := make([]string, len(values))
	for i, s := range values {
		clean[i] = Text(s)
	}
	return clean
}
