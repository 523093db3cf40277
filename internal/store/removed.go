package store

import (
	"context"
	"errors"
	"time"
)

// Removed is a task that has been taken out of its pipeline's file.
type Removed struct {
	ID       int32
	Pipeline string
}

// DropRemoved ends the requests and open runs that services were left with when
// a task was taken out of its file. It returns those that have a run to follow up.
//
// served are the tasks of the calling service. Another task of their pipelines
// is removed once no service has it. One that has only just gone quiet may be
// cut off in a rollout, and still counts.
func (db *DB) DropRemoved(ctx context.Context, served []int32) (unfollowed []Removed, err error) {
	runs, err := all[struct {
		Removed
		Run  int64
		Open bool
	}](ctx, db, `
		with removed as (
			select id, pipeline from sluice.tasks t
			where pipeline in (select pipeline from sluice.tasks where id = any ($1::int[])) and id <> all ($1::int[])
				and not exists (select from sluice.fetchers f where f.service and f.alive_until > now() - interval '1 minute' and t.id = any (f.tasks))
		), dropped as (
			update sluice.requests set done = true where task_id in (select id from removed) and not done and owner is null
		)
		select t.id, t.pipeline, r.id, r.status = 'open' from removed t join sluice.runs r on r.task_id = t.id
		where r.owner is null and (r.status = 'open' or r.step <> '')`, list(served))
	for _, r := range runs {
		if r.Open {
			err = errors.Join(err, db.Fail(ctx, r.Run, time.Time{}, "interrupted: the task was taken out of its pipeline's file"))
		} else {
			unfollowed = append(unfollowed, r.Removed)
		}
	}
	return unfollowed, err
}
