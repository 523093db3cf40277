package api

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/source"
)

func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}

func TestFetchingAheadHidesLatency(t *testing.T) {
	const pages, latency = 200, 100 * time.Millisecond
	for paging, trips := range map[string]int{
		"page: page, total: total":     26,
		"offset: offset, total: total": 26,
		"page: page":                   29,
	} {
		bubble(t, paging, func(t *testing.T) {
			f := serve(t, "", "paging: {"+paging+"}, concurrency: 8", numbered(2*pages, 2, latency))
			began := time.Now()
			f.mustRead(source.Segment{})
			equal(t, "round trips", int(time.Since(began)/latency), trips)
			equal(t, "ids", f.ids(), span(0, 2*pages))
			if strings.Contains(paging, "total") {
				equal(t, "requests", len(f.sent()), pages+1)
			}
		})
	}
}

func TestAShortListIsNotAskedFarPastItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := serve(t, "", "paging: {page: page}, concurrency: 32", numbered(3, 2, time.Second))
		f.mustRead(source.Segment{})
		equal(t, "requests", f.asked(), "/t?page=1 /t?page=2 /t?page=3")
	})
}

func TestErrorsPastTheEndAreDiscarded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var refused atomic.Int32
		f := serve(t, "", "paging: {page: page}, concurrency: 8", func(w http.ResponseWriter, r *http.Request) {
			if number(r, "page") > 11 {
				refused.Add(1)
				w.WriteHeader(http.StatusBadRequest)
				return
			}
			numbered(10, 1, time.Second)(w, r)
		})
		f.mustRead(source.Segment{})
		equal(t, "ids", f.ids(), span(0, 10))
		equal(t, "any was refused", refused.Load() > 0, true)
	})
}

// The sizes of the pages and the order of their answers are drawn.
func TestOffsetsAheadLoseAndRepeatNothing(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		sizes := rapid.SliceOfN(rapid.IntRange(1, 4), 1, 40).Draw(rt, "sizes")
		delays := rapid.SliceOfN(rapid.IntRange(1, 9), 7, 7).Draw(rt, "delays")
		keys := fmt.Sprintf("paging: {offset: offset%s}, concurrency: %d",
			rapid.SampledFrom([]string{"", ", total: total"}).Draw(rt, "total"), rapid.IntRange(1, 6).Draw(rt, "concurrency"))
		synctest.Test(t, func(t *testing.T) {
			f := serve(t, "", keys, func(w http.ResponseWriter, r *http.Request) {
				at := number(r, "offset")
				numbered(len(sizes), sizes[at%len(sizes)], time.Duration(delays[at%len(delays)])*time.Second)(w, r)
			})
			says(t, "incomplete", f.mustRead(source.Segment{}).Incomplete, "")
			equal(t, "ids", f.ids(), span(0, len(sizes)))
			equal(t, "permits are back", f.client.endpoints["t"].ahead.TryAcquire(int64(f.task.Concurrency-1)), true)
		})
	})
}

// Guarantee 9.
func TestABlockedSinkStopsTheRequests(t *testing.T) {
	for concurrency, want := range map[int]int{1: 1, 4: 5} {
		synctest.Test(t, func(t *testing.T) {
			f := serve(t, "", fmt.Sprint("paging: {page: page, total: total}, concurrency: ", concurrency), numbered(100, 1, 0))
			full := errors.New("the queue is gone")
			sink := f.sink()
			sink.Publish = func(context.Context, source.Page) error {
				time.Sleep(time.Hour)
				return full
			}
			_, err := f.client.Read(t.Context(), f.task, source.Segment{}, sink)
			equal(t, "the error is the sink's", errors.Is(err, full), true)
			equal(t, "requests", len(f.sent()), want)
		})
	}
}

func TestAFailedStampEndsTheReadAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := serve(t, "", "paging: {page: page, total: total}, concurrency: 4", numbered(100, 1, time.Second))
		lost := errors.New("the lease is lost")
		var stamps atomic.Int32
		sink := f.sink()
		sink.Stamp = func(context.Context) (time.Time, error) {
			if stamps.Add(1) == 4 {
				return time.Time{}, lost
			}
			return time.Now(), nil
		}
		began := time.Now()
		_, err := f.client.Read(t.Context(), f.task, source.Segment{}, sink)
		equal(t, "the error is the sink's", errors.Is(err, lost), true)
		equal(t, "time", time.Since(began), time.Second)
	})
}

func TestASegmentGoesOnPastAFewFailedLists(t *testing.T) {
	f := serve(t, "", `path: "/o/{each}", for_each: [1]`, script("400 bad", data("2"), "400 bad", "400 bad", data("5")))
	_, err := f.read(source.Segment{Each: []string{"1", "2", "3", "4", "5"}})
	says(t, "error", message(err), "for 1: GET /o/1 answered 400")
	equal(t, "requests", f.asked(), "/o/1 /o/2 /o/3 /o/4")
	equal(t, "ids", f.ids(), "2")
}

func TestConcurrencyHoldsAcrossSegments(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := serve(t, "", `path: "/o/{each}", for_each: [1], concurrency: 3`, numbered(1, 1, time.Second))
		sink := f.sink()
		sink.Publish = func(context.Context, source.Page) error { return nil }
		began := time.Now()
		var segments sync.WaitGroup
		for range 6 {
			segments.Go(func() {
				_, err := f.client.Read(t.Context(), f.task, source.Segment{Each: strings.Fields(span(0, 2))}, sink)
				says(t, "error", message(err), "")
			})
		}
		segments.Wait()
		equal(t, "time for 12 requests, 3 at once", time.Since(began), 4*time.Second)
	})
}

func TestAParentThatIsGoneIsSkipped(t *testing.T) {
	f := serve(t, "", `path: "/o/{each}", records: null, for_each: [1], errors: [{status: 404, then: skip}]`,
		script(`{"id":1}`, "404 gone", `{"id":3}`))
	outcome := f.mustRead(source.Segment{Each: []string{"1", "2", `""`, "3"}})
	equal(t, "requests", f.asked(), "/o/1 /o/2 /o/3")
	equal(t, "ids", f.ids(), "1 3")
	equal(t, "the second page's value", f.pages[1].Values["each"], "3")
	equal(t, "its endpoint", f.pages[1].Endpoint, "/o/3")
	says(t, "partial", outcome.Partial, "GET /o/2 answered 404")
	equal(t, "paged", outcome.Paged, false)
}

func TestTheRateHoldsWhenStampsStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := serve(t, "rate: 10/s", "paging: {page: page, total: total}, concurrency: 8", numbered(30, 1, 0))
		sink := f.sink()
		sink.Stamp = func(context.Context) (time.Time, error) {
			// The database answers once a second.
			time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
			return time.Now(), nil
		}
		if _, err := f.client.Read(t.Context(), f.task, source.Segment{}, sink); err != nil {
			t.Fatal(err)
		}
		sent := f.sent()
		slices.SortFunc(sent, func(a, b received) int { return a.at.Compare(b.at) })
		for i := range sent[1:] {
			if gap := sent[i+1].at.Sub(sent[i].at); gap < 100*time.Millisecond-time.Microsecond {
				t.Fatalf("request %d left %s after the one before", i+2, gap)
			}
		}
	})
}

func TestEachTryIsStampedAfterItsSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var statuses []int
		f := load(t, sourceURL, "rate: {limit: 1/s, group: shop}", "", Shared{
			Reserve: func(_ context.Context, group string, interval time.Duration) (time.Duration, error) {
				says(t, "group", group, "shop")
				return 5 * interval, nil
			},
			Observe: func(_ *pipeline.Task, status int, _ time.Duration) { statuses = append(statuses, status) },
		}).connect(script("503 busy", data("1")))
		began := time.Now()
		f.mustRead(source.Segment{})
		equal(t, "stamp", f.pages[0].FetchedAt, f.sent()[1].at)
		equal(t, "time", time.Since(began).Truncate(time.Second), 10*time.Second)
		equal(t, "statuses", fmt.Sprint(statuses), "[503 200]")
	})
}
