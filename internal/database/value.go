package database

import (
	"bytes"
	"encoding/hex"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/document"
)

// A speller appends a value, as its server sent it, to a record. What JSON has
// no exact form for becomes a string, spelt as PostgreSQL would read it.
type speller func(dst, value []byte) []byte

// spellText mends invalid UTF-8 with U+FFFD.
func spellText(dst, value []byte) []byte {
	dst, _ = jsontext.AppendQuote(dst, value)
	return dst
}

// spellNumber drops the padding of MySQL's ZEROFILL. NaN and Infinity become strings.
func spellNumber(dst, value []byte) []byte {
	if len(value) == 0 || value[len(value)-1]-'0' > 9 {
		return spellText(dst, value)
	}
	for len(value) > 1 && value[0] == '0' && value[1] != '.' {
		value = value[1:]
	}
	return append(dst, value...)
}

func spellBool(dst, value []byte) []byte {
	if string(value) == "t" {
		return append(dst, "true"...)
	}
	return append(dst, "false"...)
}

func spellBytes(dst, value []byte) []byte {
	return append(hex.AppendEncode(append(dst, `"\\x`...), value), '"')
}

// spellBits spells the last width bits of a big-endian value.
func spellBits(width int) speller {
	return func(dst, value []byte) []byte {
		dst = append(dst, '"')
		for i := max(0, 8*len(value)-width); i < 8*len(value); i++ {
			dst = append(dst, '0'+value[i/8]>>(7-i%8)&1)
		}
		return append(dst, '"')
	}
}

// spellUTC gives a time with no zone that of the session.
func spellUTC(dst, value []byte) []byte {
	return append(append(append(dst, '"'), value...), `Z"`...)
}

// spellJSON makes a document part of the record, so that paths reach into it.
// It stays text where a page could not hold it as it is, and where it would be
// mistaken: null for SQL's NULL, and a string for such a text.
func spellJSON(dst, value []byte) []byte {
	const pageDepth = "[[" // the page and the record
	start := len(dst)
	dst = append(append(append(dst, pageDepth...), value...), "]]"...)
	nested, err := document.Parse(dst[start:])
	if inner, _ := nested.Get("0.0"); err != nil || inner.Kind() == cell.Null || inner.Kind() == cell.String || !bytes.Equal(inner.Raw(), value) {
		return spellText(dst[:start], value)
	}
	return append(dst[:start], value...)
}

// spellArray makes a list of a PostgreSQL array. One with several dimensions,
// or that does not start at 1, stays text. The speller is not for concurrent use.
func spellArray(item speller) speller {
	var array pgtype.Array[pgtype.Text]
	plan := pgtype.NewMap().PlanScan(pgtype.TextArrayOID, pgtype.TextFormatCode, &array)
	return func(dst, value []byte) []byte {
		if !bytes.HasPrefix(value, []byte("{")) || bytes.HasPrefix(value, []byte("{{")) || plan.Scan(value, &array) != nil {
			return spellText(dst, value)
		}
		dst = append(dst, '[')
		for i, element := range array.Elements {
			if i > 0 {
				dst = append(dst, ',')
			}
			if element.Valid {
				dst = item(dst, []byte(element.String))
			} else {
				dst = append(dst, "null"...)
			}
		}
		return append(dst, ']')
	}
}
