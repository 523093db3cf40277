package queue

import (
	"context"

	"github.com/nats-io/nats.go"
)

// Topic is a group of processes that can be nudged.
type Topic string

// The topics.
const (
	Fetchers Topic = "fetchers"
	Loaders  Topic = "loaders"
)

// Nudge tells every listener on a topic, in any process, that the database has
// news for it. A nudge may be lost, so listeners also look on a timer.
func (q *Queue) Nudge(topic Topic) {
	_ = q.conn.Publish(q.names.nudge(topic), nil)
}

// Nudges listens on a topic until ctx ends. Nudges that come before the last
// was received count as one. The channel is never closed.
func (q *Queue) Nudges(ctx context.Context, topic Topic) <-chan struct{} {
	nudges := make(chan struct{}, 1)
	subscription, err := q.conn.Subscribe(q.names.nudge(topic), func(*nats.Msg) { signal(nudges) })
	if err != nil {
		return nudges // the queue is closed
	}
	context.AfterFunc(ctx, func() { _ = subscription.Unsubscribe() })
	// The server knows of the listener once a round trip is made.
	_ = q.once(ctx, func(ctx context.Context, _ *link) error { return q.conn.FlushWithContext(ctx) })
	return nudges
}
