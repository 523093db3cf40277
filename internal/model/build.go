package model

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/check"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// build is one try at bringing a model up to date.
//
// It sees the database as of one moment, at which all that the model needs had
// passed its checks. So tasks can go on loading while it lasts.
type build struct {
	*store.Model
	run   *store.Run
	graph graph

	tx pgx.Tx
	// kin are the models that build the same relation, this one included.
	kin []int32
	// kind is that of the relation, or empty if there is none. ours reports that a model has built it.
	kind string
	ours bool
	// edited reports that the definition has changed since it was built, and filled that it had rows then.
	edited, filled bool
	// troubled reports that the last try failed or was held.
	troubled bool

	checks check.Outcome
	report store.Build
}

var (
	errUnchanged = errors.New("nothing has changed")
	errHeld      = errors.New("a check has failed")
)

func (b *build) ident() string { return pgx.Identifier{b.GetSchema(), b.GetName()}.Sanitize() }

// try takes the statuses of the models that are not up to date.
func (b *build) try(ctx context.Context, db *store.DB, behind map[string]store.BuildStatus) error {
	begin := strings.Replace(store.Begin, "read committed", "repeatable read", 1)
	return pgx.BeginTxFunc(ctx, db, pgx.TxOptions{BeginQuery: begin}, func(tx pgx.Tx) (err error) {
		b.tx = tx
		if err := b.open(ctx); err != nil {
			return err
		}
		if b.report.Reason, err = b.obstacle(ctx, behind); err != nil || b.report.Reason != "" {
			b.report.Status = store.BuildWaiting
			return err
		}
		began, place := time.Now(), &sluicev1.Task{Timezone: b.GetTimezone(), Target: &sluicev1.Target{Schema: b.GetSchema()}}
		err = check.Limited(ctx, tx, place, time.Duration(b.GetTimeout())*time.Microsecond, func() error { return b.rebuild(ctx) })
		b.report.Seconds = check.Seconds(began)
		return b.conclude(ctx, err)
	})
}

func (b *build) open(ctx context.Context) error {
	if free, err := store.TryLockModel(ctx, b.tx, b.Model); err != nil {
		return err
	} else if !free {
		return ErrBusy
	}
	// The row locks fail if a build has committed between this transaction's snapshot and its lock.
	return b.tx.QueryRow(ctx, `
		with kin as (select * from sluice.models where id = $1 or relation = to_regclass($2) order by id for update)
		select array(select id from kin), coalesce((select relkind::text from pg_class where oid = to_regclass($2)), ''),
			exists (select from kin where relation = to_regclass($2)), built_from is distinct from $3, filled,
			coalesce(build->>'status' in ('failed', 'held'), false)
		from kin where id = $1`, b.ID, b.ident(), b.Definition).Scan(&b.kin, &b.kind, &b.ours, &b.edited, &b.filled, &b.troubled)
}

// obstacle returns what the model waits for, if anything.
func (b *build) obstacle(ctx context.Context, behind map[string]store.BuildStatus) (string, error) {
	if reason, err := store.Obstacle(ctx, b.tx, b.run, b.graph.tasks[b.GetName()]); reason != "" || err != nil {
		return reason, err
	}
	for _, need := range b.GetNeeds() {
		if status, found := behind[need.GetName()]; found {
			return need.GetName() + " " + map[store.BuildStatus]string{
				store.BuildWaiting: "is waiting", store.BuildHeld: "is held", store.BuildFailed: "has failed"}[status], nil
		}
	}
	return "", nil
}

// conclude records how rebuild has ended. If that was badly, what it did has been undone.
func (b *build) conclude(ctx context.Context, err error) error {
	switch r := &b.report; {
	case err == nil:
		r.Status = store.BuildBuilt
	case errors.Is(err, errUnchanged):
		r.Status = store.BuildUnchanged
		return nil
	case errors.Is(err, errHeld):
		r.Status, r.Rows, r.Reason = store.BuildHeld, nil, r.Checks.Holding().String()
	case check.Interrupted(ctx, err):
		return err
	default:
		r.Status, r.Rows, r.Reason = store.BuildFailed, nil, store.Text(store.ExplainFully(err))
	}
	if b.checks.Findings != nil {
		if err := check.Remember(ctx, b.tx, store.Owner{Pipeline: b.Pipeline, Name: b.GetName()}, b.run.ID, b.checks); err != nil {
			return err
		}
	}
	return store.SaveBuild(ctx, b.tx, b.Model, b.run.ID, b.report)
}

