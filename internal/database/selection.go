package database

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/proto/sluicev1"
)

// selection is a task's keys, resolved against the source's catalog. It builds the queries.
type selection struct {
	server server
	task   *pipeline.Task
	from   relation
	// list is what follows SELECT, and columns what that yields.
	list    string
	columns []column
	// chunk and time have no name if the task has no use for them.
	chunk, time column
}

func resolve(ctx context.Context, server server, in snapshot, task *pipeline.Task) (s *selection, err error) {
	s = &selection{server: server, task: task}
	if s.from, err = in.relation(ctx, task.Database.Table); err != nil {
		return nil, err
	}
	s.from.name = strings.Join(task.Database.Table, ".")
	if err := s.resolveBounds(); err != nil {
		return nil, mistake{err}
	}
	return s, s.resolveList(ctx, in)
}

func (s *selection) resolveBounds() (err error) {
	if name := s.task.Database.ChunkColumn; name != "" {
		if s.chunk, err = s.from.need(name, "chunk"); err != nil {
			return err
		}
		if c := s.chunk; c.array || c.kind == kindJSON || c.kind == kindBits {
			return fmt.Errorf("the column %s is %s, which has no ranges. Give chunk another, such as the primary key", c.name, c.sql)
		}
	}
	if s.task.Sync != pipeline.SyncWindow {
		return nil
	}
	if s.time, err = s.from.need(s.task.Time.Field, "time.field"); err == nil && s.time.kind == kindNumber && !s.task.Time.FieldFormat.Numeric() {
		return fmt.Errorf("the column %s holds numbers. Say which times they are with time.format: unix or unix_ms", s.time.name)
	}
	return err
}

// resolveList takes each item of select as the names of columns if it can, and else as SQL.
func (s *selection) resolveList(ctx context.Context, in snapshot) error {
	var items []string
	var plain []column
	written := s.task.Database.Select
	if len(written) == 0 {
		written = []string{"*"}
	}
	expressions := false
	for _, item := range written {
		columns := s.named(item)
		if columns == nil {
			items, expressions = append(items, item+"\n"), true
		}
		for _, c := range columns {
			items, plain = append(items, s.server.quote(c.name)), append(plain, c)
		}
	}
	s.list, s.columns = strings.Join(items, ", "), plain
	if expressions {
		result, err := in.result(ctx, query{sql: "select " + s.list + " from " + s.from.ident})
		if err != nil {
			return err
		}
		for i, c := range result {
			if j := slices.IndexFunc(plain, func(p column) bool { return p.name == c.name }); j >= 0 {
				result[i] = plain[j] // the catalog knows more
			}
		}
		s.columns = result
	}
	for i, c := range s.columns {
		if slices.ContainsFunc(s.columns[:i], func(earlier column) bool { return earlier.name == c.name }) {
			return mistake{fmt.Errorf("select yields two columns named %s. Drop one, or rename it with AS", c.name)}
		}
	}
	return nil
}

// named returns the columns that an item of select names, or nil if it does more than that.
func (s *selection) named(item string) (columns []column) {
	if c, found := s.from.find(item); found {
		return []column{c}
	}
	if item == "*" {
		return s.from.columns
	}
	for name := range strings.SplitSeq(item, ",") {
		c, found := s.from.find(strings.TrimSpace(name))
		if !found {
			return nil
		}
		columns = append(columns, c)
	}
	return columns
}

// remarks tell the loader what the records' JSON cannot.
func (s *selection) remarks() *sluicev1.Remarks {
	remarks := &sluicev1.Remarks{Types: map[string]string{}, Key: s.key()}
	for _, c := range s.columns {
		remarks.Types[c.name] = c.sql
	}
	return remarks
}

// key returns the source's primary key, if all of it is selected.
func (s *selection) key() []string {
	selected := names(s.columns)
	if slices.ContainsFunc(s.from.key, func(name string) bool { return !slices.Contains(selected, name) }) {
		return nil
	}
	return s.from.key
}

// query selects list from the rows of a lot.
func (s *selection) query(list string, lot lot) (q query) {
	var conditions []string
	compare := func(c column, operator, text string) string {
		placeholder, argument := s.server.parameter(len(q.args)+1, c, text)
		q.args = append(q.args, argument)
		return s.server.quote(c.name) + " " + operator + " " + placeholder
	}
	if where := s.task.Database.Where; where != "" {
		conditions = append(conditions, "(\n"+where+"\n)")
	}
	if s.time.name != "" {
		conditions = append(conditions, compare(s.time, ">=", s.instant(lot.since)), compare(s.time, "<", s.instant(lot.until)))
	}
	switch {
	case lot.From != nil && lot.To != nil:
		conditions = append(conditions, compare(s.chunk, ">=", *lot.From), compare(s.chunk, "<", *lot.To))
	case lot.From != nil:
		conditions = append(conditions, compare(s.chunk, ">=", *lot.From))
	case lot.To != nil:
		conditions = append(conditions, "("+compare(s.chunk, "<", *lot.To)+" or "+s.server.quote(s.chunk.name)+" is null)")
	}
	if q.sql = "select " + list + " from " + s.from.ident; len(conditions) > 0 {
		q.sql += " where " + strings.Join(conditions, " and ")
	}
	return q
}

// earliestAlike moves a run's start back to the earliest value that the time column
// could give a row which changed after it: a date has only the day, and a
// clock with no zone shows an hour twice when it is put back.
func (s *selection) earliestAlike(start time.Time) time.Time {
	if s.time.name == "" || s.time.kind != kindClock && s.time.kind != kindText {
		return start
	}
	start = start.In(s.task.Zone)
	if s.time.sql == "date" {
		year, month, day := start.Date()
		return time.Date(year, month, day, 0, 0, 0, 0, s.task.Zone)
	}
	_, change := start.ZoneBounds()
	_, before := start.Zone()
	_, after := change.Zone()
	if repeated := change.Add(time.Duration(after-before) * time.Second); !change.IsZero() && repeated.Before(start) {
		return repeated
	}
	return start
}

// instant spells a window's bound as the time column holds it.
func (s *selection) instant(at time.Time) string {
	const clock = "2006-01-02 15:04:05.999999"
	switch s.time.kind {
	case kindInstant:
		return at.UTC().Format(clock + "Z")
	case kindUTC:
		return at.UTC().Format(clock)
	case kindClock:
		return at.In(s.task.Zone).Format(clock)
	default:
		return s.task.Time.FieldFormat.Render(at, s.task.Zone)
	}
}
