package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// Step is what is still to follow a closed run of a tracked task. While a run
// has one it is reported as open, and its task starts no other.
type Step string

// The steps, in order.
const (
	StepChecks  Step = "checks"
	StepHistory Step = "history"
	StepModels  Step = "models"
	StepNone    Step = ""
)

// unfollowed is true when the task t has a run with a step left, and none open.
const unfollowed = `(exists (select from sluice.runs where task_id = t.id and step <> '')
	and not exists (select from sluice.runs where task_id = t.id and status = 'open'))`

// NextStep returns the run that a task must follow up, and how far that has
// come. It returns StepNone if there is none, or if another transaction is at
// it. Until tx ends, no run of the task starts and none is approved.
//
// Of several, as when an old run was approved while a new one was open, the newest stands for all.
func NextStep(ctx context.Context, tx pgx.Tx, task int32) (*Run, Step, error) {
	var free bool
	if err := tx.QueryRow(ctx, `select pg_try_advisory_xact_lock($1::int, $2::int)`, int32(LockTask), task).Scan(&free); err != nil || !free {
		return nil, StepNone, err
	}
	var id int64
	var step Step
	err := tx.QueryRow(ctx, `select r.id, r.step from sluice.tasks t join sluice.runs r on r.task_id = t.id and r.step <> ''
		where t.id = $1 and `+unfollowed+` order by r.closed_at desc limit 1`, task).Scan(&id, &step)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, StepNone, nil
	}
	if err != nil {
		return nil, StepNone, err
	}
	run, err := ReadRun(ctx, tx, id)
	return run, step, err
}

// Advance sets the step that a run from NextStep takes next.
func Advance(ctx context.Context, tx pgx.Tx, run *Run, next Step) error {
	batch := &pgx.Batch{}
	batch.Queue(`update sluice.runs set step = case id when $2 then $3 else '' end where task_id = $1 and step <> ''`, run.Task, run.ID, string(next))
	if next == StepNone {
		batch.Queue(`delete from sluice.receipts where run_id = $1`, run.ID)
		batch.Queue(`update sluice.tasks t set succeeded_at = greatest(succeeded_at, r.closed_at) from sluice.runs r
			where r.id = $1 and t.id = r.task_id and r.status = 'succeeded' and not r.options ? 'replay'`, run.ID)
	}
	return tx.SendBatch(ctx, batch).Close()
}

// FailStep ends a run from NextStep as failed. Its rows stay, and its changes wait for the next run.
func FailStep(ctx context.Context, tx pgx.Tx, run *Run, reason string) error {
	if _, err := tx.Exec(ctx, `update sluice.runs set status = 'failed', error = $2, held_rows = 0 where id = $1`, run.ID, Text(reason)); err != nil {
		return err
	}
	return Advance(ctx, tx, run, StepNone)
}

// readHeld is true when the last read of the task t's source is held for its own sake, and
// readFailed when it has failed. A replay mends neither: it has only the pages that were fetched.
const (
	readHeld   = `coalesce((select status = 'held' and hold <> '' from ` + lastRead + `), false)`
	readFailed = `coalesce((select status = 'failed' from ` + lastRead + `), false)`
	lastRead   = `sluice.runs where task_id = t.id and not options ? 'replay' order by closed_at desc limit 1`
)

// Sound reports whether a task's table may be built upon: the run that closed last has succeeded.
func Sound(ctx context.Context, tx pgx.Tx, task int32) (sound bool, err error) {
	err = tx.QueryRow(ctx, `select status = 'succeeded' and not `+readHeld+` and not `+readFailed+`
		from sluice.tasks t join sluice.runs on task_id = t.id
		where t.id = $1 order by closed_at desc limit 1`, task).Scan(&sound)
	return sound, err
}

// HeldBeside names a task that is held, and that may have written rows in the
// scope of a run's task. It returns nothing if there is none.
func HeldBeside(ctx context.Context, tx pgx.Tx, run *Run) (task string, err error) {
	err = tx.QueryRow(ctx, `select coalesce(min(t.pipeline || '/' || t.name), '')
		from sluice.tasks me join sluice.tasks t on t.table_id = me.table_id and t.id <> me.id and t.listed and (t.scope <@ me.scope or t.scope @> me.scope)
		where me.id = $1 and (`+readHeld+`
			or (select status = 'held' from sluice.runs where task_id = t.id and closed_at is not null order by closed_at desc limit 1))`, run.Task).Scan(&task)
	return task, err
}

// Warn adds a warning to a closed run, unless it has that one.
func Warn(ctx context.Context, q Querier, run int64, warning string) error {
	_, err := q.Exec(ctx, `update sluice.runs set warnings = warnings || $2::text where id = $1 and $2 <> all (warnings)`, run, Text(warning))
	return err
}

// Unfollowed reports whether a task has steps left that can be taken now.
func (db *DB) Unfollowed(ctx context.Context, task int32) (left bool, err error) {
	err = db.QueryRow(ctx, `select `+unfollowed+` from sluice.tasks t where id = $1`, task).Scan(&left)
	return left, err
}
