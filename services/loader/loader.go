// Package loader is the service that writes batches to PostgreSQL, marks
// snapshot deletes and closes runs. Any number can run, and none needs a pipeline file.
package loader

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/proto/sluicev1"
	"github.com/sluice/sluice/services/loader/internal/write"
)

// Config is what a loader works with.
type Config struct {
	// DB needs a connection for each worker, and three more: two close runs, and one looks for them.
	DB    *store.DB
	Queue *queue.Queue
	// Workers is how many transactions write batches at once.
	Workers int
	Log     *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

type loader struct {
	Config
	writer  *write.Writer
	joiner  *joiner
	metrics metrics
	// committed wakes the closer.
	committed chan struct{}
	// lockedUntil holds, by table, how long to hand its batches straight back.
	lockedUntil sync.Map
}

// Run loads batches until ctx ends, and then finishes or hands back those in hand.
func Run(ctx context.Context, config Config) error {
	l := &loader{Config: config, writer: write.New(config.DB), metrics: newMetrics(config.Metrics), committed: make(chan struct{}, 1)}
	l.joiner = newJoiner(max(l.Workers, 1), l.write)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return l.Queue.ConsumeBatches(ctx, l.Workers, l.load) })
	group.Go(func() error { l.closeRuns(ctx); return nil })
	group.Go(func() error { l.prune(ctx); return nil })
	return group.Wait()
}

// load returns an error only to have the batch delivered again. A table that
// cannot be written fails its run instead, which frees the queue.
func (l *loader) load(ctx context.Context, batch *sluicev1.Batch, next func()) error {
	var err error
	if batch.GetError() != "" {
		err = errors.New(batch.GetError())
	} else {
		err = l.joiner.commit(ctx, l.writer.Take(batch), next)
	}
	switch {
	case err == nil, errors.Is(err, write.ErrUnwanted):
		return nil
	case store.Outage(err) || errors.Is(err, errLocked) || ctx.Err() != nil:
		return err
	}
	place, task := batch.GetPlace(), batch.GetTask()
	l.Log.Error("run failed", "pipeline", task.GetPipeline(), "task", task.GetName(), "run", place.GetRun(), "error", store.Explain(err))
	defer l.Queue.Nudge(queue.Fetchers)
	return l.DB.Fail(ctx, place.GetRun(), time.UnixMicro(place.GetRunStart()), store.Explain(err))
}

var errLocked = errors.New("another session holds a lock on the table")

// lockedPause is how long a locked table is left alone, so that its batches do not keep every worker waiting.
const lockedPause = 2 * time.Second

type tableName struct{ schema, table string }

func tableOf(batch *write.Batch) tableName {
	target := batch.GetTask().GetTarget()
	return tableName{target.GetSchema(), target.GetTable()}
}

// write commits batches of one run together.
func (l *loader) write(ctx context.Context, batches ...*write.Batch) error {
	task, name := batches[0].GetTask(), tableOf(batches[0])
	if until, ok := l.lockedUntil.Load(name); ok && time.Now().Before(until.(time.Time)) {
		return errLocked
	}
	began := time.Now()
	receipts, err := l.writer.Write(ctx, batches...)
	switch {
	case err == nil:
		share := time.Since(began) / time.Duration(len(batches))
		for _, receipt := range receipts {
			l.metrics.observe(task, receipt.Counts, share)
		}
		select {
		case l.committed <- struct{}{}:
		default:
		}
	case store.Locked(err):
		l.lockedUntil.Store(name, time.Now().Add(lockedPause))
	case len(batches) > 1:
		l.Log.Debug("batches could not share a transaction", "pipeline", task.GetPipeline(), "task", task.GetName(), "error", err)
	}
	return err
}

const pruneEvery = time.Hour

// prune keeps the bookkeeping bounded, at the start and then now and again.
func (l *loader) prune(ctx context.Context) {
	for {
		oldest, err := l.Queue.OldestKept(ctx)
		if err == nil {
			err = l.DB.Prune(ctx, l.Queue.ID(), oldest)
		}
		l.warn(ctx, "could not prune old runs", err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(pruneEvery):
		}
	}
}
