package write

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// entry is what the ledger says about a sighting's key, once it has advanced.
type entry struct {
	// newest: no later sighting could load. lastSeen: there was no later one at all.
	newest, lastSeen bool
	// deleted: by its newest record's own flag, or by a sweep since it was last seen.
	deleted bool
	// fresh: this transaction made the entry. inherited: the row is older than its entry.
	fresh, inherited bool
}

// stored is what the table holds for a sighting's key.
type stored struct {
	exists, sameHash, deleted, inScope bool
	// fetchedAt is read only in a replay, and is zero if the row has none.
	fetchedAt time.Time
}

func (g *sighting) deleted() bool {
	if g.entry.newest {
		return g.entry.deleted
	}
	return g.flagged
}

func (s *sheet) keys(sightings []*sighting) *input {
	return newInput(s.Slots[:len(s.table.Key)], sightings, func(g *sighting) []byte { return g.key })
}

// inputKey lists the key columns of an input.
func (s *sheet) inputKey() string {
	return table.Join(s.table.Key, ", ", func(i int, _ *table.Column) string { return fmt.Sprint("u.c", i) })
}

// keyed is true when the row t has the key of the input u.
func (s *sheet) keyed() string { return "(" + s.table.KeyOf("t") + ") = (" + s.inputKey() + ")" }

// withVersions adds to an input of keys each one's position and own flag.
func withVersions(keys *input, position func(*sighting) int32) *input {
	return keys.with(pgtype.Int4OID, func(dst []byte, g *sighting) []byte { return appendInt4(dst, position(g)) }).
		with(pgtype.BoolOID, func(dst []byte, g *sighting) []byte { return appendBool(dst, g.flagged && position(g) >= 0) })
}

// advance returns the statement that enters sightings in the ledger. It locks
// their keys, in order, until the transaction ends: that is what lets loaders
// share a table. position is each one's, or -1 to note only that it was seen.
func (s *sheet) advance(keys *input, position func(*sighting) int32) statement {
	in := withVersions(keys, position)
	n, hash := len(s.table.Key), "null"
	if s.table.Versioned {
		hash = fmt.Sprintf("encode(u.c%d, 'hex')", n+2)
		in = in.with(pgtype.ByteaOID, func(dst []byte, g *sighting) []byte { return appendBytes(dst, g.row.GetHash()) })
	}
	newer := table.Join([]string{"version", "position", "flagged", "hash"}, ", ", func(_ int, name string) string {
		return fmt.Sprintf("%s = case when (excluded.version, excluded.position) > (l.version, l.position) then excluded.%[1]s else l.%[1]s end", name)
	})
	next := 0
	return statement{sql: fmt.Sprintf(`
		insert into %[1]s as l (%[2]s, version, position, flagged, hash, seen)
		select %[3]s, case when u.c%[4]d < 0 then '-infinity' else %[6]s end, u.c%[4]d, u.c%[5]d, %[7]s, %[6]s from %[8]s
		on conflict (%[2]s) do update set %[9]s, seen = greatest(l.seen, excluded.seen)
		returning case when l.version = %[6]s then l.position end, l.seen = %[6]s, l.flagged or l.swept > l.seen, l.xmax = 0, l.inherited`,
		s.table.Ledger(), s.table.LedgerKeyOf(""), s.inputKey(), n, n+1, table.TimeLiteral(s.fetchedAt), hash, in, newer),
		in: in, each: func(row [][]byte) {
			g := in.sightings[next] // every row is returned, in the order given
			next++
			g.entry = entry{
				newest:   row[0] != nil && int32(be.Uint32(row[0])) == position(g),
				lastSeen: readBool(row[1]), deleted: readBool(row[2]), fresh: g.entry.fresh || readBool(row[3]), inherited: readBool(row[4]),
			}
		}}
}

// lookUp returns the statement that reads what the table holds. It must follow
// advance as a statement of its own, to see what was committed while that waited.
func (s *sheet) lookUp(keys *input) (statement, error) {
	t := s.table
	columns, err := s.storedColumns()
	sql := fmt.Sprintf("select u.n, %s from %s join %s t on %s and %s", columns, keys, t.Ident(), s.keyed(), t.Current())
	if t.Indexed { // the planner cannot turn this into a scan, whatever its statistics say
		sql = fmt.Sprintf("select u.n, t.* from %s, lateral (select %s from %s t where %s and %s limit 1) t", keys, columns, t.Ident(), s.keyed(), t.Current())
	}
	return statement{sql: sql, in: keys, each: func(row [][]byte) { keys.sighting(row[0]).readStored(row[1:]) }}, err
}

// storedColumns lists what readStored needs of the row t. False comes as NULL, which is cheaper to send.
func (s *sheet) storedColumns() (string, error) {
	t := s.table
	scope, err := t.Scope()
	hash, fetchedAt := "null::text", "null::timestamptz"
	if s.has(table.ContentHash) {
		hash = "t.content_hash::text"
	}
	if s.has(table.FetchedAt) && s.batch.GetMode() == sluicev1.Mode_MODE_REPLAY {
		fetchedAt = t.Time(t.Column(table.FetchedAt))
	}
	deleted, outOfScope := t.Deleted("t"), "("+scope+") is not true"
	return fmt.Sprintf("%s, nullif(%s, false), nullif(%s, false), %s", hash, deleted, outOfScope, fetchedAt), err
}

func (g *sighting) readStored(row [][]byte) {
	var mine [2 * sha256.Size]byte
	g.stored = stored{exists: true, sameHash: bytes.Equal(row[0], hex.AppendEncode(mine[:0], g.row.GetHash())),
		deleted: readBool(row[1]), inScope: !readBool(row[2]), fetchedAt: readTimestamp(row[3])}
	g.entry.inherited = g.entry.inherited || g.entry.fresh
}

// inherit returns the statement that notes the rows that were there before
// their entries. A replay knows nothing of why such a row is marked or live,
// so it enters the row as swept or seen just now, and the mark stays.
func (s *sheet) inherit(sightings []*sighting) statement {
	in := s.keys(sightings).with(pgtype.BoolOID, func(dst []byte, g *sighting) []byte { return appendBool(dst, g.stored.deleted) })
	set := "inherited = true"
	if s.batch.GetMode() == sluicev1.Mode_MODE_REPLAY {
		set += fmt.Sprintf(", swept = case when u.c%d then %s end, seen = case when u.c%[1]d then l.seen else %[2]s end",
			len(s.table.Key), table.TimeLiteral(time.UnixMicro(s.batch.GetPlace().GetRunStart())))
		for _, g := range sightings {
			g.entry.deleted = g.entry.deleted || g.stored.deleted
		}
	}
	return statement{sql: fmt.Sprintf("update %s l set %s from %s where (%s) = (%s)", s.table.Ledger(), set, in, s.table.LedgerKeyOf("l"), s.inputKey()), in: in}
}
