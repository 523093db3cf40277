package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/control"
	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

type cursorFlags struct {
	set              string
	fromTable, clear bool
}

func newCursor(a *app) *cobra.Command {
	var f cursorFlags
	cmd := &cobra.Command{
		Use:   "cursor PIPELINE TASK",
		Short: "Show or move the time from which a task reads",
		Long: `Shows a task's cursor, or moves it. The next run reads from there, less the task's lookback.

PIPELINE is a pipeline's name or its file. Give the file for a task that has never run,
as when taking over a table that another tool filled.`,
		Example: `  sluice cursor shop orders
  sluice cursor shop orders --set 2025-03-01
  sluice cursor shop.yaml orders --from-table`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: completeFileAndTasks,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.cursor(cmd.Context(), args, f) },
	}
	cmd.Flags().StringVar(&f.set, "set", "", "move it to this `time`; a date is midnight in the pipeline's zone")
	cmd.Flags().BoolVar(&f.fromTable, "from-table", false, "move it to the table's MAX(fetched_at)")
	cmd.Flags().BoolVar(&f.clear, "clear", false, "remove it, so that the task reads from its start")
	cmd.MarkFlagsMutuallyExclusive("set", "from-table", "clear")
	return cmd
}

func (a *app) cursor(ctx context.Context, args []string, f cursorFlags) error {
	db, task, settings, err := a.cursorTask(ctx, args, f.set != "")
	if err != nil {
		return err
	}
	zone := task.Zone()
	var to time.Time
	switch {
	case f.set != "":
		to, err = control.ReadTime("--set", f.set, zone)
	case f.fromTable:
		to, err = newestFetch(ctx, db, task, settings)
	case f.clear:
	case task.Cursor.IsZero():
		a.stderr.Sayf("%s has no cursor.", task.Name)
		return nil
	default:
		a.stdout.Sayf("%s", clock(task.Cursor, zone))
		return nil
	}
	if err == nil {
		err = moveCursor(ctx, db, task, store.Time{Time: to})
	}
	if err != nil {
		return err
	}
	spell := func(at store.Time) string {
		if at.IsZero() {
			return "the start"
		}
		return clock(at, zone)
	}
	a.stdout.Sayf("%s: moved the cursor from %s to %s.", task.Name, spell(task.Cursor), spell(store.Time{Time: to}))
	return nil
}

// cursorTask finds the one task that the arguments name. If they name a file,
// it declares the file's tasks, and also returns the task's settings from there.
func (a *app) cursorTask(ctx context.Context, args []string, mayCreate bool) (db *store.DB, task store.Task, settings *sluicev1.Task, err error) {
	if isFile(args[0]) {
		p, tasks, err := loadTasks(args[0], args[1:])
		if err != nil {
			return nil, task, nil, err
		}
		if tasks[0].Sync == pipeline.SyncFull {
			return nil, task, nil, host.Usage(fmt.Errorf("%s reads everything each time, so it has no cursor. Only sync: window and sync: new use one", tasks[0].Name))
		}
		if err := a.declare(ctx, p, mayCreate); err != nil {
			return nil, task, nil, err
		}
		args, settings = []string{p.Name, args[1]}, tasks[0].Settings
	}
	if db, err = a.existingDB(ctx); err != nil {
		return nil, task, nil, err
	}
	tasks, err := knownTasks(ctx, db, args)
	if err != nil {
		return nil, task, nil, err
	}
	if len(tasks) != 1 {
		return nil, task, nil, host.Usage(fmt.Errorf("%q matches %d tasks. Name one", args[1], len(tasks)))
	}
	return db, tasks[0], settings, nil
}

func (a *app) declare(ctx context.Context, p *pipeline.Pipeline, mayCreate bool) error {
	if mayCreate {
		if _, err := a.host.DB(ctx, a.connections()); err != nil {
			return err
		}
	}
	db, err := a.existingDB(ctx)
	if err != nil {
		return err
	}
	_, err = db.Declare(ctx, store.Declarations(p))
	return err
}

// moveCursor refuses a time in the future, which would skip all that happens until then.
func moveCursor(ctx context.Context, db *store.DB, task store.Task, to store.Time) error {
	now, err := db.Now(ctx)
	if err != nil {
		return err
	}
	if to.After(now) {
		return host.Usage(fmt.Errorf("%s: %s is in the future, so records until then would be skipped. Give --set an earlier time", task.Name, clock(to, task.Zone())))
	}
	return db.SetCursor(ctx, task.ID, to.Time)
}

// newestFetch reads a task's table. Without settings it uses those of the task's last run.
func newestFetch(ctx context.Context, db *store.DB, task store.Task, settings *sluicev1.Task) (newest time.Time, err error) {
	if settings == nil {
		if settings, err = db.LatestSettings(ctx, task.ID); errors.Is(err, store.ErrNoRun) {
			return newest, host.Usage(fmt.Errorf("%s has never run, so its table is not known. Give the pipeline's file in place of its name", task.Name))
		} else if err != nil {
			return newest, err
		}
	}
	err = db.InTx(ctx, func(tx pgx.Tx) error {
		t, err := table.Describe(ctx, tx, settings)
		if err != nil {
			return err
		}
		if newest, err = t.NewestFetch(ctx, tx); err == nil && newest.IsZero() {
			err = fmt.Errorf("the table %s has no row of this task with a fetched_at", t)
		}
		return err
	})
	if err != nil {
		return newest, fmt.Errorf("%s: %w. Give the time yourself, with --set", task.Name, err)
	}
	return newest, nil
}
