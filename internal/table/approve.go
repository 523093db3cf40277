package table

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/proto/sluicev1"
)

// Approval is what approving a held run marks.
type Approval struct {
	Table string
	Rows  int64
	// Columns names the key, and Keys has its values for each row. Only a dry run has them.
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
		if a.Rows, err = sweep.asShown(ctx, tx); err != nil {
			return err
		}
		if dryRun {
			a.Columns, a.Keys, err = sweep.Keys(ctx, tx)
			return err
		}
		if a.Rows, err = sweep.Mark(ctx, tx); err != nil {
			return err
		}
		if err := sweep.Record(ctx, tx); err != nil {
			return err
		}
		return store.Release(ctx, tx, id, a.Rows)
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
	rows, err = sweep.asShown(ctx, tx)
	return sweep, rows, err
}

// asShown counts the rows that a held sweep would mark, and refuses more than its run reported.
func (s *Sweep) asShown(ctx context.Context, tx pgx.Tx) (rows int64, err error) {
	err = tx.QueryRow(ctx, "select count(*) from "+s.table.Ident()+" t where "+s.missing()).Scan(&rows)
	if err == nil && rows > s.run.HeldRows {
		err = fmt.Errorf("run %d was held for %d rows, and would now mark %d. Run the task again", s.run.ID, s.run.HeldRows, rows)
	}
	return rows, err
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
