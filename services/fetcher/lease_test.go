package fetcher

import (
	"log/slog"
	"slices"
	"sync"
	"testing"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestAnEarlierHeartbeatDoesNotUndoAChangedFile(t *testing.T) {
	ctx, log := t.Context(), slog.New(slog.DiscardHandler)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := store.Open(ctx, testbed.Database(t), 10)
	must(err)
	defer db.Close()
	q, err := queue.Connect(ctx, queue.Config{URL: testbed.NATS(t), Database: db.ID, KeepBytes: 1 << 20, Log: log})
	must(err)
	defer q.Close()
	f, err := join(ctx, Config{DB: db, Queue: q, Log: log}, true)
	must(err)

	for id := range int32(200) {
		var earlier sync.WaitGroup
		begun := make(chan struct{})
		for range 4 {
			earlier.Go(func() {
				begun <- struct{}{}
				if err := f.heartbeat(ctx); err != nil {
					t.Error(err)
				}
			})
		}
		for range 4 {
			<-begun
		}
		f.catalog.Store(&catalog{files: []*file{{tasks: []*task{{Task: &pipeline.Task{}, id: id}}}}})
		must(f.heartbeat(ctx))
		earlier.Wait()
		var served []int32
		must(db.QueryRow(ctx, "select tasks from sluice.fetchers").Scan(&served))
		if !slices.Equal(served, []int32{id}) {
			t.Fatalf("the fetcher is said to serve %v, want [%d]", served, id)
		}
	}
}
