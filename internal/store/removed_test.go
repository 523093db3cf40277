package store

import (
	"slices"
	"testing"

	"github.com/sluice/sluice/internal/testbed"
)

func TestOnlyTheWorkOfARemovedTaskIsDropped(t *testing.T) {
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
	ids, err := db.Declare(ctx, []Declaration{{Name: "kept"}, {Name: "removed"}, {Name: "in a newer file"}, {Pipeline: "unserved", Name: "t"}})
	must(ids, err)
	must(db.Heartbeat(ctx, Fetcher{ID: "newer", Service: true, Tasks: ids[2:3]}, nil))
	must(db.Exec(ctx, `update sluice.fetchers set alive_until = now() - interval '1 second'`))
	ofServices, err := db.Ask(ctx, ids, Options{}, "")
	must(ofServices, err)
	ofCommand, err := db.Ask(ctx, ids, Options{}, "command")
	must(ofCommand, err)
	must(db.Exec(ctx, `insert into sluice.runs (task_id, request_id, queue, status, step, options, settings, fingerprint, request, started_at, cursor_rule, segments)
		select id, 0, '', 'succeeded', 'checks', '{}', '', '', '{}', now(), '', 0 from sluice.tasks`))

	unfollowed, err := db.DropRemoved(ctx, ids[:1])
	must(unfollowed, err)
	p, err := db.Progress(ctx, append(ofServices, ofCommand...))
	must(p, err)
	if !slices.Equal(p.Dropped, []string{"removed"}) || !slices.Equal(unfollowed, []Removed{{ID: ids[1]}}) {
		t.Errorf("dropped the requests of %q, and left %v to follow up", p.Dropped, unfollowed)
	}
}
