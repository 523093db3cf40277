package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/proto/sluicev1"
)

// Options are what a user can ask of a run. They are stored as JSON.
type Options struct {
	// From and To set the range. A run that has either leaves the cursor alone.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// Date, if set, is the business date: the run's history goes to its period.
	Date time.Time `json:"date,omitzero"`
	// Conflict, if set, overrides the file's.
	Conflict  *sluicev1.Target_Conflict `json:"conflict,omitempty"`
	NoDeletes bool                      `json:"no_deletes,omitempty"`
	// Restart drops an unfinished run instead of resuming it.
	Restart bool `json:"restart,omitempty"`
	// Rescan reads the task's longer range.
	Rescan bool `json:"rescan,omitempty"`

	// Replay loads kept pages: those of Run if it is set, those in the range, or else all.
	Replay bool  `json:"replay,omitempty"`
	Run    int64 `json:"run,omitempty"`
	// FromPayload makes a replay reshape the table's own payload instead.
	FromPayload bool `json:"from_payload,omitempty"`
	// PagesOf makes a replay load the pages of another pipeline's task of the same name, and PagesSince only the newer ones.
	PagesOf    string    `json:"pages_of,omitempty"`
	PagesSince time.Time `json:"pages_since,omitzero"`
}

// Ranged reports whether the user set the range.
func (o Options) Ranged() bool { return !o.From.IsZero() || !o.To.IsZero() }

// Request is a wish for a run of one task.
type Request struct {
	ID      int64
	Options Options
}

// Ask requests a run of each task, given parents first, and returns the
// requests' ids. Only the fetcher named by owner serves them; if it is empty,
// any service does.
func (db *DB) Ask(ctx context.Context, tasks []int32, options Options, owner string) ([]int64, error) {
	options.From, options.To, options.Date = options.From.UTC(), options.To.UTC(), options.Date.UTC()
	rows, _ := db.Query(ctx, `insert into sluice.requests (task_id, reason, options, owner)
		select id, 'asked', $2::jsonb, nullif($3, '') from unnest($1::int[]) with ordinality t (id, n) order by n
		returning id`, tasks, JSON(options), owner)
	ids, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	if err != nil {
		return nil, fmt.Errorf("request runs: %w", err)
	}
	return ids, nil
}

// Progress is how far some requests have come.
type Progress struct {
	// Runs are the runs started for them so far, in the order of the requests.
	Runs []Report
	// Done is true once all are served and none of their runs is open.
	Done bool
	// Dropped names the tasks whose request has ended without a run.
	Dropped []string
}

// Progress reports on requests.
func (db *DB) Progress(ctx context.Context, requests []int64) (p Progress, err error) {
	var runs []int64
	err = db.QueryRow(ctx, `select coalesce(bool_and(q.done), true),
			coalesce(array_agg(r.id order by q.id, r.n) filter (where r.id is not null), '{}'),
			coalesce(array_agg(t.name order by q.id) filter (where q.done and q.reason = 'asked' and r.id is null), '{}')
		from sluice.requests q join sluice.tasks t on t.id = q.task_id left join unnest(q.runs) with ordinality r (id, n) on true
		where q.id = any ($1::bigint[])`, requests).Scan(&p.Done, &runs, &p.Dropped)
	if err != nil {
		return p, err
	}
	p.Runs, err = db.Reports(ctx, runs)
	for _, run := range p.Runs {
		p.Done = p.Done && run.Status != StatusOpen
	}
	return p, err
}

// Await returns the runs of requests once they are all done. It looks whenever
// wake fires, and a few times a second, and tells progress unless that is nil.
// If ctx ends, or a request was dropped, it returns an error and the runs as they last were.
func (db *DB) Await(ctx context.Context, log *slog.Logger, requests []int64, wake <-chan struct{}, progress func(Progress)) ([]Report, error) {
	var last Progress
	for {
		p, err := Patiently(ctx, log, func() (Progress, error) { return db.Progress(ctx, requests) })
		if err != nil {
			return last.Runs, err
		}
		if last = p; progress != nil {
			progress(p)
		}
		if p.Done && len(p.Dropped) > 0 {
			return p.Runs, fmt.Errorf("%s: taken out of the pipeline's file before a run could start", strings.Join(p.Dropped, ", "))
		}
		if p.Done {
			return p.Runs, nil
		}
		time.Sleep(10 * time.Millisecond) // a burst of wakes costs one look
		select {
		case <-ctx.Done():
			return p.Runs, ctx.Err()
		case <-wake:
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// Withdraw ends requests. Their open runs fail as interrupted, and can be resumed.
func (db *DB) Withdraw(ctx context.Context, requests []int64) error {
	if _, err := db.Exec(ctx, `update sluice.requests set done = true where id = any ($1::bigint[])`, requests); err != nil {
		return err
	}
	open, err := all[struct{ ID int64 }](ctx, db,
		`select id from sluice.runs where status = 'open' and request_id = any ($1::bigint[])`, requests)
	for _, run := range open {
		err = errors.Join(err, db.Fail(ctx, run.ID, time.Time{}, "interrupted. The next run goes on from here"))
	}
	return err
}

// ready is the condition under which the fetcher $1 (empty for a service) may
// serve the request q now. A child waits for its parent's first try.
const ready = `not q.done and q.not_before <= now() and coalesce(q.owner, '') = $1 and not exists (
	select from sluice.tasks child
	join sluice.tasks parent on (parent.pipeline, parent.name) = (child.pipeline, child.parent)
	join sluice.requests p on p.task_id = parent.id
	where child.id = q.task_id and not p.done and p.id < q.id and p.failures = 0 and p.owner is not distinct from q.owner)`

// NextRequest returns the oldest request that a fetcher can serve for a task
// that has no open run. It holds off other fetchers until tx ends.
func NextRequest(ctx context.Context, tx Querier, task int32, owner string) (request Request, found bool, err error) {
	if err := LockTask.Take(ctx, tx, int64(task)); err != nil {
		return request, false, err
	}
	err = tx.QueryRow(ctx, `select q.id, q.options from sluice.requests q where q.task_id = $2 and `+ready+`
		and not exists (select from sluice.runs where task_id = $2 and status = 'open')
		and not exists (select from sluice.runs where task_id = $2 and step <> '')
		order by q.id limit 1`, owner, task).Scan(&request.ID, &request.Options)
	if errors.Is(err, pgx.ErrNoRows) {
		return request, false, nil
	}
	return request, err == nil, err
}
