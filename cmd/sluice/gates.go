package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/store"
)

// This file prints what checks have found, and what became of models.

// printOffenders prints the samples of a run's failed checks, and of its models'. Rejects have a command of their own.
func (a *app) printOffenders(run store.Report) {
	findings := slices.Clone(run.Checks)
	for _, b := range run.Models {
		findings = append(findings, b.Checks...)
	}
	for _, f := range findings {
		if f.Result == store.ResultFailed && f.Severity != store.SeverityReject && len(f.Sample) > 0 {
			a.stderr.Sayf("  %s:", f.Check)
			printSample(a.stderr, f)
		}
	}
}

func printSample(to *screen.Screen, f store.Finding) {
	const indent, width = "  ", 40
	if len(f.Sample) == 0 {
		return
	}
	table := to.Table(each(append([]string{indent}, f.Columns...), func(name string) screen.Column { return screen.Column{Name: name} })...)
	for _, row := range f.Sample {
		table.Row(append([]string{indent}, each(row, func(value *string) string { return screen.Cut(orNull(value), width) })...)...)
	}
	_ = table.Flush() // as for the messages around it
}

func orNull(value *string) string {
	if value == nil {
		return "NULL"
	}
	return *value
}

var buildColumn = screen.Column{Name: "STATUS", Color: func(cell string) screen.Color {
	return map[store.BuildStatus]screen.Color{
		store.BuildBuilt: screen.Green, store.BuildFailed: screen.Red, store.BuildHeld: screen.Yellow, store.BuildWaiting: screen.Yellow,
	}[store.BuildStatus(cell)]
}}

// latestBuilds returns what became of each model in the end. One that was built stays so when a later run finds it unchanged.
func latestBuilds(runs []store.Report) (builds []store.Build) {
	tried := func(b store.Build) bool { return b.Status != store.BuildWaiting && b.Status != store.BuildUnchanged }
	for _, run := range slices.SortedStableFunc(slices.Values(runs), func(a, b store.Report) int { return a.ClosedAt.Compare(b.ClosedAt.Time) }) {
		for _, b := range run.Models {
			if i := slices.IndexFunc(builds, func(known store.Build) bool { return known.Model == b.Model }); i < 0 {
				builds = append(builds, b)
			} else if tried(b) || !tried(builds[i]) && builds[i].Status != store.BuildUnchanged {
				builds[i] = b
			}
		}
	}
	return builds
}

// printBuilds prints a row for each model that follows from some runs.
func (a *app) printBuilds(runs []store.Report) error {
	builds := latestBuilds(runs)
	if len(builds) == 0 {
		return nil
	}
	fmt.Fprintln(a.stdout)
	table := a.stdout.Table(screen.Column{Name: "MODEL"}, buildColumn, screen.Column{Name: "ROWS", Right: true}, screen.Column{Name: "TIME", Right: true}, screen.Column{})
	for _, b := range builds {
		rows, took, remark := none, none, ""
		if b.Status == store.BuildBuilt {
			took = screen.Span(time.Duration(b.Seconds * float64(time.Second)))
		}
		if b.Rows != nil {
			rows = humanize.Comma(*b.Rows)
		}
		if b.Status == store.BuildWaiting {
			remark = b.Reason
		} else if b.Status == store.BuildBuilt && b.Days != nil {
			remark = count(*b.Days, "day")
		}
		table.Row(b.Model, string(b.Status), rows, took, remark)
	}
	return table.Flush()
}

// printModels prints how models stand.
func (a *app) printModels(models []store.ModelReport) error {
	if len(models) == 0 {
		return nil
	}
	fmt.Fprintln(a.stdout)
	table := a.stdout.Table(screen.Column{Name: "PIPELINE"}, screen.Column{Name: "MODEL"}, buildColumn, screen.Column{Name: "BUILT"}, screen.Column{Name: "CHECKS"})
	for _, m := range models {
		built := "never"
		if !m.BuiltAt.IsZero() {
			built = humanize.Time(m.BuiltAt.Time)
		}
		table.Row(m.Pipeline, m.Name, string(m.Status()), built, cmp.Or(m.Checks().Tally(), none))
	}
	return table.Flush()
}
