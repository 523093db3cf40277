package queue

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/testbed"
	"github.com/sluice/sluice/proto/sluicev1"
)

// external starts a server as an operator would, with the default max_payload of 1 MiB.
func external(t *testing.T, options server.Options) *server.Server {
	t.Helper()
	options.Host, options.NoSigs, options.NoLog, options.JetStream = "127.0.0.1", true, true, true
	options.Port, options.StoreDir = server.RANDOM_PORT, t.TempDir()
	s, err := server.NewServer(&options)
	must(t, err)
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(patience) {
		t.Fatal("NATS did not start")
	}
	return s
}

func rawSettings(t *testing.T, q *Queue) jetstream.StreamConfig {
	t.Helper()
	info, err := live(t, q).raw.Info(t.Context())
	must(t, err)
	return info.Config
}

// connectAtOnce connects as services that start together do.
func connectAtOnce(t *testing.T, configs ...Config) []*Queue {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	queues := make([]*Queue, len(configs))
	var group errgroup.Group
	for i, config := range configs {
		group.Go(func() (err error) {
			for {
				if queues[i], err = Connect(ctx, config); err == nil {
					t.Cleanup(queues[i].Close)
				}
				if !errors.Is(err, ErrUnreachable) || ctx.Err() != nil {
					return err
				}
				time.Sleep(50 * time.Millisecond)
			}
		})
	}
	must(t, group.Wait())
	for _, q := range queues {
		if q.ID() == "" || q.ID() != queues[0].ID() {
			t.Fatalf("got ids %q and %q", q.ID(), queues[0].ID())
		}
	}
	return queues
}

func TestProcessesMakeTheStreamsAtOnce(t *testing.T) {
	t.Parallel()
	url := testbed.NATS(t)
	blind, bound, keeping := Config{URL: url}, Config{URL: url, Database: "one"}, Config{URL: url, Keep: time.Hour}
	q := connectAtOnce(t, blind, bound, blind, keeping, bound, blind, bound, blind)[0]
	eventually(t, "every process had its say", func() bool {
		got := rawSettings(t, q)
		return got.MaxAge == time.Hour && got.Metadata[metaDatabase] == "one"
	})
}

func TestZeroLimitsLeaveAStreamAsItIs(t *testing.T) {
	t.Parallel()
	q := fresh(t)
	if got := rawSettings(t, q); got.Name != "SLUICE_RAW" || got.MaxAge != defaultKeep || got.Replicas != 1 {
		t.Fatalf("by default: %+v", got)
	}
	connect(t, Config{URL: q.config.URL, Keep: time.Minute, KeepBytes: 5 << 20}).Close()
	if got := rawSettings(t, connect(t, q.config)); got.MaxAge != time.Minute || got.MaxBytes != 5<<20 {
		t.Fatalf("got %+v", got)
	}
}

func TestDefaultSizesFitTheServer(t *testing.T) {
	t.Parallel()
	for _, room := range []int64{100 << 20, 256 << 20, 1 << 30} {
		q := connect(t, Config{URL: external(t, server.Options{JetStreamMaxStore: room}).ClientURL()})
		if l := live(t, q); l.rawBytes < room/4 || l.rawBytes+l.rowsBytes > room {
			t.Errorf("in %d bytes, RAW has %d and ROWS %d", room, l.rawBytes, l.rowsBytes)
		}
	}
}

func TestStreamsServeOneDatabase(t *testing.T) {
	t.Parallel()
	url := testbed.NATS(t)
	blind := connect(t, Config{URL: url})
	first := connect(t, Config{URL: url, Database: "one"})

	_, err := Connect(t.Context(), Config{URL: url, Database: "two"})
	wantError(t, err, "--adopt-streams")
	if errors.Is(err, ErrUnreachable) {
		t.Fatalf("a service would wait for ever on: %v", err)
	}
	if connect(t, Config{URL: url, Database: "two", Namespace: "other"}).ID() == first.ID() {
		t.Fatal("two namespaces share streams")
	}

	second := connect(t, Config{URL: url, Database: "two", Adopt: true})
	eventually(t, "the first database's service stands back", func() bool { return errors.Is(first.Healthy(), errOtherDatabase) })
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	wantError(t, first.PublishPage(ctx, page("t", 0)), "--namespace")
	must(t, errors.Join(blind.Healthy(), second.Healthy()))
}

