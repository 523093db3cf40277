package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Standing is how a task or a model is doing, and what has been told of that.
type Standing struct {
	Name  string
	Model bool
	// Status is that of its last run or build, which ended at At. It is empty
	// when that says nothing yet, or was stopped by someone.
	Status Status
	At     Time
	Run    int64
	Replay bool
	// Cause is the error, or why it is held.
	Cause string
	// Checks are those that hold it. Approvable reports that approve can release it.
	Checks     Findings
	Approvable bool

	SucceededAt, ChangedAt Time
	// ActiveAt is the last sign of life from its open run, if it has one.
	ActiveAt Time
	Now      time.Time
	Told
}

// Told is what receivers have been told about a task or a model.
type Told struct {
	// Since is when it was first looked at; zero if it never was.
	Since Time
	// Troubles holds when each began.
	Troubles map[string]time.Time
	// Success is the last one that was passed on.
	Success Time
}

// Standings reports on a pipeline's tasks and models. ChangedAt costs a search,
// so only the tasks named in changes get one.
func Standings(ctx context.Context, q Querier, pipeline string, changes []string) ([]Standing, error) {
	standings, err := all[Standing](ctx, q, `
		select s.*, now(), w.since, coalesce(w.troubles, '{}'), w.succeeded_at
		from (`+taskStandings+` union all `+modelStandings+`) s left join sluice.watched w on (w.pipeline, w.name) = ($1, s.name)`, pipeline, list(changes))
	for i := range standings {
		if s := &standings[i]; s.Status == StatusHeld {
			s.Checks = s.Checks.Holding()
			s.Cause = sentence(s.Cause, s.Checks.String())
		}
	}
	return standings, err
}

const modelStandings = `
	select name, true, case build->>'status' when 'built' then 'succeeded' else coalesce(build->>'status', '') end,
		tried_at, coalesce(run_id, 0), false, case build->>'status' when 'failed' then build->>'reason' else '' end,
		coalesce(build->'checks', '[]'), true, built_at, null, null
	from sluice.models where pipeline = $1 and position is not null`

// taskStandings goes by when runs closed, since a resumed run keeps its id. The
// success of one says nothing until the run that catches up has closed too.
const taskStandings = `
	select t.name, false,
		case when r.step <> '' or r.error ~ '^(cancelled|interrupted)' or r.status = 'succeeded' and r.resumed
			and exists (select from sluice.requests where id = r.request_id and not done) then '' else coalesce(r.status, '') end,
		r.closed_at, coalesce(r.id, 0), coalesce(r.options ? 'replay', false), concat(r.error, r.hold),
		coalesce(r.checks, '[]'), coalesce(r.held_rows > 0 or r.hold = '', false), t.succeeded_at,
		(select closed_at from sluice.runs where t.name = any ($2::text[]) and task_id = t.id and inserted + updated + deleted > 0 order by id desc limit 1),
		(select t.clock from sluice.runs where task_id = t.id and status = 'open')
	from sluice.tasks t left join lateral (
		select * from sluice.runs where task_id = t.id and closed_at is not null order by closed_at desc limit 1) r on true
	where t.pipeline = $1`

// lockAlerts is held, on the hash of a pipeline's name, to change what has been told or to take alerts from the outbox.
const lockAlerts = lockMigrations + 0x40

// LockAlerts holds off others who would raise or take a pipeline's alerts, until tx ends.
func LockAlerts(ctx context.Context, tx pgx.Tx, pipeline string) error {
	_, err := tx.Exec(ctx, `select pg_advisory_xact_lock($1::int, hashtext($2))`, int32(lockAlerts), pipeline)
	return err
}

// QueueTold adds the statement that notes what has been told.
func QueueTold(to *pgx.Batch, pipeline, name string, told Told) {
	to.Queue(`insert into sluice.watched values ($1, $2, $3, $4::jsonb, $5)
		on conflict (pipeline, name) do update set (troubles, succeeded_at) = (excluded.troubles, excluded.succeeded_at)`,
		pipeline, name, told.Since, JSON(told.Troubles), told.Success)
}
