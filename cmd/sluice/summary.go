package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/store"
)

// conclude reports runs that were waited for, and returns the error that ends
// the command: err if the wait failed, or else what the runs call for. again
// spells the command that tries a run again.
func (a *app) conclude(runs []store.Report, err error, asJSON bool, again func(store.Report) string) error {
	if exitStatus(err) == host.ExitUsage {
		return err
	}
	var printing error
	if asJSON {
		printing = printJSON(a, struct {
			Runs []store.Report `json:"runs"`
		}{orEmpty(runs)})
	} else if len(runs) > 0 {
		printing = errors.Join(a.printSummary(runs), a.printBuilds(runs))
	}
	a.printNotes(runs, again)
	switch {
	case err != nil:
		return err
	case printing != nil:
		return printing
	}
	return verdict(runs)
}

// verdict is nil if all runs succeeded. A failed run outranks a held one.
func verdict(runs []store.Report) error {
	var status error
	for _, run := range runs {
		switch run.Status {
		case store.StatusSucceeded:
		case store.StatusHeld:
			status = exit(host.ExitHeld)
		default:
			return exit(host.ExitFailed)
		}
	}
	return status
}

var countColumns = each([]string{"FETCHED", "INSERTED", "UPDATED", "UNCHANGED", "SKIPPED", "REJECTED", "DELETED"},
	func(name string) screen.Column { return screen.Column{Name: name, Right: true, Color: dimZero} })

func dimZero(cell string) screen.Color {
	if cell == "0" {
		return screen.Dim
	}
	return ""
}

func countsOf(run store.Report) []int64 {
	c := run.Counts
	return []int64{c.Fetched, c.Inserted, c.Updated, c.Unchanged, c.Skipped, c.Rejected, c.Deleted}
}

// printSummary prints a row for each run, and their total.
func (a *app) printSummary(runs []store.Report) error {
	table := a.stdout.Table(slices.Concat(
		[]screen.Column{{Name: "TASK"}, {Name: "RUN", Right: true}, statusColumn}, countColumns, []screen.Column{{Name: "TIME", Right: true}})...)
	total := make([]int64, len(countColumns))
	for _, run := range runs {
		counts := countsOf(run)
		table.Row(slices.Concat([]string{run.Task, runID(run), string(run.Status)}, each(counts, humanize.Comma), []string{took(run)})...)
		for i, n := range counts {
			total[i] += n
		}
	}
	if len(runs) > 1 {
		table.Row(slices.Concat([]string{"total", "", ""}, each(total, humanize.Comma), []string{""})...)
	}
	return table.Flush()
}

func runID(run store.Report) string { return strconv.FormatInt(run.ID, 10) }

// note is something that the user should know about a run, and the command to try next, if any.
type note struct {
	kind       string
	text, next string
}

var noteColors = map[string]screen.Color{"warning": screen.Yellow, "held": screen.Yellow, "failed": screen.Red}

// printNotes prints each run's warnings, hold and error.
func (a *app) printNotes(runs []store.Report, again func(store.Report) string) {
	gap := "\n"
	for _, run := range runs {
		for _, n := range a.notes(run, again) {
			fmt.Fprintf(a.stderr, "%s%s: %s: %s\n", gap, screen.Safe(run.Task), a.stderr.Paint(noteColors[n.kind], n.kind), screen.Safe(n.text))
			if n.next != "" {
				a.stderr.Sayf("  next: %s", n.next)
			}
			gap = ""
		}
		a.printOffenders(run)
	}
}

func (a *app) notes(run store.Report, again func(store.Report) string) (notes []note) {
	add := func(kind, text, next string) {
		if rest, found := screen.CutHint(text); found {
			text, next = rest, a.command("rejects", "--run", runID(run))
		}
		notes = append(notes, note{kind, strings.TrimSpace(text), next})
	}
	for _, warning := range run.Warnings {
		add("warning", warning, "")
	}
	switch {
	case run.Hold != nil && run.Hold.Approvable:
		add("held", run.Hold.Reason, a.command("approve", runID(run), "--dry-run"))
	case run.Hold != nil:
		add("held", run.Hold.Reason, again(run))
	case run.Error != nil:
		add("failed", *run.Error, again(run))
	}
	return notes
}
