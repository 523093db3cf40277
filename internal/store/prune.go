package store

import (
	"context"
	"fmt"
	"time"
)

// minHistory is how long runs and rejects are kept, however briefly pages are.
const minHistory = 30 * 24 * time.Hour

// Prune removes the bookkeeping that is no longer needed. oldestKept is the
// age of a queue's oldest kept page, zero if there is none: a replay of that page
// needs every sweep since. So do the pages of the other queues that have lately
// served the database. A task's last run, and one that can be resumed, stay.
func (db *DB) Prune(ctx context.Context, queue string, oldestKept time.Time) error {
	_, err := db.Exec(ctx, `insert into sluice.queues values ($1, coalesce($2::timestamptz, now()), now())
		on conflict (id) do update set (kept_from, seen_at) = (excluded.kept_from, excluded.seen_at)`, queue, Time{oldestKept})
	if err != nil {
		return fmt.Errorf("prune: %w", err)
	}
	for _, statement := range []string{
		`delete from sluice.queues where seen_at < now() - $1::interval`,
		`delete from sluice.runs r where closed_at < (select horizon from h) and not resumable
			and id < (select max(id) from sluice.runs where task_id = r.task_id)`,
		`delete from sluice.rejects where seen_at < (select horizon from h)`,
		`delete from sluice.receipts c where not exists (
			select from sluice.runs r where r.id = c.run_id and (r.status = 'open' or r.resumable or r.step <> ''))`,
		`delete from sluice.requests where (done or owner not in (select id from sluice.fetchers) and owner is not null)
			and not_before < now() - interval '7 days'`,
		`delete from sluice.fetchers where alive_until < now() - interval '1 day'`,
	} {
		// The day allows for NATS's clock, and for a run that began before its first page.
		_, err := db.Exec(ctx, `with h as (select least(now() - $1::interval, min(kept_from) - interval '1 day') horizon from sluice.queues) `+statement,
			minHistory)
		if err != nil {
			return fmt.Errorf("prune: %w", err)
		}
	}
	return nil
}

// Published is how many pages one attempt is known to have published.
type Published struct {
	Run       int64
	StartedAt time.Time
	Segment   int32
	Attempt   int32
	From, To  Time
	ReadAt    time.Time
	// The first Repeated of its Pages were published by the attempt before.
	Pages, Repeated int32
}

// PublishedPages lists the last attempt of each of a task's segments that had pages, oldest first.
func (db *DB) PublishedPages(ctx context.Context, task int32) ([]Published, error) {
	return all[Published](ctx, db, `
		select r.id, r.started_at, s.number, s.attempt, s.window_from, s.window_to, s.attempt_at, s.pages, s.repeated
		from sluice.runs r join sluice.segments s on s.run_id = r.id
		where r.task_id = $1 and not r.options ? 'replay' and s.pages > 0 order by r.id, s.number`, task)
}
