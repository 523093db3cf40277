package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/store"
)

func newDiff(a *app) *cobra.Command {
	var last string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "diff FILE [TASK...]",
		Short: "Show what an edited file would change in the tables",
		Long: `Replays the pages that were fetched lately into a sandbox schema, with the file as it is now, and
compares the result with the real tables, by table and column. It calls no source, writes to no table
of yours, and removes the sandbox.`,
		Example: `  sluice diff shop.yaml
  sluice diff shop.yaml orders --last 30d --json`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeFileAndTasks,
		RunE: func(cmd *cobra.Command, args []string) error {
			age, err := pipeline.ParseDuration(last)
			if err != nil || age <= 0 {
				return host.Usage(fmt.Errorf("--last is a duration such as 12h or 30d, not %q", last))
			}
			return a.diff(cmd.Context(), args[0], args[1:], age, asJSON)
		},
	}
	cmd.Flags().StringVar(&last, "last", "7d", "use the pages that were fetched within this `duration`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON document")
	return cmd
}

func (a *app) diff(ctx context.Context, file string, patterns []string, age time.Duration, asJSON bool) (err error) {
	p, tasks, err := loadTasks(file, patterns)
	if err != nil {
		return err
	}
	db, err := a.existingDB(ctx)
	if err != nil {
		return err
	}
	if _, err := knownTasks(ctx, db, []string{p.Name}); err != nil {
		return fmt.Errorf("%w\nTo try a copy of a file, give it the original's name, with the key name", err)
	}
	box, err := sandbox.Open(ctx, db, p, tasks)
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		if failure := box.Close(ctx); failure != nil {
			err = errors.Join(err, fmt.Errorf("remove the sandbox, which the next diff will do: %w", failure))
		}
	}()
	runs, err := a.sync(ctx, p, tasks, store.Options{Replay: true, PagesOf: box.Pipeline, PagesSince: time.Now().Add(-age)}, false)
	if err != nil {
		return err
	}
	changes, err := box.Compare(ctx)
	if failures := a.printTrials(runs, box); failures != nil {
		printRejections(a.stderr, changes.Rejects)
		return failures
	} else if err != nil {
		return err
	}
	if asJSON {
		return printJSON(a, changes)
	}
	return a.printChanges(changes)
}

// printTrials tells of the trials that failed or had nothing to go by. Their runs are gone by the time that anyone could look.
func (a *app) printTrials(runs []store.Report, box *sandbox.Sandbox) error {
	for _, run := range runs {
		if run.Error != nil {
			reason, _ := screen.CutHint(*run.Error)
			a.stderr.Sayf("%s: a replay would fail: %s", run.Task, box.Unmask(reason))
		} else if run.Segments == 0 {
			a.stderr.Sayf("%s: no page of that age is kept, so it was not tried. Try a longer --last.", run.Task)
		}
	}
	return verdict(runs)
}

func (a *app) printChanges(changes sandbox.Changes) error {
	for _, t := range changes.Tables {
		switch name, rows := a.stdout.Paint(screen.Bold, screen.Safe(t.Table)), count(t.Rows, "row"); {
		case t.New:
			fmt.Fprintf(a.stdout, "%s: a new table, with %s\n", name, rows)
		case t.Added+t.Changed == 0 && len(t.Columns) == 0:
			fmt.Fprintf(a.stdout, "%s: no change in %s\n", name, rows)
		default:
			fmt.Fprintf(a.stdout, "%s: of %s, %s would change and %s would be added\n", name, rows, humanize.Comma(t.Changed), humanize.Comma(t.Added))
		}
		if err := a.printColumnChanges(t.Columns); err != nil {
			return err
		}
	}
	printRejections(a.stdout, changes.Rejects)
	return nil
}

func printRejections(to *screen.Screen, rejections []sandbox.Rejection) {
	for _, r := range rejections {
		what := count(r.Count, "record") + " would be rejected"
		if r.Column != "" {
			what = count(r.Count, "value") + " would not fit " + r.Column
		}
		to.Sayf("%s: %s, such as %s: %s", r.Task, what, cmp.Or(r.Key, "one without a key"), r.Reason)
	}
}

func (a *app) printColumnChanges(columns []sandbox.ColumnChange) error {
	if len(columns) == 0 {
		return nil
	}
	table := a.stdout.Table(screen.Column{}, screen.Column{Name: "COLUMN"}, screen.Column{Name: "TYPE"}, screen.Column{Name: "ROWS", Right: true},
		screen.Column{Name: "KEY"}, screen.Column{Name: "NOW"}, screen.Column{Name: "WOULD BE"})
	for _, c := range columns {
		line := []string{"", c.Column, c.Type, humanize.Comma(c.Changed)}
		if c.OldType == nil {
			line[2] += " (new)"
		} else if *c.OldType != c.Type {
			line[2] = *c.OldType + " → " + c.Type
		}
		if len(c.Examples) == 0 {
			table.Row(append(line, "", "", "")...)
		}
		for _, e := range c.Examples {
			old, value := fromDivergence(orNull(e.Old), orNull(e.New), valueWidth/2)
			table.Row(append(line, screen.Cut(e.Key, valueWidth), screen.Cut(old, valueWidth), screen.Cut(value, valueWidth))...)
			line = []string{"", "", "", ""}
		}
	}
	return table.Flush()
}
