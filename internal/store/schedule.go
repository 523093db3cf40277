package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Alarm is one schedule of one task.
type Alarm struct {
	Task   int32
	Rescan bool
	// Next returns the first time after t at which it fires.
	Next func(t time.Time) time.Time
	// Followers are descendants with no schedule of their own, parents first.
	Followers []int32
}

func (a Alarm) reason() string {
	if a.Rescan {
		return "rescan"
	}
	return "schedule"
}

// Ring requests a run for each alarm that is due, and returns how many were.
// An alarm fires once however many fetchers call this and however many of its
// times were missed, and a task never has two requests waiting for one alarm.
// The alarms must be all that the tasks have, given parents first.
func (db *DB) Ring(ctx context.Context, tasks []int32, alarms []Alarm) (fired int, err error) {
	type key struct {
		task   int32
		reason string
	}
	type row struct {
		Task                int32
		Reason              string
		FiredAt, DueAt, Now Time
	}
	rows, err := all[row](ctx, db, `select task_id, reason, fired_at, due_at, now() from sluice.schedules`)
	if err != nil {
		return 0, err
	}
	known := make(map[key]row, len(rows))
	for _, r := range rows {
		known[key{r.Task, r.Reason}] = r
	}
	batch := &pgx.Batch{}
	for _, a := range alarms {
		r, ok := known[key{a.Task, a.reason()}]
		switch due := a.Next(r.FiredAt.Time); {
		case !ok:
			batch.Queue(`insert into sluice.schedules values ($1, $2, now()) on conflict do nothing`, a.Task, a.reason())
		case !due.IsZero() && !due.After(r.Now.Time):
			fired++
			batch.Queue(fire, a.Task, a.reason(), r.FiredAt, r.Now, Time{a.Next(r.Now.Time)}, list(a.Followers), JSON(Options{Rescan: a.Rescan}))
		case !due.Equal(r.DueAt.Time):
			batch.Queue(`update sluice.schedules set due_at = $3 where (task_id, reason) = ($1, $2)`, a.Task, a.reason(), Time{due})
		}
	}
	if err := db.SendBatch(ctx, batch).Close(); err != nil {
		return 0, err
	}
	return fired, db.silence(ctx, tasks, alarms)
}

// silence ends what is left of the alarms that tasks no longer have: their next
// time, and their retries. It is no more than that, since during a rollout
// another fetcher may have them still.
func (db *DB) silence(ctx context.Context, tasks []int32, alarms []Alarm) error {
	var ids []int32
	var reasons []string
	var own []bool
	for _, a := range alarms {
		for _, id := range append([]int32{a.Task}, a.Followers...) {
			ids, reasons, own = append(ids, id), append(reasons, a.reason()), append(own, id == a.Task)
		}
	}
	_, err := db.Exec(ctx, `
		with alarms (id, reason, own) as (select * from unnest($2::int[], $3::text[], $4::boolean[])), undue as (
			update sluice.schedules set due_at = null
			where task_id = any ($1::int[]) and due_at is not null and (task_id, reason) not in (select id, reason from alarms where own)
		)
		update sluice.requests set done = true
		where task_id = any ($1::int[]) and not done and reason <> 'asked' and failures > 0 and (task_id, reason) not in (select id, reason from alarms)`,
		list(tasks), list(ids), list(reasons), list(own))
	return err
}

// fire does nothing if another fetcher has moved fired_at. A request that is
// waiting to be tried again is brought forward instead of joined by another.
const fire = `
	with won as (
		update sluice.schedules set fired_at = $4, due_at = $5 where (task_id, reason, fired_at) = ($1, $2, $3) returning task_id
	), wanted as (
		select t.id, t.n from won, unnest(won.task_id || $6::int[]) with ordinality t (id, n)
	), waiting as (
		update sluice.requests q set not_before = least(not_before, now())
		where task_id in (select id from wanted) and reason = $2 and not done
			and not exists (select from sluice.runs r where r.task_id = q.task_id and r.status = 'open' and r.request_id = q.id and q.failures = 0)
		returning task_id
	)
	insert into sluice.requests (task_id, reason, options)
	select id, $2, $7::jsonb from wanted where id not in (select task_id from waiting) order by n`
