package table

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/proto/sluicev1"
)

// Bind describes a task's table and brings the records about it up to date: it
// starts the ledger afresh if the table was replaced or its key has changed,
// and notes if it was emptied. No batch touches the table until tx ends.
func Bind(ctx context.Context, tx pgx.Tx, task *sluicev1.Task) (*Table, error) {
	t, err := bind(ctx, tx, task)
	if err != nil || !t.Exists {
		return t, err
	}
	for _, explode := range task.GetShape().GetExplodes() {
		child, err := bind(ctx, tx, t.childTask(explode))
		if err != nil {
			return nil, err
		}
		child.parent = t
		t.Children = append(t.Children, child)
	}
	return t, nil
}

// registration is what sluice.tables says about a table.
type registration struct {
	oid                  uint32
	keyColumns, keyTypes []string
	filled               bool
}

// isOf reports whether the ledger describes the table as it is.
func (r registration) isOf(t *Table) bool {
	names, types := t.keyDefinition()
	return r.oid == t.oid && slices.Equal(r.keyColumns, names) && slices.Equal(r.keyTypes, types)
}

func bind(ctx context.Context, tx pgx.Tx, task *sluicev1.Task) (*Table, error) {
	t, was, err := describeRegistered(ctx, tx, task, true)
	if err != nil {
		return nil, err
	}
	changes, err := t.reconcile(ctx, tx, was)
	if err == nil && changes.Len() > 0 {
		t.queueRegistration(changes, &was)
		err = tx.SendBatch(ctx, changes).Close()
	}
	if err == nil && t.Tracked() {
		err = t.openChangeLog(ctx, tx)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", t, err)
	}
	return t, nil
}

// describeRegistered is Describe for a table that it first registers, and may lock. That is all one round trip.
func describeRegistered(ctx context.Context, tx pgx.Tx, task *sluicev1.Task, lock bool) (t *Table, r registration, err error) {
	if t, err = New(task); err != nil {
		return nil, r, err
	}
	batch, schema, name := &pgx.Batch{}, t.target().GetSchema(), t.target().GetTable()
	batch.Queue(`insert into sluice.tables (schema_name, table_name) select $1, $2
		where not exists (select from sluice.tables where (schema_name, table_name) = ($1, $2)) on conflict do nothing`, schema, name)
	if lock {
		batch.Queue(store.LockTable.TakeOn(`select id from sluice.tables where (schema_name, table_name) = ($1, $2)`), schema, name)
	}
	t.queueRegistration(batch, &r)
	err = t.describe(ctx, tx, batch)
	return t, r, err
}

const selectRegistration = `select id, coalesce(relation::oid, 0), key_columns, key_types, filled, made, revision, emptied_at, reset_at
	from sluice.tables where `

func (t *Table) queueRegistration(to *pgx.Batch, r *registration) {
	to.Queue(selectRegistration+`(schema_name, table_name) = ($1, $2)`, t.target().GetSchema(), t.target().GetTable()).
		QueryRow(func(row pgx.Row) error { return t.scanRegistration(row, r) })
}

func (t *Table) scanRegistration(row pgx.Row, r *registration) error {
	var emptiedAt, resetAt store.Time
	err := row.Scan(&t.id, &r.oid, &r.keyColumns, &r.keyTypes, &r.filled, &t.made, &t.revision, &emptiedAt, &resetAt)
	t.EmptiedAt, t.ResetAt = emptiedAt.Time, resetAt.Time
	return err
}

