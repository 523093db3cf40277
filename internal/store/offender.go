package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Owner is a task or a model, as that of some checks. No task and model of one pipeline share a name.
type Owner struct{ Pipeline, Name string }

// OfCheck is true of the offenders of the check that the parameters $1 to $3 name: pipeline, owner and check.
const OfCheck = `(pipeline, owner, check_name) = ($1::text, $2::text, $3::text)`

// KeepOffenders forgets those of any checks but the named.
func KeepOffenders(ctx context.Context, q Querier, o Owner, checks []string) error {
	_, err := q.Exec(ctx, `delete from sluice.offenders where (pipeline, owner) = ($1, $2) and check_name <> all ($3::text[])`,
		o.Pipeline, o.Name, list(checks))
	return err
}

// Hashed are the offenders of a check that are known by their hashes.
type Hashed struct {
	Check string
	// Standing are those that nobody has approved, and Approved those of the others that were met again.
	Standing, Approved []int64
	// Everywhere reports that the check has looked at every row, so any other offender is mended.
	Everywhere bool
}

// ApprovedHashes returns those of a check's offenders.
func ApprovedHashes(ctx context.Context, q Querier, o Owner, check string) (hashes []int64, err error) {
	err = q.QueryRow(ctx, `select array(select hash from sluice.offenders where `+OfCheck+` and approved and hash is not null)`,
		o.Pipeline, o.Name, check).Scan(&hashes)
	return list(hashes), err
}

// NoteHashed records what a run has found. An offender that is known keeps the run that found it first.
func NoteHashed(ctx context.Context, q Querier, o Owner, run int64, h Hashed) error {
	_, err := q.Exec(ctx, `
		with mended as (
			delete from sluice.offenders where `+OfCheck+` and ($7 or not approved) and hash = any ($5::bigint[] || $6::bigint[]) is not true)
		insert into sluice.offenders (pipeline, owner, check_name, run_id, hash)
		select $1, $2, $3, $4, h from (select unnest($5::bigint[]) except select hash from sluice.offenders where `+OfCheck+`) new (h)`,
		o.Pipeline, o.Name, h.Check, run, list(h.Standing), list(h.Approved), h.Everywhere)
	return err
}

// BadRead is a read that failed a check.
type BadRead struct {
	Run      int64
	Approved bool
	// From and To are zero when it stands for the whole source.
	From, To Time
	// Excess is how many records too many were found; it is negative for too few.
	Excess          int64
	Expected, Found string
}

// BadReads returns those of a check, oldest first.
func BadReads(ctx context.Context, q Querier, o Owner, check string) ([]BadRead, error) {
	return all[BadRead](ctx, q, `select run_id, approved, range_from, range_to, excess, expected, found from sluice.offenders
		where `+OfCheck+` and excess is not null order by run_id`, o.Pipeline, o.Name, check)
}

// SetBadReads replaces the offenders of a check.
func SetBadReads(ctx context.Context, q Querier, o Owner, check string, reads []BadRead) error {
	_, err := q.Exec(ctx, `with old as (delete from sluice.offenders where `+OfCheck+`)
		insert into sluice.offenders (pipeline, owner, check_name, run_id, approved, range_from, range_to, excess, expected, found)
		select $1, $2, $3, * from jsonb_to_recordset($4::jsonb)
			r ("Run" bigint, "Approved" boolean, "From" timestamptz, "To" timestamptz, "Excess" bigint, "Expected" text, "Found" text)`,
		o.Pipeline, o.Name, check, JSON(list(reads)))
	return err
}

// ApproveOffenders accepts the offenders of a check that were known by the time
// of a run, unless dryRun, and reports whether there are any.
func ApproveOffenders(ctx context.Context, q Querier, o Owner, check string, run int64, dryRun bool) (found bool, err error) {
	const shown = OfCheck + ` and run_id <= $4 and not approved`
	err = q.QueryRow(ctx, `with approved as (update sluice.offenders set approved = true where `+shown+` and not $5)
		select exists (select from sluice.offenders where `+shown+`)`, o.Pipeline, o.Name, check, run, dryRun).Scan(&found)
	return found, err
}

// Reconsider ends the hold of a run's checks and models, and has what follows
// a run taken again for the last of its task, which stands for those before it.
func Reconsider(ctx context.Context, tx pgx.Tx, run *Run) error {
	batch := &pgx.Batch{}
	batch.Queue(`update sluice.runs set status = case when status = 'held' and hold = '' then 'succeeded' else status end,
			checks = (select coalesce(jsonb_agg(case when c->>'result' = 'failed' and c->>'severity' <> 'reject'
				then c || '{"result": "approved"}' else c end), '[]') from jsonb_array_elements(checks) c),
			models = jsonb_path_query_array(models, '$[*] ? (@.status != "held")')
		where id = $1`, run.ID)
	batch.Queue(`update sluice.runs set step = 'checks' where tracked and status <> 'failed' and id = (
		select id from sluice.runs where task_id = $1 and closed_at is not null order by closed_at desc limit 1)`, run.Task)
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return fmt.Errorf("release run %d: %w", run.ID, err)
	}
	return nil
}
