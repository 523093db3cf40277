package follow

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
)

// Approval is what approving a run releases.
type Approval struct {
	Task int32
	// Sweep is nil if the run holds none.
	Sweep *table.Approval
	// Failures are those of the checks of its task, and of the models that followed it.
	Failures []Failure
}

// Failure is a check that has failed, and the name of its task or model.
type Failure struct {
	Owner string
	store.Finding
}

// Approve applies the sweep that a run holds, and accepts what its checks have
// found, or with dryRun only lists both. What later runs have found stands.
//
// Any fetcher of the task then builds what was waiting; so does Settle.
func Approve(ctx context.Context, db *store.DB, id int64, dryRun bool) (a Approval, err error) {
	run, err := store.ReadRun(ctx, db, id)
	if err != nil {
		return a, err
	}
	reports, err := db.Reports(ctx, []int64{id})
	if err != nil {
		return a, err
	}
	report, shown := reports[0], Failures(reports[0])
	if a.Task = run.Task; report.Status == store.StatusOpen || report.Hold == nil && len(shown) == 0 {
		return a, fmt.Errorf("run %d is not held: its status is %s", id, report.Status)
	}
	if len(shown) == 0 || report.Hold != nil && (report.Hold.Rows > 0 || !report.Hold.Approvable) {
		sweep, err := table.Approve(ctx, db, id, dryRun)
		if a.Sweep = &sweep; err != nil || !run.Settings.GetTarget().GetTracked() {
			return a, err
		}
	}
	_, err = store.Patiently(ctx, slog.Default(), func() (bool, error) {
		return true, db.InTx(ctx, func(tx pgx.Tx) error { return a.accept(ctx, tx, run, shown, dryRun) })
	})
	return a, err
}

// Failures returns those of a run that an approval accepts, if they still stand.
func Failures(run store.Report) (all []Failure) {
	for _, f := range run.Checks.Approvable() {
		all = append(all, Failure{run.Task, f})
	}
	for _, b := range run.Models {
		for _, f := range b.Checks.Approvable() {
			all = append(all, Failure{b.Model, f})
		}
	}
	return all
}

func (a *Approval) accept(ctx context.Context, tx pgx.Tx, run *store.Run, shown []Failure, dryRun bool) error {
	if err := store.LockTask.Take(ctx, tx, int64(run.Task)); err != nil {
		return err
	}
	a.Failures = nil
	for _, f := range shown {
		stands, err := store.ApproveOffenders(ctx, tx, store.Owner{Pipeline: run.Settings.GetPipeline(), Name: f.Owner}, f.Check, run.ID, dryRun)
		if err != nil {
			return err
		}
		if stands {
			a.Failures = append(a.Failures, f)
		}
	}
	switch {
	case a.Sweep == nil && len(a.Failures) == 0:
		return fmt.Errorf("what run %d found has been mended, approved or found anew since. See what stands with: sluice status", run.ID)
	case dryRun:
		return nil
	}
	return store.Reconsider(ctx, tx, run)
}
