package queue

import (
	"context"
	"fmt"
	"sort"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/testbed"
	"github.com/sluice/sluice/proto/sluicev1"
)

const blockBytes = 8_000_000

// flood is half a minute of pages, published in a burst every tenth of a second.
// Some number of commands take them in turn.
type flood struct{ pageBytes, pagesPerBurst, commands int }

// read follows a flood by a made-up clock, as a worker that could go three times as fast.
// It returns the most bytes that were pinned at once, and the longest that a page waited.
func (f flood) read() (pinned int, delay time.Duration) {
	const burst = 100 * time.Millisecond
	var (
		trails   = make([]trail, f.commands)
		now      time.Time
		pins     []time.Time
		lastPin  = -1
		pages    = 300 * f.pagesPerBurst
		storedAt = func(n int) time.Time { return time.Time{}.Add(time.Duration(1+n/f.pagesPerBurst) * burst) }
		block    = func(n int) int { return n * f.pageBytes / blockBytes }
	)
	latest := func(a, b time.Time) time.Time { return a.Add(max(b.Sub(a), 0)) }
	for n := range pages {
		now = latest(now, storedAt(n))
		newest := sort.Search(pages, func(i int) bool { return storedAt(i).After(now) }) - 1
		if block(n) == block(newest) && block(n) != lastPin {
			pins, lastPin = append(pins, now), block(n)
		}
		for len(pins) > 0 && now.Sub(pins[0]) > pinTime {
			pins = pins[1:]
		}
		pinned, delay = max(pinned, len(pins)*blockBytes), max(delay, now.Sub(storedAt(n)))
		next := trails[n%f.commands].follow(delivery{at: now, stored: f.pageBytes, pending: newest - n, head: newest + 1})
		now = latest(now.Add(burst/time.Duration(3*f.pagesPerBurst)), next)
	}
	return pinned, delay
}

func TestAFloodOfAnyRatePinsAsMuchAndIsNotSlowed(t *testing.T) {
	for _, f := range []flood{
		{140_000, 9, 1}, {140_000, 18, 1}, {140_000, 70, 1}, {20_000, 200, 1}, {2_000_000, 2, 1}, {500_000, 40, 1}, {140_000, 15, 2}, {140_000, 70, 3},
	} {
		t.Run(fmt.Sprintf("%d MB a second in pages of %d kB for %d", f.pageBytes*f.pagesPerBurst/100_000, f.pageBytes/1000, f.commands), func(t *testing.T) {
			if pinned, delay := f.read(); pinned > floodBytes+3*blockBytes || delay > 1100*time.Millisecond {
				t.Errorf("%d MB were pinned, and a page waited for %v", pinned/1e6, delay)
			}
		})
	}
}

func TestPagesAtAnOrdinaryRateNeverWait(t *testing.T) {
	if _, delay := (flood{140_000, 8, 1}).read(); delay > 35*time.Millisecond {
		t.Errorf("a page waited for %v, which is longer than its burst takes", delay)
	}
}

func TestTheTrailHoldsPagesOnlyWhileAFloodLasts(t *testing.T) {
	var tr trail
	now := time.Now()
	tr.follow(delivery{at: now, stored: floodBytes, plain: 5 * floodBytes, head: 1})
	before := tr.held(now)
	tr.follow(delivery{at: now, stored: 100, plain: 500, head: 2})
	if during, after := tr.held(now), tr.held(now.Add(pinTime+1)); before != 0 || during != 5*trailBytes || after != 0 {
		t.Errorf("it held %d bytes, then %d, then %d", before, during, after)
	}
}

func TestTrailingWorkersTakeTheLastPagesToo(t *testing.T) {
	t.Parallel()
	const pages = 20
	for _, trails := range []bool{false, true} {
		q := connect(t, Config{URL: testbed.NATS(t), Trail: trails})
		q.trail.follow(delivery{at: time.Now().Add(patience), stored: 2 * floodBytes}) // a flood that outlasts the test
		got := make(chan int32, pages)
		start(t, q.ConsumePages, 2, func(_ context.Context, p *sluicev1.Page) error { got <- p.GetPlace().GetPage(); return nil })
		seen := map[int32]bool{}
		for n := range pages {
			must(t, q.PublishPage(t.Context(), noisy(n, 1000)))
		}
		for len(seen) < pages {
			seen[receive(t, got)] = true
		}
		drained(t, q)
		if held := q.Trailing(); (held > 0) != trails {
			t.Errorf("with Trail %t, it holds %d bytes", trails, held)
		}
	}
}

func TestAWorkerPausesWhenItHasCaughtUpWithAFlood(t *testing.T) {
	t.Parallel()
	q := connect(t, Config{URL: testbed.NATS(t), Trail: true})
	got := make(chan time.Time, 2)
	start(t, q.ConsumePages, 1, func(context.Context, *sluicev1.Page) error { got <- time.Now(); return nil })

	began := time.Now()
	for range 60 { // at this rate the trail takes longer than a lull to fill
		q.trail.follow(delivery{at: began.Add(-2 * time.Second), stored: 2 << 20})
	}
	must(t, q.PublishPage(t.Context(), page("t", 0)))
	receive(t, got)
	must(t, q.PublishPage(t.Context(), page("t", 1)))
	if after := receive(t, got).Sub(began); after < lull {
		t.Errorf("the second page was taken after %v, want at least %v", after, lull)
	}
}
