package queue

import (
	"context"
	"testing"

	"github.com/sluice/sluice/proto/sluicev1"
)

func TestWaitingFollowsAMessageToItsLastAck(t *testing.T) {
	t.Parallel()
	for _, mode := range []sluicev1.Mode{sluicev1.Mode_MODE_LIVE, sluicev1.Mode_MODE_REPLAY} {
		q := fresh(t)
		waiting := func(task string) bool { return ok(q.Waiting(t.Context(), "shop", task)) }
		expect := func(stage string, pages, batches int64) {
			t.Helper()
			eventually(t, stage, func() bool { b := backlog(t, q); return b.Pages == pages && b.Batches == batches })
			if got, want := waiting("t"), pages+batches > 0; got != want || waiting("other") {
				t.Fatalf("%v, %s: waiting is %t, and for another task %t", mode, stage, got, waiting("other"))
			}
		}
		expect("nothing is published", 0, 0)

		p := page("t", 0)
		p.Mode = mode
		must(t, q.PublishPage(t.Context(), p))
		expect("the page is published", 1, 0)

		taken, release := make(chan struct{}), make(chan struct{})
		start(t, q.ConsumePages, 1, func(ctx context.Context, p *sluicev1.Page) error {
			taken <- struct{}{}
			<-release
			return q.publishBatch(ctx, batchOf(p), nil)
		})
		receive(t, taken)
		expect("the page is in hand", 1, 0)
		release <- struct{}{}
		expect("the batch is published", 0, 1)

		start(t, q.consumeSingly, 1, func(context.Context, *sluicev1.Batch) error { taken <- struct{}{}; <-release; return nil })
		receive(t, taken)
		expect("the batch is in hand", 0, 1)
		release <- struct{}{}
		eventually(t, "nothing waits", func() bool { return !waiting("t") })
	}
}

func TestAnEvictedPageNoLongerWaits(t *testing.T) {
	t.Parallel()
	q := connect(t, Config{URL: fresh(t).config.URL, KeepBytes: 1 << 20})
	must(t, q.PublishPage(t.Context(), page("evicted", 0)))
	for n := range 4 {
		must(t, q.PublishPage(t.Context(), noisy(n, 300<<10)))
	}
	if ok(q.Waiting(t.Context(), "shop", "evicted")) || !ok(q.Waiting(t.Context(), "shop", "t")) {
		t.Fatal("only the pages that are still stored should wait")
	}
}
