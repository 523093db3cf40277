package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/control"
)

func newReplay(a *app) *cobra.Command {
	w := wish{Wish: control.Wish{Replay: true}}
	cmd := &cobra.Command{
		Use:   "replay FILE [TASK...]",
		Short: "Load kept pages again, with today's pipeline file",
		Long: `Loads kept pages again, with today's pipeline file. It never calls the source, moves the
cursor, puts old data over new or revives a deleted row.

Give exactly one of a range, --run, --all and --from-payload. A range picks segments by
their window, or by when they were fetched if they have none.`,
		Example: `  sluice replay shop.yaml orders --from 2025-03-01 --to 2025-03-08
  sluice replay shop.yaml --run 7
  sluice replay shop.yaml orders --all`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeFileAndTasks,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.runFile(cmd.Context(), args[0], args[1:], w) },
	}
	w.sharedFlags(cmd)
	w.replayFlags(cmd)
	a.hostingFlags(cmd, &w)
	return cmd
}

// replayedTask returns which of the chosen tasks a run belongs to.
func (a *app) replayedTask(ctx context.Context, id int64, pipeline string, chosen []string) (int, error) {
	db, err := a.existingDB(ctx)
	if err != nil {
		return 0, err
	}
	return control.ReplayedTask(ctx, db, id, pipeline, chosen)
}
