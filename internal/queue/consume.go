package queue

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/proto/sluicev1"
)

const (
	// grace is how long work in hand may go on once consuming is told to stop.
	grace = 5 * time.Second
	// A failed message waits retryStep longer each time, up to retryLimit.
	retryStep  = 250 * time.Millisecond
	retryLimit = 3 * time.Second
)

// ConsumePages calls handle for each page, from that many workers, until ctx
// ends. Nil acknowledges the page; an error hands it back, to come again
// shortly and without limit. The page's memory is reused once handle returns.
//
// When ctx ends, work in hand has five seconds before handle's own context
// ends too, and ConsumePages then returns nil. It fails only if the queue is closed.
func (q *Queue) ConsumePages(ctx context.Context, workers int, handle func(context.Context, *sluicev1.Page) error) error {
	return worker{
		queue:    q,
		consumer: func(l *link) jetstream.Consumer { return l.normalizer },
		prepare:  preparer(func(ctx context.Context, page *sluicev1.Page, _ func()) error { return handle(ctx, page) }),
	}.runMany(ctx, workers)
}

// ConsumeBatches is ConsumePages for batches. By calling next, handle has its
// worker take the next batch while it keeps its own. It must bound how many it keeps.
func (q *Queue) ConsumeBatches(ctx context.Context, workers int, handle func(ctx context.Context, batch *sluicev1.Batch, next func()) error) error {
	return worker{
		queue:    q,
		consumer: func(l *link) jetstream.Consumer { return l.loader },
		prepare:  preparer(handle),
	}.runMany(ctx, workers)
}

// worker takes one message at a time from a durable consumer.
type worker struct {
	queue    *Queue
	consumer func(*link) jetstream.Consumer
	prepare  func() job
	// running counts the workers and the messages that they have in hand.
	running *sync.WaitGroup
}

// job is a message to decode into, and what handles it then.
type job struct {
	message proto.Message
	handle  func(ctx context.Context, next func()) error
}

func preparer[T any, M interface {
	*T
	proto.Message
}](handle func(context.Context, M, func()) error) func() job {
	return func() job {
		message := M(new(T))
		return job{message, func(ctx context.Context, next func()) error { return handle(ctx, message, next) }}
	}
}

// runMany pulls until ctx ends, and lets handlers work for a little longer.
func (w worker) runMany(ctx context.Context, workers int) error {
	work, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()

	w.running = new(sync.WaitGroup)
	for range max(workers, 1) {
		w.running.Go(func() { w.run(ctx, work) })
	}
	w.running.Wait()
	if ctx.Err() == nil {
		return errClosed
	}
	w.forgetPulls(work)
	return nil
}

// forgetPulls has the server drop the pulls that were withdrawn, which it does when
// it is asked about their consumer. A server that still has any takes 50 ms longer to stop.
func (w worker) forgetPulls(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, retryStep)
	defer cancel()
	_ = w.queue.once(ctx, func(ctx context.Context, l *link) error {
		_, err := w.consumer(l).Info(ctx)
		return err
	})
}

func (w worker) run(ctx, work context.Context) {
	for ctx.Err() == nil {
		l, err := w.queue.await(ctx)
		if err != nil {
			return
		}
		pulling, cancel := l.bind(ctx)
		if err := w.pull(pulling, work, l); pulling.Err() == nil {
			w.queue.log.Debug("pull failed", "error", err)
			w.queue.checkSoon()
			select {
			case <-pulling.Done():
			case <-time.After(retryStep):
			}
		}
		cancel()
	}
}

// pull asks for a message only when the last one is done or its handler wants
// the next, so that none waits here while another worker is free.
func (w worker) pull(ctx, work context.Context, l *link) error {
	messages, err := w.consumer(l).Messages(
		jetstream.PullMaxMessages(1), jetstream.PullExpiry(10*time.Second), jetstream.PullHeartbeat(time.Second))
	if err != nil {
		return err
	}
	defer w.withdraw(messages)
	for ctx.Err() == nil {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return err
		}
		free := make(chan struct{})
		next := sync.OnceFunc(func() { close(free) })
		w.running.Go(func() {
			defer next()
			w.process(work, l, msg, next)
		})
		<-free
	}
	return nil
}

