package fetcher

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/api"
	"github.com/sluice/sluice/internal/database"
	"github.com/sluice/sluice/internal/files"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/source"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// sourceOf is the one place that knows the kinds of source.
func sourceOf(t *pipeline.Task, client *api.Client) source.Source {
	switch t.Kind {
	case pipeline.KindFiles:
		return files.New(t)
	case pipeline.KindSQL:
		return database.New(t)
	default:
		return endpoint{client, t}
	}
}

// close lets go of the connections to the file's sources.
func (f *file) close() {
	f.client.Close()
	for _, t := range f.tasks {
		if copied, ok := t.source.(*database.Table); ok {
			copied.Close()
		}
	}
}

// storedRemarks returns those for records that are read back from the task's table.
func (t *task) storedRemarks(stored *table.Table) *sluicev1.Remarks {
	if t.Kind != pipeline.KindSQL {
		return nil
	}
	return stored.Remarks()
}

// endpoint is an API as one task reads it.
type endpoint struct {
	*api.Client
	task *pipeline.Task
}

func (e endpoint) Plan(_ context.Context, f source.Facts) (source.Plan, error) {
	return source.Plan{Segments: f.Segments}, nil
}

func (e endpoint) Describe() source.Request { return source.Request(e.Client.Describe(e.task)) }

func (e endpoint) Read(ctx context.Context, segment source.Segment, sink source.Sink) (source.Outcome, error) {
	return e.Client.Read(ctx, e.task, segment, sink)
}

// askSource lets the source slice a planned run its own way.
func (s *start) askSource(ctx context.Context, tx pgx.Tx, p *store.Plan, facts source.Facts) error {
	if s.task.Kind != pipeline.KindAPI { // the others look at their data, which can take long
		if _, err := tx.Exec(ctx, `set local idle_in_transaction_session_timeout = '1h'`); err != nil {
			return err
		}
	}
	facts.Sweeps = p.Sweeps()
	for _, segment := range p.Segments {
		facts.Segments = append(facts.Segments, forSource(segment, p.StartedAt))
	}
	planned, err := s.task.source.Plan(ctx, facts)
	if err != nil {
		return errors.New(store.Explain(err)) // unwrapped, or the source's outage would pass for the database's
	}
	p.Segments, p.Warnings = make([]store.Segment, len(planned.Segments)), append(p.Warnings, planned.Warnings...)
	for i, segment := range planned.Segments {
		p.Segments[i] = store.Segment{
			From: store.Time{Time: segment.From}, To: store.Time{Time: segment.To},
			Work: store.Work{Each: segment.Each, Lot: segment.Lot, Data: segment.Data},
		}
	}
	if planned.NoSnapshot {
		p.Settings.Target.Deletes = nil
	}
	return store.Note(ctx, tx, s.task.id, planned.Memos)
}

// recall returns what a task that reads files knows of them.
func (s *start) recall(ctx context.Context, tx pgx.Tx) (facts source.Facts, warnings []string, err error) {
	if s.task.Kind != pipeline.KindFiles {
		return facts, nil, nil
	}
	facts, rewound, err := store.Recall(ctx, tx, s.task.id)
	if rewound {
		warnings = append(warnings, "committed rows have vanished from "+s.table.String()+", so their files are read again")
	}
	if s.opening.Request.Options.Restart {
		facts.Reached = nil
	}
	return facts, warnings, err
}

func forSource(s store.Segment, start time.Time) source.Segment {
	return source.Segment{From: s.From.Time, To: s.To.Time, Now: start, Each: s.Work.Each, Lot: s.Work.Lot, Data: s.Work.Data}
}
