package fetcher

import (
	"context"
	"encoding/json"
	"hash/maphash"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/source"
	"github.com/sluice/sluice/internal/store"
)

// repeatEvery is how often repeated pages are committed, so that a slow read shows its progress.
const repeatEvery = time.Second

// trace is a digest of each page of an attempt.
type trace struct {
	attempt store.Attempt
	// runStart tells two runs with one id apart, as after the database is restored.
	runStart time.Time
	digests  []uint64
}

// traces holds each task's latest trace, by the task's id.
type traces struct{ sync.Map }

// repeater passes on an attempt's pages, except those at the head of a
// confirming read that are the very ones of the read before. From the first
// that differs it passes on all, so that a key's later sighting still wins.
type repeater struct {
	*attempt
	trace trace
	// expected are the digests that may yet be repeated.
	expected            []uint64
	repeated, committed int32
	committedAt         time.Time
}

// readRepeating is readSource for a segment that may be read twice.
func (a *attempt) readRepeating(ctx context.Context) (err error) {
	r := &repeater{attempt: a, trace: trace{attempt: a.Attempt, runStart: a.run.StartedAt}, committedAt: time.Now()}
	if before, ok := a.traces.Load(a.task.id); ok && a.MayRepeat && before.(trace).precedes(r.trace) {
		r.expected = before.(trace).digests
	}
	err = a.readInto(ctx, r.take)
	a.traces.Store(a.task.id, r.trace)
	if failed := r.commit(ctx); failed != nil {
		return failed
	}
	return err
}

func (t trace) precedes(next trace) bool {
	t.attempt.Number++
	return t.attempt == next.attempt && t.runStart.Equal(next.runStart)
}

func (r *repeater) take(ctx context.Context, page source.Page) error {
	sum, err := digest(page)
	if err != nil {
		return err
	}
	r.trace.digests = append(r.trace.digests, sum)
	if len(r.expected) == 0 || r.expected[0] != sum {
		r.expected = nil
		return r.publishLive(ctx, page)
	}
	r.expected = r.expected[1:]
	r.repeated++
	r.reading.Pages++
	if time.Since(r.committedAt) < repeatEvery {
		return nil
	}
	return r.commit(ctx)
}

func (r *repeater) commit(ctx context.Context) error {
	if r.committed == r.repeated {
		return nil
	}
	_, err := store.Patiently(ctx, r.Log, func() (bool, error) { return true, r.DB.Repeat(ctx, r.Attempt, r.repeated) })
	if err == nil {
		r.committed, r.committedAt = r.repeated, time.Now()
	}
	return err
}

// seed is random, so no source can be made to send two pages with one digest.
var seed = maphash.MakeSeed()

// digest covers all of a page but its time.
func digest(page source.Page) (uint64, error) {
	body := page.Body
	page.Body, page.FetchedAt = nil, time.Time{}
	rest, err := json.Marshal(page)
	return maphash.Comparable(seed, [2]uint64{maphash.Bytes(seed, body), maphash.Bytes(seed, rest)}), err
}
