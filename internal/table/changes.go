package table

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/proto/sluicev1"
)

// ChangeLog returns the name of the table that notes which rows the runs of
// tracked tasks have added, changed, marked or revived. It has run_id, task_id
// and the key as the ledger has it, and a key may be in it more than once.
func (t *Table) ChangeLog() string { return fmt.Sprintf("sluice.changes_%d", t.id) }

// Tracked reports whether writes to the table are noted in its ChangeLog.
func (t *Table) Tracked() bool { return t.Exists && t.target().GetTracked() }

// openChangeLog makes the log if it is missing. It has no index, since it is read whole and is mostly empty.
func (t *Table) openChangeLog(ctx context.Context, tx pgx.Tx) error {
	var exists bool
	if err := tx.QueryRow(ctx, `select to_regclass($1) is not null`, t.ChangeLog()).Scan(&exists); err != nil || exists {
		return err
	}
	_, err := tx.Exec(ctx, fmt.Sprintf(`create table %s as select 0::bigint run_id, 0 task_id, %s from %s with no data`,
		t.ChangeLog(), t.LedgerKeyOf(""), t.Ledger()))
	return err
}

// NoteChanges returns the statement that notes the keys of a query as changed by a run.
func (t *Table) NoteChanges(run int64, keys string) string {
	return fmt.Sprintf(`insert into %s select r.id, r.task_id, k.* from sluice.runs r, (%s) k where r.id = %d`, t.ChangeLog(), keys, run)
}

// Changes are the rows that a task has written since its changes were last
// passed on. Those of failed and held runs gather until a run succeeds.
type Changes struct {
	// Count is how many were noted. A key that was written twice counts twice.
	Count int64
	// Unknown reports that any row may have changed unnoted: the task was not
	// tracked all along, or its table was emptied or replaced.
	Unknown bool

	table *Table
	task  int32
}

// Changes returns a tracked task's changes. They stay as they are while the task has no open run.
func (t *Table) Changes(ctx context.Context, tx pgx.Tx, task int32) (*Changes, error) {
	c := &Changes{table: t, task: task}
	if !t.Exists {
		return c, nil
	}
	err := tx.QueryRow(ctx, `select (select count(*) from `+t.ChangeLog()+` where task_id = $1),
			t.passed_at is null or t.passed_at < greatest(b.emptied_at, b.reset_at)
			or exists (select from sluice.runs where task_id = t.id and not tracked and closed_at > t.passed_at)
		from sluice.tasks t, sluice.tables b where t.id = $1 and b.id = $2`, task, t.id).Scan(&c.Count, &c.Unknown)
	if err == nil && c.Count > manyChanges { // the planner must know whether to look rows up or to scan
		_, err = tx.Exec(ctx, `analyze (skip_locked) `+t.ChangeLog()+` (task_id)`)
	}
	return c, err
}

const manyChanges = 10_000

// Keys returns a query for the distinct keys, as k0, k1 and so on. The table must exist.
func (c *Changes) Keys() string {
	return fmt.Sprintf("select distinct %s from %s where task_id = %d limit %d", c.table.LedgerKeyOf(""), c.table.ChangeLog(), c.task, c.Count)
}

// Drain forgets the changes, once they have been passed on.
func (c *Changes) Drain(ctx context.Context, tx pgx.Tx) error {
	if !c.table.Exists {
		return nil
	}
	_, err := tx.Exec(ctx, `with drained as (delete from `+c.table.ChangeLog()+` where task_id = $1)
		update sluice.tasks set passed_at = clock_timestamp() where id = $1`, c.task)
	return err
}

// Observe is Bind for a transaction that may last long and writes no row of
// the table. It does not hold up the batches of tasks that share the table.
func Observe(ctx context.Context, tx pgx.Tx, task *sluicev1.Task) (*Table, error) {
	t, was, err := describeRegistered(ctx, tx, task, false)
	if err != nil {
		return nil, err
	}
	if !was.isOf(t) {
		return Bind(ctx, tx, task)
	}
	if t.Tracked() {
		err = t.openChangeLog(ctx, tx)
	}
	return t, err
}

// Live is true when the row t is in scope, current and not marked.
func (t *Table) Live() (string, error) { return t.live() }

// Need returns the column that a setting means by name, or an error that says to add it.
func (t *Table) Need(name, setting string) (*Column, error) { return t.need(name, setting) }
