package main

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/internal/control"
	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/store"
)

// mostLots is how many of a task's lots are listed, unless the task was asked for by name.
const mostLots = 20

// printLots lists those that want attention first, if there are too many for all.
func (a *app) printLots(tasks []control.TaskStatus, all bool) error {
	for _, task := range tasks {
		if len(task.Lots) == 0 {
			continue
		}
		shown := task.Lots
		left := slices.DeleteFunc(slices.Clone(shown), func(lot store.Lot) bool { return lot.Status == "done" })
		fmt.Fprintf(a.stdout, "\n%s: %s of %s done.\n", screen.Safe(task.Name), humanize.Comma(int64(len(shown)-len(left))), count(len(shown), "lot"))
		if !all && len(shown) > mostLots {
			shown = left[:min(len(left), mostLots)]
		}
		table := a.stdout.Table(screen.Column{Name: "LOT"}, screen.Column{Name: "STATUS"}, screen.Column{Name: "ROWS", Right: true})
		for _, lot := range shown {
			rows := none
			if lot.Rows != nil {
				rows = humanize.Comma(*lot.Rows)
			}
			table.Row(lot.Name, lot.Status, rows)
		}
		if len(shown) > 0 {
			if err := table.Flush(); err != nil {
				return err
			}
		}
		if len(shown) < len(task.Lots) {
			a.stdout.Sayf("List them all with: %s", a.command("status", task.Pipeline, task.Name))
		}
	}
	return nil
}
