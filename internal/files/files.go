// Package files reads logs and saved tables as a source. Each file that has
// something new is a segment, and its records become pages of JSON.
//
// A log is known by its content, and is read on from the place reached: see
// log_plan.go and log_read.go. A saved table is known by its name, and is read
// whole whenever it changes: see table_plan.go and table_read.go.
package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/source"
)

// Source is the [source.Source] of one task.
type Source struct {
	task *pipeline.Task
	*pipeline.Files
	// lines is for Pattern, if there is one.
	lines linePattern
}

// New returns the source of a task that has files.
func New(task *pipeline.Task) *Source {
	s := &Source{task: task, Files: task.Files}
	if s.Pattern != nil {
		s.lines = newLinePattern(s.Pattern)
	}
	return s
}

// Describe implements [source.Source].
func (s *Source) Describe() source.Request {
	return source.Request{Method: "READ", Path: strings.Join(s.Globs, ", "), Params: json.RawMessage("{}")}
}

// Scrub implements [source.Source]. Files take no secret.
func (*Source) Scrub(text string) string { return text }

// work is a segment's data.
type work struct {
	// Name is bytes, because a file's name need not be UTF-8.
	Name []byte `json:"name"`
	// Problem fails the segment. A plan that failed instead would hold up the other files.
	Problem string     `json:"problem,omitempty"`
	Log     *logWork   `json:"log,omitempty"`
	Table   *tableMemo `json:"table,omitempty"`
}

// Plan implements [source.Source].
func (s *Source) Plan(ctx context.Context, facts source.Facts) (source.Plan, error) {
	found, err := s.list()
	if err != nil {
		return source.Plan{}, err
	}
	return s.plan(ctx, found, facts)
}

// Sample returns a segment for the newest file that has anything to read.
func (s *Source) Sample(ctx context.Context, segment source.Segment) (source.Segment, error) {
	found, err := s.list()
	if err != nil {
		return segment, err
	}
	reason := "no file matches " + s.Describe().Path
	for _, f := range slices.Backward(found) {
		p, err := s.plan(ctx, []file{f}, source.Facts{Segments: []source.Segment{segment}})
		if err != nil {
			return segment, err
		}
		if len(p.Segments) > 0 {
			return p.Segments[0], nil
		}
		reason = append(p.Warnings, f.String()+" has no whole line yet")[0]
	}
	return segment, errors.New(reason)
}

// planner makes one plan.
type planner struct {
	*Source
	facts source.Facts
	plan  source.Plan
}

func (s *Source) plan(ctx context.Context, found []file, facts source.Facts) (_ source.Plan, err error) {
	p := &planner{s, facts, source.Plan{Memos: source.Memos{}}}
	if len(found) == 0 {
		p.warn("no file matches %s", s.Describe().Path)
	}
	if s.Format == pipeline.FormatLines {
		err = p.planLogs(ctx, found)
	} else {
		err = p.planTables(ctx, found)
	}
	return p.plan, err
}

func (p *planner) add(f file, w work) {
	segment := p.facts.Segments[0]
	w.Name = []byte(f.name)
	segment.Lot, segment.Data = f.String(), encode(w)
	p.plan.Segments = append(p.plan.Segments, segment)
}

func (p *planner) fail(f file, err error) { p.add(f, work{Problem: withoutPath(err).Error()}) }

func (p *planner) warn(format string, args ...any) {
	const most = 10
	if len(p.plan.Warnings) < most {
		p.plan.Warnings = append(p.plan.Warnings, fmt.Sprintf(format, args...))
	}
}

// gone returns the names of the memos of files that are no longer there.
func (p *planner) gone(found []file) (names []string) {
	there := make(map[string]bool, len(found))
	for _, f := range found {
		there[f.memo()] = true
	}
	for name := range p.facts.Memos {
		if strings.HasPrefix(name, filePrefix) && !there[name] {
			names = append(names, name)
		}
	}
	return names
}

func (p *planner) forget(names ...string) {
	for _, name := range names {
		p.plan.Memos[name] = json.RawMessage("null")
	}
}

// recall returns the zero T for a name that has no memo.
func recall[T any](memos source.Memos, name string) (memo T) {
	_ = json.Unmarshal(memos[name], &memo) // what cannot be recalled is looked at afresh
	return memo
}

func encode(memo any) json.RawMessage {
	text, _ := json.Marshal(memo) // its types cannot fail
	return text
}

// Read implements [source.Source].
func (s *Source) Read(ctx context.Context, segment source.Segment, sink source.Sink) (outcome source.Outcome, err error) {
	var w work
	if err := json.Unmarshal(segment.Data, &w); err != nil {
		return outcome, err
	}
	f := s.file(string(w.Name))
	out := newPager(f.String(), source.TimeValues(s.task, segment), sink)
	switch {
	case w.Log != nil:
		outcome, err = s.readLog(ctx, f, *w.Log, out)
	case w.Table != nil:
		outcome, err = s.readTable(ctx, f, *w.Table, out)
	default:
		err = errors.New(w.Problem)
	}
	switch {
	case errors.Is(err, errChanged), errors.Is(err, fs.ErrNotExist):
		outcome.Partial = f.String() + " changed while it was read"
		outcome.Warnings = append(outcome.Warnings, outcome.Partial+", so the rest of it is left for the next run")
	case err != nil:
		return outcome, fmt.Errorf("read %s: %w", f, withoutPath(err))
	}
	return outcome, nil
}

// errChanged means that a file is no longer what it was when its read was planned.
var errChanged = errors.New("the file has changed")

func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return errors.New(failure.Err.Error()) // unwrapped, or a timeout would pass for the database's
	}
	return err
}
