package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	pq "github.com/parquet-go/parquet-go"
)

// codec carries one type's values from the server to a file, and back.
type codec struct {
	node pq.Node
	// format is how encode wants the server to send a value.
	format int16
	// encode may keep raw.
	encode func(raw []byte) (pq.Value, error)
	// text appends a value as the server reads it.
	text func(to []byte, v pq.Value) []byte
}

var bigEndian = binary.BigEndian

func binaryCodec(node pq.Node, encode func([]byte) pq.Value, text func([]byte, pq.Value) []byte) codec {
	return codec{node, pgtype.BinaryFormatCode, func(raw []byte) (pq.Value, error) { return encode(raw), nil }, text}
}

func textCodec(node pq.Node) codec {
	return codec{node, pgtype.TextFormatCode,
		func(raw []byte) (pq.Value, error) { return pq.ByteArrayValue(raw), nil },
		func(to []byte, v pq.Value) []byte { return append(to, v.ByteArray()...) }}
}

// codecs has the types that Parquet has too, apart from numeric.
var codecs = map[uint32]codec{
	pgtype.BoolOID: binaryCodec(pq.Leaf(pq.BooleanType),
		func(raw []byte) pq.Value { return pq.BooleanValue(raw[0] != 0) },
		func(to []byte, v pq.Value) []byte { return strconv.AppendBool(to, v.Boolean()) }),
	pgtype.Int2OID: binaryCodec(pq.Int(16), func(raw []byte) pq.Value { return pq.Int32Value(int32(int16(bigEndian.Uint16(raw)))) }, int32Text),
	pgtype.Int4OID: binaryCodec(pq.Int(32), func(raw []byte) pq.Value { return pq.Int32Value(int32(bigEndian.Uint32(raw))) }, int32Text),
	pgtype.Int8OID: binaryCodec(pq.Int(64), int64Value, func(to []byte, v pq.Value) []byte { return strconv.AppendInt(to, v.Int64(), 10) }),
	pgtype.Float4OID: binaryCodec(pq.Leaf(pq.FloatType),
		func(raw []byte) pq.Value { return pq.FloatValue(math.Float32frombits(bigEndian.Uint32(raw))) },
		func(to []byte, v pq.Value) []byte { return strconv.AppendFloat(to, float64(v.Float()), 'g', -1, 32) }),
	pgtype.Float8OID: binaryCodec(pq.Leaf(pq.DoubleType),
		func(raw []byte) pq.Value { return pq.DoubleValue(math.Float64frombits(bigEndian.Uint64(raw))) },
		func(to []byte, v pq.Value) []byte { return strconv.AppendFloat(to, v.Double(), 'g', -1, 64) }),
	pgtype.ByteaOID: binaryCodec(pq.Leaf(pq.ByteArrayType), pq.ByteArrayValue,
		func(to []byte, v pq.Value) []byte { return hex.AppendEncode(append(to, `\x`...), v.ByteArray()) }),
	pgtype.UUIDOID: binaryCodec(pq.UUID(), pq.FixedLenByteArrayValue,
		func(to []byte, v pq.Value) []byte { return hex.AppendEncode(to, v.ByteArray()) }),
	pgtype.JSONOID:        textCodec(pq.JSON()),
	pgtype.JSONBOID:       textCodec(pq.JSON()),
	pgtype.DateOID:        binaryCodec(pq.Date(), dateValue, dateText),
	pgtype.TimeOID:        binaryCodec(pq.TimeAdjusted(pq.Microsecond, false), int64Value, timeText),
	pgtype.TimestampOID:   timestampCodec(false, "-01-02 15:04:05.999999"),
	pgtype.TimestamptzOID: timestampCodec(true, "-01-02 15:04:05.999999-07"),
}

func int32Text(to []byte, v pq.Value) []byte { return strconv.AppendInt(to, int64(v.Int32()), 10) }

func int64Value(raw []byte) pq.Value { return pq.Int64Value(int64(bigEndian.Uint64(raw))) }

// PostgreSQL counts from 2000 and Parquet from 1970. Parquet has no infinity,
// so that is the largest number or its negative, as DuckDB has it.
const (
	epochDays   = 10_957
	daySeconds  = 24 * 60 * 60
	epochMicros = epochDays * daySeconds * 1_000_000
)

func dateValue(raw []byte) pq.Value {
	days := int32(bigEndian.Uint32(raw))
	if days == math.MaxInt32 || days == math.MinInt32 {
		return pq.Int32Value(max(days, -math.MaxInt32))
	}
	return pq.Int32Value(days + epochDays)
}

func dateText(to []byte, v pq.Value) []byte {
	days := int64(v.Int32())
	if days == math.MaxInt32 || days == -math.MaxInt32 {
		return infinity(to, days)
	}
	return appendTime(to, time.Unix(days*daySeconds, 0), "-01-02")
}

func timeText(to []byte, v pq.Value) []byte {
	seconds := v.Int64() / 1e6 // up to 24:00:00, which a time.Time would wrap
	return fmt.Appendf(to, "%02d:%02d:%02d.%06d", seconds/3600, seconds/60%60, seconds%60, v.Int64()%1e6)
}

func timestampCodec(zoned bool, layout string) codec {
	encode := func(raw []byte) (pq.Value, error) {
		switch micros := int64(bigEndian.Uint64(raw)); {
		case micros == math.MaxInt64 || micros == math.MinInt64:
			return pq.Int64Value(max(micros, -math.MaxInt64)), nil
		case micros >= math.MaxInt64-epochMicros:
			return pq.Value{}, errors.New("a time is past the year 294247, where Parquet's end")
		default:
			return pq.Int64Value(micros + epochMicros), nil
		}
	}
	text := func(to []byte, v pq.Value) []byte {
		if v.Int64() == math.MaxInt64 || v.Int64() == -math.MaxInt64 {
			return infinity(to, v.Int64())
		}
		return appendTime(to, time.UnixMicro(v.Int64()), layout)
	}
	return codec{pq.TimestampAdjusted(pq.Microsecond, zoned), pgtype.BinaryFormatCode, encode, text}
}

func infinity(to []byte, sign int64) []byte {
	if sign < 0 {
		to = append(to, '-')
	}
	return append(to, "infinity"...)
}

// appendTime writes the year, of which PostgreSQL has no zeroth, and then the layout.
func appendTime(to []byte, at time.Time, layout string) []byte {
	year, era := at.UTC().Year(), ""
	if year < 1 {
		year, era = 1-year, " BC"
	}
	return append(at.UTC().AppendFormat(fmt.Appendf(to, "%04d", year), layout), era...)
}
