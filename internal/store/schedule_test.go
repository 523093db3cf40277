package store

import (
	"testing"
	"time"

	"github.com/sluice/sluice/internal/testbed"
)

func TestARemovedScheduleIsNeitherDueNorTriedAgain(t *testing.T) {
	ctx := t.Context()
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := Open(ctx, testbed.Database(t), 1)
	must(db, err)
	defer db.Close()
	ids, err := db.Declare(ctx, []Declaration{{Name: "removed"}, {Name: "kept"}, {Name: "follower"}, {Name: "elsewhere"}})
	must(ids, err)
	hourly := func(at time.Time) time.Time { return at.Add(time.Hour) }
	alarms := []Alarm{{Task: ids[0], Next: hourly}, {Task: ids[1], Next: hourly, Followers: ids[2:3]}, {Task: ids[3], Next: hourly}}
	must(db.Ring(ctx, ids, alarms))
	must(db.Exec(ctx, `update sluice.schedules set fired_at = now() - interval '1 day'`))
	must(db.Ring(ctx, ids, alarms))
	must(db.Exec(ctx, `update sluice.requests set failures = 1`))

	must(db.Ring(ctx, ids[:3], alarms[1:2]))
	var due, waiting string
	must(nil, db.QueryRow(ctx, `select
		string_agg(name, ' ' order by id) filter (where id in (select task_id from sluice.schedules where due_at is not null)),
		string_agg(name, ' ' order by id) filter (where id in (select task_id from sluice.requests where not done))
		from sluice.tasks`).Scan(&due, &waiting))
	if due != "kept elsewhere" || waiting != "kept follower elsewhere" {
		t.Errorf("due are %q, and waiting %q", due, waiting)
	}
}
