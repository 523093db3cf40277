package fetcher

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/internal/history"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/services/fetcher/internal/plan"
)

// starters is how many runs are planned at once. Planning can count a large
// table, and must leave connections for heartbeats.
const starters = 3

// startSoon serves a task's next request in the background, if there is room.
func (f *fetcher) startSoon(ctx context.Context, t *task) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.starting[t.id] || len(f.starting) >= starters || time.Now().Before(f.resting[t.id]) {
		return
	}
	f.starting[t.id] = true
	f.running.Go(func() {
		s := &start{Config: f.Config, task: t, opening: store.Opening{Fetcher: f.self(), Fingerprint: t.Fingerprint}}
		err := s.do(ctx)
		f.warn(ctx, "could not start a run", err)
		f.mu.Lock()
		if delete(f.starting, t.id); err != nil { // so that a locked table does not keep other tasks from starting
			f.resting[t.id] = time.Now().Add(time.Second)
		}
		f.mu.Unlock()
		f.prompt()
		f.Queue.Nudge(queue.Fetchers)
		f.Queue.Nudge(queue.Loaders) // a run may have nothing to read
	})
}

// start turns one request into a run.
type start struct {
	Config
	task    *task
	opening store.Opening
	table   *table.Table
}

// errServed means that there is no request, or that another fetcher has taken it.
var errServed = errors.New("the request has been served")

func (s *start) do(ctx context.Context) error {
	err := s.serving(ctx, s.audit)
	if err == nil {
		err = s.open(ctx)
	}
	if err != nil && !errors.Is(err, errServed) && !store.Outage(err) && ctx.Err() == nil {
		reason := s.task.source.Scrub(store.Explain(err))
		s.Log.Error("run failed", "pipeline", s.task.Settings.GetPipeline(), "task", s.task.Name, "error", reason)
		err = s.serving(ctx, func(ctx context.Context, tx pgx.Tx) error { return s.fail(ctx, tx, reason) })
	}
	if errors.Is(err, errServed) {
		return nil
	}
	return err
}

// serving calls do in a transaction in which the request is this fetcher's to serve.
func (s *start) serving(ctx context.Context, do func(context.Context, pgx.Tx) error) error {
	return s.DB.InTx(ctx, func(tx pgx.Tx) error {
		request, found, err := store.NextRequest(ctx, tx, s.task.id, s.opening.Fetcher.Owner())
		if err != nil {
			return err
		}
		if !found || s.opening.Request.ID != 0 && s.opening.Request.ID != request.ID {
			return errServed
		}
		s.opening.Request = request
		return do(ctx, tx)
	})
}

// audit has a transaction of its own, because it holds up the table's loaders.
func (s *start) audit(ctx context.Context, tx pgx.Tx) (err error) {
	if err := history.CheckDate(ctx, tx, s.task.Settings, s.opening.Request.Options.Date); err != nil {
		return err
	}
	if s.table, err = table.Bind(ctx, tx, s.task.Settings); err != nil {
		return err
	}
	return s.table.Audit(ctx, tx, s.task.id)
}

func (s *start) open(ctx context.Context) error {
	if options := s.opening.Request.Options; options.Replay {
		p, err := s.planReplay(ctx, options)
		if err != nil {
			return err
		}
		return s.serving(ctx, func(ctx context.Context, tx pgx.Tx) (err error) {
			if p.StartedAt, err = store.StartTime(ctx, tx, s.task.id); err == nil {
				err = s.begin(ctx, tx, &p)
			}
			return err
		})
	}
	return s.serving(ctx, func(ctx context.Context, tx pgx.Tx) error {
		if s.task.Kind != pipeline.KindFiles { // a fresh plan goes on from what was reached
			if resumed, err := store.ResumeRun(ctx, tx, s.task.id, s.opening); resumed || err != nil {
				return err
			}
		}
		p, err := s.planSync(ctx, tx)
		if err != nil {
			return err
		}
		return s.begin(ctx, tx, &p)
	})
}

func (s *start) begin(ctx context.Context, tx pgx.Tx, p *store.Plan) (err error) {
	p.Task, p.Settings = s.task.id, proto.CloneOf(cmp.Or(p.Settings, s.task.Settings))
	if conflict := p.Options.Conflict; conflict != nil {
		p.Settings.Target.Conflict = *conflict
	}
	if p.Request, err = json.Marshal(s.task.source.Describe()); err != nil {
		return err
	}
	if p.ID, err = store.StartRun(ctx, tx, s.opening, *p); err == nil {
		s.Log.Info("run started", "pipeline", p.Settings.GetPipeline(), "task", s.task.Name, "run", p.ID, "segments", len(p.Segments))
	}
	return err
}

