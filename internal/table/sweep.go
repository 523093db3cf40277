package table

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/store"
)

// Sweep marks the rows that a run's snapshot did not contain.
type Sweep struct {
	table *Table
	run   *store.Run
	// inRange is true of the live rows that the run should have seen.
	inRange string
	// window is the number, from 1, of a row's window.
	window string
	// found narrows Mark to the places of the rows that Missing found. One that
	// a user updates in between is left for the next run.
	found string
}

// Sweep returns the sweep of a run whose settings mark deletes.
func (t *Table) Sweep(run *store.Run) (*Sweep, error) {
	s := &Sweep{table: t, run: run, window: "1"}
	if !t.Exists {
		return s, nil
	}
	if _, err := t.need(IsDelete, "deletes"); err != nil {
		return nil, err
	}
	live, err := t.live()
	if err != nil {
		return nil, err
	}
	s.inRange = live + " and (" + t.KeyOf("t") + ") is not null"
	within := t.target().GetDeletes().GetWithin()
	if within == "" {
		return s, nil
	}
	c, err := t.need(within, "deletes.within")
	if err != nil {
		return nil, err
	}
	if c.Type.IsText() || c.Type.IsJSON() {
		return nil, fmt.Errorf("deletes.within needs a column of times, and %s of %s is %s. Give it a time type, and a format under columns", c.Name, t, c.SQL)
	}
	s.inRange += " and " + t.between(c, TimeLiteral(run.From.Time), TimeLiteral(run.To.Time))
	if len(run.Windows) > 1 {
		s.window = fmt.Sprintf("width_bucket(%s, array[%s])", t.Time(c), Join(run.Windows, ", ", func(_ int, at time.Time) string { return TimeLiteral(at) }))
	}
	return s, nil
}

// Survey notes in a run that is starting how many rows are live in each
// window, and whether the ledger agrees with the table on which they are.
func (s *Sweep) Survey(ctx context.Context, tx pgx.Tx) (err error) {
	t := s.table
	if !t.Exists || !t.Unique || t.Versioned || len(t.scope()) > 0 || t.target().GetDeletes().GetWithin() != "" ||
		slices.ContainsFunc(t.Key, func(c *Column) bool { return c.Type.Wire() != c.Type.OID }) {
		var count int64
		s.run.LiveBefore, err = s.byWindow(ctx, tx, "count(*) from "+t.Ident()+" t where "+s.inRange+" group by 1", &count, func() int64 { return count })
		return err
	}
	// Two sets of keys are equal when the sums of their hashes are.
	ofRows, ofEntries := "0", "0"
	for i, c := range t.Key {
		hash := "hash_array_extended(array[%s], %s)"
		if c.Type.OID == pgtype.Int8OID { // the same for the usual key, without the array
			hash = "hashint8extended(%s, %s)"
		}
		ofRows, ofEntries = fmt.Sprintf(hash, "t."+c.Ident(), ofRows), fmt.Sprintf(hash, fmt.Sprint("l.k", i), ofEntries)
	}
	s.run.LiveBefore = []int64{0}
	return tx.QueryRow(ctx, fmt.Sprintf(`select count(*), sum(%s) is not distinct from (select sum(%s) from %s l where %s) from %s t where %s`,
		ofRows, ofEntries, t.Ledger(), entryIsLive, t.Ident(), s.inRange)).Scan(&s.run.LiveBefore[0], &s.run.Agreed)
}

// entryIsLive is true when, by the entry l, its row should be there and live.
const entryIsLive = "l.version > '-infinity' and not l.flagged and l.swept > l.seen is not true"

// mostPlaces is the most rows that Mark goes straight to, instead of searching again.
const mostPlaces = 100_000

// Missing counts the rows in each window that the sweep would mark. Where the
// ledger agreed with the table it asks that, which is far smaller, and so
// leaves a row that was added by hand since for the next run.
func (s *Sweep) Missing(ctx context.Context, tx pgx.Tx) ([]int64, error) {
	if s.run.Agreed {
		// By its statistics most entries are old, and the planner would not share out the scan.
		if _, err := tx.Exec(ctx, "set local parallel_tuple_cost = 0"); err != nil {
			return nil, err
		}
		counts, err := s.find(ctx, tx, fmt.Sprintf("place from %s l, lateral (select t.ctid::text place from %s t where %s and %s limit 1) t where %s and l.seen < %s",
			s.table.Ledger(), s.table.Ident(), s.table.Entry(), s.inRange, entryIsLive, TimeLiteral(s.run.StartedAt)))
		if err != nil || s.found != "" { // or else Mark will search the table, and must find no more than was counted
			return counts, err
		}
	}
	return s.AllMissing(ctx, tx)
}

// AllMissing is Missing by a search of the table, as an approval makes it.
func (s *Sweep) AllMissing(ctx context.Context, tx pgx.Tx) ([]int64, error) {
	return s.find(ctx, tx, "t.ctid::text from "+s.table.Ident()+" t where "+s.missing())
}

// find counts the places that a query selects, and notes them for Mark if they are few.
func (s *Sweep) find(ctx context.Context, tx pgx.Tx, query string) ([]int64, error) {
	var place string
	var places []string
	counts, err := s.byWindow(ctx, tx, query, &place, func() int64 {
		if len(places) <= mostPlaces {
			places = append(places, `"`+place+`"`)
		}
		return 1
	})
	if s.found = ""; len(places) <= mostPlaces {
		s.found = " and t.ctid = any ('{" + strings.Join(places, ",") + "}')"
	}
	return counts, err
}

func (s *Sweep) missing() string {
	return fmt.Sprintf("%s and not exists (select from %s l where %s and l.seen >= %s)",
		s.inRange, s.table.Ledger(), s.table.Entry(), TimeLiteral(s.run.StartedAt))
}

