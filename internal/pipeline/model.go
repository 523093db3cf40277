package pipeline

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sluice/sluice/proto/sluicev1"
)

const (
	defaultModelTimeout = time.Hour
	maxModels           = 1000
)

var modelsKey = optional("models", mappingOf(validIdentifier, object(
	required("sql", text, "The file that holds the model's SELECT."),
	required("needs", oneOrMore(text), "The tasks and models that it reads."),
	optional("as", choice("table", "view"), "What it is built as. Default: table."),
	optional("description", anyText, "Its comment."),
	optional("indexes", listOf(oneOrMore(identifier)), "Indexes, each a column or a list of columns."),
	optional("rebuild", object(
		required("by", identifier, "The model's date or time column."),
		optional("from", mappingOf(validName, identifier), "For each need that decides the days, its time column. Default: the first need's column named as in by."),
	), "Rebuild only the days that have changed."),
	optional("timeout", timeLimit, "The time allowed for each statement of a build. Default: 1h."),
	partitionKey,
	checksKey,
)), "Tables and views that are built from the tasks' tables, by name.")

// models returns the file's models, each after those that it needs, and has the tasks that they need tracked.
func (r *resolver) models(n *node, tasks []*Task) []*sluicev1.Model {
	if len(n.members()) > maxModels {
		r.reject(n, "has %d models, and the limit is %d; split the file", len(n.members()), maxModels)
	}
	var models []*sluicev1.Model
	for _, own := range n.entries() {
		if own.sound() {
			r.checkModelName(own, tasks)
			models = append(models, r.model(own, tasks))
		}
	}
	return r.needsFirst(n, models)
}

func (r *resolver) checkModelName(n *node, tasks []*Task) {
	for _, t := range tasks {
		exploded := slices.ContainsFunc(t.Settings.GetShape().GetExplodes(), func(e *sluicev1.Explode) bool { return e.GetTable() == n.name })
		if t.Name == n.name || t.Settings.GetTarget().GetTable() == n.name || exploded {
			r.fail(n, "the task %s or its table has this name; give the model another", t.Name)
			return
		}
	}
}

func (r *resolver) model(n *node, tasks []*Task) *sluicev1.Model {
	m := &sluicev1.Model{
		Name: n.name, Schema: r.root.get("schema").textOr("public"), Timezone: r.zone.String(),
		Sql: r.query(n.get("sql")), View: n.get("as").str() == "view", Description: n.get("description").str(),
		By: n.get("rebuild").get("by").str(), Timeout: n.get("timeout").durationOr(defaultModelTimeout).Microseconds(),
	}
	for _, index := range n.get("indexes").items() {
		m.Indexes = append(m.Indexes, &sluicev1.Target_Index{Columns: r.columnList(index)})
	}
	m.Checks = r.checks(n.get("checks"), func(c *sluicev1.Check, kind *node) {
		if slices.Contains([]string{"source_total", "volume", "duplicates"}, kind.name) {
			r.fail(kind, "is about reading a source, so it belongs to a task")
		} else if c.GetSeverity() == sluicev1.Check_SEVERITY_REJECT {
			r.fail(kind, "a model has no records to reject; leave the rows out in its SQL, or use hold or warn")
		}
	})
	if m.GetView() {
		for _, stray := range n.among("rebuild", "indexes", "partition") {
			r.fail(stray, "goes only with a table, and this model is a view")
		}
	}
	m.Needs, m.Partition = r.needs(n, tasks), r.partition(n)
	return m
}

// query reads a model's file.
func (r *resolver) query(n *node) string {
	if !n.sound() {
		return ""
	}
	path := beside(n, n.text)
	content, err := r.read(path, maxValueSize)
	switch {
	case err != nil:
		r.fail(n, "read %s: %v", path, err)
	case strings.TrimSpace(string(content)) == "":
		r.fail(n, "%s is empty; it must hold one SELECT", path)
	case !utf8.Valid(content) || slices.Contains(content, 0):
		r.fail(n, "%s is not UTF-8 text", path)
	}
	return string(content)
}

func (r *resolver) needs(n *node, tasks []*Task) (needs []*sluicev1.Model_Need) {
	listed, from := n.get("needs"), n.get("rebuild").get("from")
	if listed.sound() && len(listed.items()) == 0 {
		r.fail(listed, "must name at least one task or model")
	}
	for _, source := range from.entries() {
		if !slices.Contains(listed.texts(), source.name) {
			r.fail(source, "is not among the model's needs%s", suggest(source.name, listed.texts()))
		}
	}
	for i, item := range listed.items() {
		if !item.sound() || slices.Index(listed.texts(), item.text) < i {
			continue
		}
		need := &sluicev1.Model_Need{Name: item.text, DayColumn: from.get(item.text).str()}
		if i == 0 && len(from.entries()) == 0 {
			need.DayColumn = n.get("rebuild").get("by").str()
		}
		if t := slices.Index(taskNames(tasks), item.text); t >= 0 {
			needs = append(needs, fillers(tasks, tasks[t], need.GetDayColumn(), listed.texts())...)
			continue
		}
		if r.root.get("models").get(item.text) == nil && r.root.get("tasks").member(item.text) == nil {
			r.fail(item, "unknown task or model %q%s", item.text, suggest(item.text, append(taskNames(tasks), r.root.get("models").names()...)))
		}
		needs = append(needs, need)
	}
	return needs
}

// fillers returns a need for a task, and for any other that fills its table and is not listed itself.
func fillers(tasks []*Task, needed *Task, dayColumn string, listed []string) (needs []*sluicev1.Model_Need) {
	for _, t := range tasks {
		if t == needed || t.Settings.GetTarget().GetTable() == needed.Settings.GetTarget().GetTable() && !slices.Contains(listed, t.Name) {
			track(t.Settings.GetTarget(), dayColumn)
			needs = append(needs, &sluicev1.Model_Need{Name: t.Name, Task: true, DayColumn: dayColumn})
		}
	}
	return needs
}

func track(target *sluicev1.Target, dayColumn string) {
	if target.Tracked = true; dayColumn != "" && !slices.Contains(target.GetDayColumns(), dayColumn) {
		target.DayColumns = append(target.DayColumns, dayColumn)
	}
}

// needsFirst orders models, and reports cycles.
func (r *resolver) needsFirst(n *node, models []*sluicev1.Model) (ordered []*sluicev1.Model) {
	unplaced := make(map[string]*sluicev1.Model, len(models))
	for _, m := range models {
		unplaced[m.GetName()] = m
	}
	var place func(name string, path []string)
	place = func(name string, path []string) {
		if i := slices.Index(path, name); i >= 0 {
			r.fail(n.get(name).get("needs"), "a model cannot need itself: %s → %s", strings.Join(path[i:], " → "), name)
		}
		m := unplaced[name]
		if m == nil {
			return
		}
		delete(unplaced, name)
		for _, need := range m.GetNeeds() {
			if !need.GetTask() {
				place(need.GetName(), append(path, name))
			}
		}
		ordered = append(ordered, m)
	}
	for _, m := range models {
		place(m.GetName(), nil)
	}
	return ordered
}