// fail answers a request that cannot be planned with a run that says why.
func (s *start) fail(ctx context.Context, tx pgx.Tx, reason string) (err error) {
	p := store.Plan{Run: store.Run{Options: s.opening.Request.Options}}
	if p.StartedAt, err = store.StartTime(ctx, tx, s.task.id); err != nil {
		return err
	}
	if err := s.begin(ctx, tx, &p); err != nil {
		return err
	}
	return store.Close(ctx, tx, &p.Run, store.Verdict{Status: store.StatusFailed, Reason: reason})
}

func (s *start) planReplay(ctx context.Context, options store.Options) (store.Plan, error) {
	var kept []queue.Kept
	if !options.FromPayload {
		for page, err := range s.Queue.Kept(ctx, cmp.Or(options.PagesOf, s.task.Settings.GetPipeline()), s.task.Name, options.PagesSince) {
			if err != nil {
				return store.Plan{}, err
			}
			kept = append(kept, page)
		}
	}
	published, err := s.DB.PublishedPages(ctx, s.task.id)
	return plan.Replay(options, kept, published, s.task.Zone), err
}

func (s *start) planSync(ctx context.Context, tx pgx.Tx) (p store.Plan, err error) {
	facts, rewound := plan.Facts{Options: s.opening.Request.Options}, false
	if facts.Start, err = store.StartTime(ctx, tx, s.task.id); err != nil {
		return p, err
	}
	recalled, warnings, err := s.recall(ctx, tx)
	if err != nil {
		return p, err
	}
	if !facts.Options.Ranged() {
		if facts.Cursor, rewound, err = store.Cursor(ctx, tx, s.task.id); err != nil {
			return p, err
		}
	}
	if facts.Values, err = s.values(ctx, tx, facts); err != nil {
		return p, fmt.Errorf("for_each: %w", err)
	}
	if p, err = plan.Sync(s.task.Task, facts); err != nil {
		return p, err
	}
	if p.Warnings = append(p.Warnings, warnings...); rewound {
		p.Warnings = append(p.Warnings, s.rewindWarning(facts.Cursor))
	}
	p.Settings = proto.CloneOf(s.task.Settings)
	if err := s.askSource(ctx, tx, &p, recalled); err != nil {
		return p, err
	}
	if !p.Sweeps() {
		p.Windows = nil
		return p, nil
	}
	if p.Settings.GetTarget().GetDeletes().GetWithin() == "" {
		p.Windows = nil
	}
	sweep, err := s.table.Sweep(&p.Run)
	if err == nil {
		err = sweep.Survey(ctx, tx)
	}
	return p, err
}

func (s *start) rewindWarning(cursor time.Time) string {
	to := "the start"
	if !cursor.IsZero() {
		to = cursor.In(s.task.Zone).Format(time.DateTime)
	}
	return fmt.Sprintf("committed rows have vanished from %s, so the cursor moved back to %s", s.table, to)
}

// values returns those of for_each. A task with a cursor reads all its parents
// each time, or the cursor would pass those that it left out.
func (s *start) values(ctx context.Context, tx pgx.Tx, facts plan.Facts) ([]string, error) {
	switch each := s.task.ForEach; {
	case each == nil:
		return nil, nil
	case each.Task != nil:
		parent, err := table.Describe(ctx, tx, each.Task.Settings)
		if err != nil {
			return nil, err
		}
		return parent.DueValues(ctx, tx, table.Children{
			Task: s.task.id, Column: each.Column, Start: facts.Start, Refresh: each.Refresh, All: s.task.Sync != pipeline.SyncFull})
	case each.SQL != "":
		return queryValues(ctx, tx, s.task.Settings.GetTarget().GetSchema(), each.SQL)
	default:
		return each.Values, nil
	}
}

// queryValues returns the distinct values of a query's first column. The query
// can only read, and finds the pipeline's tables without their schema.
func queryValues(ctx context.Context, tx pgx.Tx, schema, query string) ([]string, error) {
	reading, err := tx.Begin(ctx)
	if err != nil {
		return nil, err
	}
	defer reading.Rollback(ctx) //nolint:errcheck // It only undoes the settings, and tx fails if it does.
	_, err = reading.Exec(ctx, `select set_config('transaction_read_only', 'on', true), set_config('statement_timeout', '10min', true),
		set_config('search_path', quote_ident($1) || ', ' || current_setting('search_path'), true)`, schema)
	if err != nil {
		return nil, err
	}
	rows, _ := reading.Query(ctx, "select to_jsonb(v)::text from "+table.Subquery(query)+" q (v) where v is not null group by v order by v")
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if store.ReadOnly(err) { // here it is no sign of a failover
		return nil, errors.New(store.Explain(err))
	}
	return values, err
}
