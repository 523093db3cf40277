package pipeline

import (
	"slices"
	"strings"
)

// forEach resolves all but the parent, which linkParents finds once every task exists.
func (r *resolver) forEach(n *node) *ForEach {
	if !n.sound() {
		return nil
	}
	if n.is(kindList) {
		return &ForEach{Values: r.distinctValues(n)}
	}
	r.exactlyOne(n, "task", "sql")
	r.onlyWith(n, "task", "column", "refresh")
	if n.get("task") != nil && n.get("column") == nil {
		r.lacks(n, "needs column: the parent's column that gives the values")
	}
	return &ForEach{SQL: n.get("sql").str(), Column: n.get("column").str(), Refresh: n.get("refresh").durationOr(0)}
}

func (r *resolver) distinctValues(n *node) []string {
	if len(n.children) == 0 {
		r.fail(n, "needs at least one value")
	}
	var values []string
	seen := map[string]bool{}
	for _, item := range n.children {
		if !item.scalar() {
			r.fail(item, "must be a string, a number or a boolean")
		}
		if value := item.json(); !seen[value] {
			seen[value] = true
			values = append(values, value)
		}
	}
	return values
}

func (r *resolver) linkParents(tasks []*Task) {
	names := taskNames(tasks)
	for _, t := range tasks {
		n := r.keys[t].get("for_each").get("task")
		if !n.sound() || t.ForEach == nil {
			continue
		}
		if i := slices.Index(names, n.text); i >= 0 {
			t.ForEach.Task = tasks[i]
		} else if r.root.get("tasks").member(n.text) == nil {
			r.fail(n, "unknown task %q%s", n.text, suggest(n.text, names))
		}
	}
}

func (t *Task) parent() *Task {
	if t.ForEach == nil {
		return nil
	}
	return t.ForEach.Task
}

// parentsFirst moves each parent up to just before its first child, and reports cycles.
func (r *resolver) parentsFirst(tasks []*Task) []*Task {
	ordered := make([]*Task, 0, len(tasks))
	placed := map[*Task]bool{}
	for _, t := range tasks {
		var lineage []*Task
		for ; t != nil && !placed[t]; t = t.parent() {
			placed[t] = true
			lineage = append(lineage, t)
		}
		if i := slices.Index(lineage, t); i >= 0 {
			cycle := append(taskNames(lineage[i:]), t.Name)
			r.fail(r.keys[t].get("for_each").get("task"), "a task cannot be its own parent: %s", strings.Join(cycle, " → "))
		}
		slices.Reverse(lineage)
		ordered = append(ordered, lineage...)
	}
	return ordered
}
