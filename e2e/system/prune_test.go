package system

import (
	"testing"
	"time"

	"github.com/sluice/sluice/internal/store"
)

func TestGuarantee9_PruningKeepsWhatAReplayNeeds(t *testing.T) {
	w := newWorld(t)
	w.task("deletes: all")
	w.has(append(ids(1, 3), `{"no": "key"}`)...)
	w.run().did("inserted=3 rejected=1")
	w.has(ids(1, 2)...)
	w.run().did("unchanged=2 deleted=1")
	w.runWith(store.Options{NoDeletes: true}).did("unchanged=2")
	w.sql(`update sluice.runs set closed_at = closed_at - interval '90 days'; update sluice.rejects set seen_at = seen_at - interval '90 days'`)
	const kept = `select (select count(*) from sluice.runs), (select count(*) from sluice.sweeps),
		(select count(*) from sluice.rejects), (select count(*) from sluice.receipts)`

	w.must(w.db.Prune(t.Context(), "old", time.Now().AddDate(0, 0, -90)))
	w.must(w.db.Prune(t.Context(), "empty", time.Time{}))
	w.expect(kept, "3|2|1|0")
	w.sql("truncate t")
	w.replayAll().succeeds()
	w.live("1 2")

	w.sql(`update sluice.rejects set seen_at = seen_at - interval '90 days'`)
	w.must(w.db.Prune(t.Context(), "old", time.Now()))
	w.expect(kept, "1|0|0|0")

	w.sql(`update sluice.queues set seen_at = now() - interval '31 days' where id = 'old'`)
	w.must(w.db.Prune(t.Context(), "empty", time.Time{}))
	w.expect("select id from sluice.queues where id in ('old', 'empty')", "empty")
}
