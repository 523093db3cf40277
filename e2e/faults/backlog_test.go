package faults

import (
	"testing"
	"time"

	"github.com/sluice/sluice/e2e/rig"
)

const (
	batchesCommitted = "sluice_batch_seconds_count"
	residentMemory   = "process_resident_memory_bytes"

	// What a fetcher may have published for a task that is not yet committed, and the least that a page counts for.
	allowance, leastPage = 64 << 20, 128 << 10
)

func TestLoadersAddedToABacklogEachCommitBatches(t *testing.T) {
	t.Parallel()
	const pages = 300
	orders := newList(pages)
	f := newFleet(t, serveLists(t, map[string]*list{"/orders": orders})+"  orders: {path: /orders}\n")
	f.start(programs...)
	first := f.all("loader")[0]
	first.toDB.Delay(100 * time.Millisecond)
	f.ask()
	orders.awaitRequests(t, pages)
	first.reaches(batchesCommitted, 1)

	for range 2 {
		added := f.add("loader")
		added.toDB.Delay(20 * time.Millisecond)
		added.launch()
	}
	for _, loader := range f.all("loader") {
		loader.reaches(batchesCommitted, 3)
	}
	for _, loader := range f.all("loader") {
		loader.toDB.Delay(0)
	}
	rig.Until(t, f.idle)
	f.wantRows("orders", pages*perPage)
	f.wantRows("sluice.runs where status = 'succeeded' and inserted = (select count(*) from orders) and updated + unchanged + skipped = 0", 1)
}

func TestGuarantee9_AStalledTableStopsItsFetcherAndNothingElse(t *testing.T) {
	t.Parallel()
	const (
		pageBytes = 512 << 10
		allowed   = allowance / pageBytes
		// ahead allows for pages that were asked for and wait to be published.
		ahead = 16
	)
	large, small := newList(1), newList(2)
	large.padding = pageBytes / perPage
	f := newFleet(t, serveLists(t, map[string]*list{"/large": large, "/small": small})+"  large: {path: /large}\n  small: {path: /small}\n")
	f.start(programs...)
	f.sync()

	stall, err := f.db.Begin(t.Context())
	must(t, err)
	defer func() { _ = stall.Rollback(t.Context()) }()
	_, err = stall.Exec(t.Context(), "lock table large in exclusive mode")
	must(t, err)
	large.requests.Store(0)
	large.pages.Store(1_000_000)
	f.ask("large")
	large.awaitRequests(t, allowed-1)

	f.sync("small")
	before := map[*service]float64{}
	for _, s := range f.services {
		before[s] = s.metric(residentMemory)
	}
	// That nothing happens can only be seen over time. This is long enough for every retry to have come round.
	for began := time.Now(); time.Since(began) < 4*time.Second; {
		small.pages.Add(1)
		f.sync("small")
	}
	f.wantRows("small", int(small.pages.Load())*perPage)
	if asked := large.requests.Load(); asked > allowed+ahead {
		t.Errorf("the fetcher asked for %d pages while none could be written; its allowance is %d", asked, allowed)
	}
	for _, s := range f.services {
		if now := s.metric(residentMemory); now > before[s]+allowance/2 || now > 4*allowance {
			t.Errorf("%s went from %.0f to %.0f MB during the stall", s.name, before[s]/1e6, now/1e6)
		}
	}

	const pages = allowed + 2*ahead
	large.pages.Store(pages)
	must(t, stall.Rollback(t.Context()))
	rig.Until(t, f.idle)
	f.wantRows("large", pages*perPage)
	f.wantRows("sluice.runs where status <> 'succeeded'", 0)
}

// The backfill has years of windows, and would take every worker of the fetcher if it could.
func TestGuarantee9_ABackfillDoesNotStarveOtherTasks(t *testing.T) {
	t.Parallel()
	const allowed = allowance / leastPage
	history, small := newList(5), newList(1)
	f := newFleet(t, serveLists(t, map[string]*list{"/history": history, "/small": small})+`  small: {path: /small}
  history:
    path: /history
    concurrency: 256
    sync: window
    time: {from_param: from, to_param: to, format: unix, start: 2015-01-01, step: 1d}
`)
	f.start(programs...)
	loader := f.all("loader")[0]
	loader.toDB.Delay(2 * time.Millisecond)
	f.ask("history")
	history.awaitRequests(t, 2*allowed)

	before := loader.metric(batchesCommitted)
	f.sync("small")
	if waited := loader.metric(batchesCommitted) - before; waited > 3*allowed {
		t.Errorf("the small task waited for %.0f batches of the backfill; its allowance is %d", waited, allowed)
	}
	f.wantRows("small", perPage)
	f.wantRows("sluice.runs where status = 'open'", 1)
}
