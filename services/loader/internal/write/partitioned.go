package write

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/table"
)

// exactTypes are those whose values are equal only if they are sent as the same bytes.
var exactTypes = []uint32{pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.TextOID, pgtype.UUIDOID, pgtype.DateOID, pgtype.TimestamptzOID}

// advanceAndLookUp enters sorted keys in the ledger, and reads their rows.
//
// In a partitioned table, looking a key up visits every partition. So it first
// reads the stretch of the index that the keys span, which visits each once. If
// that is short, as when ids rise with time, it has all their rows.
func (tx *transaction) advanceAndLookUp(ctx context.Context, s *sheet, keys *input) error {
	t, statements := s.table, []statement{s.advance(keys, (*sighting).position)}
	if t.Partitioned() && t.PrimaryKey() == t.KeyOf("") && !slices.ContainsFunc(t.Key, func(c *table.Column) bool { return !slices.Contains(exactTypes, c.Type.OID) }) {
		var whole bool
		stretch, err := s.stretch(keys, &whole)
		if err == nil {
			err = tx.execute(ctx, append(statements, stretch)...)
		}
		missed := those(keys.sightings, func(g *sighting) bool { return !g.stored.exists })
		if err != nil || whole || len(missed) == 0 {
			return err
		}
		statements, keys = nil, s.keys(missed)
	}
	lookUp, err := s.lookUp(keys)
	if err != nil {
		return err
	}
	return tx.execute(ctx, append(statements, lookUp)...)
}

// stretch returns the statement that reads the rows from the least key to the greatest, and notes whether it got to the end.
func (s *sheet) stretch(keys *input, whole *bool) (statement, error) {
	t, n, limit := s.table, len(s.table.Key), 4*len(keys.sightings)+1000
	byKey := make(map[string]*sighting, len(keys.sightings))
	for _, g := range keys.sightings {
		byKey[string(g.key)] = g
	}
	var first [][]byte
	for _, value := range cells(keys.sightings[0].key) {
		first = append(first, value)
	}
	condition := "true"
	for i, value := range cells(keys.sightings[len(keys.sightings)-1].key) {
		name, end := "t."+t.Key[i].Ident(), fmt.Sprintf("(select c%d from u order by 1 %%s limit 1)", i)
		if !bytes.Equal(value, first[i]) {
			condition += " and " + name + " between " + fmt.Sprintf(end, "asc") + " and " + fmt.Sprintf(end, "desc")
			break
		}
		condition += " and " + name + " = " + fmt.Sprintf(end, "asc") // an index narrows by a column only after equal ones
	}
	columns, err := s.storedColumns()
	var key []byte
	return statement{
		sql: fmt.Sprintf("with u as (select * from %s) select %s, %s from %s t where %s limit %d", keys, t.KeyOf("t"), columns, t.Ident(), condition, limit),
		in:  keys, done: func(rows int64) { *whole = rows < int64(limit) },
		each: func(row [][]byte) {
			key = key[:0]
			for _, value := range row[:n] {
				key = appendBytes(key, value)
			}
			if g := byKey[string(key)]; g != nil {
				g.readStored(row[n:])
			}
		},
	}, err
}
