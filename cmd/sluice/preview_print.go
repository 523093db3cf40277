package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/api"
	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

const (
	// valueWidth is the most cells that a value gets, and mostTroubles how many troubles are listed.
	valueWidth   = 26
	mostTroubles = 10
)

func (a *app) printRequest(r api.Shown) {
	if r.Method == "" {
		return
	}
	fmt.Fprintln(a.stdout, a.stdout.Paint(screen.Bold, screen.Safe(r.Method+" "+r.URL)))
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		a.stdout.Sayf("  %s: %s", name, strings.Join(r.Header[name], ", "))
	}
	if r.Body != "" {
		a.stdout.Sayf("  %s", r.Body)
	}
	a.stdout.Sayf("")
}

// printForecast shows the first of a page's batches: the one that a new table takes its types from.
func (a *app) printForecast(f *table.Forecast, batches []*sluicev1.Batch, shown int) error {
	rows, troubles := rehearse(f, batches[0].GetRows())
	a.stdout.Sayf("%s", headline(f, batches))
	a.stdout.Sayf("")
	if err := a.printColumns(f, rows[:min(shown, len(rows))]); err != nil {
		return err
	}
	if remarks := slices.Concat(asides(f, batches[0]), troubles); len(remarks) > 0 {
		a.stdout.Sayf("")
		for _, remark := range remarks {
			a.stdout.Sayf("%s", remark)
		}
	}
	return nil
}

func headline(f *table.Forecast, batches []*sluicev1.Batch) string {
	records, target, kind := 0, batches[0].GetTask().GetTarget(), "a new table"
	for _, batch := range batches {
		records += len(batch.GetRows())
	}
	if f.Exists {
		kind = "the existing table"
	}
	line := fmt.Sprintf("%s for %s %s.%s, keyed by %s.", count(records, "record"), kind, target.GetSchema(), target.GetTable(), strings.Join(f.Key, ", "))
	if len(batches) > 1 {
		line += fmt.Sprintf(" The first %s were looked at.", count(len(batches[0].GetRows()), "record"))
	}
	return line
}

// printColumns gives each column a line, and each row a column, as records are wide.
func (a *app) printColumns(f *table.Forecast, rows [][]string) error {
	header := []screen.Column{{Name: "COLUMN"}, {Name: "TYPE"}}
	if f.Exists {
		header = append(header, screen.Column{Name: "FROM"})
	}
	for i := range rows {
		header = append(header, screen.Column{Name: fmt.Sprint("ROW ", i+1)})
	}
	out := a.stdout.Table(header...)
	for i, slot := range f.Slots {
		if slot.Metadata {
			continue
		}
		line := []string{slot.Name, slot.SQL}
		if f.Exists {
			line = append(line, screen.Cut(strings.Join(f.Sources[i], ", "), valueWidth))
		}
		if f.Exists && f.Changed[slot.Name] {
			line[1] += " (new)"
		}
		out.Row(append(line, each(rows, func(row []string) string { return screen.Cut(row[i], valueWidth) })...)...)
	}
	return out.Flush()
}

// asides tells of what the list of columns leaves out.
func asides(f *table.Forecast, batch *sluicev1.Batch) (lines []string) {
	var metadata []string
	for _, slot := range f.Slots {
		if slot.Metadata {
			metadata = append(metadata, slot.Name)
		}
	}
	if metadata != nil {
		lines = append(lines, "Sluice also fills "+strings.Join(metadata, ", ")+".")
	}
	if f.Unplaced != nil {
		lines = append(lines, "No column takes "+screen.Cut(strings.Join(f.Unplaced, ", "), 300)+".")
	}
	for i, explode := range batch.GetTask().GetShape().GetExplodes() {
		elements := 0
		for _, row := range batch.GetRows() {
			if i < len(row.GetExploded()) {
				elements += len(row.GetExploded()[i].GetRows())
			}
		}
		lines = append(lines, fmt.Sprintf("%s gives %s of %s.", explode.GetPath(), count(elements, "row"), explode.GetTable()))
	}
	if !f.Keyed {
		lines = append(lines, "No record has the key "+strings.Join(f.Key, ", ")+", so all would be rejected. Name the field that identifies one in key.")
	}
	return lines
}

// rehearse converts rows as a loader would. It returns the text of each slot of
// the rows that would load, and sentences about what would not.
func rehearse(f *table.Forecast, rows []*sluicev1.Row) (loaded [][]string, troubles []string) {
	for _, row := range rows {
		r := f.Rehearse(row)
		misfits := each(r.Misfits, func(why string) string { return "would get a NULL: " + why })
		if r.Rejection != "" {
			misfits = []string{"would be rejected: " + r.Rejection}
		} else {
			loaded = append(loaded, each(r.Texts, orNull))
		}
		for _, misfit := range misfits {
			troubles = append(troubles, fmt.Sprintf("Record %d %s.", row.GetPosition()+1, misfit))
		}
	}
	if more := len(troubles) - mostTroubles; more > 0 {
		troubles = append(troubles[:mostTroubles], fmt.Sprintf("And %d more.", more))
	}
	return loaded, troubles
}
