package table

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/store"
)

// Audit ties a task to its bound table, and looks for committed rows that have
// vanished, as after a restore. It must come before a run writes, since the
// run could hide the loss. So it looks after the tasks that share the rows too.
// The cursor of a task that has lost rows moves back when it is next used.
func (t *Table) Audit(ctx context.Context, tx pgx.Tx, task int32) error {
	scope := store.JSON(t.scope())
	_, err := tx.Exec(ctx, `update sluice.tasks set table_id = $2, scope = $3::jsonb
		where id = $1 and (table_id, scope) is distinct from ($2, $3::jsonb)`, task, t.id, scope)
	if err != nil {
		return err
	}
	type sharer struct {
		ID      int32
		Scope   map[string]string
		Witness store.Witness
	}
	rows, _ := tx.Query(ctx, `select id, scope, witness from sluice.tasks
		where table_id = $1 and witness is not null and (scope <@ $2::jsonb or scope @> $2::jsonb) order by id`, t.id, scope)
	sharers, err := pgx.CollectRows(rows, pgx.RowToStructByPos[sharer])
	if err != nil {
		return err
	}
	for _, s := range sharers {
		found, err := t.holds(ctx, tx, s.Scope, s.Witness)
		if err == nil && !found {
			err = t.rewind(ctx, tx, s.ID, s.Scope, s.Witness)
		}
		if err != nil {
			return fmt.Errorf("look for vanished rows in %s: %w", t, err)
		}
	}
	return nil
}

// Holds reports whether the row that a witness names is still there, no older than it was.
func (t *Table) Holds(ctx context.Context, tx pgx.Tx, w store.Witness) (bool, error) {
	return t.holds(ctx, tx, nil, w)
}

func (t *Table) holds(ctx context.Context, tx pgx.Tx, scope map[string]string, w store.Witness) (found bool, err error) {
	values := maps.Clone(w)
	maps.Copy(values, scope)
	delete(values, FetchedAt)
	condition, missing := t.equals(values, "key")
	if missing != nil {
		return false, nil //nolint:nilerr // A table without the columns is without the row.
	}
	if c := t.Column(FetchedAt); c != nil && w[FetchedAt] != "" {
		condition += fmt.Sprintf(" and t.fetched_at >= %s::%s", Literal(w[FetchedAt]), c.SQL)
	}
	// The witness may not be valid in the types of a table that has replaced its own.
	err = pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `select exists (select from `+t.Ident()+` t where `+condition+`)`).Scan(&found)
	})
	if store.BadData(err) {
		return false, nil
	}
	return found, err
}

// rewind goes back to the newest row that is older than the witness. A newer
// one was written since, and says nothing about what was lost. It goes further
// if a rescan, or a run with a range, has changed older rows since.
func (t *Table) rewind(ctx context.Context, tx pgx.Tx, task int32, scope map[string]string, w store.Witness) error {
	newest := "null"
	inScope, missing := t.equals(scope, "scope")
	if c := t.Column(FetchedAt); c != nil && w[FetchedAt] != "" && missing == nil {
		newest = fmt.Sprintf("(select max(%s) from %s t where %s and t.fetched_at <= %s::%s)", t.Time(c), t.Ident(), inScope, Literal(w[FetchedAt]), c.SQL)
	}
	_, err := tx.Exec(ctx, `
		with kept as (select coalesce(`+newest+`, '-infinity'::timestamptz) until), task as (
			update sluice.tasks set witness = null, rewind = least(rewind, until, (
				select min(range_from) from sluice.runs where task_id = $1 and started_at > until
					and options ?| '{from,to,rescan}' and not options ? 'replay' and inserted + updated + deleted > 0))
			from kept where id = $1 returning rewind
		), runs as (update sluice.runs set resumable = false where task_id = $1 and resumable)
		delete from sluice.parents using task where task_id = $1 and fetched_at >= rewind`, task)
	return err
}

// NewestFetch returns the latest fetched_at in the task's scope, or zero if it has no rows.
func (t *Table) NewestFetch(ctx context.Context, tx pgx.Tx) (time.Time, error) {
	if !t.Exists {
		return time.Time{}, fmt.Errorf("there is no table %s", t)
	}
	c := t.Column(FetchedAt)
	if c == nil {
		return time.Time{}, fmt.Errorf("the table %s has no column fetched_at", t)
	}
	scope, err := t.Scope()
	if err != nil {
		return time.Time{}, err
	}
	var newest store.Time
	err = tx.QueryRow(ctx, fmt.Sprintf("select max(%s) from %s t where %s", t.Time(c), t.Ident(), scope)).Scan(&newest)
	return newest.Time, err
}
