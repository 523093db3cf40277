package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/history"
	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/store"
)

func newPrune(a *app) *cobra.Command {
	var dryRun, asJSON bool
	cmd := &cobra.Command{
		Use:   "prune FILE [TASK...]",
		Short: "Archive and drop the history that keep lets go",
		Long: `Applies each history table's keep now. A run that succeeds does so too.
Use --dry-run to see what a new or shorter keep will drop.`,
		Example: `  sluice prune shop.yaml --dry-run
  sluice prune shop.yaml goods`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeFileAndTasks,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.prune(cmd.Context(), args, dryRun, asJSON) },
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list the partitions, and drop none")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the partitions as one JSON document")
	return cmd
}

func (a *app) prune(ctx context.Context, args []string, dryRun, asJSON bool) (failures error) {
	_, tasks, err := loadTasks(args[0], args[1:])
	if err != nil {
		return err
	}
	db, err := a.existingDB(ctx)
	if err != nil {
		return err
	}
	gone, seen := []history.Pruned{}, map[string]bool{}
	for _, t := range tasks {
		if table := t.Settings.GetTarget().GetTable(); !seen[table] {
			pruned, err := history.Prune(ctx, db, t.Settings, dryRun)
			seen[table], gone, failures = true, append(gone, pruned...), errors.Join(failures, err)
		}
	}
	if asJSON {
		return errors.Join(failures, printJSON(a, map[string][]history.Pruned{"partitions": gone}))
	}
	if len(gone) > 0 {
		list := a.stdout.Table(screen.Column{Name: "TABLE"}, screen.Column{Name: "PERIOD"}, screen.Column{Name: "PARTITION"}, screen.Column{Name: "ARCHIVE"})
		for _, p := range gone {
			list.Row(p.Table, p.Period, p.Partition, cmp.Or(p.Archive, none))
		}
		failures = errors.Join(failures, list.Flush())
	}
	if dryRun {
		a.stderr.Sayf("Pruning would drop %s.", count(len(gone), "partition"))
	} else {
		a.stderr.Sayf("Dropped %s.", count(len(gone), "partition"))
	}
	return failures
}

// checkDate refuses a business date before any task has run with it.
func (a *app) checkDate(ctx context.Context, tasks []*pipeline.Task, options store.Options) error {
	if options.Date.IsZero() {
		return nil
	}
	db, err := a.host.DB(ctx, a.connections())
	if err != nil {
		return err
	}
	return db.InTx(ctx, func(tx pgx.Tx) error {
		for _, t := range tasks {
			if err := history.CheckDate(ctx, tx, t.Settings, options.Date); err != nil {
				return asUsage(fmt.Errorf("%s: %w", t.Name, err))
			}
		}
		return nil
	})
}

// asUsage gives a refusal the exit status of bad usage.
func asUsage(err error) error {
	if errors.As(err, new(history.Refusal)) {
		return host.Usage(err)
	}
	return err
}
