package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/source"
)

const (
	// maxShortReads is how often a segment that came up short is read again.
	maxShortReads = 2
	// maxFailedSegments ends a run early. One bad window or parent holds up no
	// others, yet a wrong token is not tried on thousands.
	maxFailedSegments = 3
)

// Segment is a slice of a run: the unit of sharing between fetchers, of retry and of resume.
type Segment struct {
	From, To Time
	Work     Work
}

// Work is what a segment reads, besides its window.
type Work struct {
	// Each holds for_each values as JSON text.
	Each []string `json:"each,omitempty"`
	// Lot and Data are those of source.Segment.
	Lot  string          `json:"lot,omitempty"`
	Data json.RawMessage `json:"data,omitempty"`
	// Kept lists the pages to replay.
	Kept []KeptPage `json:"kept,omitempty"`
}

// KeptPage is a sluicev1.Reference as it is stored.
type KeptPage struct {
	Sequence  uint64 `json:"sequence"`
	FetchedAt int64  `json:"fetched_at"`
	Size      int64  `json:"size"`
}

// Attempt names one read of a segment. Only the last can stamp requests or end the segment.
type Attempt struct {
	Run     int64
	Segment int32
	Number  int32
}

// Claim is a segment that a fetcher has leased.
type Claim struct {
	Attempt Attempt
	Segment
	// MayRepeat lets the attempt Repeat the pages of the one before.
	MayRepeat bool
}

func addSegments(ctx context.Context, tx pgx.Tx, run int64, segments []Segment) error {
	_, err := tx.Exec(ctx, `insert into sluice.segments (run_id, number, window_from, window_to, work)
		select $1, n - 1, (s->>'From')::timestamptz, (s->>'To')::timestamptz, s->'Work'
		from json_array_elements($2::json) with ordinality u (s, n)`, run, JSON(list(segments)))
	return err
}

// Claim leases up to most of a run's segments, in order, such that no more
// than concurrency are being read by all fetchers together. The lease of a
// fetcher that has gone quiet is taken over.
func (db *DB) Claim(ctx context.Context, run int64, fetcher string, most, concurrency int) (claims []Claim, err error) {
	batch := &pgx.Batch{}
	batch.Queue(`select from sluice.runs where id = $1 for no key update`, run)
	batch.Queue(`update sluice.segments set state = 'waiting' where run_id = $1 and state = 'reading' and lease_until < now()`, run)
	batch.Queue(`
		with free as materialized (
			select number from sluice.segments where run_id = $1 and state = 'waiting'
				and exists (select from sluice.runs where id = $1 and status = 'open')
			order by number
			limit greatest(0, least($3, $4 - (select count(*) from sluice.segments where run_id = $1 and state = 'reading')))
		)
		update sluice.segments s set state = 'reading', attempt = attempt + 1, attempt_at = clock_timestamp(),
			fetcher = $2, lease_until = now() + $5, pages = 0, repeated = 0
		from free where s.run_id = $1 and s.number = free.number and s.state = 'waiting'
		returning s.number, attempt, window_from, window_to, work, coalesce(repeatable_attempt = attempt - 1, false)`, run, fetcher, most, concurrency, Lease).
		Query(func(rows pgx.Rows) (err error) {
			claims, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (c Claim, err error) {
				c.Attempt.Run = run
				return c, row.Scan(&c.Attempt.Segment, &c.Attempt.Number, &c.From, &c.To, &c.Work, &c.MayRepeat)
			})
			return err
		})
	if err := db.SendBatch(ctx, batch).Close(); err != nil {
		return nil, err
	}
	return claims, nil
}

// Reading is how an attempt ended.
type Reading struct {
	source.Outcome
	// Pages is how many were published or repeated.
	Pages int32
	// Error is why the source could not be read, if so.
	Error string
}

