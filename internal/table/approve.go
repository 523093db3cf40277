package table

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/store"
)

// Approval is what approving a held run marks.
type Approval struct {
	Table string
	// Columns names the key, and Keys has its values for each row.
	Columns []string
	Keys    [][]string
}

// Approve applies the sweep that a run holds, or with dryRun only lists it.
func Approve(ctx context.Context, db *store.DB, id int64, dryRun bool) (a Approval, err error) {
	err = db.InTx(ctx, func(tx pgx.Tx) error {
		run, sweep, err := heldSweep(ctx, tx, id)
		if err != nil {
			return err
		}
		a.Table = sweep.table.String()
		if a.Columns, a.Keys, err = sweep.Keys(ctx, tx); err != nil {
			return err
		}
		if int64(len(a.Keys)) > run.HeldRows {
			return fmt.Errorf("run %d was held for %d rows, and would now mark %d. Run the task again", id, run.HeldRows, len(a.Keys))
		}
		if dryRun {
			return nil
		}
		marked, err := sweep.Mark(ctx, tx)
		if err != nil {
			return err
		}
		if err := sweep.Record(ctx, tx); err != nil {
			return err
		}
		return store.Release(ctx, tx, id, marked)
	})
	return a, err
}

// heldSweep returns a run's sweep, or the reason why it cannot be approved.
func heldSweep(ctx context.Context, tx pgx.Tx, id int64) (*store.Run, *Sweep, error) {
	run, err := store.LockedRun(ctx, tx, id)
	switch {
	case err != nil:
		return nil, nil, err
	case run.Status != store.StatusHeld:
		return nil, nil, fmt.Errorf("run %d is not held: its status is %s", id, run.Status)
	case run.HeldRows == 0:
		return nil, nil, fmt.Errorf("run %d is held because its read was incomplete, which cannot be approved. Run the task again", id)
	}
	t, err := Bind(ctx, tx, run.Settings)
	if err != nil {
		return nil, nil, err
	}
	if t.ResetAt.After(run.StartedAt) {
		return nil, nil, fmt.Errorf("the table %s was replaced, or its key changed, after run %d began. Run the task again", t, id)
	}
	sweep, err := t.Sweep(run)
	if err != nil {
		return nil, nil, err
	}
	later, err := sweep.Later(ctx, tx)
	if err == nil && later != 0 {
		err = fmt.Errorf("run %d has swept %s since run %d was held. To sweep the older range, run the task again with --from and --to", later, t, id)
	}
	return run, sweep, err
}
