package fetcher

import (
	"bytes"
	"context"
	"encoding/json"
	"hash/maphash"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/internal/source"
	"github.com/sluice/sluice/internal/store"
)

// repeatEvery is how often repeated pages are committed, so that a slow read shows its progress.
const repeatEvery = time.Second

// repeater passes on an attempt's pages, except those at the head of a
// confirming read that are the very ones of the read before. Each page that it
// leaves out was fetched before all that it passes on, so that a key's later
// sighting still wins.
type repeater struct {
	*attempt
	// digests are of the pages so far, and expected of those that may yet be repeated.
	digests, expected []uint64
	// held are repeats that may have been fetched after a page that is still to come.
	held                []source.Page
	repeated, committed int32
	committedAt         time.Time
}

// readRepeating is readSource for a run that is store.Run.Repeatable.
func (a *attempt) readRepeating(ctx context.Context) error {
	r := &repeater{attempt: a, committedAt: time.Now()}
	if a.MayRepeat {
		r.expected = a.traces.before(a)
	}
	err := a.readInto(ctx, r.take)
	a.traces.keep(a, r.digests)
	r.repeat(len(r.held))
	if failed := r.commit(ctx); failed != nil {
		return failed
	}
	return err
}

func (r *repeater) take(ctx context.Context, page source.Page) error {
	sum, err := digest(page)
	if err != nil {
		return err
	}
	r.digests = append(r.digests, sum)
	if len(r.expected) == 0 || r.expected[0] != sum {
		return r.passOn(ctx, page)
	}
	page.Body, page.Remarks = bytes.Clone(page.Body), proto.CloneOf(page.Remarks)
	if r.expected, r.held = r.expected[1:], append(r.held, page); len(r.held) >= r.task.Concurrency {
		r.repeat(1)
	}
	if time.Since(r.committedAt) < repeatEvery {
		return nil
	}
	return r.commit(ctx)
}

// repeat leaves out so many of the held pages for good.
func (r *repeater) repeat(pages int) {
	r.held = r.held[pages:]
	r.repeated += int32(pages)
	r.reading.Pages += int32(pages)
}

// passOn ends the repeating, and publishes the held pages and this one.
func (r *repeater) passOn(ctx context.Context, page source.Page) error {
	held := r.held
	r.expected, r.held = nil, nil
	if err := r.commit(ctx); err != nil {
		return err
	}
	for _, earlier := range held {
		if err := r.publishLive(ctx, earlier); err != nil {
			return err
		}
	}
	return r.publishLive(ctx, page)
}

func (r *repeater) commit(ctx context.Context) error {
	if r.committed == r.repeated {
		return nil
	}
	_, err := store.Patiently(ctx, r.Log, func() (bool, error) { return true, r.DB.Repeat(ctx, r.Attempt, r.repeated) })
	if err == nil {
		r.repeats.Add(float64(r.repeated - r.committed))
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

// traces keeps the digests of each task's latest attempt.
type traces struct {
	mu     sync.Mutex
	byTask map[int32]trace
}

type trace struct {
	attempt store.Attempt
	// runStart tells two runs with one id apart, as after the database is restored.
	runStart time.Time
	digests  []uint64
}

func (t *traces) keep(a *attempt, digests []uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byTask[a.task.id] = trace{a.Attempt, a.run.StartedAt, digests}
}

// before returns the digests of the attempt before a, if this fetcher made it.
func (t *traces) before(a *attempt) []uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := t.byTask[a.task.id]
	if kept.attempt.Number++; kept.attempt != a.Attempt || !kept.runStart.Equal(a.run.StartedAt) {
		return nil
	}
	return kept.digests
}
