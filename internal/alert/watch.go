// Package alert tells people, and other systems, of trouble, recovery and success.
//
// Nothing reports to it. watch.go reads how each task stands in the database,
// judge.go compares that with what has been told, and the news goes into an
// outbox there, in the same transaction. So a trouble is told once, whichever
// process sees it. deliver.go empties the outbox, through post.go and email.go.
package alert

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
)

const (
	lookEvery = time.Second
	// settling is how long a service that starts has to catch up with its schedules.
	settling = time.Minute
	// maxAge is how long an alert is tried for.
	maxAge = 72 * time.Hour
)

// Watcher raises and sends the alerts of pipelines. Any number may watch the
// same ones. A pipeline without receivers costs it nothing.
type Watcher struct {
	db      *store.DB
	log     *slog.Logger
	born    time.Time
	sending sync.WaitGroup
	posts   *prometheus.CounterVec
	waiting *prometheus.GaugeVec
}

// NewWatcher returns a Watcher. It passes on no success from before this call,
// of a task that was never watched. metrics may be nil.
func NewWatcher(db *store.DB, log *slog.Logger, metrics prometheus.Registerer) *Watcher {
	factory := promauto.With(metrics)
	return &Watcher{
		db: db, log: log, born: time.Now(),
		posts: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "sluice_alert_posts_total", Help: "Tries at sending alerts, by outcome: sent or failed.",
		}, []string{"pipeline", "receiver", "outcome"}),
		waiting: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "sluice_alerts_waiting", Help: "Alerts that a receiver has yet to take.",
		}, []string{"pipeline", "receiver"}),
	}
}

// Serve watches the pipelines of a service until ctx ends.
func (w *Watcher) Serve(ctx context.Context, pipelines func() []*pipeline.Pipeline) {
	w.patrol(ctx, ctx.Done(), true, pipelines)
	w.sending.Wait()
}

// Attend watches the pipeline of a command. Before that ends it must call
// finish, which looks once more and sends what it can within a few seconds.
// What is left waits for a later command or a service.
func (w *Watcher) Attend(ctx context.Context, p *pipeline.Pipeline) (finish func()) {
	ctx, cancel := context.WithCancel(ctx)
	ending := make(chan struct{})
	w.sending.Go(func() {
		w.patrol(ctx, ending, false, func() []*pipeline.Pipeline { return []*pipeline.Pipeline{p} })
		for _, to := range w.look(ctx, p, false) {
			w.sending.Go(func() { w.deliver(ctx, p, to, true) })
		}
	})
	return func() {
		defer cancel()
		defer time.AfterFunc(postTimeout, cancel).Stop()
		close(ending)
		w.sending.Wait()
	}
}

// patrol gives each receiver a sender of its own, so that a slow one holds up no other.
func (w *Watcher) patrol(ctx context.Context, end <-chan struct{}, service bool, pipelines func() []*pipeline.Pipeline) {
	var busy sync.Map
	timer := time.NewTicker(lookEvery)
	defer timer.Stop()
	for {
		select {
		case <-end:
			return
		case <-timer.C:
		}
		for _, p := range pipelines() {
			for _, to := range w.look(ctx, p, service) {
				name := [2]string{p.Name, to.Name}
				if _, taken := busy.LoadOrStore(name, true); !taken {
					w.sending.Go(func() {
						defer busy.Delete(name)
						w.deliver(ctx, p, to, false)
					})
				}
			}
		}
	}
}

// look raises a pipeline's alerts, and returns the receivers that have some waiting.
func (w *Watcher) look(ctx context.Context, p *pipeline.Pipeline, service bool) (owed []*pipeline.Receiver) {
	if len(p.Receivers) == 0 {
		return nil
	}
	w.warn(ctx, "could not look for alerts", w.raise(ctx, watch{Pipeline: p, service: service, age: time.Since(w.born)}))
	unsent, err := w.db.Unsent(ctx, p.Name)
	if slices.ContainsFunc(unsent, func(u store.Unsent) bool { return time.Since(u.Since) > maxAge }) {
		err = w.expire(ctx, p)
	}
	w.warn(ctx, "could not read the outbox", err)
	for _, to := range p.Receivers {
		waiting := 0
		if i := slices.IndexFunc(unsent, func(u store.Unsent) bool { return u.Receiver == to.Name }); i >= 0 {
			waiting, owed = unsent[i].Alerts, append(owed, to)
		}
		w.waiting.WithLabelValues(p.Name, to.Name).Set(float64(waiting))
	}
	return owed
}

func (w *Watcher) expire(ctx context.Context, p *pipeline.Pipeline) error {
	dropped, err := w.db.Expire(ctx, p.Name, maxAge)
	if dropped > 0 {
		w.log.Warn("gave up on alerts that were not taken in three days", "pipeline", p.Name, "alerts", dropped)
	}
	return err
}

// raise locks only once it has seen that there is news.
func (w *Watcher) raise(ctx context.Context, of watch) error {
	if news, err := of.news(ctx, w.db); err != nil || news.Len() == 0 {
		return err
	}
	return w.db.InTx(ctx, func(tx pgx.Tx) error {
		if err := store.LockAlerts(ctx, tx, of.Name); err != nil {
			return err
		}
		news, err := of.news(ctx, tx)
		if err != nil {
			return err
		}
		return tx.SendBatch(ctx, news).Close()
	})
}

// news returns the statements that bring the outbox, and what has been told, up to date.
func (w watch) news(ctx context.Context, q store.Querier) (*pgx.Batch, error) {
	var changes []string
	tasks := make(map[string]*pipeline.Task, len(w.Tasks))
	for _, t := range w.Tasks {
		if tasks[t.Name] = t; t.Quiet.Change > 0 {
			changes = append(changes, t.Name)
		}
	}
	standings, err := store.Standings(ctx, q, w.Name, changes)
	if err != nil {
		return nil, fmt.Errorf("read how %s stands: %w", w.Name, err)
	}
	news := &pgx.Batch{}
	for _, s := range standings {
		if tasks[s.Name] == nil && !s.Model { // it has left the file
			continue
		}
		told, alerts := w.judge(s, tasks[s.Name])
		if !same(told, s.Told) {
			store.QueueTold(news, w.Name, s.Name, told)
		}
		for _, a := range alerts {
			a.ID = rand.Text()
			for _, to := range w.Receivers {
				if to.Wants(a.Event, s.Name) {
					store.QueueAlert(news, to.Name, a)
				}
			}
		}
	}
	return news, nil
}

// warn leaves outages to those whose work they stop.
func (w *Watcher) warn(ctx context.Context, message string, err error) {
	if err != nil && ctx.Err() == nil && !store.Outage(err) {
		w.log.Warn(message, "error", err)
	}
}
