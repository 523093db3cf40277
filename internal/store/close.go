package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// Finished is an open run whose segments have all been read, or have failed.
type Finished struct {
	ID             int64
	Pipeline, Task string
	// Attempts is the sum of its segments' attempts. It rises whenever one is read again.
	Attempts int64
	// Committed reports that every page has its receipts.
	Committed bool
}

const unread = `(exists (select from sluice.segments where run_id = r.id and state = 'waiting')
	or exists (select from sluice.segments where run_id = r.id and state = 'reading'))`

// FinishedRuns lists the runs on a queue that only the loaders can take further.
func (db *DB) FinishedRuns(ctx context.Context, queue string) ([]Finished, error) {
	return all[Finished](ctx, db, `
		select r.id, t.pipeline, t.name, (select coalesce(sum(attempt), 0) from sluice.segments where run_id = r.id),
			not exists (select from sluice.segments s where s.run_id = r.id and not `+committed+`)
		from sluice.runs r join sluice.tasks t on t.id = r.task_id
		where r.status = 'open' and r.queue = $1 and not `+unread+` order by r.id`, queue)
}

// Tally is what a run's segments and receipts add up to.
type Tally struct {
	// Ready reports that every segment has ended and is committed.
	Ready    bool
	Segments int
	// Paged, Incomplete, Partial and Newest sum up the segments' source.Outcome.
	Paged               bool
	Incomplete, Partial string
	Newest              Time
	// Error is that of the first segment that failed.
	Error string

	Fetched, Inserted, Rejected, Unkeyed int64
	// LastFetched leaves out all attempts but each segment's last.
	LastFetched int64
	// FirstWitness is from the oldest page of those attempts that wrote a row,
	// and LastWitness from the newest page of all.
	FirstWitness, LastWitness Witness
}

// ReadTally adds up a run.
func ReadTally(ctx context.Context, tx pgx.Tx, run int64) (Tally, error) {
	rows, _ := tx.Query(ctx, `
		select s.*, c.*,
			(select witness from sluice.receipts c join sluice.segments s on (s.run_id, s.number, s.attempt) = (c.run_id, c.segment, c.attempt)
				where c.run_id = $1 and witness is not null order by fetched_at limit 1),
			(select witness from sluice.receipts where run_id = $1 and witness is not null order by fetched_at desc limit 1)
		from (
			select coalesce(bool_and(state in ('read', 'failed') and `+committed+`), true), count(*), coalesce(bool_or(paged), false),
				coalesce(max(incomplete), ''), coalesce(max(partial), ''), max(newest),
				coalesce((array_agg(error order by number) filter (where error <> ''))[1], '')
			from sluice.segments s where run_id = $1
		) s, (
			select coalesce(sum(n), 0), coalesce(sum(inserted), 0), coalesce(sum(rejected), 0), coalesce(sum(unkeyed), 0),
				coalesce(sum(n) filter (where c.attempt = s.attempt), 0)
			from sluice.receipts c join sluice.segments s on (s.run_id, s.number) = (c.run_id, c.segment),
				lateral (select inserted + updated + unchanged + skipped + rejected n) n
			where c.run_id = $1
		) c`, run)
	return pgx.CollectExactlyOneRow(rows, pgx.RowToStructByPos[Tally])
}

// Verdict is how a run closes.
type Verdict struct {
	Status Status
	// Reason is the error of a failed run, or why a held one is held.
	Reason string
	// Resumable lets the task's next run reopen a failed one.
	Resumable bool
	// Complete reports that all that the run set out to read is in the table.
	Complete bool
	// Cursor is where the task's cursor moves to, unless it is zero.
	Cursor   time.Time
	Deleted  int64
	HeldRows int64
	Witness  Witness
	Warnings []string

	// cancelled is not tried again, and displaced is, at once.
	cancelled, displaced bool
}

// Close ends a locked, open run: it totals the counts, moves the cursor and answers the request.
func Close(ctx context.Context, tx pgx.Tx, run *Run, v Verdict) error {
	batch := &pgx.Batch{}
	batch.Queue(closeRun, run.ID, string(v.Status), Text(v.Reason), v.Resumable && !run.Options.Replay, v.Deleted, v.HeldRows, texts(v.Warnings),
		run.Settings.GetTarget().GetTracked())
	batch.Queue(`update sluice.tasks t set witness = coalesce(nullif($2::jsonb, 'null'), witness),
			cursor = case when r.cursor_rule = '' then cursor else greatest(cursor, $3) end,
			succeeded_at = case when r.status = 'succeeded' and r.step = '' and not r.options ? 'replay' then r.closed_at else succeeded_at end
		from sluice.runs r where r.id = $1 and t.id = r.task_id`, run.ID, JSON(v.Witness), Time{v.Cursor})
	if v.Complete {
		batch.Queue(`update sluice.parents set digest = planned_digest, fetched_at = clock_timestamp(), planned_for = null
			where task_id = $1 and planned_for = $2`, run.Task, run.StartedAt)
	}
	queueReached(batch, run, v)
	if v.displaced {
		batch.Queue(`update sluice.requests q set runs = array_remove(runs, r.id) from sluice.runs r where r.id = $1 and q.id = r.request_id`, run.ID)
	} else {
		batch.Queue(answerRequest, run.ID, v.cancelled)
	}
	batch.Queue(`delete from sluice.receipts where run_id = $1 and not (select resumable or step <> '' from sluice.runs where id = $1)`, run.ID)
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return fmt.Errorf("close run %d: %w", run.ID, err)
	}
	return nil
}

