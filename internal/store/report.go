package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"
)

// Report is a run as users see it. Its JSON is part of the command line's output.
type Report struct {
	ID       int64  `json:"id"`
	Pipeline string `json:"pipeline"`
	Task     string `json:"task"`
	Replay   bool   `json:"replay"`
	Status   Status `json:"status"`
	// Window is nil when the run has no range.
	Window    *Window `json:"window"`
	StartedAt Time    `json:"started_at"`
	ClosedAt  Time    `json:"closed_at"`
	Segments  int     `json:"segments"`
	// SegmentsRead counts those that the fetchers have finished.
	SegmentsRead int             `json:"segments_read"`
	Resumed      bool            `json:"resumed"`
	Counts       Counts          `json:"counts"`
	Request      json.RawMessage `json:"request"`
	Warnings     []string        `json:"warnings"`
	Checks       Findings        `json:"checks"`
	Models       []Build         `json:"models"`
	Hold         *Hold           `json:"hold"`
	Error        *string         `json:"error"`
}

// Window is the range [From, To).
type Window struct {
	From Time `json:"from"`
	To   Time `json:"to"`
}

// Hold is why a run is held.
type Hold struct {
	Reason string `json:"reason"`
	// Rows is how many rows approving would mark as deleted.
	Rows int64 `json:"rows"`
	// Checks name those that have failed, its models' included.
	Checks     []string `json:"checks"`
	Approvable bool     `json:"approvable"`
}

// Reports returns runs in the order given. The counts of an open run are those so far.
func (db *DB) Reports(ctx context.Context, runs []int64) ([]Report, error) {
	return db.reports(ctx, `select * from unnest($1::bigint[]) with ordinality`, list(runs))
}

// RecentRuns returns the last runs of each of some tasks, newest first within a task.
func (db *DB) RecentRuns(ctx context.Context, tasks []int32, each int) ([]Report, error) {
	return db.reports(ctx, `select r.id, row_number() over (order by t.n, r.id desc)
		from unnest($1::int[]) with ordinality t (id, n),
			lateral (select id from sluice.runs where task_id = t.id order by id desc limit $2) r`, list(tasks), each)
}

// reports takes a query for the ids of runs and their order.
func (db *DB) reports(ctx context.Context, chosen string, args ...any) ([]Report, error) {
	rows, _ := db.Query(ctx, `
		select r.id, t.pipeline, t.name, r.options ? 'replay', case r.step when '' then r.status else 'open' end,
			r.range_from, r.range_to, r.started_at, r.closed_at, r.segments,
			case when r.status in ('open', 'failed') then (select count(*) from sluice.segments where run_id = r.id and state = 'read') else r.segments end,
			r.resumed, coalesce(c.inserted, r.inserted), coalesce(c.updated, r.updated), coalesce(c.unchanged, r.unchanged),
			coalesce(c.skipped, r.skipped), coalesce(c.rejected, r.rejected), r.deleted,
			r.request::text, r.warnings, r.hold, r.held_rows, nullif(r.error, ''), r.checks, r.models
		from (`+chosen+`) chosen (id, n)
		join sluice.runs r using (id)
		join sluice.tasks t on t.id = r.task_id
		cross join lateral (
			select sum(inserted) inserted, sum(updated) updated, sum(unchanged) unchanged, sum(skipped) skipped, sum(rejected) rejected
			from sluice.receipts where run_id = r.id and r.status = 'open') c
		order by chosen.n`, args...)
	return pgx.CollectRows(rows, scanReport)
}

func scanReport(row pgx.CollectableRow) (r Report, err error) {
	var window Window
	var hold Hold
	var request string
	c := &r.Counts
	err = row.Scan(&r.ID, &r.Pipeline, &r.Task, &r.Replay, &r.Status, &window.From, &window.To, &r.StartedAt, &r.ClosedAt, &r.Segments,
		&r.SegmentsRead, &r.Resumed, &c.Inserted, &c.Updated, &c.Unchanged, &c.Skipped, &c.Rejected, &c.Deleted,
		&request, &r.Warnings, &hold.Reason, &hold.Rows, &r.Error, &r.Checks, &r.Models)
	c.Fetched = c.Inserted + c.Updated + c.Unchanged + c.Skipped + c.Rejected
	r.Request = json.RawMessage(request)
	if window != (Window{}) {
		r.Window = &window
	}
	if r.gate(&hold); r.Status == StatusHeld {
		r.Hold = &hold
	}
	return r, err
}

// Health is what monitoring wants to know about a task.
type Health struct {
	Pipeline, Task string
	SucceededAt    Time
	// Status is that of its last closed run, replays apart; empty if it has none.
	Status Status
	// OpenSince is the start of its open run, if it has one.
	OpenSince Time
}

// Health reports on some tasks.
func (db *DB) Health(ctx context.Context, tasks []int32) ([]Health, error) {
	return all[Health](ctx, db, `
		select pipeline, name, succeeded_at,
			coalesce((select status from sluice.runs where task_id = t.id and status <> 'open' and step = '' and not options ? 'replay' order by id desc limit 1), ''),
			(select started_at from sluice.runs where task_id = t.id and status = 'open')
		from sluice.tasks t where id = any ($1::int[])`, list(tasks))
}

// Rejection is a stored Reject. Its JSON is part of the command line's output.
type Rejection struct {
	Pipeline string `json:"pipeline"`
	Task     string `json:"task"`
	// Run is the last run that met it.
	Run       int64     `json:"run"`
	FetchedAt time.Time `json:"fetched_at"`
	Key       string    `json:"key"`
	// Column is empty when the whole record was rejected.
	Column string `json:"column"`
	Reason string `json:"reason"`
	// Content is the record, or the value that did not fit.
	Content string `json:"content"`
}

// Rejections lists at most limit rejects of some tasks, newest first; only those of one run unless run is 0.
func (db *DB) Rejections(ctx context.Context, tasks []int32, run int64, limit int) ([]Rejection, error) {
	rows, _ := db.Query(ctx, `
		select t.pipeline, t.name, j.run_id, j.fetched_at, j.key, j.column_name, j.reason, j.content
		from sluice.rejects j join sluice.tasks t on t.id = j.task_id
		where t.id = any ($1::int[]) and $2::bigint in (0, j.run_id)
		order by j.seen_at desc, j.key, j.column_name limit $3`, list(tasks), run, limit)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (r Rejection, err error) {
		var content []byte
		err = row.Scan(&r.Pipeline, &r.Task, &r.Run, &r.FetchedAt, &r.Key, &r.Column, &r.Reason, &content)
		r.FetchedAt, r.Content = r.FetchedAt.UTC(), string(content)
		return r, err
	})
}
