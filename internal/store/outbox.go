package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/pipeline"
)

// Alert is one piece of news. Its JSON is what a webhook is sent.
type Alert struct {
	// ID is the same each time that the alert is sent.
	ID       string         `json:"id"`
	Event    pipeline.Event `json:"event"`
	Pipeline string         `json:"pipeline"`
	// One of Task and Model is set.
	Task  string `json:"task,omitempty"`
	Model string `json:"model,omitempty"`
	Run   int64  `json:"run,omitempty"`
	Cause string `json:"cause,omitempty"`
	// Command is the one to run next.
	Command string    `json:"command,omitempty"`
	At      time.Time `json:"at"`
}

// QueueAlert adds the statements that put an alert in a receiver's outbox. A
// success takes the place of an earlier one that is still waiting.
func QueueAlert(to *pgx.Batch, receiver string, a Alert) {
	if a.Event == pipeline.EventSucceeded {
		to.Queue(`delete from sluice.outbox where (pipeline, receiver) = ($1, $2) and leased_until < now()
			and alert->>'event' = $3 and concat(alert->>'task', alert->>'model') = $4`, a.Pipeline, receiver, string(a.Event), a.Task+a.Model)
	}
	to.Queue(`insert into sluice.outbox (pipeline, receiver, alert) values ($1, $2, $3::jsonb)`, a.Pipeline, receiver, JSON(a))
}

// Unsent is what waits for one receiver.
type Unsent struct {
	Receiver string
	Alerts   int
	Since    time.Time
	// Error is why the last try failed.
	Error string
}

// Unsent sums up a pipeline's outbox.
func (db *DB) Unsent(ctx context.Context, pipeline string) ([]Unsent, error) {
	return all[Unsent](ctx, db, `select receiver, count(*), min(raised_at), (array_agg(error order by id))[1]
		from sluice.outbox where pipeline = $1 group by 1 order by 1`, pipeline)
}

// Expire drops a pipeline's alerts that have waited longer than age, and returns how many.
func (db *DB) Expire(ctx context.Context, pipeline string, age time.Duration) (int64, error) {
	tag, err := db.Exec(ctx, `delete from sluice.outbox where pipeline = $1 and raised_at < now() - $2::interval`, pipeline, age)
	return tag.RowsAffected(), err
}

// Box is one receiver's part of the outbox.
type Box struct {
	Pipeline, Receiver string
	// Address tells the receiver's URL from others. It takes Posts in any Period.
	Address uint32
	Posts   int
	Period  time.Duration
}

// Letter is an alert in a Box.
type Letter struct {
	ID    int64
	Alert Alert
	// Failures counts its tries so far.
	Failures int
}

// Take leases the oldest letters of a box, at most limit, and counts one post
// against its rate. If none may go now it returns how long to wait, which is
// zero if the box is empty. early cuts short the pause after a failed try.
//
// A letter waits for all those before it, so a recovery never overtakes its trouble.
func (db *DB) Take(ctx context.Context, b Box, limit int, lease time.Duration, early bool) (letters []Letter, wait time.Duration, err error) {
	err = db.InTx(ctx, func(tx pgx.Tx) error {
		if err := LockAlerts(ctx, tx, b.Pipeline); err != nil {
			return err
		}
		var waiting bool
		err := tx.QueryRow(ctx, `
			with head as (select * from sluice.outbox where (pipeline, receiver) = ($1, $2) order by id limit 1)
			insert into sluice.posts as p values ($3) on conflict (address) do update set address = $3
			returning exists (select from head), greatest(p.made_at[$4::int] + $5::interval, p.blocked_until, now(),
				(select greatest(leased_until, case when not $6 then due_at end) from head)) - now()`,
			b.Pipeline, b.Receiver, b.Address, b.Posts, b.Period, early).Scan(&waiting, &wait)
		if !waiting {
			wait = 0
		}
		if err != nil || !waiting || wait > 0 {
			return err
		}
		letters, err = all[Letter](ctx, tx, `
			with posted as (update sluice.posts set made_at = (clock_timestamp() || made_at)[:$4::int] where address = $3),
			taken as (
				update sluice.outbox set leased_until = clock_timestamp() + $6::interval
				where id in (select id from sluice.outbox where (pipeline, receiver) = ($1, $2) order by id limit $5) returning id, alert, failures)
			select * from taken order by id`, b.Pipeline, b.Receiver, b.Address, b.Posts, limit, lease)
		return err
	})
	return letters, wait, err
}

// Setback is why letters were not taken, and when to try them again.
type Setback struct {
	Error string
	Pause time.Duration
	// Block is how long the receiver has asked to be left alone.
	Block time.Duration
}

// Settle ends the leases of letters. The first done of them leave the outbox,
// and the rest wait. If none is done, the setback is noted on the first.
func (db *DB) Settle(ctx context.Context, b Box, letters []Letter, done int, s Setback) error {
	ids := make([]int64, len(letters))
	for i, letter := range letters {
		ids[i] = letter.ID
	}
	batch := &pgx.Batch{}
	batch.Queue(`delete from sluice.outbox where id = any ($1::bigint[])`, ids[:done])
	batch.Queue(`update sluice.outbox set leased_until = '-infinity' where id = any ($1::bigint[])`, ids[done:])
	batch.Queue(`update sluice.outbox set failures = failures + 1, error = $2, due_at = now() + $3::interval where id = $1`, ids[0], Text(s.Error), s.Pause)
	batch.Queue(`update sluice.posts set blocked_until = now() + $2::interval where address = $1 and $2::interval > '0'`, b.Address, s.Block)
	return db.SendBatch(ctx, batch).Close()
}
