// Package follow does what follows a closed run: its checks, its history, and
// the models that need its task.
//
// It works from the database alone, so any process can. A step commits together
// with the note of which is next, so one that is cut off is made good by the next call.
package follow

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/check"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/store"
)

// Up takes the steps that are left for a task. done is false if it did not
// take the last, as when another process is taking them.
func Up(ctx context.Context, db *store.DB, log *slog.Logger, task int32) (done bool, err error) {
	var built *builds
	for {
		var run *store.Run
		var step, next store.Step
		err := db.InTx(ctx, func(tx pgx.Tx) (err error) {
			switch run, step, err = store.NextStep(ctx, tx, task); {
			case err != nil || step == store.StepNone:
			case step != store.StepModels:
				built = nil
				next, err = advance(ctx, tx, log, run, step)
			case built != nil && built.run == run.ID:
				err = errors.Join(store.SaveBuilds(ctx, tx, run.ID, built.models), store.Advance(ctx, tx, run, store.StepNone))
			default:
				next = step
			}
			return err
		})
		if err == nil && step == store.StepModels && next == step { // each model has a transaction of its own
			built = &builds{run: run.ID}
			built.models, err = model.Refresh(ctx, db, log, run)
		}
		if errors.Is(err, model.ErrBusy) {
			return false, nil
		}
		if err != nil || next == store.StepNone {
			return err == nil && step != store.StepNone, err
		}
	}
}

// builds are what became of the models after a run.
type builds struct {
	run    int64
	models []store.Build
}

// Settle returns once a task has no steps left, whichever process takes them.
func Settle(ctx context.Context, db *store.DB, log *slog.Logger, task int32) error {
	for {
		left, err := store.Patiently(ctx, log, func() (bool, error) {
			if _, err := Up(ctx, db, log, task); err != nil {
				return false, err
			}
			return db.Unfollowed(ctx, task)
		})
		if err != nil || !left {
			return err
		}
		time.Sleep(100 * time.Millisecond)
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
	if step != store.StepChecks {
		return store.StepModels, passOn(ctx, tx, run)
	}
	if err := check.Task(ctx, tx, run); err != nil || run.Status == store.StatusFailed {
		return store.StepNone, err
	}
	return store.StepHistory, nil
}
