package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/source"
)

// readsFiles is true if the run $1 does. Its segments fail each for a reason of its own, so none stops the others.
const readsFiles = `exists (select from sluice.runs where id = $1 and request->>'method' = 'READ')`

// Recall returns what a task's source has noted. It first forgets how far the
// source has read, where the rows have since vanished, and reports whether it
// did. It must come before [Cursor], which clears the sign that they have.
func Recall(ctx context.Context, tx pgx.Tx, task int32) (facts source.Facts, rewound bool, err error) {
	facts.Memos, facts.Reached = source.Memos{}, source.Memos{}
	batch := &pgx.Batch{}
	batch.Queue(`with lost as (
			delete from sluice.memos m using sluice.tasks t join sluice.tables b on b.id = t.table_id
			where t.id = $1 and m.task_id = $1 and m.reached and (m.noted_at >= t.rewind or m.read_at < b.emptied_at) returning 1)
		select exists (select from lost), exists (select from sluice.sweeps where run_id = (
			select max(id) from sluice.runs where task_id = $1 and segments > 0 and not options ? 'replay'))`, task).
		QueryRow(func(row pgx.Row) error { return row.Scan(&rewound, &facts.Swept) })
	batch.Queue(`select reached, name, value::text from sluice.memos where task_id = $1`, task).Query(func(rows pgx.Rows) error {
		var reached bool
		var name, value string
		_, err := pgx.ForEachRow(rows, []any{&reached, &name, &value}, func() error {
			if reached {
				facts.Reached[name] = json.RawMessage(value)
			} else {
				facts.Memos[name] = json.RawMessage(value)
			}
			return nil
		})
		return err
	})
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return facts, false, fmt.Errorf("recall what was read: %w", err)
	}
	return facts, rewound, nil
}

// Note keeps a plan's memos. Forgetting a name also forgets what was reached under it.
func Note(ctx context.Context, tx pgx.Tx, task int32, memos source.Memos) error {
	if len(memos) == 0 {
		return nil
	}
	_, err := tx.Exec(ctx, `with new as (select * from json_each($2::json)),
		forgotten as (delete from sluice.memos where task_id = $1 and name in (select key from new where value::text = 'null'))
		insert into sluice.memos (task_id, reached, name, value) select $1, false, * from new where value::text <> 'null'
		on conflict (task_id, reached, name) do update set value = excluded.value`, task, JSON(memos))
	return err
}

// queuePending adds the statement that holds what an attempt reached until its run closes.
func queuePending(to *pgx.Batch, a Attempt, r Reading) {
	if len(r.Reached) > 0 {
		to.Queue(`insert into sluice.pending_memos values ($1, $2, $3, $4, $5::json) on conflict do nothing`,
			a.Run, a.Segment, a.Number, r.Pages, JSON(r.Reached))
	}
}

// queueReached adds the statement that keeps what a closing run's committed
// attempts reached. A run that failed for good, as when all its records were
// rejected, keeps nothing, so that the next one meets the same records.
func queueReached(to *pgx.Batch, run *Run, v Verdict) {
	to.Queue(`with pending as (delete from sluice.pending_memos where run_id = $1 returning *)
		insert into sluice.memos select $2, true, m.key, m.value, s.attempt_at, clock_timestamp()
		from pending p join sluice.segments s using (run_id, number, attempt, pages), json_each(p.memos) m
		where $3 and s.state in ('read', 'failed') and `+committed+`
		on conflict (task_id, reached, name) do update set (value, read_at, noted_at) = (excluded.value, excluded.read_at, excluded.noted_at)`,
		run.ID, run.Task, v.Status != StatusFailed || v.Resumable)
}
