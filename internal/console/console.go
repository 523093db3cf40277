// Package console is what --listen serves besides the probes: pages to watch
// and steer the tasks and to query datasets, and the same as a JSON API.
//
// A request passes the gate in access.go, and is routed by pages.go or api.go.
// Both call the same functions, in tasks.go, runs.go and so on, and render or
// marshal what those return.
package console

import (
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/dataset"
	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
)

const (
	// Connections is the most that a console opens to PostgreSQL. None is taken from a service.
	Connections    = ownConnections + dataset.Connections
	ownConnections = 2
	// readLimit bounds the time that a page or a document takes to read.
	readLimit = 20 * time.Second
	maxBody   = 64 << 10
	// startLimit is how long a request waits for a console that is not open yet.
	startLimit = time.Second
)

// policy lets a page load nothing but the console's own files, run no inline script, and sit in no frame.
const policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Console is an http.Handler. Until it is opened it answers that it is starting.
type Console struct {
	gate   gate
	log    *slog.Logger
	routes *http.ServeMux
	// patterns are those of the routes that need a role.
	patterns []string

	// opened is closed once the fields that follow are set.
	opened   chan struct{}
	life     context.Context
	stop     context.CancelFunc
	metering sync.WaitGroup
	db       *store.DB
	queue    *queue.Queue
	meter    meter
	datasets *dataset.Catalog
}

// Mount puts a console on a host's --listen, with the tokens of the environment.
func Mount(h *host.Host) (*Console, error) {
	tokens, err := readTokens()
	if err != nil {
		return nil, host.Usage(err)
	}
	c := newConsole(h.Address(), tokens, h.Log)
	if h.Address().IsValid() {
		h.Handle(c)
		c.gate.announce(h.Log, h.Address())
	}
	return c, nil
}

func newConsole(address netip.AddrPort, t tokens, log *slog.Logger) *Console {
	c := &Console{gate: gate{tokens: t, loopback: address.Addr().IsLoopback()}, log: log, routes: http.NewServeMux(), opened: make(chan struct{})}
	c.routePages()
	c.routeAPI()
	return c
}

// Open starts to serve. The requests in hand end with ctx, or at Close.
func (c *Console) Open(ctx context.Context, db *store.DB, q *queue.Queue, pipelines []*pipeline.Pipeline) (err error) {
	if c.db, err = db.Fork(ctx, ownConnections); err != nil {
		return err
	}
	if c.datasets, err = dataset.Open(ctx, db); err != nil {
		c.db.Close()
		return err
	}
	c.Declare(pipelines)
	c.life, c.stop = context.WithCancel(ctx)
	c.queue = q
	close(c.opened)
	c.metering.Go(func() { c.meter.run(c.life, q) })
	return nil
}

// Declare gives an open console the datasets of files that have changed.
func (c *Console) Declare(pipelines []*pipeline.Pipeline) { c.datasets.Declare(pipelines) }

// Close closes an open console.
func (c *Console) Close() {
	c.stop()
	c.metering.Wait()
	c.datasets.Close()
	c.db.Close()
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
	if err := c.gate.screen(r); err != nil {
		c.fail(w, r, err)
		return
	}
	if _, err := url.ParseQuery(r.URL.RawQuery); err != nil { // Query would drop a filter, and show more than was asked for
		c.fail(w, r, refuse(http.StatusBadRequest, "the address is malformed: %v", err))
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	c.routes.ServeHTTP(w, r)
}

// handler answers a request, or returns an error having written nothing.
type handler func(http.ResponseWriter, *http.Request) error

// handle routes a pattern to a handler, for those who have at least a role.
func (c *Console) handle(pattern string, least role, serve handler) {
	c.patterns = append(c.patterns, pattern)
	c.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		err := c.gate.admit(r, least)
		if err == nil {
			err = c.whileOpen(serve, w, r)
		}
		if err != nil {
			c.fail(w, r, err)
		}
	})
}

func (c *Console) whileOpen(serve handler, w http.ResponseWriter, r *http.Request) error {
	select {
	case <-c.opened:
	case <-time.After(startLimit):
		return refuse(http.StatusServiceUnavailable, "Sluice is starting, and waits for PostgreSQL or NATS. Its log says which")
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	return serve(w, r.WithContext(ctx))
}

// within gives a time limit to a function that only reads.
func within[T any](read func(*http.Request) (T, error)) func(*http.Request) (T, error) {
	return func(r *http.Request) (T, error) {
		ctx, cancel := context.WithTimeout(r.Context(), readLimit)
		defer cancel()
		return read(r.WithContext(ctx))
	}
}

// readOnly is the transaction in which the console looks at a user's table, whose times it spells in a zone.
// The server keeps to the time limit even if this process is gone.
func (c *Console) readOnly(ctx context.Context, zone string, do func(pgx.Tx) error) error {
	begin := store.Begin + `; set transaction read only; set local statement_timeout = '15s'; set local timezone = ` + table.Literal(zone)
	return pgx.BeginTxFunc(ctx, c.db, pgx.TxOptions{BeginQuery: begin}, do)
}