// closeRun gives up on a run that has no cursor to protect once resuming it has
// failed too, so that one bad segment does not keep the others stale for ever.
const closeRun = `
	update sluice.runs r set status = $2, closed_at = clock_timestamp(), deleted = $5, held_rows = $6,
		tracked = $8, checked = false, step = case when $8 and $2 <> 'failed' then 'checks' else '' end,
		error = case $2 when 'failed' then $3 else '' end,
		hold = case $2 when 'held' then $3 else '' end,
		resumable = $4 and not (resumed and range_from is null and exists (select from sluice.segments where run_id = $1 and error <> '')),
		(inserted, updated, unchanged, skipped, rejected) = (
			select coalesce(sum(inserted), 0), coalesce(sum(updated), 0), coalesce(sum(unchanged), 0),
				coalesce(sum(skipped), 0), coalesce(sum(rejected), 0)
			from sluice.receipts where run_id = $1),
		warnings = array(
			select w from (
				select unnest(r.warnings || $7::text[]) w, 1 rank
				union all select unnest(warnings), 2 from sluice.segments where run_id = $1
				union all select warning, 2 from (` + shortLots + `) lots
				union all select unnest(warnings), 3 from sluice.receipts where run_id = $1
			) w group by w order by min(rank), w limit 20)
	where id = $1`

// answerRequest leaves the request open after a resumed run, which a fresh one
// must follow, and after a scheduled run that failed, which is tried again. The
// copy of a whole SQL table is not followed, or resuming it would save nothing.
const answerRequest = `
	update sluice.requests q set
		done = done or $2 or case when r.status = 'failed' then q.reason = 'asked'
			else not r.resumed or r.options ?| array['from', 'to'] or r.cursor_rule = '' and ` + ofTable + ` end,
		failures = failures + (r.status = 'failed')::int,
		not_before = case when r.status = 'failed' then now() + least(interval '5s' * 2 ^ least(failures, 10), '30m') else not_before end,
		runs = case when q.reason = 'asked' then runs else '{}' end
	from sluice.runs r where r.id = $1 and q.id = r.request_id`

// Fail closes an open run as failed, at once; its batches still in the queue
// are dropped. Unless start is zero, the run must have begun then.
func (db *DB) Fail(ctx context.Context, run int64, start time.Time, reason string) error {
	return db.stop(ctx, run, start, Verdict{Status: StatusFailed, Reason: reason, Resumable: true})
}

// Abandon fails an open run that it would be no use resuming.
func (db *DB) Abandon(ctx context.Context, run int64, reason string) error {
	return db.stop(ctx, run, time.Time{}, Verdict{Status: StatusFailed, Reason: reason})
}

// Displace fails an open run that no fetcher can go on with. Its request stands, and gets another run.
func (db *DB) Displace(ctx context.Context, run int64, reason string) error {
	return db.stop(ctx, run, time.Time{}, Verdict{Status: StatusFailed, Reason: reason, Resumable: true, displaced: true})
}

func (db *DB) stop(ctx context.Context, id int64, start time.Time, v Verdict) error {
	return db.InTx(ctx, func(tx pgx.Tx) error {
		run, err := LockedRun(ctx, tx, id)
		if errors.Is(err, ErrNoRun) || err == nil && (run.Status != StatusOpen || !start.IsZero() && !start.Equal(run.StartedAt)) {
			return nil
		}
		if err != nil {
			return err
		}
		return closeEarly(ctx, tx, run, v)
	})
}

func closeEarly(ctx context.Context, tx pgx.Tx, run *Run, v Verdict) error {
	tally, err := ReadTally(ctx, tx, run.ID)
	if err != nil {
		return err
	}
	v.Witness = tally.LastWitness
	return Close(ctx, tx, run, v)
}

// Release turns a locked, held run whose sweep has now been applied into one that succeeded.
func Release(ctx context.Context, tx pgx.Tx, run, deleted int64) error {
	_, err := tx.Exec(ctx, `with run as (
			update sluice.runs set status = 'succeeded', deleted = $2, hold = '', held_rows = 0,
				step = case when tracked then 'checks' else '' end where id = $1 returning task_id, closed_at, tracked)
		update sluice.tasks t set succeeded_at = greatest(succeeded_at, closed_at) from run where t.id = run.task_id and not tracked`, run, deleted)
	return err
}
