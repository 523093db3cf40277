package table

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/proto/sluicev1"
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
		run, err := store.LockedRun(ctx, tx, id)
		if err != nil {
			return err
		}
		sweep, err := heldSweep(ctx, tx, run, Bind)
		if err != nil {
			return err
		}
		a.Table = sweep.table.String()
		if a.Columns, a.Keys, err = sweep.Keys(ctx, tx); err != nil {
			return err
		}
		if err := asShown(run, int64(len(a.Keys))); err != nil || dryRun {
			return err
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

// HeldSweep returns the sweep that Approve would apply and how many rows it
// would mark, or the reason why it would refuse. It takes no lock and writes nothing.
func HeldSweep(ctx context.Context, tx pgx.Tx, id int64) (sweep *Sweep, rows int64, err error) {
	run, err := store.ReadRun(ctx, tx, id)
	if err != nil {
		return nil, 0, err
	}
	if sweep, err = heldSweep(ctx, tx, run, Look); err != nil {
		return nil, 0, err
	}
	// Not Missing, whose short cut overlooks a row that was inserted by hand since the run began.
	err = tx.QueryRow(ctx, "select count(*) from "+sweep.table.Ident()+" t where "+sweep.missing()).Scan(&rows)
	return sweep, rows, cmp.Or(err, asShown(run, rows))
}

func asShown(run *store.Run, rows int64) error {
	if rows > run.HeldRows {
		return fmt.Errorf("run %d was held for %d rows, and would now mark %d. Run the task again", run.ID, run.HeldRows, rows)
	}
	return nil
}

// heldSweep returns a run's sweep, or the reason why it cannot be approved. open is Bind or Look.
func heldSweep(ctx context.Context, tx pgx.Tx, run *store.Run, open func(context.Context, pgx.Tx, *sluicev1.Task) (*Table, error)) (*Sweep, error) {
	switch {
	case run.Status != store.StatusHeld:
		return nil, fmt.Errorf("run %d is not held: its status is %s", run.ID, run.Status)
	case run.HeldRows == 0:
		return nil, fmt.Errorf("run %d is held because its read was incomplete, which cannot be approved. Run the task again", run.ID)
	}
	t, err := open(ctx, tx, run.Settings)
	if err != nil {
		return nil, err
	}
	if t.id == 0 || t.ResetAt.After(run.StartedAt) {
		return nil, fmt.Errorf("the table %s was replaced, or its key changed, after run %d began. Run the task again", t, run.ID)
	}
	sweep, err := t.Sweep(run)
	if err != nil {
		return nil, err
	}
	later, err := sweep.Later(ctx, tx)
	if err == nil && later != 0 {
		err = fmt.Errorf("run %d has swept %s since run %d was held. To sweep the older range, run the task again with --from and --to", later, t, run.ID)
	}
	return sweep, err
}
