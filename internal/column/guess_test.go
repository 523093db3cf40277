package column

import (
	"testing"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/document"
)

func TestGuess(t *testing.T) {
	for want, columns := range map[string][]string{
		"":            {`[]`, `[null, {"a":1}]`},
		"boolean":     {`[true, false, ""]`},
		"bigint":      {`[1, -9223372036854775808, null, "", {}]`},
		"numeric":     {`[12.00]`, `[1, 1.5]`, `[1e3]`, `[9223372036854775808, 1]`},
		"date":        {`["2025-01-31", "0000-00-00"]`},
		"timestamptz": {`["2025-01-31 08:00:00", ""]`, `["2025-01-31", "2025-01-31T08:00Z"]`, `["0001-01-01T00:00:00", ""]`},
		"jsonb":       {`[[]]`, `[1, [1], "a"]`},
		"text":        {`[""]`, `["12"]`, `["true"]`, `[1, "1"]`, `[1, true]`, `["2025-01-31", "soon"]`, `["2025-02-30"]`, `[1, "2025-01-31"]`},
	} {
		for _, values := range columns {
			var guess Guess
			for item := range must(document.Parse([]byte(values))).Items() {
				guess.See(value(string(item.Raw())))
			}
			if got := guess.SQL(); got != want {
				t.Errorf("%s suggests %q, want %q", values, got, want)
			}
		}
	}
}

func TestWiden(t *testing.T) {
	for _, c := range []struct {
		oid         uint32
		values      []string
		plain, keys string
	}{
		{pgtype.Int8OID, []string{`7`, `0`, `5.0`, `"7"`, `"0"`, `"-7"`, `9223372036854775807`, `""`, `null`}, "", ""},
		{pgtype.Int8OID, []string{`1.5`, `"-0.05"`, `9223372036854775808`, `"9223372036854775808"`, `1e30`}, "numeric", "numeric"},
		{pgtype.Int8OID, []string{`"007"`, `"+7"`, `" 7"`, `"7.0"`, `"1e2"`, `"-0"`, `"abc"`, `true`, `[1]`, `1e999999`}, "", "text"},
		{pgtype.Int8OID, []string{`"1.50"`, `".5"`, `"1e30"`}, "numeric", "text"},
		{pgtype.NumericOID, []string{`1.50`, `"1.5"`}, "", ""},
		{pgtype.NumericOID, []string{`"01"`, `"abc"`}, "", "text"},
		{pgtype.BoolOID, []string{`true`, `"false"`}, "", ""},
		{pgtype.BoolOID, []string{`1`, `"abc"`}, "", "text"},
		{pgtype.DateOID, []string{`"2025-01-31"`, `"0000-00-00"`}, "", ""},
		{pgtype.DateOID, []string{`"2025-01-31 08:00"`, `"total"`}, "", "text"},
		{pgtype.TextOID, []string{`1.5`, `"007"`}, "", ""},
	} {
		typ := Type{OID: c.oid, Modifier: -1}
		for _, json := range c.values {
			if plain, key := typ.Widen(value(json), false), typ.Widen(value(json), true); plain != c.plain || key != c.keys {
				t.Errorf("%s widens type %d to %q, and a key to %q; want %q and %q", json, c.oid, plain, key, c.plain, c.keys)
			}
		}
	}
}
