package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
)

// Fork returns the same database behind a pool of its own, so that its users
// can keep no connection from the services. The pool opens only those that are used.
func (db *DB) Fork(ctx context.Context, size int) (*DB, error) {
	config := db.Config()
	config.MaxConns = int32(size)
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("make pool: %w", err)
	}
	return &DB{Pool: pool, ID: db.ID}, nil
}

// Unread counts the segments of open runs that the fetchers have yet to finish.
func (db *DB) Unread(ctx context.Context) (segments int64, err error) {
	err = db.QueryRow(ctx, `select coalesce(sum(
			(select count(*) from sluice.segments where run_id = r.id and state = 'waiting') +
			(select count(*) from sluice.segments where run_id = r.id and state = 'reading')), 0)
		from sluice.runs r where status = 'open'`).Scan(&segments)
	return segments, err
}

// Queued lists the tasks with a request that has had no run yet, and a running fetcher that will see to it.
func (db *DB) Queued(ctx context.Context) (tasks []int32, err error) {
	err = db.QueryRow(ctx, `select array(select distinct task_id from sluice.requests q where not done and failures = 0 and exists (
		select from sluice.fetchers f where f.alive_until > now() and q.task_id = any (f.tasks) and coalesce(q.owner = f.id, f.service)))`).Scan(&tasks)
	return tasks, err
}

// RunsBefore returns a task's last runs with an id below before, newest first.
func (db *DB) RunsBefore(ctx context.Context, task int32, before int64, limit int) ([]Report, error) {
	return db.reports(ctx, `select id, -id from sluice.runs where task_id = $1 and id < $2 order by id desc limit $3`, task, before, limit)
}

// SegmentReport is a segment as users see it. Its JSON is part of the console's API.
type SegmentReport struct {
	// Number counts from 1.
	Number int `json:"number"`
	// Lot is its name, if its source gave it one.
	Lot  string `json:"lot"`
	From Time   `json:"from"`
	To   Time   `json:"to"`
	// Values is how many for_each values it reads.
	Values int `json:"values"`
	// Status is one of a Lot's.
	Status   string `json:"status"`
	Attempts int    `json:"attempts"`
	// Pages, Rows and the rest describe the last attempt, once it has ended.
	Pages    int      `json:"pages"`
	Rows     *int64   `json:"rows"`
	Warnings []string `json:"warnings"`
	Error    *string  `json:"error"`
}

// Segments returns those of a run, in order from a number.
func (db *DB) Segments(ctx context.Context, run, from int64, limit int) ([]SegmentReport, error) {
	return all[SegmentReport](ctx, db, `
		select s.number + 1, coalesce(s.work->>'lot', ''), s.window_from, s.window_to, coalesce(jsonb_array_length(s.work->'each'), 0),
			`+segmentStatus+`, s.attempt, s.pages, case when s.state = 'read' then s.source_rows end, s.warnings,
			nullif(coalesce(nullif(s.error, ''), s.incomplete), '')
		from sluice.runs r join sluice.segments s on s.run_id = r.id
		where r.id = $1 and s.number >= $2::bigint - 1 order by s.number limit $3`, run, from, limit)
}
