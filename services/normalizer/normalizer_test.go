package normalizer

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/shape"
	"github.com/sluice/sluice/internal/testbed"
	"github.com/sluice/sluice/proto/sluicev1"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// bench is a normalizer between two real streams.
type bench struct {
	*testing.T
	queue   *queue.Queue
	batches chan *sluicev1.Batch
	stop    func()
}

func start(t *testing.T, metrics prometheus.Registerer) bench {
	t.Helper()
	q, err := queue.Connect(t.Context(), queue.Config{URL: testbed.NATS(t)})
	must(t, err)
	t.Cleanup(q.Close)
	b := bench{T: t, queue: q, batches: make(chan *sluicev1.Batch, 16)}
	b.stop = background(t, func(ctx context.Context) error { return Run(ctx, Config{Queue: q, Workers: 2, Metrics: metrics}) })
	background(t, func(ctx context.Context) error {
		return q.ConsumeBatches(ctx, 1, func(_ context.Context, batch *sluicev1.Batch, _ func()) error {
			b.batches <- proto.CloneOf(batch)
			return nil
		})
	})
	return b
}

// background runs a service until the test ends or stop is called.
func background(t *testing.T, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := run(ctx); err != nil {
			t.Error(err)
		}
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return stop
}

// expect publishes a page and waits for its batches.
func (b bench) expect(page *sluicev1.Page, want ...*sluicev1.Batch) {
	b.Helper()
	must(b.T, b.queue.PublishPage(b.Context(), page))
	for _, batch := range want {
		select {
		case got := <-b.batches:
			if !proto.Equal(got, batch) {
				b.Fatalf("got %.600v, want %.600v", got, batch)
			}
		case <-time.After(30 * time.Second):
			b.Fatalf("batch %d never came", batch.GetNumber())
		}
	}
}

func livePage(number int32, body string) *sluicev1.Page {
	return &sluicev1.Page{
		Task:   &sluicev1.Task{Pipeline: "shop", Name: "orders"},
		Place:  &sluicev1.Place{Run: 1, Attempt: 1, Page: number},
		Origin: &sluicev1.Origin{FetchedAt: 100 + int64(number), Endpoint: "/orders"},
		Body:   []byte(body),
	}
}

func replayOf(kept *sluicev1.Reference) *sluicev1.Page {
	return &sluicev1.Page{
		Task:  &sluicev1.Task{Pipeline: "shop", Name: "orders", Shape: &sluicev1.Shape{Unwrap: []string{"w"}}},
		Place: &sluicev1.Place{Run: 2, Attempt: 1},
		Mode:  sluicev1.Mode_MODE_REPLAY,
		Kept:  kept,
	}
}

func TestEachPageBecomesItsBatchesAndIsCounted(t *testing.T) {
	registry := prometheus.NewRegistry()
	b := start(t, registry)
	for i, body := range []string{"<html>", "[]", "[" + strings.Repeat(`{"id":1},`, 4500) + "{}]"} {
		page := livePage(int32(i), body)
		b.expect(page, shape.Batches(page)...)
	}
	b.stop()

	families, err := registry.Gather()
	must(t, err)
	counts := map[string]float64{}
	for _, family := range families {
		metric, name := family.GetMetric()[0], family.GetName()
		for _, label := range metric.GetLabel() {
			name += " " + label.GetName() + "=" + label.GetValue()
		}
		counts[name] = metric.GetCounter().GetValue() + float64(metric.GetHistogram().GetSampleCount())
	}
	if counts["sluice_normalize_seconds"] != 3 || counts["sluice_pages_normalized_total pipeline=shop task=orders"] != 3 {
		t.Errorf("the metrics are %v, want 3 of each", counts)
	}
}

func TestAReplayShapesTheKeptPageWithTodaysSettings(t *testing.T) {
	b := start(t, nil)
	live := livePage(0, `[{"w":{"id":1}}]`)
	b.expect(live, shape.Batches(live)...)
	var reference *sluicev1.Reference
	for kept, err := range b.queue.Kept(t.Context(), "shop", "orders", time.Time{}) {
		must(t, err)
		reference = kept.Reference
	}
	whole := replayOf(nil)
	whole.Origin, whole.Body = live.GetOrigin(), live.GetBody()
	b.expect(replayOf(reference), shape.Batches(whole)...)
}

func TestAReplayOfAPageThatIsGoneSaysSo(t *testing.T) {
	page := replayOf(&sluicev1.Reference{Sequence: 99, FetchedAt: 1})
	start(t, nil).expect(page, &sluicev1.Batch{Task: page.GetTask(), Place: page.GetPlace(), Mode: page.GetMode(), Count: 1, Gone: true})
}

func TestAPageFailsWhileItsBatchesCannotBeStored(t *testing.T) {
	q, err := queue.Connect(t.Context(), queue.Config{URL: testbed.NATS(t)})
	must(t, err)
	q.Close()
	n := normalizer{queue: q, metrics: newMetrics()}
	for _, page := range []*sluicev1.Page{livePage(0, "[]"), replayOf(&sluicev1.Reference{Sequence: 1})} {
		if err := n.normalize(t.Context(), page); err == nil {
			t.Errorf("a page in %v would be acknowledged", page.GetMode())
		}
	}
}
