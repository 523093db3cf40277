package pipeline

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/timefmt"
)

// time resolves the time key. What the kind of sync does not use stays zero,
// since defaults give one time key to tasks of every kind.
func (r *resolver) time(task *node, sync Sync) Time {
	n := task.get("time")
	t := Time{Format: parsed(n.get("format"), timefmt.New, timefmt.Format{}), Field: n.get("field").str()}
	t.FieldFormat = parsed(n.get("field_format"), timefmt.New, t.Format)
	t.Start = parsed(n.get("start"), func(text string) (time.Time, error) { return timefmt.ReadISO([]byte(text), r.zone) }, t.Start)
	if sync == SyncFull {
		return t
	}
	t.Lookback = n.get("lookback").durationOr(0)
	if rescan := n.get("rescan"); rescan != nil {
		t.Rescan = &Rescan{Last: rescan.get("last").durationOr(0), Schedule: scheduleIn(r.zone, rescan.get("schedule"))}
	}
	if sync == SyncNew {
		return t
	}
	t.FromParam, t.ToParam = n.get("from_param").str(), n.get("to_param").str()
	if t.ToParam == "" && !sends(task, "{to}") && kindOf(task) != KindSQL {
		return t
	}
	t.Step = r.step(n.get("step"), t.Format)
	if n := n.get("idle"); n != nil {
		idle := parsed(n.get("hours"), parseHours, Idle{})
		idle.Step = r.step(n.get("step"), t.Format)
		t.Idle = &idle
	}
	return t
}

// step reads a window's length, which the format must be able to tell from zero.
func (r *resolver) step(n *node, format timefmt.Format) time.Duration {
	step := n.durationOr(0)
	origin := format.Floor(time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC), time.UTC)
	if step > 0 && !format.Floor(origin.Add(step), time.UTC).After(origin) {
		r.fail(n, "%s is finer than the format %s can say; use a longer step or another time.format", n.text, format)
	}
	return step
}

// requestValues returns the scalars of a task's request, where run-time values are filled in.
func requestValues(task *node) []*node {
	var values []*node
	for _, part := range task.among("path", "headers", "params", "query", "body", "form") {
		values = append(values, part.scalars()...)
	}
	return values
}

func sends(task *node, value string) bool {
	return slices.ContainsFunc(requestValues(task), func(n *node) bool { return strings.Contains(n.text, value) })
}

// damaged reports whether a part of the task's request was refused, so that it is not known what it sends.
func damaged(task *node) bool {
	return task.misspelt || slices.ContainsFunc(task.among("path", "headers", "params", "query", "body", "form"), holdsBroken)
}

func holdsBroken(n *node) bool { return n.broken || slices.ContainsFunc(n.children, holdsBroken) }

func (r *resolver) checkSync(task *node, t *Task) {
	n, sync := task.get("time"), task.get("sync")
	if task.misspelt || n != nil && (n.broken || n.misspelt) || t.Kind == KindFiles {
		return
	}
	if t.Kind == KindSQL {
		r.checkDatabaseSync(task, t)
		return
	}
	windowKeys := []string{"from_param", "to_param", "step", "idle"}
	switch t.Sync {
	case SyncFull:
		r.unused(n, "sync: window", windowKeys...)
		r.unused(n, "sync: window or new", "lookback", "rescan")
	case SyncWindow:
		r.checkWindow(task, t.Time)
	case SyncNew:
		r.unused(n, "sync: window", windowKeys...)
		if n.get("field") == nil {
			r.fail(sync, "new needs time.field: the path to each record's time")
		}
		if paging := task.get("paging"); paging == nil || paging.str() == "none" {
			r.fail(sync, "new needs paging; for a list that comes in one response, use sync: full")
		}
	}
}

func (r *resolver) checkWindow(task *node, t Time) {
	n, sync := task.get("time"), task.get("sync")
	if n.get("from_param") == nil && !sends(task, "{from}") && !damaged(task) {
		r.fail(sync, "window needs time.from_param, or {from} in the request")
	}
	if n.get("start") == nil {
		r.fail(sync, "window needs time.start: the date from which the first run reads")
	}
	if t.FromParam != "" && t.FromParam == t.ToParam {
		r.fail(n.get("to_param"), "must be another parameter than from_param")
	}
	if t.Idle != nil && n.get("step") == nil {
		r.fail(n.get("idle"), "needs time.step for the other hours")
	}
}

// unused reports keys that a task itself sets to no effect.
func (r *resolver) unused(n *node, need string, names ...string) {
	for _, stray := range n.among(names...) {
		if !stray.inherited() {
			r.fail(stray, "has no effect without %s", need)
		}
	}
}

func (r *resolver) checkDeletes(task *node, t *Task) {
	n, deletes := task.get("deletes"), t.Settings.GetTarget().GetDeletes()
	if deletes == nil || n.misspelt {
		return
	}
	ranged, last := n.get("within") != nil, n.get("last")
	switch {
	case t.Sync == SyncNew:
		r.fail(n, "cannot go with sync: new, which stops before the end of the list")
	case task.get("for_each").get("task") != nil:
		r.fail(n, "cannot go with for_each.task, which reads only the parents that changed")
	case !ranged && t.Sync == SyncWindow:
		r.fail(n, "all needs sync: full, or it would mark every row outside the window; use {within: COLUMN}")
	case ranged && t.Sync == SyncFull && last == nil:
		r.fail(n, "within needs a range: add last, as in last: 7d, or use sync: window")
	case ranged && t.Sync == SyncWindow && last != nil:
		r.fail(last, "goes only with sync: full; a window sweeps the range that it read")
	}
}

// checkRunTimeValues makes sure that a run has each value that the task uses.
func (r *resolver) checkRunTimeValues(task *node, t *Task) {
	values := requestValues(task)
	columns := task.get("columns").entries()
	for _, explode := range task.get("explode").entries() {
		columns = append(columns, explode.get("columns").entries()...)
	}
	for _, column := range columns {
		values = append(values, column.get("value").scalars()...)
	}
	timeKeys := cmp.Or(task.get("time"), task)
	for _, n := range values {
		for _, value := range runTimeValue.FindAllString(n.shown, -1) {
			switch {
			case task.misspelt:
			case value == "{each}" && task.get("for_each") == nil:
				r.fail(n, "{each} needs for_each")
			case (value == "{from}" || value == "{to}") && t.Sync != SyncWindow:
				r.fail(n, "%s needs the range of sync: window; other tasks can send {start} and {now}", value)
			case value == "{start}" && timeKeys.get("start") == nil && !timeKeys.misspelt:
				r.fail(n, "{start} needs time.start")
			}
		}
	}
	if each := task.get("for_each"); each != nil && !sends(task, "{each}") && !damaged(task) {
		r.fail(each, "the request never uses {each}; put it in path or params")
	}
}
