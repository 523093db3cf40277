package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Backlog is what the streams hold.
type Backlog struct {
	// Pages and Batches wait for a worker or are in the hands of one.
	Pages   int64 `json:"pages"`
	Batches int64 `json:"batches"`
	// KeptPages can be replayed. KeptBytes is all of RAW, compressed.
	KeptPages int64 `json:"kept_pages"`
	KeptBytes int64 `json:"kept_bytes"`
	// Oldest is when RAW's first message was published; zero if there is none.
	Oldest time.Time `json:"oldest,omitzero"`
}

// Backlog counts what the streams hold. It fails in an outage.
func (q *Queue) Backlog(ctx context.Context) (backlog Backlog, err error) {
	err = q.once(ctx, func(ctx context.Context, l *link) error {
		pages, pagesErr := l.normalizer.Info(ctx)
		batches, batchesErr := l.loader.Info(ctx)
		raw, rawErr := l.raw.Info(ctx, jetstream.WithSubjectFilter(q.names.all(kindRaw)))
		if err := errors.Join(pagesErr, batchesErr, rawErr); err != nil {
			return err
		}
		backlog = Backlog{Pages: lag(pages), Batches: lag(batches), KeptBytes: int64(raw.State.Bytes), Oldest: firstTime(raw.State)}
		for _, count := range raw.State.Subjects {
			backlog.KeptPages += int64(count)
		}
		return nil
	})
	if err != nil {
		return Backlog{}, fmt.Errorf("read backlog: %w", err)
	}
	return backlog, nil
}

func lag(consumer *jetstream.ConsumerInfo) int64 {
	return int64(consumer.NumPending) + int64(consumer.NumAckPending)
}

// Waiting reports whether a page or batch of the task is not yet acknowledged.
// It fails in an outage.
//
// False is certain, for all that was published before the call. True also
// covers a handled page while an earlier one of any task is not, since
// JetStream tells only how far all acks reach.
func (q *Queue) Waiting(ctx context.Context, pipeline, task string) (waiting bool, err error) {
	err = q.once(ctx, func(ctx context.Context, l *link) (err error) {
		// A page's batches are stored before its ack, so this order misses neither.
		if waiting, err = pageWaits(ctx, l, q.names.subject(kindAny, pipeline, task)); waiting || err != nil {
			return err
		}
		waiting, err = batchWaits(ctx, l, q.names.subject(kindRows, pipeline, task))
		return err
	})
	if err != nil {
		return false, fmt.Errorf("look for waiting messages: %w", err)
	}
	return waiting, nil
}

func pageWaits(ctx context.Context, l *link, subject string) (bool, error) {
	consumer, err := l.normalizer.Info(ctx)
	if err != nil || lag(consumer) == 0 {
		return false, err
	}
	_, err = l.raw.GetMsg(ctx, consumer.AckFloor.Stream+1, jetstream.WithGetMsgSubject(subject))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return false, nil
	}
	return err == nil, err
}

// batchWaits relies on a work queue holding nothing that was acknowledged.
func batchWaits(ctx context.Context, l *link, subject string) (bool, error) {
	info, err := l.rows.Info(ctx, jetstream.WithSubjectFilter(subject))
	return err == nil && len(info.State.Subjects) > 0, err
}
