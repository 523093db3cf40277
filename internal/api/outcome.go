package api

import (
	"cmp"
	"fmt"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/source"
)

// totals is what a list's pages said of its length.
type totals struct {
	// latest and least are unstated until a page states a total.
	latest, least, most int
	// fellFrom and fellTo are the first two totals in a row of which the second
	// was smaller. They are equal if there were none.
	fellFrom, fellTo int
}

// note takes a page's total, given the records read up to and on that page.
// Many sources state 0 past the end, or on all pages but the first; with records
// in hand that is no total.
func (t *totals) note(total, records int) {
	if total == unstated || total == 0 && records > 0 {
		return
	}
	if total < t.latest && t.fellFrom == t.fellTo {
		t.fellFrom, t.fellTo = t.latest, total
	}
	if t.least == unstated || total < t.least {
		t.least = total
	}
	t.latest, t.most = total, max(t.most, total)
}

// met reports whether the records read are exactly those that the source has.
func (t *totals) met(records int) bool {
	return t.latest == records
}

// finish returns how complete the read of a list was, once it is done.
func (l *list) finish() source.Outcome {
	if t := l.totals; t.least != unstated {
		l.outcome.Stated = &source.Total{Least: int64(t.least), Most: int64(t.most)}
	}
	switch t := l.totals; {
	case l.task.Sync == pipeline.SyncNew || l.outcome.Partial != "":
	case l.records < t.least:
		l.incomplete("the source states a total of %d, but its pages held %d", t.least, l.records)
	case t.fellTo < t.fellFrom && l.slippery() && l.task.Sync == pipeline.SyncWindow:
		l.incomplete("the total fell from %d to %d while paging, so a record may have slipped between two pages", t.fellFrom, t.fellTo)
	case t.least == unstated && l.paging.Total != "" && l.records > 0:
		l.warn("no page has a total at %s, so completeness was not checked. Check paging.total", l.paging.Total)
	}
	return l.outcome
}

// skip ends a list at a request that a rule skipped. That leaves a hole, unless
// it is the first request or the stated total is already in hand.
func (l *list) skip(cause error) {
	l.done = true
	l.outcome.Paged = l.pages > 0
	switch {
	case l.pages == 0:
		l.outcome.Partial = fmt.Sprintf("a request was skipped: %v", cause)
	case !l.totals.met(l.records):
		l.incomplete("page %d was skipped, and any after it: %v", l.pages+1, cause)
	}
}

func (l *list) incomplete(format string, args ...any) {
	l.outcome.Incomplete = cmp.Or(l.outcome.Incomplete, fmt.Sprintf(format, args...))
}

func (l *list) warn(format string, args ...any) {
	l.outcome.Add(source.Outcome{Warnings: []string{fmt.Sprintf(format, args...)}})
}
