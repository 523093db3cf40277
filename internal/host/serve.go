package host

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// probeTimeout bounds what a route asks of a server, so that it answers in an outage too.
const probeTimeout = 2 * time.Second

// Serve runs the work of a long-running process. It serves --listen from the
// start, and within it DB and Queue wait for a server that is down. Work that
// ends because ctx did has succeeded.
func (h *Host) Serve(ctx context.Context, work func(context.Context) error) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), backlog{h})
	h.Metrics, h.patient = registry, true

	if h.settings.listen != "" {
		routes := http.NewServeMux()
		routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
		routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
			if err := h.ready(r.Context()); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
			fmt.Fprintln(w, "ok")
		})
		routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
		address, server, err := Listen(h.settings.listen, routes)
		if err != nil {
			return err
		}
		defer server.Close()
		h.routes, h.address = routes, netip.MustParseAddrPort(address)
		h.Log.Info("listening", "address", address)
	}
	if err := work(ctx); err != nil && (ctx.Err() == nil || !errors.Is(err, context.Canceled)) {
		return err
	}
	h.Log.Info("stopped")
	return nil
}

// Address is the one that Serve listens on. It is not valid if there is none.
func (h *Host) Address() netip.AddrPort { return h.address }

// Handle gives a handler every path at Address but those of the probes and the metrics.
func (h *Host) Handle(handler http.Handler) { h.routes.Handle("/", handler) }

// Listen serves HTTP until the server is closed. It returns the address that it got.
func Listen(address string, handler http.Handler) (string, *http.Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", nil, fmt.Errorf("%w. Give --listen another address, such as 127.0.0.1:8660", err)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	go server.Serve(listener) //nolint:errcheck // it ends only by Close
	return listener.Addr().String(), server, nil
}

// ready returns why the process cannot work just now. Anyone may read the
// answer, so the details are left to the log.
func (h *Host) ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	db, q := h.db.Load(), h.queue.Load()
	switch {
	case db == nil && h.HasDB(), db != nil && db.Ping(ctx) != nil:
		return errors.New("waiting for the database")
	case q == nil || q.Healthy() != nil:
		return errors.New("waiting for NATS")
	}
	return nil
}

var (
	backlogMessages = prometheus.NewDesc("sluice_backlog_messages", "Messages that wait for a stage or are in its hands.", []string{"stage"}, nil)
	keptBytes       = prometheus.NewDesc("sluice_kept_bytes", "Size of the raw pages that are kept, compressed.", nil, nil)
)

// backlog asks NATS at each scrape. In an outage it reports nothing, rather than a stale number.
type backlog struct{ *Host }

func (backlog) Describe(to chan<- *prometheus.Desc) {
	to <- backlogMessages
	to <- keptBytes
}

func (b backlog) Collect(to chan<- prometheus.Metric) {
	q := b.queue.Load()
	if q == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	now, err := q.Backlog(ctx)
	if err != nil {
		return
	}
	to <- prometheus.MustNewConstMetric(backlogMessages, prometheus.GaugeValue, float64(now.Pages), "normalizer")
	to <- prometheus.MustNewConstMetric(backlogMessages, prometheus.GaugeValue, float64(now.Batches), "loader")
	to <- prometheus.MustNewConstMetric(keptBytes, prometheus.GaugeValue, float64(now.KeptBytes))
}