func (b *build) rebuild(ctx context.Context) error {
	stale, err := b.staleness(ctx)
	if err != nil {
		return err
	}
	if !stale.any() {
		return errUnchanged
	}
	if err := table.Define(ctx, b.tx, "create temporary view "+draft, b.GetSql()); err != nil {
		return err
	}
	if err := b.confirmNeeds(ctx); err != nil {
		return err
	}
	reshaped, err := b.shape(ctx)
	if err != nil {
		return err
	}
	t, err := table.Relation(ctx, b.tx, b.GetSchema(), b.GetName(), b.GetTimezone())
	if err != nil {
		return err
	}
	stale.whole = stale.whole || reshaped || b.GetBy() == ""
	rows, err := b.staleRows(t, stale)
	if err == nil {
		err = b.passingOn(ctx, t, rows, reshaped || b.GetView(), func() error { return b.fill(ctx, t, rows) })
	}
	if err == nil {
		err = b.furnish(ctx, t, stale.whole)
	}
	if err != nil {
		return err
	}
	return b.vet(ctx, t, rows)
}

// staleness also notices a model that has been edited, dropped or emptied, and
// one whose bad edit has been undone, since only a build ends its trouble.
func (b *build) staleness(ctx context.Context) (staleness, error) {
	stale, err := takeStaleness(ctx, b.tx, b.kin)
	stale.whole = stale.whole || b.edited || !b.ours || b.troubled && !stale.any()
	if err == nil && !stale.whole && b.filled {
		err = b.tx.QueryRow(ctx, "select not exists (select from "+b.ident()+")").Scan(&stale.whole)
	}
	return stale, err
}

// staleRows returns the condition for the rows t to rebuild, which is empty for all.
func (b *build) staleRows(t *table.Table, stale staleness) (string, error) {
	if b.GetBy() == "" {
		return "", nil
	}
	by := t.Column(b.GetBy())
	if by == nil || !by.Type.IsTime() {
		return "", fmt.Errorf("rebuild.by needs a column of dates or times, and the model's query gives no such column %s", b.GetBy())
	}
	if !stale.whole {
		b.report.Days = &stale.days
	}
	return stale.condition(by.Ident()), nil
}

// passingOn marks the days that change makes different in some rows, in the
// models that need this one. opaque says that comparing the rows would not tell.
func (b *build) passingOn(ctx context.Context, t *table.Table, rows string, opaque bool, change func() error) (err error) {
	dependents, before := b.graph.dependents(b.GetName()), map[string]digest{}
	for column := range dependents {
		if err == nil && !opaque {
			before[column], err = digestOf(ctx, b.tx, t, column, rows)
		}
	}
	if err == nil {
		err = change()
	}
	for column, ids := range dependents {
		days := everyDay
		if err == nil && !opaque {
			var after digest
			after, err = digestOf(ctx, b.tx, t, column, rows)
			days = changedDays(before[column], after)
		}
		if err == nil && days != "" {
			err = mark(ctx, b.tx, ids, days)
		}
	}
	return err
}

// fill deletes and inserts, where a truncate or a new table would block readers, or show them nothing.
func (b *build) fill(ctx context.Context, t *table.Table, rows string) error {
	if b.GetView() {
		return nil
	}
	if _, err := b.tx.Exec(ctx, "delete from "+t.Ident()+" t"+where(rows)); err != nil {
		return err
	}
	columns := table.Join(t.Columns, ", ", func(_ int, c *table.Column) string { return c.Ident() })
	if b.GetPartition() != nil {
		return b.fillPartitions(ctx, t, columns, rows)
	}
	done, err := b.tx.Exec(ctx, fmt.Sprintf("insert into %s (%s) select %[2]s from %s t%s", t.Ident(), columns, draft, where(rows)))
	b.report.Rows = new(done.RowsAffected())
	return err
}

// vet makes the model's checks and, if they allow, notes that it is built.
func (b *build) vet(ctx context.Context, t *table.Table, rows string) (err error) {
	if b.checks, err = check.Model(ctx, b.tx, b.Model, t, rows); err != nil {
		return err
	}
	b.report.Checks = b.checks.Findings
	if broken := b.report.Checks.Broken(); len(broken) > 0 {
		return errors.New(broken.String())
	}
	if len(b.report.Checks.Holding()) > 0 {
		return errHeld
	}
	filled := "false"
	if !b.GetView() {
		filled = "exists (select from " + t.Ident() + ")"
	}
	_, err = b.tx.Exec(ctx, `update sluice.models set relation = to_regclass($2), filled = `+filled+`, built_at = clock_timestamp(),
		built_from = case id when $3 then $4 else built_from end where id = any ($1::int[])`, b.kin, t.Ident(), b.ID, b.Definition)
	return err
}
