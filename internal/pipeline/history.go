package pipeline

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	storage "github.com/sluice/sluice/internal/object"
	"github.com/sluice/sluice/internal/period"
	"github.com/sluice/sluice/proto/sluicev1"
)

var periodNames = []string{"halfhour", "hour", "day", "week", "month", "year"}

var historyKey = optional("history", object(
	optional("chain", object(
		required("every", choice(append(slices.Clone(periodNames), "run")...), "How finely versions are told apart."),
		optional("table", identifier, "The chain's table. Default: TABLE_chain."),
	), "A row for each version, with the periods in which it began and ended."),
	optional("incremental", partitionedHistory, "A partition for each period, with the rows that were added, changed or deleted in it."),
	optional("full", partitionedHistory, "A partition for each period, with every live row."),
), "Tables that keep what the task's table looked like in the past.")

var partitionedHistory = object(
	required("every", choice(periodNames...), "The period of a partition."),
	optional("table", identifier, "The history table. Default: TABLE_incremental or TABLE_full."),
	optional("keep", span, "How far back from the newest period partitions are kept. Default: for ever."),
	optional("keep_month_starts", boolean, "Keep the partitions of the first day of each month."),
	optional("keep_dates", oneOrMore(checked(validDate)), "Days whose partitions are kept."),
	optional("archive", checked(storage.Check), "A folder or s3://bucket/prefix that gets each partition, as Parquet, before it is dropped."),
).defined("partitioned_history")

func validDate(text string) error {
	if _, err := time.Parse(time.DateOnly, text); err != nil {
		return fmt.Errorf("%q is not a date; write it as 2025-11-11", text)
	}
	return nil
}

var historyForms = []struct {
	key, letter string
	form        sluicev1.History_Form
}{
	{"chain", "c", sluicev1.History_FORM_CHAIN},
	{"incremental", "i", sluicev1.History_FORM_INCREMENTAL},
	{"full", "f", sluicev1.History_FORM_FULL},
}

// histories returns the history tables that a task's keys ask for.
func (r *resolver) histories(task *node) (list []*sluicev1.History) {
	base := task.get("table").textOr(task.name)
	for _, f := range historyForms {
		n := task.get("history").get(f.key)
		if !n.sound() {
			continue
		}
		h := &sluicev1.History{
			Form: f.form, Every: n.get("every").str(), Keep: r.keep(n).Microseconds(), Archive: r.archive(n.get("archive")),
			KeepMonthStarts: n.get("keep_month_starts").str() == "true", KeepDates: n.get("keep_dates").texts(),
		}
		h.Table = n.get("table").textOr(r.conventional(base, h.GetEvery(), f.letter, base+"_"+f.key))
		if names := relations(h); validIdentifier(names[len(names)-1]) != nil {
			r.fail(n, "%v; set table here to a shorter one", validIdentifier(names[len(names)-1]))
		}
		r.onlyWith(n, "keep", "keep_month_starts", "keep_dates", "archive")
		list = append(list, h)
	}
	if n := task.get("history").get("incremental"); n.get("keep") != nil && n.get("archive") == nil && task.get("history").get("full") == nil {
		keep := n.get("keep")
		r.warnings = append(r.warnings, fmt.Sprintf("%s:%d: %s: increments older than %s will be dropped, and with no full table the rest cannot rebuild a past day; add history.full or archive, or leave keep out",
			keep.file, keep.line, keep.key(), keep.shown))
	}
	return list
}

// keep refuses what was probably meant as months.
func (r *resolver) keep(n *node) time.Duration {
	keep, least := n.get("keep").durationOr(0), "1d"
	if !period.Every(n.get("every").str()).Dated() {
		least = "1h"
	}
	if shortest, _ := ParseDuration(least); keep > 0 && keep < shortest {
		r.fail(n.get("keep"), "must be at least %s; m is minutes, and 24 months are 730d", least)
	}
	return keep
}

func (r *resolver) archive(n *node) string {
	if address := n.str(); address == "" || storage.Remote(address) {
		return address
	}
	path, err := filepath.Abs(beside(n, n.text))
	if err != nil {
		r.fail(n, "%v", err)
	}
	return path
}

// relations returns the names that a history takes in its schema.
func relations(h *sluicev1.History) []string {
	if h.GetForm() == sluicev1.History_FORM_FULL {
		return []string{h.GetTable(), h.GetTable() + "_latest"}
	}
	return []string{h.GetTable()}
}

// shareHistories gives all tasks of a table the history that any of them asks for.
func (r *resolver) shareHistories(tasks []*Task) {
	owners, taken := map[string]*Task{}, map[string]bool{}
	for _, t := range tasks {
		taken[t.Settings.GetTarget().GetTable()] = true
		for _, explode := range t.Settings.GetShape().GetExplodes() {
			taken[explode.GetTable()] = true
		}
	}
	for _, name := range r.root.get("models").names() {
		taken[name] = true
	}
	for _, t := range tasks {
		table, own := t.Settings.GetTarget().GetTable(), t.Settings.GetHistories()
		switch owner := owners[table]; {
		case len(own) == 0:
		case owner == nil:
			owners[table] = t
			r.takeNames(t, taken)
		case !slices.EqualFunc(own, owner.Settings.GetHistories(), func(a, b *sluicev1.History) bool { return proto.Equal(a, b) }):
			r.fail(r.keys[t].get("history"), "differs from that of %s, which also fills %s; they share one history, so give it once", owner.Name, table)
		}
	}
	for _, t := range tasks {
		if owner := owners[t.Settings.GetTarget().GetTable()]; owner != nil {
			t.Settings.Histories, t.Settings.Target.Tracked = owner.Settings.GetHistories(), true
		}
	}
}

func (r *resolver) takeNames(t *Task, taken map[string]bool) {
	for _, h := range t.Settings.GetHistories() {
		for _, name := range relations(h) {
			if taken[name] {
				r.fail(r.keys[t].get("history"), "%s is also the name of another table; set table here to a name of its own", name)
			}
			taken[name] = true
		}
	}
}
