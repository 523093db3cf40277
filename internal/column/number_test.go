package column

import (
	"errors"
	"math/big"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
	"pgregory.net/rapid"

	"github.com/sluice/sluice/internal/cell"
)

// numerals favour the digits that carry, tie and vanish.
var numerals = rapid.StringMatching(`[+-]?([0-9]{1,21}|[059]{1,6})(\.([0-9]{1,9}|[0459]{1,7}))?(e-?[0-4]?[0-9])?`)

func TestNumbersFitAsTheServerFitsThem(t *testing.T) {
	s := connect(t)
	for _, name := range []string{"numeric", "numeric(18,2)", "numeric(4,0)", "numeric(6,6)", "numeric(3,-2)", "numeric(2,5)", "real", "float8"} {
		typ := s.lookUp(name)
		rapid.Check(t, func(t *rapid.T) {
			for _, text := range rapid.SliceOfN(numerals, 4, 4).Draw(t, "numerals") {
				wire, err := typ.Append(nil, cell.Value{Kind: cell.String, Text: []byte(text)}, Reading{})
				want, refusal := s.read(text, typ)
				switch {
				case errors.Is(err, errInexact):
				case (err == nil) != (refusal == nil) || err == nil && string(wire) != want:
					t.Fatalf("%s: %s gives %x (%v), want %x (%v)", name, text, wire, err, want, refusal)
				case err == nil:
					s.agree(t, typ, wire, text)
				}
			}
		})
	}
}

// FuzzNumbers checks that a number which fits is never changed.
func FuzzNumbers(f *testing.F) {
	for _, seed := range []string{"0", "-12.50", "1e3", "32768", "-2147483648", "9223372036854775807", "0.00001e-7", " +.5 "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, oid := range []uint32{pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID} {
			typ := Type{OID: oid, Modifier: -1}
			wire, err := typ.Append(nil, cell.Value{Kind: cell.String, Text: []byte(text)}, Reading{})
			if err != nil {
				continue
			}
			got, _ := new(big.Rat).SetString(typ.Format(wire))
			if want, ok := new(big.Rat).SetString(strings.TrimSpace(text)); ok && got.Cmp(want) != 0 {
				t.Errorf("type %d holds %q as %s", oid, text, typ.Format(wire))
			}
		}
	})
}
