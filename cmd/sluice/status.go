package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/control"
	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/store"
)

func newStatus(a *app) *cobra.Command {
	var runs int
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status [PIPELINE [TASK...]]",
		Short: "Show runs, cursors, holds and the backlog",
		Long: `Shows each task's last run, cursor and next run, what is held, and what waits in the queues.
PIPELINE is a pipeline's name or its file. Times are in the pipeline's zone.`,
		Example: `  sluice status
  sluice status shop orders --runs 10
  sluice status --json`,
		ValidArgsFunction: completeFileAndTasks,
		RunE: func(cmd *cobra.Command, args []string) error {
			if runs < 1 {
				return host.Usage(errors.New("--runs is 1 or more"))
			}
			s, err := a.readStatus(cmd.Context(), args, runs)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(a, s)
			}
			return a.printStatus(s, cmd.Flags().Changed("runs"), len(args) > 1)
		},
	}
	cmd.Flags().IntVar(&runs, "runs", 1, "list this many of each task's last runs, with their counts")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON document")
	return cmd
}

func (a *app) readStatus(ctx context.Context, args []string, runs int) (s control.Status, err error) {
	db, err := a.existingDB(ctx)
	if err != nil {
		return s, err
	}
	tasks, err := knownTasks(ctx, db, args)
	if err != nil {
		return s, err
	}
	if s, err = control.ReadStatus(ctx, db, tasks, runs); err == nil {
		err = s.ReadLots(ctx, db)
	}
	if err != nil || !a.hasQueue() {
		return s, err
	}
	if q, err := a.host.Queue(ctx); err != nil {
		s.BacklogError = err.Error()
	} else {
		s.ReadBacklog(ctx, q)
	}
	return s, nil
}

func (a *app) printStatus(s control.Status, history, named bool) error {
	if len(s.Tasks) == 0 {
		a.stdout.Sayf("No task has run yet. Start with: %s", a.command("run", "FILE"))
		return nil
	}
	printTable := a.printTasks
	if history {
		printTable = a.printHistory
	}
	if err := printTable(s.Tasks); err != nil {
		return err
	}
	if err := a.printLots(s.Tasks, named); err != nil {
		return err
	}
	if err := a.printModels(s.Models); err != nil {
		return err
	}
	if b := s.Backlog; b != nil {
		fmt.Fprintf(a.stdout, "\nBacklog: %s to normalize, %s to load. Kept for replay: %s, %s.\n",
			count(b.Pages, "page"), count(b.Batches, "batch"), count(b.KeptPages, "page"), humanize.IBytes(uint64(b.KeptBytes)))
	} else if s.BacklogError != "" {
		fmt.Fprintf(a.stdout, "\nThe backlog is unknown: %s\n", screen.Safe(s.BacklogError))
	}
	a.printTroubles(s.Tasks)
	return nil
}

func (a *app) printTasks(tasks []control.TaskStatus) error {
	table := a.stdout.Table([]screen.Column{
		{Name: "PIPELINE"}, {Name: "TASK"}, {Name: "RUN", Right: true}, statusColumn, {Name: "STARTED"},
		{Name: "FETCHED", Right: true}, {Name: "CURSOR"}, {Name: "NEXT RUN"},
	}...)
	for _, task := range tasks {
		zone, last := task.Zone(), []string{none, "never run", none, none}
		if len(task.Runs) > 0 {
			run := task.Runs[0]
			last = []string{runID(run), string(run.Status), humanize.Time(run.StartedAt.Time), humanize.Comma(run.Counts.Fetched)}
		}
		table.Row(slices.Concat([]string{task.Pipeline, task.Name}, last, []string{clock(task.Cursor, zone), clock(task.DueAt, zone)})...)
	}
	return table.Flush()
}

func (a *app) printHistory(tasks []control.TaskStatus) error {
	table := a.stdout.Table(slices.Concat([]screen.Column{
		{Name: "PIPELINE"}, {Name: "TASK"}, {Name: "RUN", Right: true}, {Name: "KIND"}, statusColumn, {Name: "STARTED"}, {Name: "TIME", Right: true},
	}, countColumns)...)
	for _, task := range tasks {
		zone := task.Zone()
		for _, run := range task.Runs {
			kind := "run"
			if run.Replay {
				kind = "replay"
			}
			table.Row(append([]string{task.Pipeline, task.Name, runID(run), kind, string(run.Status), clock(run.StartedAt, zone), took(run)},
				each(countsOf(run), humanize.Comma)...)...)
		}
	}
	return table.Flush()
}

// printTroubles prints the holds that stand, and what the tasks' last runs had to say.
func (a *app) printTroubles(tasks []control.TaskStatus) {
	var runs []store.Report
	retry := map[int64]string{}
	for _, task := range tasks {
		if task.Held != nil && task.Held.ID != task.Runs[0].ID {
			runs = append(runs, *task.Held)
		}
		if len(task.Runs) == 0 {
			continue
		}
		last := task.Runs[0]
		runs = append(runs, last)
		if task.Served && !last.Replay {
			retry[last.ID] = a.command("trigger", task.Pipeline, task.Name, "--wait")
		}
	}
	a.printNotes(runs, func(run store.Report) string { return retry[run.ID] })
}