// reconcile returns the statements that make the records true of the table as it is.
func (t *Table) reconcile(ctx context.Context, tx pgx.Tx, was registration) (*pgx.Batch, error) {
	changes := &pgx.Batch{}
	names, types := t.keyDefinition()
	if t.Exists && was.oid == t.oid && !slices.Equal(was.keyColumns, names) {
		if err := t.mayRekey(ctx, tx); err != nil {
			return nil, err
		}
	}
	if !was.isOf(t) {
		changes.Queue(`drop table if exists ` + t.Ledger() + `, ` + t.ChangeLog())
		if t.Exists {
			changes.Queue(t.createLedger(types))
		}
		changes.Queue(`update sluice.fields set added = false where table_id = $1 and $2`, t.id, was.oid != 0 && was.oid != t.oid)
		changes.Queue(`update sluice.tables set relation = nullif($2::oid, 0), key_columns = $3, key_types = $4, revision = revision + 1,
				made = made and coalesce(relation::oid, $2) = $2,
				emptied_at = case when relation::oid <> $2 then clock_timestamp() else emptied_at end,
				reset_at = case when relation is not null then clock_timestamp() else reset_at end
			where id = $1`, t.id, t.oid, names, types)
	}
	hasRows := false
	if t.Exists {
		if err := tx.QueryRow(ctx, `select `+t.hasRows()).Scan(&hasRows); err != nil {
			return nil, err
		}
	}
	switch {
	case was.filled && !hasRows:
		changes.Queue(`update sluice.tables set filled = false, emptied_at = clock_timestamp() where id = $1`, t.id)
		changes.Queue(`update sluice.tasks set rewind = '-infinity', witness = null where table_id = $1`, t.id)
		changes.Queue(`delete from sluice.parents where fetched_at is not null and task_id in (select id from sluice.tasks where table_id = $1)`, t.id)
	case hasRows && !was.filled:
		t.QueueFilled(changes)
	}
	return changes, nil
}

func (t *Table) keyDefinition() (names, types []string) {
	names, types = []string{}, []string{}
	for _, c := range t.Key {
		names, types = append(names, c.Name), append(types, c.SQL+c.collate)
	}
	return names, types
}

// createLedger returns the statement that makes the ledger. For each key it holds:
//
//	version, position  the newest sighting that could be loaded, which alone decides content
//	flagged            whether that record said that it is deleted
//	seen               the newest sighting, rejects included
//	swept              the start of the last run that marked the row, which is deleted while that is after seen
//	inherited          the row was there before its entry, so its content hash may be another tool's
//	hash               for a table of versions, the content hash of that sighting
//
// Every run updates every entry that it sees. Half-empty pages let it do so in
// place, without touching the index.
func (t *Table) createLedger(keyTypes []string) string {
	return fmt.Sprintf(`create table %s (
		version timestamptz not null default '-infinity', seen timestamptz not null default '-infinity', swept timestamptz,
		position integer not null default -1, flagged boolean not null default false, inherited boolean not null default false, hash text,
		%s, primary key (%s)) with (fillfactor = 50)`,
		t.Ledger(), Join(keyTypes, ", ", func(i int, sql string) string { return fmt.Sprintf("k%d %s", i, sql) }), t.LedgerKeyOf(""))
}

// hasRows goes through the key's index, so it stays quick after many rows were removed.
func (t *Table) hasRows() string {
	order := ""
	if len(t.primary()) > 0 {
		order = " order by " + t.PrimaryKey()
	}
	return "(select true from " + t.Ident() + order + " limit 1) is not null"
}

// Check is what a batch learns about its table when it begins.
type Check struct {
	// Fresh is false if the Table is out of date, and must be bound again.
	Fresh bool
	// Filled is false until a batch has noted that the table has rows.
	Filled bool
}

// QueueCheck adds the statements that keep the table as it is until the
// transaction ends, and that check whether it still is as t says. They fail as
// store.Missing if it was dropped.
func (t *Table) QueueCheck(to *pgx.Batch, check *Check) {
	to.Queue(store.LockTable.Share(int64(t.id)))
	unchanged := "to_regclass($1) is null"
	if t.Exists {
		to.Queue("lock table only " + t.Ident() + " in row exclusive mode")
		unchanged = "sluice.signature(to_regclass($1)) = " + Literal(t.signature) + " and (not filled or " + t.hasRows() + ")"
	}
	to.Queue(`select revision = $3 and `+unchanged+`, filled from sluice.tables where id = $2`, t.Ident(), t.id, t.revision).
		QueryRow(func(row pgx.Row) error { return row.Scan(&check.Fresh, &check.Filled) })
}

// QueueFilled adds the statement that notes that the table has rows, if it has.
func (t *Table) QueueFilled(to *pgx.Batch) {
	to.Queue(`update sluice.tables set filled = true where id = $1 and not filled and `+t.hasRows(), t.id)
}
