package queue

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice/sluice/proto/sluicev1"
)

func normalizerInfo(t *testing.T, q *Queue) *jetstream.ConsumerInfo {
	t.Helper()
	return ok(live(t, q).normalizer.Info(t.Context()))
}

func TestAFailedMessageComesAgainAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	q := fresh(t)
	must(t, errors.Join(q.PublishPage(t.Context(), page("bad", 0)), q.PublishPage(t.Context(), page("good", 0))))
	done, goodDone := make(chan string, 10), false
	start(t, q.ConsumePages, 1, func(_ context.Context, p *sluicev1.Page) error {
		if goodDone = goodDone || p.GetTask().GetName() == "good"; !goodDone {
			return errors.New("not yet")
		}
		done <- p.GetTask().GetName()
		return nil
	})
	if first, second := receive(t, done), receive(t, done); first != "good" || second != "bad" {
		t.Fatalf("got %s, then %s", first, second)
	}
}

func TestWorkersPullOnlyWhatTheyCanTake(t *testing.T) {
	t.Parallel()
	q := fresh(t)
	for n := range 10 {
		must(t, q.PublishPage(t.Context(), page("t", n)))
	}
	taken, release := make(chan struct{}, 10), make(chan struct{})
	start(t, q.ConsumePages, 2, func(context.Context, *sluicev1.Page) error { taken <- struct{}{}; <-release; return nil })
	defer close(release)
	receive(t, taken)
	receive(t, taken)
	newcomer := collect(t, connect(t, q.config).ConsumePages)
	for n := 2; n < 10; n++ {
		same(t, receive(t, newcomer), page("t", n))
	}
}

func TestAHandlerMayKeepItsBatchWhileItsWorkerTakesTheNext(t *testing.T) {
	t.Parallel()
	q := fresh(t)
	for n := range 4 {
		must(t, q.PublishBatches(t.Context(), nil, []*sluicev1.Batch{batchOf(page("t", n))}))
	}
	ctx, cancel := context.WithCancel(t.Context())
	var waitingAtTheThird int64
	must(t, q.ConsumeBatches(ctx, 1, func(_ context.Context, batch *sluicev1.Batch, next func()) error {
		if batch.GetPlace().GetPage() < 2 {
			next()
		} else {
			waitingAtTheThird = backlog(t, q).Batches
			cancel()
		}
		<-ctx.Done()
		return nil
	}))
	if waitingAtTheThird != 4 {
		t.Fatalf("%d batches were unacknowledged while three were in hand", waitingAtTheThird)
	}
	eventually(t, "only the last batch waits", func() bool { return backlog(t, q).Batches == 1 })
}

// A message that a dead worker took later marks the time: once that has come
// again, the slow one would have too.
func TestSlowWorkIsLeftAloneAndADeadWorkersIsNot(t *testing.T) {
	t.Parallel()
	q := fresh(t)
	taken, release := make(chan struct{}, 10), make(chan struct{})
	start(t, q.ConsumePages, 1, func(context.Context, *sluicev1.Page) error { taken <- struct{}{}; <-release; return nil })
	defer close(release)
	must(t, q.PublishPage(t.Context(), page("slow", 0)))
	receive(t, taken)
	must(t, q.PublishPage(t.Context(), page("orphan", 0)))
	ok(live(t, q).normalizer.Next())

	pages := collect(t, q.ConsumePages)
	same(t, receive(t, pages), page("orphan", 0))
	if got := normalizerInfo(t, q).Delivered.Consumer; got != 3 {
		t.Fatalf("%d deliveries, want one of the slow page and two of the orphan", got)
	}
}

func TestStoppingFinishesOrHandsBackTheWorkInHand(t *testing.T) {
	t.Parallel()
	q := fresh(t)
	must(t, errors.Join(q.PublishPage(t.Context(), page("quick", 0)), q.PublishPage(t.Context(), page("stuck", 0))))
	ctx, cancel := context.WithCancel(t.Context())
	var taken atomic.Int32
	must(t, q.ConsumePages(ctx, 3, func(work context.Context, p *sluicev1.Page) error {
		if taken.Add(1) == 2 {
			cancel()
		}
		if <-ctx.Done(); p.GetTask().GetName() == "stuck" {
			<-work.Done()
		}
		return work.Err()
	}))
	// Its ack timer was just renewed, so only a hand-back makes it ready this soon.
	msg := ok(live(t, q).normalizer.Next(jetstream.FetchMaxWait(ackWait / 2)))
	must(t, msg.DoubleAck(t.Context()))
	if got := backlog(t, q).Pages; msg.Subject() != "sluice.raw.shop.stuck" || got != 0 {
		t.Fatalf("%s came back, and %d more wait", msg.Subject(), got)
	}
}

func TestStoppingLeavesNoPullBehind(t *testing.T) {
	t.Parallel()
	q := fresh(t)
	const rounds = 40
	var handled atomic.Int32
	for n := range rounds {
		stop := start(t, q.ConsumePages, 3, func(context.Context, *sluicev1.Page) error { handled.Add(1); return nil })
		published := make(chan error)
		go func() { published <- q.PublishPage(t.Context(), page("t", n)) }()
		time.Sleep(time.Duration(n) * 50 * time.Microsecond) // each round stops at another moment
		stop()
		must(t, receive(t, published))
	}
	for range rounds - handled.Load() {
		if _, err := live(t, q).normalizer.Next(jetstream.FetchMaxWait(ackWait / 2)); err != nil {
			t.Fatalf("a page waits for its ack timer: %v", err)
		}
	}
}

func TestUnreadableMessagesAreDroppedAndNewerOnesKept(t *testing.T) {
	t.Parallel()
	q := fresh(t)
	for _, msg := range []*nats.Msg{
		{Data: []byte("no header")},
		{Data: []byte("\x05no block"), Header: nats.Header{headerFormat: {"1"}}},
		{Data: []byte("no manifest"), Header: nats.Header{headerFormat: {"1"}, headerSplit: {"true"}}},
		{Data: []byte("from the future"), Header: nats.Header{headerFormat: {"2"}}, Subject: "sluice.raw.shop.newer"},
	} {
		if msg.Subject == "" {
			msg.Subject = "sluice.raw.shop.t"
		}
		ok(q.js.PublishMsg(t.Context(), msg))
	}
	must(t, q.PublishPage(t.Context(), page("t", 0)))
	same(t, receive(t, collect(t, q.ConsumePages)), page("t", 0))
	eventually(t, "only the newer message waits", func() bool {
		info := normalizerInfo(t, q)
		return lag(info) == 1 && info.AckFloor.Stream == 3
	})
	if got := len(list(t, q, time.Time{})); got != 1 {
		t.Fatalf("%d pages are listed", got)
	}
}