// withdraw ends a pull, and hands back any message that was already on its way.
func (w worker) withdraw(messages jetstream.MessagesContext) {
	if !w.queue.conn.IsConnected() {
		messages.Stop()
		return
	}
	messages.Drain()
	for {
		msg, err := messages.Next(jetstream.NextMaxWait(time.Second))
		if err != nil {
			return
		}
		_ = msg.Nak()
	}
}

func (w worker) process(work context.Context, l *link, msg jetstream.Msg, next func()) {
	q, job := w.queue, w.prepare()
	release := hold(msg)
	var memory loan
	parts, err := w.read(work, l, msg, job.message, &memory)
	lost := isAny(err, errDamaged, errPartsGone)
	if err == nil {
		defer sleepUntil(w.queue.nextPull(msg, job.message)) // after the ack, so that only the next pull waits
		err = job.handle(work, next)
	}
	memory.end()
	release()

	// The answer names a sequence, which after a wipe is another message's. One
	// that is not sent costs only a second delivery.
	settling, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	now, unsent := q.await(settling)
	if unsent != nil || now.id != l.id {
		return
	}
	switch {
	case err == nil:
		w.finish(now, msg, parts)
	case lost:
		q.log.Error("dropped a message that cannot be read", "subject", msg.Subject(), "error", err)
		_ = msg.Term()
	case work.Err() != nil:
		_ = msg.Nak()
	default:
		q.log.Warn("handed a message back", "subject", msg.Subject(), "error", err)
		_ = msg.NakWithDelay(retryDelay(msg, err))
	}
}

func (w worker) read(ctx context.Context, l *link, msg jetstream.Msg, into proto.Message, memory *loan) (parts []uint64, err error) {
	if msg.Headers().Get(headerSplit) == "" {
		return w.queue.unpack(ctx, l, msg.Headers(), msg.Data(), into, memory)
	}
	err = w.queue.persist(ctx, func(ctx context.Context, l *link) (err error) {
		parts, err = w.queue.unpack(ctx, l, msg.Headers(), msg.Data(), into, memory)
		return err
	})
	return parts, err
}

// finish acknowledges a message, and removes from RAW what no replay needs,
// which would otherwise push out kept pages. What it fails to remove ages out.
func (w worker) finish(l *link, msg jetstream.Msg, parts []uint64) {
	names, spent := w.queue.names, parts
	if meta, err := msg.Metadata(); err == nil && names.is(kindRedo, msg.Subject()) {
		spent = append(spent, meta.Sequence.Stream)
	}
	if len(spent) == 0 || names.is(kindRaw, msg.Subject()) {
		_ = msg.Ack()
		return
	}
	_ = l.attempt(context.Background(), requestTimeout, func(ctx context.Context, l *link) error {
		err := msg.DoubleAck(ctx)
		for i := 0; i < len(spent) && err == nil; i++ {
			err = l.raw.DeleteMsg(ctx, spent[i])
		}
		return err
	})
}

// hold keeps a message's ack timer from running out until release is called.
func hold(msg jetstream.Msg) (release func()) {
	done := make(chan struct{})
	go func() {
		ticker := time.NewTicker(ackWait / 4)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				_ = msg.InProgress()
			}
		}
	}()
	return func() { close(done) }
}

func retryDelay(msg jetstream.Msg, cause error) time.Duration {
	meta, err := msg.Metadata()
	if err != nil || errors.Is(cause, errNewerFormat) {
		return retryLimit
	}
	return retryStep * time.Duration(min(meta.NumDelivered, uint64(retryLimit/retryStep)))
}
