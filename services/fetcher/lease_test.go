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

// connected returns a fetcher's surroundings: a database and a queue of its own.
func connected(t *testing.T) Config {
	t.Helper()
	db, err := store.Open(t.Context(), testbed.Database(t), 10)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	q, err := queue.Connect(t.Context(), queue.Config{URL: testbed.NATS(t), Database: db.ID, KeepBytes: 1 << 20})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(q.Close)
	return Config{DB: db, Queue: q, Log: slog.New(slog.DiscardHandler)}
}

func TestAnEarlierHeartbeatDoesNotUndoAChangedFile(t *testing.T) {
	ctx, config := t.Context(), connected(t)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	f, err := join(ctx, config, true)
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
		must(config.DB.QueryRow(ctx, "select tasks from sluice.fetchers").Scan(&served))
		if !slices.Equal(served, []int32{id}) {
			t.Fatalf("the fetcher is said to serve %v, want [%d]", served, id)
		}
	}
}
