package column

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
)

// Format returns text that PostgreSQL reads as the value that [Type.Append]
// wrote to wire, whatever the session's TimeZone and DateStyle.
func (t Type) Format(wire []byte) string {
	if text := t.formatSpecial(wire); text != "" {
		return text
	}
	switch t.OID {
	case pgtype.BoolOID:
		return strconv.FormatBool(wire[0] != 0)
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return strconv.FormatInt(signed(wire), 10)
	case pgtype.Float4OID:
		return strconv.FormatFloat(float64(math.Float32frombits(binary.BigEndian.Uint32(wire))), 'g', -1, 32)
	case pgtype.Float8OID:
		return strconv.FormatFloat(math.Float64frombits(binary.BigEndian.Uint64(wire)), 'g', -1, 64)
	case pgtype.NumericOID:
		return formatNumeric(wire)
	case pgtype.JSONBOID:
		return string(wire[1:])
	case pgtype.DateOID:
		return formatTime(time.Unix(epoch, 0).UTC().AddDate(0, 0, int(signed(wire))), time.DateOnly)
	case pgtype.TimestampOID:
		return formatTime(timeOf(signed(wire)), "2006-01-02 15:04:05.999999")
	case pgtype.TimestamptzOID:
		return formatTime(timeOf(signed(wire)), "2006-01-02 15:04:05.999999-07")
	case pgtype.UUIDOID:
		return fmt.Sprintf("%x-%x-%x-%x-%x", wire[:4], wire[4:6], wire[6:8], wire[8:10], wire[10:])
	case pgtype.ByteaOID:
		return fmt.Sprintf(`\x%x`, wire)
	default:
		return string(wire)
	}
}

// signed decodes a big-endian integer of any size.
func signed(wire []byte) int64 {
	value := int64(int8(wire[0]))
	for _, b := range wire[1:] {
		value = value<<8 | int64(b)
	}
	return value
}