// byWindow selects each row's window and one more value, and adds up their weights.
func (s *Sweep) byWindow(ctx context.Context, tx pgx.Tx, query string, value any, weight func() int64) ([]int64, error) {
	counts := make([]int64, max(1, len(s.run.Windows)))
	if !s.table.Exists {
		return counts, nil
	}
	var window int64
	rows, _ := tx.Query(ctx, "select greatest(1, "+s.window+"), "+query)
	_, err := pgx.ForEachRow(rows, []any{&window, value}, func() error {
		counts[window-1] += weight()
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("count rows of %s: %w", s.table, err)
	}
	return counts, nil
}

// SawKeysOnce reports whether the run's records, of which there were so many,
// each had a key of their own, in a table that no other task has filled.
func (s *Sweep) SawKeysOnce(ctx context.Context, tx pgx.Tx, records int64) (once bool, err error) {
	t := s.table
	err = tx.QueryRow(ctx, fmt.Sprintf(`select not exists (select from sluice.tasks where table_id = $1 and id <> $2)
		and (select count(*) from %s where seen >= %s) = $3`, t.Ledger(), TimeLiteral(s.run.StartedAt)), t.id, s.run.Task, records).Scan(&once)
	return once, err
}

// Keys returns the names of the key columns and, as text, the keys of the rows that the sweep would mark.
func (s *Sweep) Keys(ctx context.Context, tx pgx.Tx) (columns []string, keys [][]string, err error) {
	t := s.table
	columns, _ = t.keyDefinition()
	rows, _ := tx.Query(ctx, fmt.Sprintf("select %s from %s t where %s order by %s", t.keyAsText(), t.Ident(), s.missing(), t.KeyOf("t")))
	keys, err = pgx.CollectRows(rows, pgx.RowTo[[]string])
	return columns, keys, err
}

func (t *Table) keyAsText() string {
	return "array[" + Join(t.Key, ", ", func(_ int, c *Column) string { return "t." + c.Ident() + "::text" }) + "]"
}

// Mark marks the missing rows and their lines, and returns how many rows that was.
func (s *Sweep) Mark(ctx context.Context, tx pgx.Tx) (marked int64, err error) {
	t := s.table
	sql := fmt.Sprintf(`
		with gone (%[1]s) as (update %[2]s t set %[3]s where %[4]s returning %[5]s),
		noted as (
			insert into %[6]s (%[1]s, swept) select distinct *, %[7]s from gone
			on conflict (%[1]s) do update set swept = excluded.swept)`,
		t.LedgerKeyOf(""), t.Ident(), t.Mark("true"), s.missing()+s.found, t.KeyOf("t"), t.Ledger(), TimeLiteral(s.run.StartedAt))
	if t.Tracked() {
		sql += ", tracked as (" + t.NoteChanges(s.run.ID, "select * from gone") + ")"
	}
	for i, child := range t.Children {
		if child.Column(IsDelete) != nil {
			sql += fmt.Sprintf(", lines_%d as (update %s t set %s from gone where (%s) = (%s) and not %s)",
				i, child.Ident(), child.Mark("true"), child.ParentKeyOf("t"), t.LedgerKeyOf("gone"), child.Deleted("t"))
		}
	}
	if err := tx.QueryRow(ctx, sql+" select count(*) from gone").Scan(&marked); err != nil {
		return 0, fmt.Errorf("mark deleted rows of %s: %w", t, err)
	}
	return marked, nil
}

// Record notes that the sweep was applied. That matters even if it marked
// nothing: a replay may yet bring a row that the snapshot did not contain.
func (s *Sweep) Record(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `insert into sluice.sweeps values ($1, $2, $3::jsonb, $4, $5, $6, $7)`, s.run.ID, s.table.id,
		store.JSON(s.table.scope()), s.run.StartedAt, s.table.target().GetDeletes().GetWithin(), s.run.From, s.run.To)
	return err
}

// Later returns the id of a later run that has swept the same scope, or 0.
func (s *Sweep) Later(ctx context.Context, tx pgx.Tx) (run int64, err error) {
	err = tx.QueryRow(ctx, `select coalesce(max(run_id), 0) from sluice.sweeps where table_id = $1 and scope = $2::jsonb and started_at > $3`,
		s.table.id, store.JSON(s.table.scope()), s.run.StartedAt).Scan(&run)
	return run, err
}

// SweptAfter reports whether a recorded sweep began after both a run, if that is known, and a time.
func (t *Table) SweptAfter(ctx context.Context, tx pgx.Tx, run int64, at time.Time) (swept bool, err error) {
	err = tx.QueryRow(ctx, `select exists (select from sluice.sweeps
		where table_id = $1 and started_at > greatest((select started_at from sluice.runs where id = $2), $3))`, t.id, run, at).Scan(&swept)
	return swept, err
}

// Swept returns the condition under which a recorded sweep that began after
// l.seen covers the row t.
func (t *Table) Swept(ctx context.Context, q store.Querier) (string, error) {
	rows, _ := q.Query(ctx, `select distinct within from sluice.sweeps where table_id = $1`, t.id)
	withins, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return "", err
	}
	scope, err := json.Marshal(t.scope())
	condition := "false"
	for _, within := range withins {
		covers := "true"
		if within != "" {
			c := t.find(within)
			if c == nil || c.Type.IsText() {
				continue
			}
			covers = t.between(c, "s.range_from", "s.range_to")
		}
		condition += fmt.Sprintf(` or (select true from sluice.sweeps s
			where s.table_id = %d and s.within = %s and s.started_at > l.seen and s.scope <@ %s::jsonb and %s limit 1) is not null`,
			t.id, Literal(within), Literal(string(scope)), covers)
	}
	return condition, err
}
