package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/golden"
	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/screen"
)

// mostDifferences is how many one test lists.
const mostDifferences = 30

func newTest(a *app) *cobra.Command {
	var update bool
	cmd := &cobra.Command{
		Use:   "test FILE [TASK...]",
		Short: "Check that saved pages give the expected rows",
		Long: `Runs the tests of the tasks that are named, or of all. Each shapes a saved page as a run would, and
compares the rows with a JSON file. It needs no source, secret, NATS or database.`,
		Example: `  sluice test shop.yaml
  sluice test shop.yaml orders --update`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeFileAndTasks,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.test(cmd.Context(), args[0], args[1:], update) },
	}
	cmd.Flags().BoolVar(&update, "update", false, "write the rows that the pages give as the expected ones")
	return cmd
}

func (a *app) test(ctx context.Context, file string, patterns []string, update bool) error {
	p, err := pipeline.LoadOffline(file)
	if err != nil {
		return host.Usage(err)
	}
	tasks, err := p.Select(patterns)
	if err != nil {
		return host.Usage(err)
	}
	if !slices.ContainsFunc(tasks, func(t *pipeline.Task) bool { return len(t.Tests) > 0 }) {
		return host.Usage(errors.New("there is no test to run. Give a task one: tests: [{page: testdata/page.json, rows: testdata/rows.json}]"))
	}
	all, failures := 0, []error{}
	for _, task := range tasks {
		for _, test := range task.Tests {
			all++
			if err := a.runTest(ctx, task, test, update); err != nil {
				failures = append(failures, err)
			}
		}
	}
	if len(failures) == 0 {
		return nil
	}
	a.stderr.Sayf("%d of %s failed.", len(failures), count(all, "test"))
	if slices.Contains(failures, errUnexpected) {
		a.stderr.Sayf("  to accept the rows that the pages give: %s", a.command(slices.Concat([]string{"test", file}, patterns, []string{"--update"})...))
	}
	return exit(host.ExitFailed)
}

var errUnexpected = errors.New("the rows are not those expected")

// runTest prints how a test has ended.
func (a *app) runTest(ctx context.Context, task *pipeline.Task, test pipeline.Test, update bool) error {
	say := func(color screen.Color, word, detail string) {
		fmt.Fprintf(a.stdout, "%s %s\n", a.stdout.Paint(color, fmt.Sprintf("%-7s", word)), screen.Safe(task.Name+": "+detail))
	}
	rows, err := golden.Rows(ctx, task, test)
	if err != nil {
		say(screen.Red, "FAIL", err.Error())
		return err
	}
	differences, err := golden.Compare(test, rows)
	defer a.printDifferences(differences)
	switch {
	case err == nil && len(differences) == 0:
		say(screen.Green, "ok", test.Page+" gives "+count(len(rows), "row"))
		return nil
	case update:
		if err = golden.Write(test, rows); err != nil {
			say(screen.Red, "FAIL", err.Error())
			return err
		}
		say(screen.Yellow, "updated", test.Rows+" has "+count(len(rows), "row"))
		return nil
	case errors.Is(err, fs.ErrNotExist):
		say(screen.Red, "FAIL", "there is no "+test.Rows+" yet")
	case err != nil:
		say(screen.Red, "FAIL", err.Error())
	default:
		say(screen.Red, "FAIL", fmt.Sprintf("%s has %s from %s", test.Page, count(len(differences), "difference"), test.Rows))
	}
	return errUnexpected
}

func (a *app) printDifferences(differences []golden.Difference) {
	const indent, width = "      ", 60
	if len(differences) == 0 {
		return
	}
	table := a.stdout.Table(each([]string{indent, "WHERE", "COLUMN", "EXPECTED", "GOT"}, func(name string) screen.Column { return screen.Column{Name: name} })...)
	for _, d := range differences[:min(len(differences), mostDifferences)] {
		want, got := fromDivergence(d.Want, d.Got, width/2)
		table.Row(indent, d.Place, cmp.Or(d.Column, "(the row)"), screen.Cut(cmp.Or(want, "(none)"), width), screen.Cut(cmp.Or(got, "(none)"), width))
	}
	_ = table.Flush() // as for the lines around it
	if more := len(differences) - mostDifferences; more > 0 {
		a.stdout.Sayf("%s  and %d more", indent, more)
	}
}

// fromDivergence leaves out the beginning that two texts share, but for its last few characters.
func fromDivergence(a, b string, context int) (string, string) {
	x, y, shared := []rune(a), []rune(b), 0
	for shared < min(len(x), len(y)) && x[shared] == y[shared] {
		shared++
	}
	if shared <= context {
		return a, b
	}
	return "…" + string(x[shared-context:]), "…" + string(y[shared-context:])
}
