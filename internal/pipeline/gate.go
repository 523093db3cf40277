package pipeline

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/timefmt"
	"github.com/sluice/sluice/proto/sluicev1"
)

const (
	defaultCheckTimeout = 5 * time.Minute
	// maxTimeout keeps within what PostgreSQL's statement_timeout takes.
	maxTimeout = 24 * time.Hour
	maxChecks  = 100
	// maxPeriods bounds the periods that no_gaps looks through.
	maxPeriods   = 10_000
	maxCheckName = 80
)

var (
	percent   = parsedBy(parsePercent)
	timeLimit = parsedBy(parseTimeout)
	// periods has the shortest length of each.
	periods = map[string]time.Duration{"hour": time.Hour, "day": 24 * time.Hour, "week": 7 * 24 * time.Hour, "month": 28 * 24 * time.Hour}
)

var checkKinds = []key{
	optional("source_total", percent, "The share by which the live rows may differ from the total that the source states."),
	optional("volume", object(
		required("change", parsedBy(parseChange), "The largest change, such as 50%."),
		optional("over", span, "How far back the runs to compare with go. Default: 7d."),
	), "The records that a run reads, against the median of earlier runs."),
	optional("null_or_zero", object(
		required("column", identifier, "The column."),
		optional("max", percent, "The largest share. Default: 0%."),
	), "The share of rows in which a column is null, zero or empty."),
	optional("duplicates", object(
		optional("max", percent, "The largest share. Default: 0%."),
	), "The share of records that repeat a key inside one read."),
	optional("unique", oneOrMore(identifier), "Columns whose values no two live rows share."),
	optional("no_gaps", object(
		required("column", identifier, "The time column."),
		optional("every", choice("hour", "day", "week", "month"), "The period. Default: day."),
		required("last", span, "How far back to look."),
		optional("by", oneOrMore(identifier), "Columns, each of whose values needs rows of its own."),
	), "Every recent period that is over has a row."),
	optional("plausible_time", object(
		required("column", identifier, "The time column."),
		required("within", span, "How far a time may be from the range read, or from the fetch."),
		optional("since", parsedBy(parseStart), "The date from which older times are plausible too."),
	), "A time is near to when it was read."),
	optional("row", text, "An SQL condition that no row makes false."),
	optional("sql", text, "A query that returns no row."),
}

var checksKey = optional("checks", listOf(object(append(slices.Clone(checkKinds),
	optional("severity", choice("hold", "warn", "reject"), "What a failure does. Default: hold."),
	optional("name", text, "What reports call the check. Default: its kind and subject."),
	optional("timeout", timeLimit, "The time allowed for the check. Default: 5m."),
)...)).defined("checks"), "Conditions that the data must meet before anything is built on it.")

func parseTimeout(text string) (time.Duration, error) {
	limit, err := parseSpan(text)
	if err == nil && limit > maxTimeout {
		return 0, fmt.Errorf("must be at most 24h, not %s", text)
	}
	return limit, err
}

// parseChange is parsePercent for a share that may pass 100%.
func parseChange(text string) (float64, error) {
	digits, marked := strings.CutSuffix(text, "%")
	if percent, err := parseDecimal(digits); marked && err == nil && percent.Sign() >= 0 {
		share, _ := percent.Float64()
		return share / 100, nil
	}
	return 0, fmt.Errorf("must be a share such as 50%%, not %q", text)
}

// checks resolves a list of checks. fit is given each with the node of its kind.
func (r *resolver) checks(n *node, fit func(*sluicev1.Check, *node)) (checks []*sluicev1.Check) {
	if len(n.items()) > maxChecks {
		r.reject(n, "has %d checks, and the limit is %d", len(n.items()), maxChecks)
	}
	taken := map[string]bool{}
	for _, item := range n.items() {
		if !item.sound() {
			continue
		}
		kind := r.exactlyOne(item, object(checkKinds...).keyNames()...)
		if !kind.sound() {
			continue
		}
		c := r.checkOf(kind)
		c.Severity = sluicev1.Check_Severity(sluicev1.Check_Severity_value["SEVERITY_"+strings.ToUpper(item.get("severity").str())])
		c.Timeout = item.get("timeout").durationOr(defaultCheckTimeout).Microseconds()
		if c.GetSeverity() == sluicev1.Check_SEVERITY_REJECT && kind.name != "row" && kind.name != "plausible_time" {
			r.fail(item.get("severity"), "only row and plausible_time can reject a record; use hold or warn")
		}
		if name := item.get("name"); name.sound() {
			if c.Name = name.text; taken[name.text] {
				r.fail(name, "another check has this name")
			}
		}
		for i, name := 2, c.GetName(); taken[c.GetName()]; i++ {
			c.Name = name + " (" + strconv.Itoa(i) + ")"
		}
		taken[c.GetName()] = true
		fit(c, kind)
		checks = append(checks, c)
	}
	return checks
}

