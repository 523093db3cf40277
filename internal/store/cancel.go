package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

const cancelledWhileHeld = "cancelled while held"

// Cancel stops an open run for good, or declines what a held one holds. Either
// ends as failed, with its committed rows kept. It goes by the status that the
// run's Report has, and returns that.
func (db *DB) Cancel(ctx context.Context, id int64) (was Status, err error) {
	err = db.InTx(ctx, func(tx pgx.Tx) error {
		run, err := ReadRun(ctx, tx, id)
		if err == nil {
			err = LockTask.Take(ctx, tx, int64(run.Task)) // so that no step is under way
		}
		if err == nil {
			run, err = LockedRun(ctx, tx, id)
		}
		if err == nil {
			was, err = cancel(ctx, tx, run)
		}
		return err
	})
	if Locked(err) {
		err = fmt.Errorf("run %d is in a long transaction, such as its sweep, and was not cancelled. Try again, or end that one: pg_stat_activity has it", id)
	}
	return was, err
}

func cancel(ctx context.Context, tx pgx.Tx, run *Run) (was Status, err error) {
	var step Step
	shown := Report{Status: run.Status}
	if err := tx.QueryRow(ctx, `select step, models from sluice.runs where id = $1`, run.ID).Scan(&step, &shown.Models); err != nil {
		return "", err
	}
	switch shown.gate(&Hold{}); {
	case run.Status == StatusOpen:
		return StatusOpen, closeEarly(ctx, tx, run, Verdict{Status: StatusFailed, Reason: "cancelled", cancelled: true})
	case step != StepNone:
		return StatusOpen, FailStep(ctx, tx, run, "cancelled")
	case run.Status == StatusHeld:
		_, err = tx.Exec(ctx, `update sluice.runs set status = 'failed', error = $2, held_rows = 0 where id = $1`, run.ID, cancelledWhileHeld)
		return StatusHeld, err
	case shown.Status == StatusHeld: // by a model. The task's own table is sound, and its other models go on.
		for i := range shown.Models {
			if b := &shown.Models[i]; b.Status == BuildHeld {
				b.Status, b.Reason = BuildFailed, cancelledWhileHeld
			}
		}
		return StatusHeld, SaveBuilds(ctx, tx, run.ID, shown.Models)
	}
	return shown.Status, fmt.Errorf("run %d has already %s, so there is nothing to cancel", run.ID, shown.Status)
}
