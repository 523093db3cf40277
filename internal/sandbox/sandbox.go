// Package sandbox tries an edited pipeline on empty copies of its tables, in a
// schema of their own, and compares what they get with what the real ones have.
//
// The trial is an ordinary replay by a pipeline of the sandbox's name, so it
// takes the very path that the edit will take.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// Sandbox is a schema, and the pipeline that loads it.
type Sandbox struct {
	db   *store.DB
	id   int32
	name string
	// Pipeline and schema are the real ones.
	Pipeline, schema string
	tasks            []*pipeline.Task
	// alive holds the lock which says that the sandbox is in use.
	alive pgx.Tx
}

// Open makes a sandbox for some of a pipeline's tasks, and changes p into the
// pipeline that loads it. It first removes any that a killed process has left.
func Open(ctx context.Context, db *store.DB, p *pipeline.Pipeline, tasks []*pipeline.Task) (_ *Sandbox, err error) {
	if err := removeAbandoned(ctx, db); err != nil {
		return nil, fmt.Errorf("remove an old sandbox: %w", err)
	}
	s := &Sandbox{db: db, id: rand.Int32(), Pipeline: p.Name, schema: tasks[0].Settings.GetTarget().GetSchema(), tasks: tasks}
	s.name = fmt.Sprint("sluice_diff_", s.id)
	if s.alive, err = db.Begin(ctx); err != nil {
		return nil, err
	}
	if _, err = s.alive.Exec(ctx, "set local idle_in_transaction_session_timeout = 0; "+store.LockSandbox.Share(int64(s.id))); err == nil {
		err = db.InTx(ctx, func(tx pgx.Tx) error { return s.create(ctx, tx) })
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("make the sandbox: %w", err), s.alive.Rollback(context.WithoutCancel(ctx)))
	}
	*p = pipeline.Pipeline{Name: s.name, File: p.File, Tasks: p.Tasks, Secrets: p.Secrets}
	for _, t := range p.Tasks {
		t.Settings = s.confine(t.Settings)
	}
	return s, nil
}

// confine keeps the settings that shape rows, and none that would act on them afterwards.
func (s *Sandbox) confine(task *sluicev1.Task) *sluicev1.Task {
	confined := &sluicev1.Task{Pipeline: s.name, Name: task.GetName(), Timezone: task.GetTimezone(), Shape: task.GetShape(), Target: task.GetTarget()}
	confined.Target.Schema, confined.Target.Tracked, confined.Target.DayColumns = s.name, false, nil
	for _, c := range task.GetChecks() {
		if c.GetSeverity() == sluicev1.Check_SEVERITY_REJECT {
			confined.Checks = append(confined.Checks, c)
		}
	}
	return confined
}

func (s *Sandbox) create(ctx context.Context, tx pgx.Tx) error {
	if _, err := tx.Exec(ctx, fmt.Sprintf("insert into sluice.sandboxes values (%d, '%s'); create schema %[2]s", s.id, s.name)); err != nil {
		return err
	}
	for _, t := range s.tasks {
		names := []string{t.Settings.GetTarget().GetTable()}
		for _, explode := range t.Settings.GetShape().GetExplodes() {
			names = append(names, explode.GetTable())
		}
		for _, name := range names {
			if err := table.CopyEmpty(ctx, tx, name, s.schema, s.name); err != nil {
				return err
			}
		}
	}
	return nil
}

// Unmask makes a message about the sandbox's tables name the real ones.
func (s *Sandbox) Unmask(message string) string { return strings.ReplaceAll(message, s.name, s.schema) }

// Close removes the sandbox, and all that is known about it.
func (s *Sandbox) Close(ctx context.Context) error {
	_ = s.alive.Rollback(ctx) // it has done nothing but hold a lock
	return remove(ctx, s.db, s.name)
}

func removeAbandoned(ctx context.Context, db *store.DB) error {
	rows, _ := db.Query(ctx, `select name from sluice.sandboxes where pg_try_advisory_xact_lock($1::int, id)`, int32(store.LockSandbox))
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, name := range names {
		err = errors.Join(err, remove(ctx, db, name))
	}
	return err
}

func remove(ctx context.Context, db *store.DB, name string) error {
	rows, _ := db.Query(ctx, `select r.id from sluice.runs r join sluice.tasks t on t.id = r.task_id where t.pipeline = $1 and r.status = 'open'`, name)
	open, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	for _, run := range open { // so that no batch of theirs makes a table again
		err = errors.Join(err, db.Abandon(ctx, run, "the sandbox was removed"))
	}
	if err != nil {
		return err
	}
	return db.InTx(ctx, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `with gone as (delete from sluice.sandboxes where name = $1) delete from sluice.tasks where pipeline = $1`, name); err != nil {
			return err
		}
		return table.DropSchema(ctx, tx, name)
	})
}
