// Package normalizer is the service between the two streams: it takes pages
// from RAW, shapes them, and publishes their batches to ROWS.
//
// It keeps no state and needs no pipeline file. A page is acknowledged only
// once all its batches are stored, and a second delivery yields the same ones,
// so any number of normalizers may run and any of them may be killed.
package normalizer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/shape"
	"github.com/sluice/sluice/proto/sluicev1"
)

// Config is what a normalizer needs.
type Config struct {
	Queue *queue.Queue
	// Workers is how many pages are shaped at once. The default is 1.
	Workers int
	// Log may be nil.
	Log *slog.Logger
	// Metrics may be nil. A registry serves one call of Run.
	Metrics prometheus.Registerer
}

// Run normalizes pages until ctx ends. It then finishes or hands back those in
// hand, and returns nil. It waits out outages of NATS.
func Run(ctx context.Context, config Config) error {
	n := normalizer{queue: config.Queue, log: config.Log, metrics: newMetrics()}
	if n.log == nil {
		n.log = slog.New(slog.DiscardHandler)
	}
	if config.Metrics != nil {
		if err := n.metrics.register(config.Metrics); err != nil {
			return fmt.Errorf("register metrics: %w", err)
		}
	}
	if err := n.queue.ConsumePages(ctx, config.Workers, n.normalize); err != nil {
		return fmt.Errorf("consume pages: %w", err)
	}
	return nil
}

type normalizer struct {
	queue   *queue.Queue
	log     *slog.Logger
	metrics metrics
}

func (n normalizer) normalize(ctx context.Context, page *sluicev1.Page) error {
	batches, err := n.batches(ctx, page)
	if err != nil {
		return err
	}
	if err := n.queue.PublishBatches(ctx, page, batches); err != nil {
		return err
	}
	task, place := page.GetTask(), page.GetPlace()
	n.metrics.pages.WithLabelValues(task.GetPipeline(), task.GetName()).Inc()
	n.log.DebugContext(ctx, "normalized a page", "pipeline", task.GetPipeline(), "task", task.GetName(),
		"run", place.GetRun(), "segment", place.GetSegment(), "page", place.GetPage(), "batches", len(batches))
	return nil
}

// batches shapes a page. A replay brings today's settings and its own place to
// the origin and body of a kept page.
func (n normalizer) batches(ctx context.Context, page *sluicev1.Page) ([]*sluicev1.Batch, error) {
	if page.GetMode() == sluicev1.Mode_MODE_REPLAY {
		kept, err := n.queue.Page(ctx, page.GetKept())
		if errors.Is(err, queue.ErrGone) {
			return []*sluicev1.Batch{gone(page)}, nil
		}
		if err != nil {
			return nil, err
		}
		page.Origin, page.Body, page.Remarks, page.Received = kept.GetOrigin(), kept.GetBody(), kept.GetRemarks(), kept.GetReceived()
	}
	start := time.Now()
	batches := shape.Batches(page)
	n.metrics.seconds.Observe(time.Since(start).Seconds())
	return batches, nil
}

// gone stands in for a page that is no longer kept, so that its run can close.
func gone(page *sluicev1.Page) *sluicev1.Batch {
	return &sluicev1.Batch{
		Task: page.GetTask(), Place: page.GetPlace(), Mode: page.GetMode(), Origin: page.GetOrigin(),
		Count: 1, Gone: true,
	}
}