// EndAttempt records how an attempt ended. It does nothing if the lease was lost.
func (db *DB) EndAttempt(ctx context.Context, a Attempt, r Reading) error {
	batch := &pgx.Batch{}
	batch.Queue(`
		update sluice.segments set pages = $4, paged = $5, incomplete = $6, partial = $7, newest = $8, warnings = $9, error = $10,
			source_rows = $12, short_reads = short_reads + ($6 <> '')::int,
			state = case when $10 <> '' then 'failed' when $6 <> '' and short_reads < $11 then 'waiting' else 'read' end
		where (run_id, number, attempt) = ($1, $2, $3) and state = 'reading'`,
		a.Run, a.Segment, a.Number, r.Pages, r.Paged, Text(r.Incomplete), Text(r.Partial), Time{r.Newest}, texts(r.Warnings), Text(r.Error), maxShortReads, r.Rows)
	queuePending(batch, a, r)
	queueStated(batch, a, r)
	if r.Error != "" {
		batch.Queue(`update sluice.segments set state = 'failed', pages = 0 where run_id = $1 and state = 'waiting'
			and (select count(*) from sluice.segments where run_id = $1 and error <> '') >= $2 and not `+readsFiles, a.Run, maxFailedSegments)
	}
	return db.SendBatch(ctx, batch).Close()
}

// committed is true of a segment s when every page of its last attempt has all its receipts.
const committed = `(s.pages = 0 or (
	select count(*) filter (where batch = 0) = s.pages and count(*) = sum(batches) filter (where batch = 0)
	from sluice.receipts c where (c.run_id, c.segment, c.attempt) = (s.run_id, s.number, s.attempt) and c.page < s.pages) is true)`

// complete is true of a segment s that needs nothing more.
const complete = `(s.state = 'read' and ` + committed + `)`

// maxLosses is how often a segment's pages may vanish before its run fails.
const maxLosses = 10

// ReadLostAgain is for a run none of whose messages is waiting. It hands back
// the segments that lack receipts, if the run's attempts are still those that
// were seen before the queue was looked at.
func ReadLostAgain(ctx context.Context, tx pgx.Tx, run, attempts int64) (int64, error) {
	return readAgain(ctx, tx, run, `not `+committed+` and (select sum(attempt) from sluice.segments where run_id = $1) = $2`, attempts,
		"its messages keep vanishing from NATS before they are loaded. Check that --keep-bytes is not too small")
}

// ReadEmptiedAgain hands back the segments that were read before a table was
// emptied or replaced.
func ReadEmptiedAgain(ctx context.Context, tx pgx.Tx, run int64, emptiedAt time.Time) (int64, error) {
	return readAgain(ctx, tx, run, `state = 'read' and pages > 0 and attempt_at < $2`, emptiedAt,
		"the table keeps being emptied or replaced during the run")
}

func readAgain[T any](ctx context.Context, tx pgx.Tx, run int64, condition string, arg T, giveUp string) (int64, error) {
	done, err := tx.Exec(ctx, `
		update sluice.segments s set pages = 0, losses = losses + 1,
			state = case when state = 'read' and losses < $3 then 'waiting' else 'failed' end,
			error = case when state = 'read' and losses >= $3 then $4 else error end
		where run_id = $1 and state in ('read', 'failed') and `+condition, run, arg, maxLosses, giveUp)
	return done.RowsAffected(), err
}

// Page names a page within a run.
type Page struct{ Segment, Attempt, Number int32 }

// Committed returns those of a run's pages that have all their receipts.
func (db *DB) Committed(ctx context.Context, run int64, pages []Page) ([]Page, error) {
	return all[Page](ctx, db, `select p.* from json_to_recordset($2::json) p ("Segment" int, "Attempt" int, "Number" int)
		where (select count(*) = max(batches) from sluice.receipts
			where (run_id, segment, attempt, page) = ($1, p."Segment", p."Attempt", p."Number"))`, run, JSON(list(pages)))
}
