package queue

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/internal/testbed"
	"github.com/sluice/sluice/proto/sluicev1"
)

const patience = 30 * time.Second

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func connect(t testing.TB, config Config) *Queue {
	t.Helper()
	q, err := Connect(t.Context(), config)
	must(t, err)
	t.Cleanup(q.Close)
	return q
}

// fresh returns a queue on a server of its own.
func fresh(t testing.TB) *Queue {
	t.Helper()
	return connect(t, Config{URL: testbed.NATS(t), Database: "one"})
}

func live(t *testing.T, q *Queue) *link {
	t.Helper()
	l, err := q.await(t.Context())
	must(t, err)
	return l
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came about that %s", what)
		}
	}
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func same(t *testing.T, got, want proto.Message) {
	t.Helper()
	if page, ok := got.(*sluicev1.Page); ok {
		page.Received = nil
	}
	if !proto.Equal(got, want) {
		t.Fatalf("got %.200v, want %.200v", got, want)
	}
}

func page(task string, n int) *sluicev1.Page {
	return &sluicev1.Page{
		Task:   &sluicev1.Task{Pipeline: "shop", Name: task},
		Place:  &sluicev1.Place{Run: 7, RunStart: 1000, Segment: 2, Attempt: 1, Page: int32(n)},
		Origin: &sluicev1.Origin{FetchedAt: 2000 + int64(n)},
		Body:   fmt.Appendf(nil, `[{"id":%d}]`, n),
	}
}

func batchOf(p *sluicev1.Page) *sluicev1.Batch {
	return &sluicev1.Batch{Task: p.GetTask(), Place: p.GetPlace(), Count: 1, Rows: []*sluicev1.Row{{Text: p.GetBody()}}}
}

// noisy returns a page whose body does not compress.
func noisy(n, size int) *sluicev1.Page {
	p := page("t", n)
	p.Body = make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(p.Body)
	return p
}

// start runs workers until the test ends or stop is called.
func start[M any](t testing.TB, consume func(context.Context, int, func(context.Context, M) error) error,
	workers int, handle func(context.Context, M) error,
) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- consume(ctx, workers, handle) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("consume: %v", err)
		}
	})
	t.Cleanup(stop)
	return stop
}

// consumeSingly is ConsumeBatches for a handler that keeps one batch at a time.
func (q *Queue) consumeSingly(ctx context.Context, workers int, handle func(context.Context, *sluicev1.Batch) error) error {
	return q.ConsumeBatches(ctx, workers, func(ctx context.Context, batch *sluicev1.Batch, _ func()) error { return handle(ctx, batch) })
}

// collect acknowledges every message and passes it on.
func collect[M proto.Message](t *testing.T, consume func(context.Context, int, func(context.Context, M) error) error) <-chan M {
	got := make(chan M, 1000)
	start(t, consume, 1, func(_ context.Context, m M) error { got <- proto.CloneOf(m); return nil })
	return got
}

func backlog(t *testing.T, q *Queue) Backlog {
	t.Helper()
	b, err := q.Backlog(t.Context())
	must(t, err)
	return b
}

func drained(t *testing.T, q *Queue) {
	t.Helper()
	eventually(t, "the backlog is empty", func() bool {
		b, err := q.Backlog(t.Context())
		return err == nil && b.Pages+b.Batches == 0
	})
}

// relay stands in for a normalizer, and returns what reaches a loader.
func relay(t *testing.T, q *Queue) <-chan *sluicev1.Batch {
	start(t, q.ConsumePages, 2, func(ctx context.Context, p *sluicev1.Page) error { return q.publishBatch(ctx, batchOf(p), nil) })
	return collect(t, q.consumeSingly)
}

func TestAPageBecomesABatchAndIsKept(t *testing.T) {
	t.Parallel()
	q := fresh(t)
	batches := relay(t, q)
	must(t, q.PublishPage(t.Context(), page("t", 0)))
	same(t, receive(t, batches), batchOf(page("t", 0)))
	drained(t, q)
	if b := backlog(t, q); b.KeptPages != 1 || b.KeptBytes == 0 || b.Oldest.IsZero() {
		t.Fatalf("got %+v", b)
	}
	must(t, q.Healthy())
}

func TestBadSettingsAreRefused(t *testing.T) {
	t.Parallel()
	url := testbed.NATS(t)
	for want, config := range map[string]Config{
		"namespace":        {Namespace: "a.b"},
		"lower-case":       {Namespace: "Shop"},
		"--keep a":         {Keep: -time.Hour},
		"1 MiB":            {KeepBytes: 5},
		"Lower --keep-by":  {KeepBytes: 1 << 60, Namespace: "huge"},
		"1 to 5":           {Replicas: 9},
		"non-clustered":    {Replicas: 3, Namespace: "three"},
		"its key file":     {Cert: "cert.pem"},
		"no-such-file.pem": {CA: "no-such-file.pem"},
	} {
		config.URL = url
		_, err := Connect(t.Context(), config)
		wantError(t, err, want)
		if errors.Is(err, ErrUnreachable) {
			t.Errorf("a service would wait for ever on: %v", err)
		}
	}
}

func TestCredentialsNeverShow(t *testing.T) {
	t.Parallel()
	up, down := testbed.OwnNATS(t), testbed.OwnNATS(t)
	down.Stop(t)
	_, upHost, _ := strings.Cut(up.URL, "@")
	_, downHost, _ := strings.Cut(down.URL, "@")
	for url, unreachable := range map[string]bool{
		"nats://me:hunter2@" + downHost: true,
		"hunter2@" + downHost:           true,
		"nats://hunter2@" + downHost + ", nats://me:hunter2@" + downHost: true,
		"nats://hunter2@" + upHost:                                       false,
		"nats://me:hunter2%zz@" + upHost:                                 false,
		"nats://me:hunter2/x@" + upHost:                                  false,
	} {
		_, err := Connect(t.Context(), Config{URL: url})
		if err == nil || strings.Contains(err.Error(), "hunter2") || errors.Is(err, ErrUnreachable) != unreachable {
			t.Errorf("%s: got %v, want unreachable: %t", url, err, unreachable)
		}
	}
	for _, url := range []string{"", "nats://hunter2/x@host", "nats://hunter2,x@host"} {
		wantError(t, validateURL(url), "percent-encoded")
	}
}

func TestCloseEndsWaitingCalls(t *testing.T) {
	t.Parallel()
	server := testbed.OwnNATS(t)
	q := connect(t, Config{URL: server.URL})
	server.Stop(t)
	errs := make(chan error)
	go func() { errs <- q.PublishPage(t.Context(), page("t", 0)) }()
	go func() { errs <- q.ConsumePages(t.Context(), 2, nil) }()
	q.Close()
	wantError(t, receive(t, errs), "closed")
	wantError(t, receive(t, errs), "closed")
}

func TestNudgesReachEveryListenerOfTheirTopic(t *testing.T) {
	t.Parallel()
	a := fresh(t)
	b := connect(t, a.config)
	here, there, loaders := a.Nudges(t.Context(), Fetchers), b.Nudges(t.Context(), Fetchers), b.Nudges(t.Context(), Loaders)
	for range 100 {
		a.Nudge(Fetchers)
	}
	receive(t, here)
	receive(t, there)
	if len(loaders) != 0 {
		t.Fatal("loaders got the fetchers' nudge")
	}
}
