package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/follow"
	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/store"
)

func newApprove(a *app) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "approve RUN",
		Short: "Release what a run holds: a sweep, or failed checks",
		Long: `Marks the rows that a held run found missing, accepts what its checks found, and builds the models
that were waiting. What later runs found still stands. It refuses a sweep after a later one, or if more
rows would go than the run reported. 'sluice cancel' declines instead.`,
		Example: `  sluice approve 7 --dry-run
  sluice approve 7`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.approve(cmd.Context(), args[0], dryRun) },
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list what is held, and release nothing")
	return cmd
}

func (a *app) approve(ctx context.Context, id string, dryRun bool) error {
	db, run, err := a.findRun(ctx, id)
	if err != nil {
		return err
	}
	approval, err := follow.Approve(ctx, db, run.ID, dryRun)
	if err != nil {
		return err
	}
	if dryRun {
		return a.printHeld(run, approval)
	}
	if sweep := approval.Sweep; sweep != nil {
		a.stdout.Sayf("%s: marked %s of %s as deleted. Run %d has succeeded.", run.Task, count(sweep.Rows, "row"), sweep.Table, run.ID)
	}
	for _, f := range approval.Failures {
		a.stdout.Sayf("%s: approved what the check %q found: %s.", f.Owner, f.Check, f.Found)
	}
	return a.goOn(ctx, db, approval.Task)
}

// goOn does what an approval has released, and reports on what still stands in the way.
func (a *app) goOn(ctx context.Context, db *store.DB, task int32) error {
	if err := follow.Settle(ctx, db, a.host.Log, task); err != nil {
		return err
	}
	last, err := db.RecentRuns(ctx, []int32{task}, 1)
	if err != nil || len(last[0].Checks)+len(last[0].Models) == 0 || last[0].Status == store.StatusOpen {
		return err
	}
	if err := a.printBuilds(last); err != nil || last[0].Status == store.StatusSucceeded {
		return err
	}
	a.printNotes(last, func(store.Report) string { return "" })
	return verdict(last)
}

func (a *app) printHeld(run store.Report, approval follow.Approval) error {
	for _, f := range approval.Failures {
		a.stdout.Sayf("%s: %s", f.Owner, f.String())
		printSample(a.stdout, f.Finding)
		fmt.Fprintln(a.stdout)
	}
	if n := len(approval.Failures); n > 0 {
		a.stderr.Sayf("%s: approving accepts what %s found.", run.Task, count(n, "check"))
	}
	if sweep := approval.Sweep; sweep != nil {
		keys := a.stdout.Table(each(sweep.Columns, func(name string) screen.Column { return screen.Column{Name: name} })...)
		for _, key := range sweep.Keys {
			keys.Row(key...)
		}
		if err := keys.Flush(); err != nil {
			return err
		}
		a.stderr.Sayf("%s: approving marks %s of %s as deleted.", run.Task, count(sweep.Rows, "row"), sweep.Table)
	}
	a.stderr.Sayf("  to do so:   %s", a.command("approve", runID(run)))
	if approval.Sweep != nil {
		a.stderr.Sayf("  to decline: %s", a.command("cancel", runID(run)))
	}
	return nil
}
