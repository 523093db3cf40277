package main

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/control"
	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/store"
)

type rejectsFlags struct {
	run   int64
	limit int
	json  bool
}

func newRejects(a *app) *cobra.Command {
	var f rejectsFlags
	cmd := &cobra.Command{
		Use:   "rejects [PIPELINE [TASK...]]",
		Short: "List what did not load, and why",
		Long: `Lists, newest first, the records that were rejected whole and the values that did not fit their
column. The table cuts long content short; --json has all that was kept.`,
		Example: `  sluice rejects
  sluice rejects shop orders --limit 200
  sluice rejects --run 7 --json`,
		ValidArgsFunction: completeFileAndTasks,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.rejects(cmd.Context(), args, f) },
	}
	cmd.Flags().Int64Var(&f.run, "run", 0, "list only those last met by the run with this `id`")
	cmd.Flags().IntVar(&f.limit, "limit", 50, "list at most this many")
	cmd.Flags().BoolVar(&f.json, "json", false, "print one JSON document")
	return cmd
}

func (a *app) rejects(ctx context.Context, args []string, f rejectsFlags) error {
	if f.limit < 1 || f.limit > 1_000_000 {
		return host.Usage(errors.New("--limit is from 1 to 1000000. For more, query the table sluice.rejects"))
	}
	db, err := a.existingDB(ctx)
	if err == nil && f.run != 0 {
		_, _, err = a.findRun(ctx, strconv.FormatInt(f.run, 10))
	}
	if err != nil {
		return err
	}
	tasks, err := knownTasks(ctx, db, args)
	if err != nil {
		return err
	}
	found, err := control.ReadRejects(ctx, db, tasks, f.run, f.limit)
	switch {
	case err != nil:
		return err
	case f.json:
		return printJSON(a, found)
	}
	return a.printRejects(found.Rejects, found.More)
}

func (a *app) printRejects(rejects []store.Rejection, more bool) error {
	if len(rejects) == 0 {
		a.stdout.Sayf("There are no rejects.")
		return nil
	}
	table := a.stdout.Table([]screen.Column{
		{Name: "PIPELINE"}, {Name: "TASK"}, {Name: "RUN", Right: true}, {Name: "KEY"}, {Name: "COLUMN"}, {Name: "REASON"}, {Name: "CONTENT"},
	}...)
	for _, r := range rejects {
		table.Row(r.Pipeline, r.Task, strconv.FormatInt(r.Run, 10), screen.Cut(cmp.Or(r.Key, none), 40), cmp.Or(r.Column, "(record)"),
			r.Reason, screen.Cut(r.Content, 60))
	}
	err := table.Flush()
	if more {
		a.stderr.Sayf("These are the newest %d. Raise --limit for more.", len(rejects))
	}
	return err
}
