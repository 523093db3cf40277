package queue

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice/sluice/internal/testbed"
	"github.com/sluice/sluice/proto/sluicev1"
)

func limitRows(t *testing.T, q *Queue, change func(*jetstream.StreamConfig)) {
	t.Helper()
	config := live(t, q).rows.CachedInfo().Config
	change(&config)
	_, err := q.js.UpdateStream(t.Context(), config)
	must(t, err)
}

func TestMessagesAreKnownByPlaceNotContent(t *testing.T) {
	t.Parallel()
	q := fresh(t)
	changes := []func(*sluicev1.Page){
		func(*sluicev1.Page) {},
		func(p *sluicev1.Page) { p.Task.Name = "other" },
		func(p *sluicev1.Page) { p.Place.Run++ },
		func(p *sluicev1.Page) { p.Place.RunStart++ },
		func(p *sluicev1.Page) { p.Place.Segment++ },
		func(p *sluicev1.Page) { p.Place.Attempt++ },
		func(p *sluicev1.Page) { p.Place.Page++ },
	}
	for _, change := range changes {
		p := page("t", 0)
		change(p)
		second := batchOf(p)
		second.Number = 1
		for range 2 {
			must(t, errors.Join(q.PublishPage(t.Context(), p), q.publishBatch(t.Context(), batchOf(p), nil), q.publishBatch(t.Context(), second, nil)))
		}
	}
	if got, want := backlog(t, q), int64(len(changes)); got.Pages != want || got.Batches != 2*want {
		t.Fatalf("got %+v, want %d pages and twice the batches", got, want)
	}
}

func TestAFullQueueSlowsThePublisher(t *testing.T) {
	t.Parallel()
	q := fresh(t)
	limitRows(t, q, func(c *jetstream.StreamConfig) { c.MaxBytes = 1 << 20 })
	for n := range 3 {
		must(t, q.publishBatch(t.Context(), batchOf(noisy(n, 300<<10)), nil))
	}
	last := batchOf(noisy(3, 300<<10))
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := q.publishBatch(ctx, last, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("into a full queue: %v", err)
	}
	batches := collect(t, q.consumeSingly)
	must(t, q.publishBatch(t.Context(), last, nil))
	for n := range 4 {
		same(t, receive(t, batches), batchOf(noisy(n, 300<<10)))
	}
}

func TestWhatCanNeverBeStoredFailsAtOnce(t *testing.T) {
	t.Parallel()
	q := connect(t, Config{URL: testbed.NATS(t), KeepBytes: 1 << 20})
	wantError(t, q.PublishPage(t.Context(), noisy(0, 2<<20)), "Raise --keep-bytes")
	wantError(t, q.PublishPage(t.Context(), page("\xff", 0)), "UTF-8")
	limitRows(t, q, func(c *jetstream.StreamConfig) { c.MaxMsgSize = 1000 })
	wantError(t, q.publishBatch(t.Context(), batchOf(noisy(0, 2000)), nil), "limit on message size")
}

func TestMessagesAroundAndBeyondMaxPayloadArrive(t *testing.T) {
	t.Parallel()
	q := connect(t, Config{URL: external(t, server.Options{}).ClientURL()})
	batches := relay(t, q)
	sizes := []int{1<<20 - headerRoom - 700, 1<<20 - headerRoom, 1 << 20, 2<<20 - 2*headerRoom, 9 << 20}
	for n, size := range sizes {
		p := noisy(n, size)
		p.Task.Pipeline, p.Task.Name = strings.Repeat("p", 255), strings.Repeat("t", 255)
		must(t, errors.Join(q.PublishPage(t.Context(), p), q.PublishPage(t.Context(), p)))
		same(t, receive(t, batches), batchOf(p))
	}
	var pages int64
	for _, size := range sizes {
		pages += int64(size)
	}
	eventually(t, "RAW holds the pages once, and no part of a batch", func() bool {
		b := backlog(t, q)
		return b.KeptPages == int64(len(sizes)) && b.KeptBytes > pages && b.KeptBytes < pages+100<<10
	})
}

func TestAMessageThatLacksAPartIsLost(t *testing.T) {
	t.Parallel()
	q := connect(t, Config{URL: external(t, server.Options{}).ClientURL()})
	must(t, q.PublishPage(t.Context(), noisy(0, 3<<20)))
	must(t, q.PublishPage(t.Context(), page("t", 1)))
	must(t, live(t, q).raw.DeleteMsg(t.Context(), 2))

	same(t, receive(t, collect(t, q.ConsumePages)), page("t", 1))
	drained(t, q)
	if _, err := q.Page(t.Context(), list(t, q, time.Time{})[0].Reference); !errors.Is(err, ErrGone) {
		t.Fatalf("got %v, want ErrGone", err)
	}
}

// BenchmarkPassage sends pages of 475 KB through both streams of the embedded NATS.
func BenchmarkPassage(b *testing.B) {
	q, p := fresh(b), page("t", 0)
	for n := uint64(0); len(p.Body) < 475_000; n++ {
		p.Body = fmt.Appendf(p.Body, `{"id":%d,"status":"paid","created_at":"2025-01-31T08:00:00Z","code":"%x"},`, n, n*0x9e3779b97f4a7c15)
	}
	var pending sync.WaitGroup
	start(b, q.ConsumePages, 2, func(ctx context.Context, p *sluicev1.Page) error { return q.publishBatch(ctx, batchOf(p), nil) })
	start(b, q.consumeSingly, 2, func(context.Context, *sluicev1.Batch) error { pending.Done(); return nil })
	b.SetBytes(int64(len(p.Body)))
	b.ReportAllocs()
	b.ResetTimer()
	pending.Add(b.N)
	for n := range b.N {
		p.Place.Page = int32(n)
		must(b, q.PublishPage(b.Context(), p))
	}
	pending.Wait()
	b.StopTimer()
}
