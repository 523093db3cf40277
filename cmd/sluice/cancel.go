package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/store"
)

func newCancel(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "cancel RUN",
		Short: "Stop a run, or decline what it holds",
		Long: `Stops an open run for good, or declines what a held one holds. Either ends as failed, and the
rows that it committed stay. A failed check goes on holding until it is mended or approved.`,
		Example:           "  sluice cancel 7",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.cancel(cmd.Context(), args[0]) },
	}
}

func (a *app) cancel(ctx context.Context, id string) error {
	db, run, err := a.findRun(ctx, id)
	if err != nil {
		return err
	}
	was, err := db.Cancel(ctx, run.ID)
	if err != nil {
		return err
	}
	if was == store.StatusHeld {
		a.stdout.Sayf("%s: declined what run %d held. No row was marked.", run.Task, run.ID)
		if run.Hold != nil && len(run.Hold.Checks) > 0 {
			a.stdout.Sayf("What its checks found will hold the next run too, until it is mended or approved.")
		}
		return nil
	}
	a.stdout.Sayf("%s: cancelled run %d. The rows that it committed stay.", run.Task, run.ID)
	a.nudgeFetchers(ctx)
	return nil
}
