package fetcher

import (
	"context"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
)

var (
	taskLabels = []string{"pipeline", "task"}

	lastSuccess = prometheus.NewDesc("sluice_last_success_timestamp_seconds", "When the task last succeeded; 0 if it never has.", taskLabels, nil)
	heldRuns    = prometheus.NewDesc("sluice_held_runs", "1 while the task's last run is held.", taskLabels, nil)
	failedRuns  = prometheus.NewDesc("sluice_failed_runs", "1 while the task's last run has failed.", taskLabels, nil)
	openRunAge  = prometheus.NewDesc("sluice_open_run_seconds", "How long ago the task's open run started; 0 if it has none.", taskLabels, nil)
)

// metrics reads the state of tasks from the database when it is scraped, so every fetcher reports the same.
type metrics struct {
	fetcher     *fetcher
	requests    *prometheus.CounterVec
	requestTime *prometheus.HistogramVec
	repeated    *prometheus.CounterVec
	refused     *prometheus.GaugeVec
}

func newMetrics(f *fetcher) *metrics {
	factory := promauto.With(f.Metrics)
	m := &metrics{
		fetcher: f,
		requests: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "sluice_requests_total", Help: "Requests to sources, by HTTP status; 0 is a network error.",
		}, []string{"pipeline", "task", "status"}),
		requestTime: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "sluice_request_seconds", Help: "Time taken by a request to a source.", Buckets: prometheus.ExponentialBuckets(0.01, 3, 9),
		}, taskLabels),
		repeated: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "sluice_pages_repeated_total", Help: "Pages of confirming reads that had not changed, and so were committed without a loader.",
		}, taskLabels),
		refused: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "sluice_file_refused", Help: "1 while a changed pipeline file is broken, and its last good version runs.",
		}, []string{"file"}),
	}
	if f.Metrics != nil {
		f.Metrics.MustRegister(m, gates{f})
	}
	return m
}

func (m *metrics) observeRequest(t *pipeline.Task, status int, took time.Duration) {
	m.requests.WithLabelValues(t.Settings.GetPipeline(), t.Name, strconv.Itoa(status)).Inc()
	m.requestTime.WithLabelValues(t.Settings.GetPipeline(), t.Name).Observe(took.Seconds())
}

// Describe implements prometheus.Collector.
func (m *metrics) Describe(to chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{lastSuccess, heldRuns, failedRuns, openRunAge} {
		to <- desc
	}
}

// Collect implements prometheus.Collector. It reports nothing while the database is out of reach.
func (m *metrics) Collect(to chan<- prometheus.Metric) {
	if m.fetcher.catalog.Load() == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	tasks, _ := m.fetcher.DB.Health(ctx, m.fetcher.self().Tasks)
	for _, t := range tasks {
		gauge := func(desc *prometheus.Desc, applies bool, value float64) {
			if !applies {
				value = 0
			}
			to <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, t.Pipeline, t.Task)
		}
		gauge(lastSuccess, !t.SucceededAt.IsZero(), float64(t.SucceededAt.Unix()))
		gauge(heldRuns, t.Status == store.StatusHeld, 1)
		gauge(failedRuns, t.Status == store.StatusFailed, 1)
		gauge(openRunAge, !t.OpenSince.IsZero(), time.Since(t.OpenSince.Time).Seconds())
	}
}
