package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/table"
)

func newApprove(a *app) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "approve RUN",
		Short: "Mark the rows that a held run found missing",
		Long: `Releases the sweep that a run holds, which marks its rows as deleted. It refuses after a later
sweep, or if more rows would go than the run reported. 'sluice cancel' declines instead.`,
		Example: `  sluice approve 7 --dry-run
  sluice approve 7`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.approve(cmd.Context(), args[0], dryRun) },
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list the rows, and mark none")
	return cmd
}

func (a *app) approve(ctx context.Context, id string, dryRun bool) error {
	db, run, err := a.findRun(ctx, id)
	if err != nil {
		return err
	}
	approval, err := table.Approve(ctx, db, run.ID, dryRun)
	if err != nil {
		return err
	}
	rows := count(len(approval.Keys), "row")
	if !dryRun {
		a.stdout.Sayf("%s: marked %s of %s as deleted. Run %d has succeeded.", run.Task, rows, approval.Table, run.ID)
		return nil
	}
	keys := a.stdout.Table(each(approval.Columns, func(name string) screen.Column { return screen.Column{Name: name} })...)
	for _, key := range approval.Keys {
		keys.Row(key...)
	}
	if err := keys.Flush(); err != nil {
		return err
	}
	a.stderr.Sayf("%s: approving marks %s of %s as deleted.", run.Task, rows, approval.Table)
	a.stderr.Sayf("  to do so:   %s", a.command("approve", id))
	a.stderr.Sayf("  to decline: %s", a.command("cancel", id))
	return nil
}
