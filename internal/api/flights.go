package api

import (
	"context"
	"slices"
	"sync"
)

// flights is the requests of one list that are under way or answered, in list
// order. The first is for the page that the list needs next. Each other one is a
// guess, and holds one of the task's permits to ask ahead.
type flights struct {
	*reader
	values  values
	queue   []*flight
	running sync.WaitGroup
}

type flight struct {
	at     position
	cancel context.CancelFunc
	done   chan struct{}
	page   *page
	err    error
}

// fill asks for the list's next page, and for as many after it as are worth it.
func (q *flights) fill(ctx context.Context, l *list) {
	if len(q.queue) > 0 && q.queue[0].at != l.next {
		// A page of another size has moved every later offset.
		q.drop()
	}
	if len(q.queue) == 0 {
		q.launch(ctx, l.next)
	}
	for len(q.queue) <= l.lookahead() && q.ahead.TryAcquire(1) {
		q.launch(ctx, l.beyond(len(q.queue)))
	}
}

func (q *flights) launch(ctx context.Context, at position) {
	ctx, cancel := context.WithCancel(ctx)
	f := &flight{at: at, cancel: cancel, done: make(chan struct{})}
	q.queue = append(q.queue, f)
	q.running.Go(func() {
		defer close(f.done)
		defer cancel()
		var req request
		if req, f.err = newRequest(q.task, q.values, at); f.err == nil {
			f.page, f.err = q.fetch(ctx, req)
		}
	})
}

// pop waits for the first request.
func (q *flights) pop() (*page, error) {
	f := q.queue[0]
	<-f.done
	if q.queue = slices.Delete(q.queue, 0, 1); len(q.queue) > 0 {
		q.ahead.Release(1)
	}
	return f.page, f.err
}

// drop calls off every request. Their pages and errors are never looked at.
func (q *flights) drop() {
	for _, f := range q.queue {
		f.cancel()
	}
	q.ahead.Release(int64(max(len(q.queue)-1, 0)))
	q.queue = nil
}

func (q *flights) close() {
	q.drop()
	q.running.Wait()
}
