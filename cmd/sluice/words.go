package main

import (
	"time"

	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/store"
)

// none fills a cell that has nothing to show.
const none = "-"

// count is "1 row" or "1,200 rows".
func count[N int | int64](n N, noun string) string { return screen.Count(int64(n), noun) }

func took(run store.Report) string {
	if run.ClosedAt.IsZero() {
		return none
	}
	return screen.Span(max(run.ClosedAt.Sub(run.StartedAt.Time), 0))
}

// clock spells a time in a form that --from, --to and --set read.
func clock(at store.Time, zone *time.Location) string {
	if at.IsZero() {
		return none
	}
	return at.In(zone).Format(time.RFC3339)
}

var statusColumn = screen.Column{Name: "STATUS", Color: func(cell string) screen.Color {
	return map[store.Status]screen.Color{
		store.StatusSucceeded: screen.Green, store.StatusFailed: screen.Red, store.StatusHeld: screen.Yellow,
	}[store.Status(cell)]
}}
