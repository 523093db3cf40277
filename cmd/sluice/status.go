package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/queue"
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
			return a.printStatus(s, cmd.Flags().Changed("runs"))
		},
	}
	cmd.Flags().IntVar(&runs, "runs", 1, "list this many of each task's last runs, with their counts")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON document")
	return cmd
}

// status is the document of status --json.
type status struct {
	Tasks []taskStatus `json:"tasks"`
	// Backlog is nil if there is no NATS, or if BacklogError says why it could not be asked.
	Backlog      *queue.Backlog `json:"backlog"`
	BacklogError string         `json:"backlog_error,omitempty"`
}

type taskStatus struct {
	store.Task
	// Runs are the last ones, newest first.
	Runs []store.Report `json:"runs"`
	// Held is the run whose hold still stands, however many have run since.
	Held *store.Report `json:"held"`
}

// holdDepth is how many runs back a hold is looked for.
const holdDepth = 50

func (a *app) readStatus(ctx context.Context, args []string, runs int) (s status, err error) {
	db, err := a.existingDB(ctx)
	if err != nil {
		return s, err
	}
	tasks, err := knownTasks(ctx, db, args)
	if err != nil {
		return s, err
	}
	recent, err := db.RecentRuns(ctx, taskIDs(tasks), max(runs, holdDepth))
	if err != nil {
		return s, err
	}
	runsOf := map[[2]string][]store.Report{}
	for _, run := range recent {
		key := [2]string{run.Pipeline, run.Task}
		runsOf[key] = append(runsOf[key], run)
	}
	s.Tasks = each(tasks, func(task store.Task) taskStatus {
		own := orEmpty(runsOf[[2]string{task.Pipeline, task.Name}])
		return taskStatus{Task: task, Runs: own[:min(len(own), runs)], Held: standingHold(own)}
	})
	if s.Backlog, err = a.backlog(ctx); err != nil {
		s.BacklogError = err.Error()
	}
	return s, nil
}

// standingHold picks, from runs that are newest first, the last held one that still wants an answer.
// A later success mends an incomplete read; a later sweep that marked rows supersedes a held one.
func standingHold(runs []store.Report) *store.Report {
	mended := false
	for _, run := range runs {
		switch {
		case run.Hold != nil && (run.Hold.Rows > 0 || !mended):
			return &run
		case run.Counts.Deleted > 0 && !run.Replay:
			return nil
		}
		mended = mended || run.Status == store.StatusSucceeded && !run.Replay
	}
	return nil
}

func (a *app) backlog(ctx context.Context) (*queue.Backlog, error) {
	if !a.hasQueue() {
		return nil, nil
	}
	q, err := a.host.Queue(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	backlog, err := q.Backlog(ctx)
	if err != nil {
		return nil, err
	}
	return &backlog, nil
}

func (a *app) printStatus(s status, history bool) error {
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
	if b := s.Backlog; b != nil {
		fmt.Fprintf(a.stdout, "\nBacklog: %s to normalize, %s to load. Kept for replay: %s, %s.\n",
			count(b.Pages, "page"), count(b.Batches, "batch"), count(b.KeptPages, "page"), humanize.IBytes(uint64(b.KeptBytes)))
	} else if s.BacklogError != "" {
		fmt.Fprintf(a.stdout, "\nThe backlog is unknown: %s\n", screen.Safe(s.BacklogError))
	}
	a.printTroubles(s.Tasks)
	return nil
}

func (a *app) printTasks(tasks []taskStatus) error {
	table := a.stdout.Table([]screen.Column{
		{Name: "PIPELINE"}, {Name: "TASK"}, {Name: "RUN", Right: true}, statusColumn, {Name: "STARTED"},
		{Name: "FETCHED", Right: true}, {Name: "CURSOR"}, {Name: "NEXT RUN"},
	}...)
	for _, task := range tasks {
		zone, last := zoneOf(task.Task), []string{none, "never run", none, none}
		if len(task.Runs) > 0 {
			run := task.Runs[0]
			last = []string{runID(run), string(run.Status), humanize.Time(run.StartedAt.Time), humanize.Comma(run.Counts.Fetched)}
		}
		table.Row(slices.Concat([]string{task.Pipeline, task.Name}, last, []string{clock(task.Cursor, zone), clock(task.DueAt, zone)})...)
	}
	return table.Flush()
}

func (a *app) printHistory(tasks []taskStatus) error {
	table := a.stdout.Table(slices.Concat([]screen.Column{
		{Name: "PIPELINE"}, {Name: "TASK"}, {Name: "RUN", Right: true}, {Name: "KIND"}, statusColumn, {Name: "STARTED"}, {Name: "TIME", Right: true},
	}, countColumns)...)
	for _, task := range tasks {
		zone := zoneOf(task.Task)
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
func (a *app) printTroubles(tasks []taskStatus) {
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
