package store

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/proto/sluicev1"
)

// Counts say what became of records. Fetched is the sum of the five that follow it.
type Counts struct {
	Fetched   int64 `json:"fetched"`
	Inserted  int64 `json:"inserted"`
	Updated   int64 `json:"updated"`
	Unchanged int64 `json:"unchanged"`
	// Skipped are repeats, and older sightings of a key.
	Skipped  int64 `json:"skipped"`
	Rejected int64 `json:"rejected"`
	Deleted  int64 `json:"deleted"`
}

// Witness is the text of some columns of a row that was written. If that row
// is not found later, committed rows have vanished.
type Witness map[string]string

// Receipt is the proof that a batch was committed, and what it did.
type Receipt struct {
	Counts
	// Unkeyed is how many of the rejected records had no readable key.
	Unkeyed  int
	Witness  Witness
	Warnings []string
	Rejects  []Reject
	// Keys are those of its records, if the task CountsKeys.
	Keys []string
}

// Reject is a record that did not load, or a value that did not fit.
type Reject struct {
	// Hash is the record's.
	Hash []byte
	// Column is empty when the whole record was rejected.
	Column  string
	Key     string
	Reason  string
	Content []byte
}

// QueueAdmit adds the statements that open the transaction of some batches of
// one run. They keep it from closing, and set wanted unless it has closed
// already or one of the batches has its receipt.
func QueueAdmit(to *pgx.Batch, wanted *bool, batches ...*sluicev1.Batch) {
	run := batches[0].GetPlace()
	var wants []string
	for _, b := range batches {
		p := b.GetPlace()
		wants = append(wants, fmt.Sprintf("sluice.wants($1, $2, %d, %d, %d, %d)", p.GetSegment(), p.GetAttempt(), p.GetPage(), b.GetNumber()))
	}
	to.Queue(LockRun.Share(run.GetRun()))
	to.Queue("select "+strings.Join(wants, " and "), run.GetRun(), time.UnixMicro(run.GetRunStart())).
		QueryRow(func(row pgx.Row) error { return row.Scan(wanted) })
}

// QueueReceipt adds the statements that record a batch. They fail as a
// SecondReceipt if a second delivery of it has committed meanwhile.
func QueueReceipt(to *pgx.Batch, b *sluicev1.Batch, r Receipt) {
	p, fetchedAt := b.GetPlace(), time.UnixMicro(b.GetOrigin().GetFetchedAt())
	to.Queue(`insert into sluice.receipts values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, nullif($14::jsonb, 'null'), $15, nullif($16::text[], '{}'))`,
		p.GetRun(), p.GetSegment(), p.GetAttempt(), p.GetPage(), b.GetNumber(), b.GetCount(), fetchedAt,
		r.Inserted, r.Updated, r.Unchanged, r.Skipped, r.Rejected, r.Unkeyed, JSON(r.Witness), texts(r.Warnings), texts(r.Keys))
	if len(r.Rejects) == 0 {
		return
	}
	// One order for all loaders, and no row twice in a statement.
	order := func(a, b Reject) int { return cmp.Or(bytes.Compare(a.Hash, b.Hash), cmp.Compare(a.Column, b.Column)) }
	slices.SortFunc(r.Rejects, order)
	var hashes, contents [][]byte
	var columns, keys, reasons []string
	for _, reject := range slices.CompactFunc(r.Rejects, func(a, b Reject) bool { return order(a, b) == 0 }) {
		hashes, contents = append(hashes, list(reject.Hash)), append(contents, list(reject.Content))
		columns, keys, reasons = append(columns, reject.Column), append(keys, Text(reject.Key)), append(reasons, Text(reject.Reason))
	}
	to.Queue(`insert into sluice.rejects (task_id, run_id, fetched_at, hash, column_name, key, reason, content)
		select r.task_id, r.id, $2, u.* from sluice.runs r, unnest($3::bytea[], $4::text[], $5::text[], $6::text[], $7::bytea[]) u
		where r.id = $1
		on conflict (task_id, hash, column_name) do update set (run_id, fetched_at, reason, content, seen_at) =
			(excluded.run_id, excluded.fetched_at, excluded.reason, excluded.content, now())`,
		p.GetRun(), fetchedAt, hashes, columns, keys, reasons, contents)
}
