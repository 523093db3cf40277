package loader

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/store"
)

const (
	closeEvery = time.Second
	// closers is how many runs are closed at once, so that a long sweep holds up no other task.
	closers = 2
)

// closeRuns tries to close runs when a fetcher has finished a segment, after
// each commit while a finished run waits for one, and on a timer. Only the
// timer looks for lost messages.
func (l *loader) closeRuns(ctx context.Context) {
	nudges, timer := l.Queue.Nudges(ctx, queue.Loaders), time.NewTicker(closeEvery)
	defer timer.Stop()
	var running sync.WaitGroup
	defer running.Wait()
	type try struct {
		run int64
		err error
	}
	tries, busy := make(chan try, closers), map[int64]bool{}
	resting := map[int64]time.Time{} // runs that met an outage or a lock
	committed := l.committed
	for {
		onTimer := false
		select {
		case <-ctx.Done():
			return
		case <-committed:
		case <-nudges:
		case t := <-tries:
			if delete(busy, t.run); t.err != nil {
				resting[t.run] = time.Now().Add(lockedPause)
			}
		case now := <-timer.C:
			onTimer = true
			maps.DeleteFunc(resting, func(_ int64, until time.Time) bool { return now.After(until) })
		}
		runs, err := l.DB.FinishedRuns(ctx, l.Queue.ID())
		l.warn(ctx, "could not look for finished runs", err)
		if committed = nil; len(runs) > 0 {
			committed = l.committed
		}
		for _, run := range runs {
			switch {
			case run.Committed && !busy[run.ID] && resting[run.ID].IsZero() && len(busy) < closers:
				busy[run.ID] = true
				running.Go(func() { tries <- try{run.ID, l.close(ctx, run)} })
			case !run.Committed && onTimer:
				l.warn(ctx, "could not look for lost messages", l.recoverLost(ctx, run))
			}
		}
	}
}

// warn leaves outages to the workers, which report them once.
func (l *loader) warn(ctx context.Context, message string, err error) {
	if err != nil && ctx.Err() == nil && !store.Outage(err) && !errors.Is(err, queue.ErrUnreachable) {
		l.Log.Warn(message, "error", err)
	}
}

// close settles a run whose pages are all committed.
func (l *loader) close(ctx context.Context, run store.Finished) error {
	defer l.Queue.Nudge(queue.Fetchers)
	var c closing
	err := l.DB.InTx(ctx, func(tx pgx.Tx) error {
		c = closing{tx: tx}
		return c.settle(ctx, run.ID)
	})
	if err != nil && !store.Outage(err) && ctx.Err() == nil {
		c.verdict = store.Verdict{Status: store.StatusFailed, Reason: store.Explain(err)}
		err = l.DB.Abandon(ctx, run.ID, c.verdict.Reason)
	}
	if v := c.verdict; err == nil && v.Status != "" {
		l.metrics.records.WithLabelValues(run.Pipeline, run.Task, "deleted").Add(float64(v.Deleted))
		l.Log.Info("run closed", "pipeline", run.Pipeline, "task", run.Task, "run", run.ID, "status", v.Status,
			"fetched", c.tally.Fetched, "deleted", v.Deleted, "reason", v.Reason)
	}
	return err
}

// recoverLost has segments read again if their pages lack receipts while no
// message of the task is waiting. The order matters: a batch is committed
// before it leaves the queue, so the queue is looked at first.
func (l *loader) recoverLost(ctx context.Context, run store.Finished) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if waiting, err := l.Queue.Waiting(ctx, run.Pipeline, run.Task); waiting || err != nil {
		return err
	}
	var lost int64
	err := l.DB.InTx(ctx, func(tx pgx.Tx) (err error) {
		if err = store.LockRun.Take(ctx, tx, run.ID); err == nil {
			lost, err = store.ReadLostAgain(ctx, tx, run.ID, run.Attempts)
		}
		return err
	})
	if err == nil && lost > 0 {
		l.Log.Warn("messages were lost, so their segments are read again", "pipeline", run.Pipeline, "task", run.Task, "run", run.ID, "segments", lost)
		l.Queue.Nudge(queue.Fetchers)
	}
	return err
}
