package write

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
)

// errNotKnown means that presumeKnown did not hold.
var errNotKnown = errors.New("some keys are new, or have been seen later")

// mayBeKnown also needs an index on the table's key, of types that are sent as they are.
func (s *sheet) mayBeKnown(sightings []*sighting) bool {
	return s.isPlain(sightings) && !s.child && s.table.Indexed && !slices.ContainsFunc(s.Slots[:len(s.table.Key)], isCast)
}

// mayJoin reports whether the transaction's batches can share their statements.
func (tx *transaction) mayJoin() bool {
	if tx.how != presumeKnown || tx.habit.apart || len(tx.sheets) == 1 {
		return false
	}
	first := tx.sheets[0]
	checks, _ := first.rejectingChecks()
	return len(checks) == 0 && !slices.ContainsFunc(tx.sheets, func(s *sheet) bool {
		return len(s.all) == 0 || !s.mayBeKnown(s.all) ||
			!slices.EqualFunc(s.Slots, first.Slots, func(a, b table.Slot) bool { return a.Column == b.Column && a.Volatile == b.Volatile })
	})
}

// applyJoined is apply for all the batches at once. It also presumes that they have no key in common.
func (tx *transaction) applyJoined(ctx context.Context) error {
	var parts []part
	for _, s := range tx.sheets {
		parts = append(parts, part{s, lastOfEachKey(s.all)})
	}
	if err := tx.enterAsKnown(ctx, parts...); err != nil {
		tx.habit.apart = true
		return err
	}
	return tx.settle(ctx, parts...)
}

// enterAsKnown is enter for presumeKnown, in one round trip. Each entry must be
// older than the oldest part. A key that two parts share is too new the second
// time, so the count falls short and the transaction starts over.
func (tx *transaction) enterAsKnown(ctx context.Context, parts ...part) error {
	s := slices.MinFunc(parts, func(a, b part) int { return a.fetchedAt.Compare(b.fetchedAt) }).sheet
	skimming := !tx.habit.scattered && s.table.PrimaryKey() == s.table.KeyOf("")
	walking := tx.habit.close && !slices.ContainsFunc(parts, func(p part) bool { return !p.needsOnlyKeys(p.sightings) })
	advance, read := (*sheet).advanceKnown, (*sheet).lookUp
	if walking {
		advance = (*sheet).advanceClose
	}
	if skimming {
		read = (*sheet).skim
	}

	var all []*sighting
	var advances, reads []statement
	var advanced int64
	for _, p := range parts {
		keys := p.keys(p.sightings)
		reading, err := read(p.sheet, keys)
		if err != nil {
			return err
		}
		advancing := advance(p.sheet, keys, s.fetchedAt)
		advancing.done = func(rows int64) { advanced += rows }
		all, advances, reads = append(all, p.sightings...), append(advances, advancing), append(reads, reading)
	}
	for _, g := range all {
		g.entry = entry{newest: true, lastSeen: true, deleted: g.flagged}
	}
	if walking {
		advances = slices.Concat([]statement{lockTimeout("1ms")}, advances, []statement{lockTimeout(tx.patience())})
	}
	switch err := tx.execute(ctx, append(advances, reads...)...); {
	case err == nil && advanced != int64(len(all)), walking && store.Locked(err):
		return errNotKnown
	case err != nil:
		return err
	case skimming:
		return tx.lookUpMissed(ctx, s, all)
	default:
		tx.habit.close = false
		return nil
	}
}

// lookUpMissed reads the rows that skim did not get to, and notes how well it did.
func (tx *transaction) lookUpMissed(ctx context.Context, s *sheet, sightings []*sighting) error {
	missed := those(sightings, func(g *sighting) bool { return !g.stored.exists })
	if tx.habit.close, tx.habit.scattered = len(missed) == 0, len(missed) > len(sightings)/2; len(missed) == 0 {
		return nil
	}
	read, err := s.lookUp(s.keys(missed))
	if err != nil {
		return err
	}
	return tx.execute(ctx, read)
}

// needsOnlyKeys is true of sightings that are all of a page, unless one is flagged.
// No other sighting of a key then has its time, so positions can be left at 0.
func (s *sheet) needsOnlyKeys(sightings []*sighting) bool {
	return s.batch.GetCount() == 1 && len(sightings) == len(s.rows) && !slices.ContainsFunc(sightings, func(g *sighting) bool { return g.flagged })
}