func TestSomeoneElsesStreamIsLeftAlone(t *testing.T) {
	t.Parallel()
	q := fresh(t)
	_, err := q.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "THEIR_ROWS"})
	must(t, err)
	_, err = Connect(t.Context(), Config{URL: q.config.URL, Namespace: "their", Adopt: true})
	wantError(t, err, "not made by Sluice")
}

func TestAnOutageIsWaitedOut(t *testing.T) {
	t.Parallel()
	nats := testbed.OwnNATS(t)
	q := connect(t, Config{URL: nats.URL})
	id, batches := q.ID(), relay(t, q)

	nats.Stop(t)
	eventually(t, "the outage shows", func() bool { return errors.Is(q.Healthy(), ErrUnreachable) })
	if _, err := q.Waiting(t.Context(), "shop", "t"); !errors.Is(err, ErrUnreachable) {
		t.Fatalf("Waiting in an outage: %v", err)
	}
	published := make(chan error)
	go func() { published <- q.PublishPage(t.Context(), page("t", 0)) }()
	nats.Start(t)

	must(t, receive(t, published))
	same(t, receive(t, batches), batchOf(page("t", 0)))
	eventually(t, "the queue is healthy", func() bool { return q.Healthy() == nil })
	if q.ID() != id {
		t.Fatal("a restart changed the id")
	}
}

func TestLostStreamsAreMadeAgain(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*testing.T, *testbed.Server, *Queue){
		"wiped": func(t *testing.T, nats *testbed.Server, _ *Queue) { nats.Wipe(t) },
		"deleted": func(t *testing.T, _ *testbed.Server, q *Queue) {
			must(t, errors.Join(q.js.DeleteStream(t.Context(), q.names.rows), q.js.DeleteStream(t.Context(), q.names.raw)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nats := testbed.OwnNATS(t)
			fetcher, workers := connect(t, Config{URL: nats.URL, Database: "one", Keep: time.Hour}), connect(t, Config{URL: nats.URL})
			id, batches := fetcher.ID(), relay(t, workers)

			lose(t, nats, fetcher)
			must(t, fetcher.PublishPage(t.Context(), page("t", 0)))
			same(t, receive(t, batches), batchOf(page("t", 0)))
			eventually(t, "both have the new id", func() bool { return fetcher.ID() != id && fetcher.ID() == workers.ID() })
			if got := rawSettings(t, workers); got.MaxAge != time.Hour || got.Metadata[metaDatabase] != "one" {
				t.Fatalf("the new stream has %+v", got)
			}
		})
	}
}

func TestWorkFromBeforeAWipeAcknowledgesNothingAfterIt(t *testing.T) {
	t.Parallel()
	nats := testbed.OwnNATS(t)
	q := connect(t, Config{URL: nats.URL})
	held := make(chan chan struct{})
	keep := func(context.Context, *sluicev1.Page) error {
		release := make(chan struct{})
		held <- release
		<-release
		return nil
	}
	stopOld := start(t, q.ConsumePages, 1, keep)
	must(t, q.PublishPage(t.Context(), page("t", 0)))
	old := receive(t, held)

	nats.Wipe(t)
	start(t, q.ConsumePages, 1, keep)
	must(t, q.PublishPage(t.Context(), page("t", 1))) // it has the old page's sequence
	defer close(receive(t, held))
	close(old)
	stopOld()
	if got := backlog(t, q).Pages; got != 1 {
		t.Fatalf("%d pages wait, want the new one", got)
	}
}
