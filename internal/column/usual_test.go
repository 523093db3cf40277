package column

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/cell"
)

func TestTheShortCutAgreesWithAppend(t *testing.T) {
	texts := []string{"", "true", "false", "True", "0", "000", "0000-00-00", "32767", "32768", "2147483647", "2147483648",
		"9223372036854775807", "9223372036854775808", "9999999999999999999", "18446744073709551617"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text := strconv.AppendUint(nil, random.Uint64()>>random.IntN(64), 10)
		if random.IntN(2) == 0 {
			text[random.IntN(len(text))] = byte(random.IntN(256))
		}
		texts = append(texts, string(text))
	}
	for _, oid := range []uint32{pgtype.TextOID, pgtype.BoolOID, pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID} {
		typ, unquoted, taken := Type{OID: oid, Modifier: -1}, cell.Number, 0
		if oid == pgtype.BoolOID {
			unquoted = cell.Bool
		}
		for _, text := range texts {
			got, ok := typ.AppendUsual(nil, []byte(text))
			if !ok {
				continue
			}
			taken++
			for _, spelling := range []Spelling{Guessed, Literal, LiteralJSON} {
				for _, kind := range []cell.Kind{unquoted, cell.String} {
					want, err := typ.Append(nil, cell.Value{Kind: kind, Text: []byte(text)}, Reading{Zone: time.UTC, Spelling: spelling})
					if err != nil || !bytes.Equal(got, want) {
						t.Fatalf("%q as type %d: got %x; Append gives %x, %v", text, oid, got, want, err)
					}
				}
			}
		}
		if taken < 2 {
			t.Errorf("type %d took the short cut %d times", oid, taken)
		}
	}
}
