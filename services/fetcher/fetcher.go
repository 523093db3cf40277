// Package fetcher is the service that plans runs, reads sources and publishes
// their pages. It alone knows pipeline files and secrets.
//
// Any number can run. They agree through the database: a request becomes a run
// in start.go, duty.go leases the run's segments, and attempt.go reads one.
// repeat.go spares a confirming read the pages that have not changed.
package fetcher

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sluice/sluice/internal/alert"
	"github.com/sluice/sluice/internal/dataset"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/store"
)

// Config is what a fetcher works with.
type Config struct {
	// DB needs about six connections.
	DB        *store.DB
	Queue     *queue.Queue
	Pipelines []*pipeline.Pipeline
	// Workers is how many segments are read at once, of all tasks together.
	Workers int
	Log     *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
	// Adopted, if set, is given the pipelines at the start and whenever a file has changed.
	Adopted func([]*pipeline.Pipeline)
}

type fetcher struct {
	Config
	id, host string
	service  bool
	catalog  atomic.Pointer[catalog]
	metrics  *metrics
	traces   traces

	// wake prompts a look at the duties.
	wake    chan struct{}
	running sync.WaitGroup
	// beating keeps heartbeats in order, or one might put an older catalog's tasks over a newer's.
	beating sync.Mutex

	mu         sync.Mutex
	starting   map[int32]bool
	following  map[int32]bool
	resting    map[int32]time.Time
	attempts   map[store.Attempt]context.CancelFunc
	allowances map[int32]*allowance
}

// farewell is how long a fetcher that is stopping tries to hand back its work.
const farewell = 5 * time.Second

// Serve runs tasks on their schedules and on request, and picks up changed
// files, until ctx ends. It then hands back the segments in hand.
func Serve(ctx context.Context, config Config) error {
	f, err := join(ctx, config, true)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	f.running.Go(func() { f.every(ctx, time.Second, "could not check the schedules", f.ring) })
	f.running.Go(func() { f.every(ctx, 2*time.Second, "could not pick up a changed file", f.reload) })
	f.running.Go(func() { f.every(ctx, 2*time.Second, "could not drop the work of removed tasks", f.dropRemoved) })
	f.running.Go(func() {
		alert.NewWatcher(f.DB, f.Log, f.Metrics).Serve(ctx, func() []*pipeline.Pipeline { return f.catalog.Load().pipelines() })
	})
	f.running.Go(func() { f.keepIndexes(ctx) })
	f.running.Go(func() { f.every(ctx, time.Second, "could not prune history", f.prune) })
	f.work(ctx)
	return nil
}

// Once runs tasks of the first pipeline, given parents first, and returns their
// runs. If ctx ends first it fails them as interrupted, and returns ctx's error too.
func Once(ctx context.Context, config Config, tasks []*pipeline.Task, options store.Options, progress func(store.Progress)) ([]store.Report, error) {
	f, err := join(ctx, config, false)
	if err != nil {
		return nil, err
	}
	finishAlerts := alert.NewWatcher(f.DB, f.Log, nil).Attend(ctx, config.Pipelines[0])
	defer finishAlerts()
	requests, err := f.DB.Ask(ctx, f.catalog.Load().idsOf(tasks), options, f.id)
	if err != nil {
		return nil, err
	}
	working, stop := context.WithCancel(ctx)
	var worker sync.WaitGroup
	worker.Go(func() { f.work(working) })
	runs, err := f.DB.Await(ctx, f.Log, requests, f.Queue.Nudges(working, queue.Fetchers), progress)
	stop()
	worker.Wait()
	if err == nil {
		dataset.NewIndexer(f.DB, f.Log).Index(ctx, config.Pipelines)
		return f.pruneAfter(ctx, requests, runs), nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	if f.DB.Withdraw(ctx, requests) == nil {
		if last, failed := f.DB.Progress(ctx, requests); failed == nil {
			runs = last.Runs
		}
	}
	return runs, err
}

// join makes a fetcher known to the others.
func join(ctx context.Context, config Config, service bool) (*fetcher, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	f := &fetcher{
		Config: config, id: rand.Text(), host: host, service: service, wake: make(chan struct{}, 1),
		starting: map[int32]bool{}, following: map[int32]bool{}, resting: map[int32]time.Time{},
		attempts: map[store.Attempt]context.CancelFunc{}, allowances: map[int32]*allowance{}, traces: traces{byTask: map[int32]trace{}},
	}
	f.metrics = newMetrics(f)
	return store.Patiently(ctx, f.Log, func() (*fetcher, error) {
		if err := f.adoptFiles(ctx, config.Pipelines); err != nil {
			return nil, err
		}
		if err := f.retireDead(ctx); err != nil {
			return nil, err
		}
		return f, f.heartbeat(ctx)
	})
}

// work does the fetcher's duties until ctx ends, and then leaves.
func (f *fetcher) work(ctx context.Context) {
	f.running.Go(func() { f.every(ctx, store.Lease/5, "could not renew leases", f.heartbeat) })
	nudges, timer := f.Queue.Nudges(ctx, queue.Fetchers), time.NewTicker(500*time.Millisecond)
	defer timer.Stop()
	for ctx.Err() == nil {
		f.warn(ctx, "could not look for work", f.doDuties(ctx))
		select {
		case <-ctx.Done():
		case <-f.wake:
		case <-nudges:
		case <-timer.C:
		}
	}
	f.running.Wait()
	f.catalog.Load().close()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	f.warn(ctx, "could not hand back segments", f.DB.Retire(ctx, f.id))
	f.Queue.Nudge(queue.Fetchers)
}

func (f *fetcher) prompt() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

func (f *fetcher) every(ctx context.Context, interval time.Duration, failure string, do func(context.Context) error) {
	timer := time.NewTicker(interval)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
			f.warn(ctx, failure, do(ctx))
		}
	}
}

// warn keeps quiet about outages, which the readiness probe and the work in hand report.
func (f *fetcher) warn(ctx context.Context, message string, err error) {
	if err != nil && ctx.Err() == nil && !store.Outage(err) {
		f.Log.Warn(message, "error", err)
	}
}
