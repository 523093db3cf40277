package parquet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	pq "github.com/parquet-go/parquet-go"
)

const (
	// maxPrecision is the most digits that readers of Parquet take, and what decimalBytes hold.
	maxPrecision = 38
	decimalBytes = 16
)

// spread is what the values of a numeric column need.
type spread struct {
	whole, scale int
	finite       bool
	// even reports that all have the same scale, and trimmed that none ends its fraction with a zero.
	even, trimmed bool
}

// survey measures a query's numeric columns, by their place, in one pass of its own.
func survey(ctx context.Context, tx pgx.Tx, query Query, fields []pgconn.FieldDescription) (map[int]*spread, error) {
	spreads := map[int]*spread{}
	var names, measures []string
	var into []any
	for i, f := range fields {
		names = append(names, fmt.Sprint("c", i))
		if f.DataTypeOID != pgtype.NumericOID {
			continue
		}
		spreads[i] = &spread{}
		into = append(into, spreads[i])
		measures = append(measures, fmt.Sprintf(`concat_ws(' ', coalesce(length(ltrim(trunc(max(abs(%[1]s)))::text, '0')), 0), coalesce(max(scale(%[1]s)), 0),
			count(%[1]s) = count(scale(%[1]s)), min(scale(%[1]s)) is not distinct from max(scale(%[1]s)), bool_and(scale(%[1]s) = min_scale(%[1]s)) is not false)`, names[i]))
	}
	if len(spreads) == 0 {
		return nil, nil
	}
	var args []any
	for _, text := range query.Params {
		args = append(args, string(text))
	}
	return spreads, tx.QueryRow(ctx, fmt.Sprintf("select %s from (%s\n) q (%s)", strings.Join(measures, ", "), query.SQL, strings.Join(names, ", ")), args...).Scan(into...)
}

// ScanText implements pgtype.TextScanner.
func (s *spread) ScanText(text pgtype.Text) error {
	_, err := fmt.Sscan(text.String, &s.whole, &s.scale, &s.finite, &s.even, &s.trimmed)
	return err
}

// codec chooses how the column is stored. It keeps a precision and scale that its type declares.
func (s *spread) codec(modifier int32, verbatim bool) (c codec, trimmed bool) {
	precision, scale := int((modifier-4)>>16), int((modifier-4)&0x7ff)
	if modifier < 0 || precision > maxPrecision || scale > precision {
		precision, scale = maxPrecision, s.scale
	}
	if !s.finite || s.whole+scale > precision || verbatim && !s.even && !s.trimmed {
		return textCodec(pq.String()), false
	}
	trimmed = s.trimmed && !s.even
	return decimalCodec(precision, scale, trimmed), trimmed
}

var (
	errOutgrown = errors.New("a number has more digits than when the rows were measured, as they have changed since. Try again")
	// wrap turns a negative number into its two's complement.
	wrap = new(big.Int).Lsh(big.NewInt(1), 8*decimalBytes)
)

func decimalCodec(precision, scale int, trimmed bool) codec {
	var n big.Int
	zeros := strings.Repeat("0", scale+1)
	encode := func(raw []byte) (pq.Value, error) {
		whole, fraction, _ := bytes.Cut(raw, []byte("."))
		if len(fraction) > scale || len(bytes.TrimLeft(whole, "-0"))+scale > precision {
			return pq.Value{}, errOutgrown
		}
		if _, ok := n.SetString(string(whole)+string(fraction)+zeros[:scale-len(fraction)], 10); !ok {
			return pq.Value{}, errOutgrown
		}
		if n.Sign() < 0 {
			n.Add(&n, wrap)
		}
		return pq.FixedLenByteArrayValue(n.FillBytes(make([]byte, decimalBytes))), nil
	}
	text := func(to []byte, v pq.Value) []byte {
		if n.SetBytes(v.ByteArray()).BitLen() == 8*decimalBytes {
			n.Sub(wrap, &n)
			to = append(to, '-')
		}
		digits := n.Text(10)
		digits = zeros[:max(0, scale+1-len(digits))] + digits
		whole, fraction := digits[:len(digits)-scale], digits[len(digits)-scale:]
		if trimmed {
			fraction = strings.TrimRight(fraction, "0")
		}
		if to = append(to, whole...); fraction != "" {
			to = append(append(to, '.'), fraction...)
		}
		return to
	}
	return codec{pq.Decimal(scale, precision, pq.FixedLenByteArrayType(decimalBytes)), pgtype.TextFormatCode, encode, text}
}