// checkOf returns the check that the key of a kind gives, under its default name.
func (r *resolver) checkOf(n *node) *sluicev1.Check {
	c, column := &sluicev1.Check{}, n.get("column").str()
	subject := column
	switch n.name {
	case "source_total":
		c.Kind = &sluicev1.Check_SourceTotal{SourceTotal: parsed(n, parsePercent, 0)}
	case "volume":
		c.Kind = &sluicev1.Check_Volume_{Volume: &sluicev1.Check_Volume{
			Change: parsed(n.get("change"), parseChange, 0), Over: n.get("over").durationOr(periods["week"]).Microseconds()}}
	case "null_or_zero":
		c.Kind = &sluicev1.Check_NullOrZero_{NullOrZero: &sluicev1.Check_NullOrZero{Column: column, Max: parsed(n.get("max"), parsePercent, 0)}}
	case "duplicates":
		c.Kind = &sluicev1.Check_Duplicates{Duplicates: parsed(n.get("max"), parsePercent, 0)}
	case "unique":
		c.Kind, subject = &sluicev1.Check_Unique_{Unique: &sluicev1.Check_Unique{Columns: r.columnList(n)}}, strings.Join(n.texts(), ", ")
	case "no_gaps":
		c.Kind = &sluicev1.Check_NoGaps_{NoGaps: r.noGaps(n)}
	case "plausible_time":
		plausible := &sluicev1.Check_PlausibleTime{Column: column, Within: n.get("within").durationOr(0).Microseconds()}
		if since, err := timefmt.ReadISO([]byte(n.get("since").str()), r.zone); err == nil {
			plausible.Since = new(since.UnixMicro())
		}
		c.Kind = &sluicev1.Check_PlausibleTime_{PlausibleTime: plausible}
	case "row":
		c.Kind, subject = &sluicev1.Check_Row{Row: n.text}, n.text
	case "sql":
		c.Kind, subject = &sluicev1.Check_Sql{Sql: n.text}, n.text
	}
	name := []rune(strings.Join(strings.Fields(n.name+" "+subject), " "))
	if len(name) > maxCheckName {
		name = append(name[:maxCheckName-1], '…')
	}
	c.Name = string(name)
	return c
}

func (r *resolver) noGaps(n *node) *sluicev1.Check_NoGaps {
	every := n.get("every").textOr("day")
	last := n.get("last").durationOr(periods[every])
	if count := last / periods[every]; count < 1 || count > maxPeriods {
		r.fail(n.get("last"), "must cover from 1 to %d periods of one %s", maxPeriods, every)
	}
	return &sluicev1.Check_NoGaps{Column: n.get("column").str(), Every: every, Last: last.Microseconds(), By: n.get("by").texts()}
}

// gate gives a task its checks, and the indexes that keep them from scanning its table.
func (r *resolver) gate(n *node, t *Task) {
	target := t.Settings.GetTarget()
	index := func(columns ...string) {
		target.Indexes = append(target.Indexes, &sluicev1.Target_Index{Columns: columns})
	}
	t.Settings.Checks = r.checks(n.get("checks"), func(c *sluicev1.Check, kind *node) {
		c.Reach = reach(t)
		switch kind.name {
		case "unique":
			index(c.GetUnique().GetColumns()...)
		case "no_gaps":
			index(c.GetNoGaps().GetColumn())
		case "source_total":
			if t.Kind != KindSQL && t.API.Paging.Total == "" && !n.misspelt {
				r.fail(kind, "needs paging.total: where the source states its total")
			}
			if t.Sync == SyncWindow {
				c.RangeColumn = n.get("deletes").get("within").textOr(t.Time.Field)
			}
			if c.GetRangeColumn() != "" {
				index(c.GetRangeColumn())
			}
		}
	})
	target.Tracked = target.GetTracked() || len(t.Settings.GetChecks()) > 0
}

func reach(t *Task) sluicev1.Check_Reach {
	switch {
	case t.Sync == SyncWindow && t.Kind == KindAPI && t.Time.ToParam == "" && t.Time.FromParam != "":
		return sluicev1.Check_REACH_ONWARD
	case t.Sync == SyncWindow:
		return sluicev1.Check_REACH_RANGE
	case t.Sync == SyncNew:
		return sluicev1.Check_REACH_NEWEST
	case t.ForEach != nil && t.ForEach.Column != "", t.Kind == KindFiles:
		return sluicev1.Check_REACH_PART
	}
	return sluicev1.Check_REACH_ALL
}
