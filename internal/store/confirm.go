package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Confirm begins the confirming read: every segment is read again. With
// repeatable, that read may Repeat the pages of this one.
func Confirm(ctx context.Context, tx pgx.Tx, run int64, repeatable bool) error {
	_, err := tx.Exec(ctx, `with run as (update sluice.runs set confirmed = true where id = $1)
		update sluice.segments set state = 'waiting', short_reads = 0, repeatable_attempt = case when $2 then attempt end
		where run_id = $1`, run, repeatable)
	return err
}

// Repeat commits an attempt's first pages, which are those of the attempt
// before, by giving them the receipts that loading them again would. It can be
// called again with more pages, and does nothing if the lease was lost.
//
// The attempt then dates from the one before, so that it is read again if the
// table has been emptied since.
func (db *DB) Repeat(ctx context.Context, a Attempt, pages int32) error {
	const leased = `(s.run_id, s.number, s.attempt) = ($1, $2, $3) and s.state = 'reading'`
	_, err := db.Exec(ctx, `
		with segment as (select * from sluice.segments s where `+leased+` for no key update),
		copies as (
			insert into sluice.receipts (run_id, segment, attempt, page, batch, batches, fetched_at, witness, keys,
				unchanged, skipped, inserted, updated, rejected, unkeyed, warnings)
			select c.run_id, c.segment, s.attempt, page, batch, batches, fetched_at, witness, keys,
				inserted + updated + unchanged, skipped, 0, 0, 0, 0, '{}'
			from segment s join sluice.receipts c on (c.run_id, c.segment, c.attempt) = (s.run_id, s.number, s.repeatable_attempt)
			where page >= s.repeated and page < $4
			returning fetched_at)
		update sluice.segments s set repeated = greatest(repeated, $4), attempt_at = least(attempt_at, (select min(fetched_at) from copies))
		where `+leased+` and exists (select from segment)`, a.Run, a.Segment, a.Number, pages)
	return err
}
