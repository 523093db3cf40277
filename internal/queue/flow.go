package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice/sluice/proto/sluicev1"
)

// Flow counts the messages of one stage, in all processes together.
type Flow struct {
	// Waiting is the stage's backlog.
	Waiting int64
	// Handled means something only beside an earlier value. A message that is
	// delivered again counts again, and a wipe of NATS starts the count afresh.
	Handled int64
}

// Flows counts the normalizers' pages and the loaders' batches. It fails in an outage.
func (q *Queue) Flows(ctx context.Context) (pages, batches Flow, err error) {
	err = q.once(ctx, func(ctx context.Context, l *link) error {
		normalizers, normalizersErr := l.normalizer.Info(ctx)
		loaders, loadersErr := l.loader.Info(ctx)
		if err := errors.Join(normalizersErr, loadersErr); err != nil {
			return err
		}
		pages, batches = flowOf(normalizers), flowOf(loaders)
		return nil
	})
	if err != nil {
		return Flow{}, Flow{}, fmt.Errorf("read the stages: %w", err)
	}
	return pages, batches, nil
}

func flowOf(consumer *jetstream.ConsumerInfo) Flow {
	return Flow{Waiting: lag(consumer), Handled: int64(consumer.Delivered.Consumer) - int64(consumer.NumAckPending)}
}

// PageAt returns the kept page of a task that has that fetched_at, or ErrGone. It waits out outages.
//
// A page is published soon after its stamp, but by another clock. So the search
// starts just before, and then again far enough back for a clock that is wrong.
func (q *Queue) PageAt(ctx context.Context, pipeline, task string, fetchedAt time.Time) (*sluicev1.Page, error) {
	for _, skew := range []time.Duration{time.Second, 24 * time.Hour} {
		for kept, err := range q.Kept(ctx, pipeline, task, fetchedAt.Add(-skew)) {
			if err != nil {
				return nil, err
			}
			if kept.Reference.GetFetchedAt() == fetchedAt.UnixMicro() {
				return q.Page(ctx, kept.Reference)
			}
			if kept.Place.GetRunStart() > fetchedAt.UnixMicro() {
				break
			}
		}
	}
	return nil, ErrGone
}
