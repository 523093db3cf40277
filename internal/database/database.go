// Package database reads a table of PostgreSQL, MySQL or MariaDB as a source.
//
// plan.go cuts the table into lots, and read.go streams one as pages of JSON
// records. Every query runs in a read-only transaction.
package database

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/source"
)

const (
	connectTime = 10 * time.Second
	// idleTime is how long a connection is kept for the next lot.
	idleTime = 15 * time.Second
	// unansweredTries is the most for a server that has never answered, which is likely a wrong address.
	unansweredTries = 3
)

// Table is the [source.Source] of one task. It connects when it is first used.
type Table struct {
	task     *pipeline.Task
	answered atomic.Bool

	mu     sync.Mutex
	server server
	// resolved serves all the lots of the run that began at resolvedFor.
	resolved    *selection
	resolvedFor time.Time
}

// New returns the source of a task that has a source_table.
func New(task *pipeline.Task) *Table { return &Table{task: task} }

// Close lets go of the connections, each once it is free. The Table stays usable.
func (t *Table) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.server != nil {
		go t.server.close()
	}
	t.server = nil
}

// Describe implements [source.Source].
func (t *Table) Describe() source.Request {
	d := t.task.Database
	params, _ := json.Marshal(struct {
		Select []string `json:"select,omitempty"`
		Where  string   `json:"where,omitempty"`
	}{d.Select, d.Where})
	return source.Request{Method: "SELECT", Path: t.name(), Params: params}
}

func (t *Table) name() string { return strings.Join(t.task.Database.Table, ".") }

// Scrub implements [source.Source].
func (t *Table) Scrub(text string) string {
	for _, secret := range t.task.Database.Secrets {
		text = strings.ReplaceAll(text, string(secret), secret.String())
	}
	return text
}

func (t *Table) connect() (_ server, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.server != nil {
		return t.server, nil
	}
	open := openPostgres
	if t.task.Database.MySQL {
		open = openMySQL
	}
	opened, err := open(t.task)
	if err != nil {
		return nil, fmt.Errorf("the URL in database is not valid: %s", t.Scrub(err.Error()))
	}
	t.server = opened
	return opened, nil
}

// mistake is an error in the task's keys, with its own advice.
type mistake struct{ error }

// refusal is an error of the sink.
type refusal struct{ error }

// retrying calls try until it succeeds, as the task's retry allows. Only the
// sink's errors are wrapped: no caller may take the source's for its own database's.
func (t *Table) retrying(ctx context.Context, try func(server) error) error {
	retry, tries := t.task.Database.Retry, 0
	return backoff.Retry(func() error {
		server, err := t.connect()
		if err != nil {
			return backoff.Permanent(err)
		}
		if err = try(server); err == nil {
			return nil
		}
		t.remember(nil, time.Time{}) // the table may have changed
		if sink, ok := errors.AsType[refusal](err); ok {
			return backoff.Permanent(sink.error)
		}
		if _, ok := errors.AsType[mistake](err); ok {
			return backoff.Permanent(err)
		}
		d := diagnose(server, err)
		if tries++; d.cause.passing() && tries < retry.Attempts && (t.answered.Load() || tries < unansweredTries) {
			return err
		}
		return backoff.Permanent(t.explain(d, tries))
	}, backoff.WithContext(backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(retry.Delay), backoff.WithMaxInterval(retry.MaxDelay),
		backoff.WithMultiplier(2), backoff.WithMaxElapsedTime(0)), ctx))
}

func (t *Table) explain(d diagnosis, tries int) error {
	text := "read " + t.name()
	if address, err := url.Parse(string(t.task.Database.URL)); err == nil && address.Host != "" {
		text += " at " + address.Host
	}
	if text += ": " + strings.TrimSuffix(t.Scrub(d.message), "."); tries > 1 {
		text += fmt.Sprintf(" (tried %d times)", tries)
	}
	return errors.New(text + ". " + advice[d.cause])
}

// inSnapshot calls do with a view of the source that ends when do returns.
func (t *Table) inSnapshot(ctx context.Context, server server, run time.Time, do func(context.Context, view) error) error {
	ctx, watch := newWatchdog(ctx, t.task.Database.Timeout)
	defer watch.stop()
	in, err := server.begin(ctx)
	if err != nil {
		return watch.blame(err)
	}
	defer in.end(ctx)
	t.answered.Store(true)
	s := t.recall(run)
	if s == nil {
		if s, err = resolve(ctx, server, in, t.task); err != nil {
			return watch.blame(err)
		}
		t.remember(s, run)
	}
	return watch.blame(do(ctx, view{s, in, watch}))
}

func (t *Table) recall(run time.Time) *selection {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.resolvedFor.Equal(run) {
		return nil
	}
	return t.resolved
}

func (t *Table) remember(s *selection, run time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.resolved, t.resolvedFor = s, run
}
