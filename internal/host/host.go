// Package host is what every Sluice program shares: its flags and variables,
// its log, its connections, its monitoring routes and the way that it ends.
//
// It does not import the servers of the data folder. A program that wants them
// sets Host.Private, so the others stay small.
package host

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/store"
)

// Host is one process's surroundings. Bind its flags, parse them, call
// Configure, and Close it at the end. It opens nothing until asked.
type Host struct {
	// Private stands in for a missing --db or --nats. Without it they are required.
	Private Private
	// Log is set by Configure.
	Log *slog.Logger
	// Metrics is nil except within Serve.
	Metrics prometheus.Registerer

	settings settings
	// routes and address are those of --listen, within Serve.
	routes  *http.ServeMux
	address netip.AddrPort
	// patient makes DB and Queue wait for a server that is down.
	patient bool
	db      atomic.Pointer[store.DB]
	queue   atomic.Pointer[queue.Queue]
	closers []func() error
}

// Private starts or joins servers of the program's own, and returns their URLs.
type Private struct {
	Postgres func(ctx context.Context) (string, io.Closer, error)
	NATS     func(ctx context.Context, databaseID string) (string, io.Closer, error)
}

// Close closes what was opened, last first, so that a server outlives its clients.
func (h *Host) Close() (err error) {
	for _, end := range slices.Backward(h.closers) {
		err = errors.Join(err, end())
	}
	h.closers = nil
	h.db.Store(nil)
	h.queue.Store(nil)
	return err
}

func (h *Host) onClose(end func() error) { h.closers = append(h.closers, end) }
