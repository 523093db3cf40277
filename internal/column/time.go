package column

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/timefmt"
)

const (
	// epoch is the Unix time of 2000-01-01, from which PostgreSQL counts.
	epoch = 946684800
	day   = 24 * time.Hour
)

var (
	errNumberAsTime = errors.New("is a number; to read it as a time, give the column a `format`, such as unix or unix_ms")
	errNeedsFormat  = fmt.Errorf("%w; for another spelling, give the column a `format`, such as \"%%d/%%m/%%Y\"", timefmt.ErrNotISO)
	errTimeOfDay    = errors.New("has a time of day, which a date column would lose; to drop it, give the column a `format`")
)

// AppendTime is [Type.Append] for a time of Sluice's own, such as fetched_at.
// A number column gets Unix seconds. Text gets RFC 3339 in UTC, at a fixed
// width, so that it sorts.
func (t Type) AppendTime(dst []byte, at time.Time, zone *time.Location) ([]byte, error) {
	var v cell.Value
	switch t.OID {
	case pgtype.TimestamptzOID:
		return appendTimestamp(dst, at, t.Modifier), nil
	case pgtype.TimestampOID:
		return appendTimestamp(dst, timefmt.Wall(at, zone), t.Modifier), nil
	case pgtype.DateOID:
		return appendDate(dst, timefmt.Wall(at, zone)), nil
	case pgtype.Int4OID, pgtype.Int8OID:
		v = cell.Value{Kind: cell.Number, Text: fmt.Append(nil, at.Unix())}
	case pgtype.NumericOID, pgtype.Float8OID:
		v = cell.Value{Kind: cell.Number, Text: fmt.Appendf(nil, "%de-6", at.UnixMicro())}
	default:
		v = cell.Value{Kind: cell.String, Text: at.UTC().AppendFormat(nil, "2006-01-02T15:04:05.000000Z")}
	}
	return t.Append(dst, v, Reading{Zone: zone})
}

func (t Type) appendStamp(dst []byte, v cell.Value, r Reading) ([]byte, error) {
	stamp, err := r.parse(v)
	switch {
	case err != nil:
		return nil, err
	case stamp.Clock().IsZero():
		return nil, ErrNull
	case t.OID == pgtype.TimestamptzOID:
		return appendTimestamp(dst, stamp.In(r.Zone), t.Modifier), nil
	case t.OID == pgtype.TimestampOID:
		return appendTimestamp(dst, stamp.Wall(r.Zone), t.Modifier), nil
	case r.Format == nil && isMidnight(stamp.Clock()):
		// 2025-01-31T00:00:00Z is how many sources spell a date, whatever their zone.
		return appendDate(dst, stamp.Clock()), nil
	case r.Format != nil || isMidnight(stamp.Wall(r.Zone)):
		return appendDate(dst, stamp.Wall(r.Zone)), nil
	default:
		return nil, errTimeOfDay
	}
}

func (r Reading) parse(v cell.Value) (timefmt.Stamp, error) {
	if r.Format != nil {
		return r.Format.Parse(v.Text)
	}
	if v.Kind == cell.Number {
		return timefmt.Stamp{}, errNumberAsTime
	}
	stamp, err := timefmt.ParseISO(v.Text)
	if errors.Is(err, timefmt.ErrNotISO) {
		err = errNeedsFormat
	}
	return stamp, err
}

func isMidnight(clock time.Time) bool { return clock.Truncate(day).Equal(clock) }

func appendDate(dst []byte, clock time.Time) []byte {
	return binary.BigEndian.AppendUint32(dst, uint32((clock.Truncate(day).Unix()-epoch)/int64(day.Seconds())))
}

// appendTimestamp rounds twice, as PostgreSQL does: to a microsecond in floating
// point, and then to the declared digits, half away from the epoch.
func appendTimestamp(dst []byte, at time.Time, digits int32) []byte {
	micros := (at.Unix()-epoch)*1e6 + int64(math.RoundToEven(float64(at.Nanosecond())/1e9*1e6))
	if digits >= 0 && digits < 6 {
		unit := int64(math.Pow10(6 - int(digits)))
		half := unit / 2
		if micros < 0 {
			half = -half
		}
		micros = (micros + half) / unit * unit
	}
	return binary.BigEndian.AppendUint64(dst, uint64(micros))
}

// timeOf returns the time that lies micros after the epoch.
func timeOf(micros int64) time.Time { return time.Unix(epoch+micros/1e6, micros%1e6*1e3).UTC() }

func formatTime(at time.Time, layout string) string {
	if at.Year() < 1 {
		// PostgreSQL has no year 0, which an offset can reach from the year 1.
		return fmt.Sprintf("%04d%s BC", 1-at.Year(), at.Format(layout[len("2006"):]))
	}
	return at.Format(layout)
}
