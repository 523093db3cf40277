package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go"
)

const (
	checkInterval = time.Second
	// requestTimeout bounds a request, since one that a cluster drops gets no answer.
	requestTimeout = 5 * time.Second
)

var errReplaced = errors.New("the streams were made again")

// link is an unbroken connection to one incarnation of the streams. A sequence
// number means the same message for as long as a link lives.
type link struct {
	streams
	life context.Context
	cut  context.CancelCauseFunc
}

// bind returns a context that also ends with the link.
func (l *link) bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(l.life, cancel)
	return ctx, func() { stop(); cancel() }
}

// watch checks the streams until Close, and logs each change in their health.
func (q *Queue) watch() {
	ticker := time.NewTicker(checkInterval)
	defer ticker.Stop()
	for {
		select {
		case <-q.life.Done():
			return
		case <-ticker.C:
		case <-q.recheck:
		}
		err := q.check(q.life, false)
		if errors.Is(err, errOtherDatabase) {
			q.cut(err)
		}
		q.mu.Lock()
		before := q.trouble
		q.trouble = err
		q.mu.Unlock()
		switch {
		case q.life.Err() != nil:
		case err != nil && before == nil:
			q.log.Warn("waiting for the queue", "error", err)
		case err == nil && before != nil:
			q.log.Info("the queue is back")
		}
	}
}

func (q *Queue) checkSoon() { signal(q.recheck) }

// check sets up the streams, and renews the link if it was cut or they are new.
func (q *Queue) check(ctx context.Context, adopt bool) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	q.mu.Lock()
	q.endCheck = cancel
	q.mu.Unlock()
	if !q.conn.IsConnected() {
		return q.unreachable(nats.ErrDisconnected)
	}
	found, err := q.ensureStreams(ctx, adopt)
	if err != nil {
		return q.explain(err)
	}
	q.renew(found)
	return nil
}

func (q *Queue) renew(found streams) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if old := q.link; old != nil {
		if old.life.Err() == nil && old.id == found.id && old.rawBytes == found.rawBytes && old.rowsBytes == found.rowsBytes {
			return
		}
		old.cut(errReplaced)
	}
	q.link = &link{streams: found}
	q.link.life, q.link.cut = context.WithCancelCause(q.life)
	close(q.renewed)
	q.renewed = make(chan struct{})
}

// explain adds the next step to a failure to set up the streams.
func (q *Queue) explain(err error) error {
	if _, ok := errors.AsType[permanent](err); ok {
		return err
	}
	switch {
	case noRoom(err):
		return fmt.Errorf("%w. Lower --keep-bytes, or give JetStream more storage", err)
	case refused(err):
		return fmt.Errorf("%w. Check JetStream's settings and the account's limits at %s", err, q.hosts())
	}
	return q.unreachable(err)
}

// cut ends the link, and with it every request in flight.
func (q *Queue) cut(cause error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.endCheck()
	if q.link != nil {
		q.link.cut(cause)
	}
}

// await returns a live link, waiting for one if it must.
func (q *Queue) await(ctx context.Context) (*link, error) {
	for {
		q.mu.Lock()
		l, renewed := q.link, q.renewed
		q.mu.Unlock()
		if l.life.Err() == nil {
			return l, nil
		}
		select {
		case <-renewed:
		case <-q.life.Done():
			return nil, errClosed
		case <-ctx.Done():
			return nil, fmt.Errorf("%w while %w", ctx.Err(), context.Cause(l.life))
		}
	}
}

// once calls try on the link as it is, for callers that come back on a timer.
func (q *Queue) once(ctx context.Context, try func(context.Context, *link) error) error {
	q.mu.Lock()
	l := q.link
	q.mu.Unlock()
	if l.life.Err() != nil {
		return context.Cause(l.life)
	}
	return l.attempt(ctx, requestTimeout, try)
}

// persist calls try until it succeeds or fails for good, or ctx ends. A try
// that runs out of time doubles the time for the next, so that a large message
// gets through a slow network.
func (q *Queue) persist(ctx context.Context, try func(context.Context, *link) error) error {
	timeout := requestTimeout
	return backoff.Retry(func() error {
		l, err := q.await(ctx)
		if err != nil {
			return backoff.Permanent(err)
		}
		err = l.attempt(ctx, timeout, try)
		if _, ok := errors.AsType[permanent](err); ok {
			return backoff.Permanent(err)
		}
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			q.log.Warn("NATS did not answer in time; trying again", "timeout", timeout)
			timeout = min(2*timeout, 10*time.Minute)
		}
		return err
	}, delays(ctx))
}

// delays spaces out tries for as long as ctx lasts.
func delays(ctx context.Context) backoff.BackOff {
	return backoff.WithContext(backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(10*time.Millisecond), backoff.WithMaxInterval(500*time.Millisecond), backoff.WithMaxElapsedTime(0)), ctx)
}

func (l *link) attempt(ctx context.Context, timeout time.Duration, try func(context.Context, *link) error) error {
	ctx, unbind := l.bind(ctx)
	defer unbind()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := try(ctx, l)
	if errors.Is(err, context.Canceled) && l.life.Err() != nil {
		return context.Cause(l.life)
	}
	return err
}

// signal wakes the receiver of a channel with one slot, without waiting.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
