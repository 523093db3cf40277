package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/store"
)

const (
	frameTime = 100 * time.Millisecond
	// plainEvery is how often a pipe hears of a run that is still open.
	plainEvery = 10 * time.Second
	// mostLive is how many open runs a terminal shows at once.
	mostLive = 8
)

const waitingToStart = "waiting to start; a task has one run at a time, and another may be open"

// progress shows how runs are getting on: redrawn in place on a terminal, and as plain lines elsewhere.
type progress struct {
	screen  *screen.Screen
	tasks   int
	began   time.Time
	updates chan []store.Report
	done    chan struct{}
}

// showProgress shows the runs of some number of tasks, until stop is called.
func (a *app) showProgress(tasks int) *progress {
	p := &progress{screen: a.stderr, tasks: tasks, began: time.Now(), updates: make(chan []store.Report), done: make(chan struct{})}
	if p.screen.Terminal() {
		go p.animate()
	} else {
		go p.narrate()
	}
	return p
}

func (p *progress) update(now store.Progress) { p.updates <- now.Runs }

func (p *progress) waitsForServices() {
	p.screen.Sayf("Only fetching. The runs close once a running normalizer and loader have taken their pages.")
}

func (p *progress) stop() {
	close(p.updates)
	<-p.done
}

func (p *progress) animate() {
	defer close(p.done)
	defer p.screen.Live()
	frames := time.NewTicker(frameTime)
	defer frames.Stop()
	var runs []store.Report
	for open := true; open; {
		select {
		case runs, open = <-p.updates:
		case <-frames.C:
			p.screen.Live(frame(runs, p.tasks, time.Since(p.began))...)
		}
	}
}

// frame is a line for each open run, and then one for them all.
func frame(runs []store.Report, tasks int, elapsed time.Duration) (lines []screen.Line) {
	nameWidth, fetched, open, last := 0, int64(0), 0, map[string]store.Status{}
	for _, run := range runs {
		nameWidth = min(max(nameWidth, runewidth.StringWidth(run.Task)), 32)
		fetched += run.Counts.Fetched
		last[run.Task] = run.Status
	}
	for _, run := range runs {
		if run.Status != store.StatusOpen {
			continue
		}
		if open++; open <= mostLive {
			lines = append(lines, screen.Line{Text: fmt.Sprintf("  %s  %s  %s", screen.Fit(run.Task, nameWidth), bar(run), soFar(run))})
		}
	}
	if open > mostLive {
		lines = append(lines, screen.Line{Text: fmt.Sprintf("  and %d more", open-mostLive), Color: screen.Dim})
	}
	if open == 0 && elapsed > plainEvery/2 && len(last) < tasks {
		lines = append(lines, screen.Line{Text: "  " + waitingToStart, Color: screen.Dim})
	}
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	total := fmt.Sprintf("%c %d of %s done, %s, %s", spinner[int(elapsed/frameTime)%len(spinner)],
		len(last)-open, count(tasks, "task"), count(fetched, "record"), screen.Span(elapsed.Truncate(time.Second)))
	return append(lines, screen.Line{Text: total, Color: screen.Bold})
}

func bar(run store.Report) string {
	const cells = 10
	full := min(cells*run.SegmentsRead/max(run.Segments, 1), cells)
	return strings.Repeat("█", full) + strings.Repeat("░", cells-full)
}

func soFar(run store.Report) string {
	return fmt.Sprintf("%s, %d/%s", count(run.Counts.Fetched, "record"), run.SegmentsRead, count(run.Segments, "segment"))
}

func (p *progress) narrate() {
	defer close(p.done)
	ticks := time.NewTicker(plainEvery)
	defer ticks.Stop()
	said := map[int64]store.Status{}
	var runs []store.Report
	for open := true; open; {
		due := false
		select {
		case runs, open = <-p.updates:
		case <-ticks.C:
			due = true
			if !slices.ContainsFunc(runs, func(run store.Report) bool { return run.Status == store.StatusOpen }) {
				p.screen.Sayf(waitingToStart)
			}
		}
		for _, run := range runs {
			switch {
			case run.Status != store.StatusOpen && said[run.ID] != run.Status:
				p.screen.Sayf("%s: run %d %s, %s in %s", run.Task, run.ID, run.Status, count(run.Counts.Fetched, "record"), took(run))
			case said[run.ID] == "":
				p.screen.Sayf("%s: run %d started, %s", run.Task, run.ID, count(run.Segments, "segment"))
			case run.Status == store.StatusOpen && due:
				p.screen.Sayf("%s: run %d is at %s", run.Task, run.ID, soFar(run))
			}
			said[run.ID] = run.Status
		}
	}
}