// advanceKnown is advance for keys whose entries are all from before a time. An
// update writes half the WAL of an upsert, and need return nothing. It must be
// rolled back if it leaves out a key, since locking that now would be out of order.
//
// Joining by "= any" leaves the planner one way, which locks the keys in order:
// to look up each in turn.
func (s *sheet) advanceKnown(keys *input, before time.Time) statement {
	in, n := withVersions(keys, (*sighting).position), len(s.table.Key)
	joined := table.Join(s.table.Key, " and ", func(i int, _ *table.Column) string { return fmt.Sprintf("l.k%d = any (array[u.c%[1]d])", i) })
	return statement{sql: fmt.Sprintf(`update %s l set version = %s, seen = %[2]s, position = u.c%d, flagged = u.c%d
		from %s where %s and %s`,
		s.table.Ledger(), table.TimeLiteral(s.fetchedAt), n, n+1, in, joined, isOlder(before)),
		in: in}
}

// advanceClose is advanceKnown by one walk along the index, for a batch that needsOnlyKeys.
//
// It locks the entries in the order of the disk, and so must never wait for one.
// The coalesce keeps the planner from estimating each key in turn.
func (s *sheet) advanceClose(keys *input, before time.Time) statement {
	ledgerKey := s.table.LedgerKeyOf("")
	return statement{in: keys, sql: fmt.Sprintf(`update %[1]s l set version = %[2]s, seen = %[2]s, position = 0, flagged = false
		where ctid = any (array(
			select ctid from (select ctid, %[3]s from %[1]s where %[4]s) near where coalesce(%[5]s, false)))
		and %[6]s`, s.table.Ledger(), table.TimeLiteral(s.fetchedAt), ledgerKey, keys.span(ledgerKey, len(keys.sightings)), keys.holds(ledgerKey), isOlder(before))}
}

// isOlder is true of an entry l that any sighting since a time advances with no more to be said.
func isOlder(than time.Time) string {
	return fmt.Sprintf("l.seen < %[1]s and l.swept > %[1]s is not true and not l.inherited", table.TimeLiteral(than))
}

// span returns the end of a query that walks an index from the first of some sorted
// keys to the last, for so many rows. It gives up once it has met as many others.
func (in *input) span(key string, rows int) string {
	at := func(n int) string {
		return table.Join(in.wires, ", ", func(i int, wire string) string { return fmt.Sprintf("($%d::%s[])[%d]::%s", i+1, wire, n, in.casts[i]) })
	}
	return fmt.Sprintf("(%[1]s) >= (%[2]s) and (%[1]s) <= (%[3]s) order by %[1]s limit %[4]d", key, at(1), at(len(in.sightings)), 2*rows)
}

// holds returns the condition that a key is among these.
func (in *input) holds(key string) string {
	if len(in.wires) == 1 {
		return fmt.Sprintf("%s = any ($1::%s[])", key, in.wires[0])
	}
	return fmt.Sprintf("(%s) in (select %s)", key, in.columns())
}

// skim is lookUp for sorted keys that lie close together, as when a source
// lists by id. One walk along the index costs a third of a descent for each.
// It may miss rows, which lookUp must then be asked for.
func (s *sheet) skim(keys *input) (statement, error) {
	t, n, sightings := s.table, len(s.table.Key), keys.sightings
	ends := s.keys([]*sighting{sightings[0], sightings[len(sightings)-1]})
	columns, err := s.storedColumns()
	sql := fmt.Sprintf("select %s, %s from %s t where %s", t.KeyOf("t"), columns, t.Ident(), ends.span(t.KeyOf("t"), len(sightings)))
	var key []byte
	return statement{sql: sql, in: ends, each: func(row [][]byte) {
		key = key[:0]
		for _, value := range row[:n] {
			key = appendBytes(key, value)
		}
		for len(sightings) > 0 && string(sightings[0].key) < string(key) {
			sightings = sightings[1:]
		}
		if len(sightings) > 0 && string(sightings[0].key) == string(key) {
			sightings[0].readStored(row[n:])
		}
	}}, err
}

func lockTimeout(after string) statement {
	return statement{sql: "set local lock_timeout = '" + after + "'", in: &input{}}
}
