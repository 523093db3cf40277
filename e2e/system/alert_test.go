package system

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/services/fetcher"
)

// hook is a webhook's receiver.
type hook struct {
	w    *world
	url  string
	down atomic.Bool
	mu   sync.Mutex
	got  []store.Alert
}

func (w *world) hook() *hook {
	h := &hook{w: w}
	server := httptest.NewServer(http.HandlerFunc(func(to http.ResponseWriter, r *http.Request) {
		var a store.Alert
		if h.down.Load() || json.NewDecoder(r.Body).Decode(&a) != nil {
			to.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		h.got = append(h.got, a)
	}))
	w.Cleanup(server.Close)
	h.url = server.URL
	return h
}

// heard checks what has come since the last call, each written as "name event", and returns it.
func (h *hook) heard(want ...string) []store.Alert {
	h.w.Helper()
	h.mu.Lock()
	defer h.mu.Unlock()
	var events []string
	for _, a := range h.got {
		events = append(events, fmt.Sprint(a.Task, a.Model, " ", a.Event))
	}
	if !slices.Equal(events, want) {
		h.w.Fatalf("want %q, got %+v", want, h.got)
	}
	defer func() { h.got = nil }()
	return h.got
}

func TestAlertsNameTheCauseOnceAndOutliveAnOutage(t *testing.T) {
	w := newWorld(t)
	people, dbt := w.hook(), w.hook()
	w.query("m", "select amount from t")
	w.pipeline(fmt.Sprintf(`tasks: {t: {checks: [{row: "amount >= 0"}]}}
models: {m: {sql: m.sql, needs: t, checks: [{unique: amount}]}}
alerts: [{webhook: {url: %q}}, {webhook: {url: %q}, when: succeeded, tasks: m}]`, people.url, dbt.url))
	w.has(amounts("-1")...)
	w.run().held()
	w.run().held()
	if a := people.heard("t held")[0]; !strings.Contains(a.Cause, "amount >= 0") || a.Command != "sluice approve 1 --dry-run" {
		t.Errorf("got %+v", a)
	}
	people.down.Store(true)
	w.has(amounts("1")...)
	w.run().succeeds()
	dbt.heard("m succeeded")
	people.heard()
	people.down.Store(false)
	w.has(amounts("1", "1")...)
	w.run().held()
	if a := people.heard("t recovered", "m held")[1]; !strings.Contains(a.Cause, "unique amount") || a.Command != "sluice approve 4 --dry-run" {
		t.Errorf("got %+v", a)
	}
	dbt.heard()
}

func TestReplicasSendOneAlertAndShowTheChecks(t *testing.T) {
	w := newWorld(t)
	h := w.hook()
	w.query("m", "select amount from t")
	w.pipeline(fmt.Sprintf(`tasks: {t: {schedule: "@every 1s", checks: [{row: "amount >= 0", name: sign}]}, idle: {quiet_after: 1ms}}
models: {m: {sql: m.sql, needs: t}}
alerts: [{webhook: {url: %q}, tasks: t}, {webhook: {url: %q}, tasks: idle}]`, h.url, h.url))
	w.has(amounts("-1", "-2")...)
	var metrics *prometheus.Registry
	for range 3 {
		p, err := pipeline.Load(w.file)
		w.must(err)
		metrics = prometheus.NewRegistry()
		config := fetcher.Config{DB: w.db, Queue: w.queue, Pipelines: []*pipeline.Pipeline{p}, Workers: 2, Log: w.log, Metrics: metrics}
		w.serve(func(ctx context.Context) error { return fetcher.Serve(ctx, config) })
	}
	w.await("select from sluice.runs where status = 'held' and step = '' offset 2")
	w.await("select from sluice.watched where troubles <> '{}' having count(*) = 2 and not exists (select from sluice.outbox)")
	h.mu.Lock()
	slices.SortFunc(h.got, func(a, b store.Alert) int { return strings.Compare(a.Task, b.Task) })
	h.mu.Unlock()
	h.heard("idle quiet", "t held")

	families, err := metrics.Gather()
	w.must(err)
	gauges := map[string]float64{}
	for _, family := range families {
		gauges[family.GetName()] = family.GetMetric()[0].GetGauge().GetValue()
	}
	if built, shown := gauges["sluice_model_built_timestamp_seconds"]; gauges["sluice_check_failed"] != 1 || gauges["sluice_check_offending_rows"] != 2 || !shown || built != 0 {
		t.Errorf("got %v", gauges)
	}
}
