// Package follow does what follows a closed run: its checks, its history, and
// the models that need its task.
//
// It works from the database alone, so any process can. A step commits together
// with the note of which is next, so one that is cut off is made good by the next call.
package follow

import (
	"context"
	"log/slog"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/store"
)

// Up takes the steps that are left for a task. done is false if it did not
// take the last, as when another process is taking them.
func Up(ctx context.Context, db *store.DB, log *slog.Logger, task int32) (done bool, err error) {
	for {
		var step, next store.Step
		err := db.InTx(ctx, func(tx pgx.Tx) (err error) {
			var run *store.Run
			if run, step, err = store.NextStep(ctx, tx, task); err == nil && step != store.StepNone {
				next, err = advance(ctx, tx, log, run, step)
			}
			return err
		})
		if err != nil || next == store.StepNone {
			return err == nil && step != store.StepNone, err
		}
	}
}

// advance takes one step and returns the next. An error that is no outage fails the run.
func advance(ctx context.Context, tx pgx.Tx, log *slog.Logger, run *store.Run, step store.Step) (next store.Step, err error) {
	err = pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) (err error) {
		next, err = take(ctx, tx, run, step)
		return err
	})
	switch {
	case err == nil:
		return next, store.Advance(ctx, tx, run, next)
	case store.Outage(err) || ctx.Err() != nil:
		return store.StepNone, err
	}
	reason := string(step) + ": " + store.Explain(err)
	log.Error("run failed", "pipeline", run.Settings.GetPipeline(), "task", run.Settings.GetName(), "run", run.ID, "error", reason)
	return store.StepNone, store.FailStep(ctx, tx, run, reason)
}

func take(ctx context.Context, tx pgx.Tx, run *store.Run, step store.Step) (store.Step, error) {
	if step == store.StepChecks {
		return store.StepHistory, nil
	}
	return store.StepNone, passOn(ctx, tx, run)
}
