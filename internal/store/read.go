package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/proto/sluicev1"
)

// This file tells checks what a run has read. A run keeps its receipts until its last Step.

// lastReceipts are those of the last attempt at each segment of the run $1.
const lastReceipts = `(select c.* from sluice.receipts c
	join sluice.segments s on (s.run_id, s.number, s.attempt) = (c.run_id, c.segment, c.attempt) where c.run_id = $1) c`

// queueStated adds the statement that keeps the totals that the source stated during an attempt.
func queueStated(to *pgx.Batch, a Attempt, r Reading) {
	if r.Stated != nil || a.Number > 1 {
		to.Queue(`update sluice.segments set stated_least = ($4::jsonb->>'Least')::bigint, stated_most = ($4::jsonb->>'Most')::bigint
			where (run_id, number, attempt) = ($1, $2, $3)`, a.Run, a.Segment, a.Number, JSON(r.Stated))
	}
}

// Intake adds up the last attempts at a run's segments.
type Intake struct {
	Records, Rejected, Unkeyed int64
	// Least and Most bound the total that the source stated. They are nil unless it did so for each segment.
	Least, Most *int64
}

// ReadIntake returns that of a run.
func ReadIntake(ctx context.Context, q Querier, run int64) (Intake, error) {
	rows, _ := q.Query(ctx, `
		select * from (
			select coalesce(sum(inserted + updated + unchanged + skipped + rejected), 0), coalesce(sum(rejected), 0), coalesce(sum(unkeyed), 0)
			from `+lastReceipts+`) c
		left join (
			select sum(coalesce(stated_least, source_rows))::bigint, sum(coalesce(stated_most, source_rows))::bigint from sluice.segments where run_id = $1
			having bool_and(coalesce(stated_least, source_rows) is not null or pages = 0)) s on true`, run)
	return pgx.CollectExactlyOneRow(rows, pgx.RowToStructByPos[Intake])
}

// CountsKeys reports whether a task's receipts must list their keys.
func CountsKeys(task *sluicev1.Task) bool {
	for _, c := range task.GetChecks() {
		switch c.GetKind().(type) {
		case *sluicev1.Check_Duplicates:
			return true
		case *sluicev1.Check_SourceTotal:
			if !c.CountsTable() {
				return true
			}
		}
	}
	return false
}

// Keys is what the keys that a run has read add up to.
type Keys struct {
	Distinct, Repeats int64
	// Repeated has some of the keys that came most often, each with how often.
	Repeated [][]*string
}

// ReadKeys returns those of a run whose task CountsKeys, with so many repeated ones.
func ReadKeys(ctx context.Context, q Querier, run int64, examples int) (k Keys, err error) {
	err = q.QueryRow(ctx, `with keys as (select key, count(*) n from `+lastReceipts+`, unnest(keys) key group by key)
		select count(*), coalesce(sum(n - 1), 0),
			(select json_agg(array[left(key, 200), n::text]) from (select * from keys where n > 1 order by n desc, key limit $2) k)
		from keys`, run, examples).Scan(&k.Distinct, &k.Repeats, &k.Repeated)
	return k, err
}

// extents are the measures of how much of its source the run r set out to read.
var extents = map[sluicev1.Check_Reach]string{
	sluicev1.Check_REACH_ALL:    `1`,
	sluicev1.Check_REACH_RANGE:  rangeSeconds,
	sluicev1.Check_REACH_ONWARD: rangeSeconds,
	sluicev1.Check_REACH_NEWEST: rangeSeconds,
	sluicev1.Check_REACH_PART:   `(select sum(coalesce(jsonb_array_length(work->'each'), 1)) from sluice.segments where run_id = r.id)`,
}

const rangeSeconds = `extract(epoch from r.range_to - r.range_from)`

// UsualRecords returns how many records a run should have read, going by the
// median of the task's successes, or nil if there is none to go by. They are
// counted back from the last of them, so that a long hold does not outlast them.
func UsualRecords(ctx context.Context, q Querier, run *Run, reach sluicev1.Check_Reach, over time.Duration) (usual *float64, err error) {
	extent := "nullif(" + extents[reach] + ", 0)::float8"
	err = q.QueryRow(ctx, `
		with good as not materialized (
			select * from sluice.runs where task_id = $2 and id <> $1 and status = 'succeeded' and records is not null and not options ? 'replay')
		select (select `+extent+` from sluice.runs r where id = $1) * percentile_cont(0.5) within group (order by records / `+extent+`)
		from good r where closed_at >= (select max(closed_at) from good) - $3::interval`, run.ID, run.Task, over).Scan(&usual)
	return usual, err
}

// FailsCheck is the reason given to a record that a check rejects.
func FailsCheck(c *sluicev1.Check) string { return `it fails the check "` + c.GetName() + `"` }

// RejectedBy counts the records that a run last rejected for a reason, and returns some, each with its key.
func RejectedBy(ctx context.Context, q Querier, run *Run, reason string, examples int) (count int64, records [][]*string, err error) {
	err = q.QueryRow(ctx, `with rejected as (select key, content from sluice.rejects where (task_id, run_id, column_name) = ($1, $2, '') and reason = $3)
		select count(*), (select json_agg(array[left(key, 200), left(convert_from(content, 'UTF8'), 1000)]) from (select * from rejected order by key limit $4) k) from rejected`,
		run.Task, run.ID, reason, examples).Scan(&count, &records)
	return count, records, err
}

// UnkeyedRejects counts the records without a key that a task has rejected, as far as they are kept.
func UnkeyedRejects(ctx context.Context, q Querier, task int32) (count int64, err error) {
	err = q.QueryRow(ctx, `select count(*) from sluice.rejects where (task_id, column_name, key) = ($1, '', '')`, task).Scan(&count)
	return count, err
}
