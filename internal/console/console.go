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
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/store"
)

const (
	// connections is the size of the console's own pool. Datasets have another.
	connections = 2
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

	// opened is closed once the fields that follow are set.
	opened chan struct{}
	life   context.Context
	db     *store.DB
	queue  *queue.Queue
	meter  meter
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

// Open starts to serve. The requests in hand end with ctx, or when the function that it returns is called.
func (c *Console) Open(ctx context.Context, db *store.DB, q *queue.Queue) (closeConsole func(), err error) {
	if c.db, err = db.Fork(ctx, connections); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	c.life, c.queue = ctx, q
	close(c.opened)
	var metering sync.WaitGroup
	metering.Go(func() { c.meter.run(ctx, q) })
	return func() {
		stop()
		metering.Wait()
		c.db.Close()
	}, nil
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
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	c.routes.ServeHTTP(w, r)
}

// handler answers a request, or returns an error having written nothing.
type handler func(http.ResponseWriter, *http.Request) error

// handle routes a pattern to a handler, for those who have at least a role.
func (c *Console) handle(pattern string, least role, serve handler) {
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

// within calls a function that only reads, and gives it a time limit.
func within[T any](r *http.Request, read func(*http.Request) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(r.Context(), readLimit)
	defer cancel()
	return read(r.WithContext(ctx))
}

// readOnly is the transaction in which the console looks at a user's table.
// The server keeps to the time limit even if this process is gone.
func (c *Console) readOnly(ctx context.Context, do func(pgx.Tx) error) error {
	const begin = store.Begin + `; set transaction read only; set local statement_timeout = '15s'`
	return pgx.BeginTxFunc(ctx, c.db, pgx.TxOptions{BeginQuery: begin}, do)
}
