package write

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// habit is what a run's last batch suggests about its next. It chooses between
// ways to the same result, so a wrong one costs only time.
type habit struct {
	run int64
	how method
	// scattered reports that a batch's keys lay far apart in the table's index,
	// and close that those of the last lay together.
	scattered, close bool
}

// errNotKnown means that presumeKnown did not hold.
var errNotKnown = errors.New("some keys are new, or have been seen later")

func (b *binding) habitOf(run int64) habit {
	if h := b.habit.Load(); h != nil && h.run == run {
		return *h
	}
	return habit{run: run}
}

func (b *binding) learn(h habit) { b.habit.Store(&h) }

// suitingMethod returns the quickest method that would have done for some sightings.
func suitingMethod(mode sluicev1.Mode, sightings []*sighting) method {
	switch {
	case !slices.ContainsFunc(sightings, func(g *sighting) bool { return !g.entry.fresh || g.stored.exists }):
		return presumeNew
	case mode == sluicev1.Mode_MODE_LIVE &&
		!slices.ContainsFunc(sightings, func(g *sighting) bool { return g.entry.fresh || g.entry.inherited || g.entry.deleted && !g.flagged }):
		return presumeKnown
	default:
		return ordinary
	}
}

// enterAsNew adds sightings to the ledger, which is much quicker than advance
// and lookUp. The next flush fails as store.BadData if a key is known, to the
// ledger or to the table.
//
// An insert is quicker than a COPY for so few and narrow rows.
func (tx *transaction) enterAsNew(s *sheet, sightings []*sighting) {
	for _, g := range sightings {
		g.entry = entry{newest: true, lastSeen: true, deleted: g.flagged, fresh: true}
	}
	in := s.keys(sightings)
	values := in.columns() + ", 0, false"
	if s.child || !s.needsOnlyKeys(sightings) {
		in = withVersions(in, (*sighting).position)
		values = in.columns()
	}
	tx.unsent.entries = append(tx.unsent.entries, statement{in: in, sql: fmt.Sprintf("insert into %s (%s, position, flagged, version, seen) select %s, %s, %[4]s",
		s.table.Ledger(), s.table.LedgerKeyOf(""), values, table.TimeLiteral(s.fetchedAt))})
}

// needsOnlyKeys is true of sightings that are all of a page, unless one is flagged.
// No other sighting of a key then has its time, so positions can be left at 0.
func (s *sheet) needsOnlyKeys(sightings []*sighting) bool {
	return s.batch.GetCount() == 1 && len(sightings) == len(s.rows) && !slices.ContainsFunc(sightings, func(g *sighting) bool { return g.flagged })
}

// advanceKnown is advance for keys whose entries are all there and older. An
// update writes half the WAL of an upsert, and need return nothing. It must be
// rolled back if it leaves out a key, since locking that now would be out of order.
//
// Joining by "= any" leaves the planner one way, which locks the keys in order:
// to look up each in turn.
func (s *sheet) advanceKnown(keys *input, done func(rows int64)) statement {
	in, n := withVersions(keys, (*sighting).position), len(s.table.Key)
	joined := table.Join(s.table.Key, " and ", func(i int, _ *table.Column) string { return fmt.Sprintf("l.k%d = any (array[u.c%[1]d])", i) })
	return statement{sql: fmt.Sprintf(`update %s l set version = %s, seen = %[2]s, position = u.c%d, flagged = u.c%d
		from %s where %s and %s`,
		s.table.Ledger(), table.TimeLiteral(s.fetchedAt), n, n+1, in, joined, s.isOlder()),
		in: in, done: done}
}

// advanceClose is advanceKnown by one walk along the index, for a batch that needsOnlyKeys.
//
// It locks the entries in the order of the disk, and so must never wait for one.
// The coalesce keeps the planner from estimating each key in turn.
func (s *sheet) advanceClose(keys *input, done func(rows int64)) statement {
	ledgerKey := s.table.LedgerKeyOf("")
	return statement{in: keys, done: done, sql: fmt.Sprintf(`update %[1]s l set version = %[2]s, seen = %[2]s, position = 0, flagged = false
		where ctid = any (array(
			select ctid from (select ctid, %[3]s from %[1]s where %[4]s) near where coalesce(%[5]s, false)))
		and %[6]s`, s.table.Ledger(), table.TimeLiteral(s.fetchedAt), ledgerKey, keys.span(ledgerKey), keys.holds(ledgerKey), s.isOlder())}
}

// isOlder is true of an entry l that a sighting advances with no more to be said.
func (s *sheet) isOlder() string {
	return fmt.Sprintf("l.seen < %[1]s and l.swept > %[1]s is not true and not l.inherited", table.TimeLiteral(s.fetchedAt))
}

// span returns the end of a query that walks an index from the first of some
// sorted keys to the last. It gives up once it has met as many others.
func (in *input) span(key string) string {
	at := func(n int) string {
		return table.Join(in.wires, ", ", func(i int, wire string) string { return fmt.Sprintf("($%d::%s[])[%d]::%s", i+1, wire, n, in.casts[i]) })
	}
	return fmt.Sprintf("(%[1]s) >= (%[2]s) and (%[1]s) <= (%[3]s) order by %[1]s limit %[4]d", key, at(1), at(len(in.sightings)), 2*len(in.sightings))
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
	columns, err := s.storedColumns()
	sql := fmt.Sprintf("select %s, %s from %s t where %s", t.KeyOf("t"), columns, t.Ident(), keys.span(t.KeyOf("t")))
	var key []byte
	return statement{sql: sql, in: keys, each: func(row [][]byte) {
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

// plainlyKeyed reports whether the table has an index on its key, of types that are sent as they are.
func (s *sheet) plainlyKeyed() bool {
	return s.table.Indexed && !slices.ContainsFunc(s.Slots[:len(s.table.Key)], isCast)
}

// enterAsKnown is enter for presumeKnown.
func (tx *transaction) enterAsKnown(ctx context.Context, s *sheet, sightings []*sighting) error {
	keys := s.keys(sightings)
	skimming := !tx.habit.scattered && s.table.PrimaryKey() == s.table.KeyOf("")
	reader := s.lookUp
	if skimming {
		reader = s.skim
	}
	read, err := reader(keys)
	if err != nil {
		return err
	}
	for _, g := range sightings {
		g.entry = entry{newest: true, lastSeen: true, deleted: g.flagged}
	}
	var advanced bool
	done := func(rows int64) { advanced = rows == int64(len(sightings)) }
	var statements []statement
	walking := tx.habit.close && s.needsOnlyKeys(sightings)
	if walking {
		statements = []statement{lockTimeout("1ms"), s.advanceClose(keys, done), lockTimeout(tx.patience()), read}
	} else {
		statements = []statement{s.advanceKnown(keys, done), read}
	}
	switch err := tx.execute(ctx, statements...); {
	case err == nil && !advanced, walking && store.Locked(err):
		return errNotKnown
	case err != nil:
		return err
	}
	missed := those(sightings, func(g *sighting) bool { return !g.stored.exists })
	if tx.habit.close = skimming && len(missed) == 0; !skimming || len(missed) == 0 {
		return nil
	}
	tx.habit.scattered = len(missed) > len(sightings)/2
	if read, err = s.lookUp(s.keys(missed)); err != nil {
		return err
	}
	return tx.execute(ctx, read)
}

func lockTimeout(after string) statement {
	return statement{sql: "set local lock_timeout = '" + after + "'", in: &input{}}
}
