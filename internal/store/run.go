package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/proto/sluicev1"
)

// Status is where a run stands.
type Status string

// The statuses of a run. All but the first are closed.
const (
	StatusOpen      Status = "open"
	StatusSucceeded Status = "succeeded"
	StatusFailed    Status = "failed"
	StatusHeld      Status = "held"
)

// CursorRule is where a run moves its task's cursor.
type CursorRule string

// The cursor rules.
const (
	CursorStays    CursorRule = ""
	CursorToRange  CursorRule = "range"  // to the end of the run's range
	CursorToNewest CursorRule = "newest" // to the newest record that was read
)

// Run is one pass of a task.
type Run struct {
	ID        int64
	Task      int32
	Status    Status
	Options   Options
	Settings  *sluicev1.Task
	StartedAt time.Time
	// From and To are zero when the run has no range.
	From, To   Time
	CursorRule CursorRule
	// Windows are where each window of a sweep begins, and LiveBefore is how many
	// rows were live in each when the run started.
	Windows    []time.Time
	LiveBefore []int64
	// Agreed reports that the live rows were then just those that the ledger has as live.
	Agreed    bool
	Confirmed bool
	Resumed   bool
	ResumedAt Time
	HeldRows  int64
	// lone reports that it has one segment.
	lone bool
}

// Sweeps reports whether the run marks deletes.
func (r *Run) Sweeps() bool {
	return r.Settings.GetTarget().GetDeletes() != nil && !r.Options.NoDeletes && !r.Options.Replay
}

// Repeatable reports whether a confirming read could Repeat pages. Several segments
// are read in no one order, and a sweep within a range cannot afford a scan of the ledger.
func (r *Run) Repeatable() bool {
	return r.Sweeps() && r.lone && r.Settings.GetTarget().GetDeletes().GetWithin() == ""
}

// Opening is what a fetcher adds to a Run when it starts or resumes one.
type Opening struct {
	Request     Request
	Fetcher     Fetcher
	Fingerprint string
}

// Plan is a new run with its segments.
type Plan struct {
	Run
	Segments []Segment
	// Request is what the source is asked, as JSON, for the report.
	Request  json.RawMessage
	Warnings []string
}

// StartRun opens a run and returns its id. It ends the task's chance of
// resuming an earlier run with the same options.
func StartRun(ctx context.Context, tx pgx.Tx, o Opening, p Plan) (id int64, err error) {
	settings, err := proto.Marshal(p.Settings)
	if err != nil {
		return 0, err
	}
	err = tx.QueryRow(ctx, `
		with dropped as (
			update sluice.runs set resumable = false
			where task_id = $1 and resumable and (options = $5::jsonb - 'restart' or $5::jsonb ? 'restart')
		), run as (
			insert into sluice.runs (task_id, request_id, owner, queue, options, settings, fingerprint, request, started_at,
				range_from, range_to, cursor_rule, windows, live_before, segments, warnings, agreed)
			values ($1, $2, nullif($3, ''), $4, $5::jsonb - 'restart', $6, $7, $8::json, $9, $10, $11, $12, $13, $14, $15, $16, $17)
			returning id
		)
		update sluice.requests q set runs = runs || run.id from run where q.id = $2 returning run.id`,
		p.Task, o.Request.ID, o.Fetcher.Owner(), o.Fetcher.Queue, JSON(o.Request.Options), settings, o.Fingerprint, JSON(p.Request),
		p.StartedAt, p.From, p.To, string(p.CursorRule), list(p.Windows), list(p.LiveBefore), len(p.Segments), list(p.Warnings), p.Agreed).Scan(&id)
	if err == nil {
		err = addSegments(ctx, tx, id, p.Segments)
	}
	if err != nil {
		return 0, fmt.Errorf("start run: %w", err)
	}
	return id, nil
}

// ResumeRun reopens the task's unfinished run for its incomplete segments, if
// it has complete ones and nothing has changed that they depend on.
func ResumeRun(ctx context.Context, tx pgx.Tx, task int32, o Opening) (resumed bool, err error) {
	var id int64
	err = tx.QueryRow(ctx, `
		update sluice.runs r set status = 'open', resumed = true, resumed_at = clock_timestamp(), resumable = false, closed_at = null,
			error = '', request_id = $2, owner = nullif($3, ''), queue = $4
		from sluice.tasks t join sluice.tables b on b.id = t.table_id
		where t.id = $1 and r.task_id = $1 and r.resumable and r.options = $5::jsonb and r.fingerprint = $6
			and greatest(b.emptied_at, b.reset_at) < r.started_at and (t.rewind is null or r.cursor_rule = '')
			and exists (select from sluice.segments s where s.run_id = r.id and `+complete+`)
		returning r.id`, task, o.Request.ID, o.Fetcher.Owner(), o.Fetcher.Queue, JSON(o.Request.Options), o.Fingerprint).Scan(&id)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("resume run: %w", err)
	}
	batch := &pgx.Batch{}
	batch.Queue(`update sluice.segments s set state = 'waiting', error = '', losses = 0 where run_id = $1 and not (`+complete+`)`, id)
	batch.Queue(`update sluice.requests set runs = array_remove(runs, $2::bigint) || $2::bigint where id = $1`, o.Request.ID, id)
	return true, tx.SendBatch(ctx, batch).Close()
}

// ErrNoRun is returned for an id that no run has.
var ErrNoRun = errors.New("there is no such run")

// ReadRun returns a run.
func ReadRun(ctx context.Context, q Querier, id int64) (*Run, error) {
	r := &Run{ID: id, Settings: &sluicev1.Task{}}
	var settings []byte
	err := q.QueryRow(ctx, `select task_id, status, options, settings, started_at, range_from, range_to, cursor_rule,
		windows, live_before, agreed, confirmed, resumed, resumed_at, held_rows, segments = 1 from sluice.runs where id = $1`, id).
		Scan(&r.Task, &r.Status, &r.Options, &settings, &r.StartedAt, &r.From, &r.To, &r.CursorRule,
			&r.Windows, &r.LiveBefore, &r.Agreed, &r.Confirmed, &r.Resumed, &r.ResumedAt, &r.HeldRows, &r.lone)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, ErrNoRun
	}
	if err != nil {
		return nil, err
	}
	return r, proto.Unmarshal(settings, r.Settings)
}

// LockedRun returns a run once its batches in flight have ended. No more begin until tx does.
func LockedRun(ctx context.Context, tx pgx.Tx, id int64) (*Run, error) {
	if err := LockRun.Take(ctx, tx, id); err != nil {
		return nil, err
	}
	return ReadRun(ctx, tx, id)
}

// Adopt moves an open run to other streams, as after NATS was wiped. The
// loaders then find which of its pages are missing.
func (db *DB) Adopt(ctx context.Context, run int64, queue string) error {
	_, err := db.Exec(ctx, `update sluice.runs set queue = $2 where id = $1 and status = 'open'`, run, queue)
	return err
}

// LatestSettings returns the settings of a task's last run, or ErrNoRun.
func (db *DB) LatestSettings(ctx context.Context, task int32) (*sluicev1.Task, error) {
	var id int64
	if err := db.QueryRow(ctx, `select coalesce(max(id), 0) from sluice.runs where task_id = $1`, task).Scan(&id); err != nil {
		return nil, err
	}
	run, err := ReadRun(ctx, db, id)
	if err != nil {
		return nil, err
	}
	return run.Settings, nil
}
