package normalizer

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
)

type metrics struct {
	seconds prometheus.Histogram
	pages   *prometheus.CounterVec
}

func newMetrics() metrics {
	return metrics{
		seconds: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "sluice_normalize_seconds",
			Help:    "Time taken to shape a page, without waiting for NATS.",
			Buckets: prometheus.ExponentialBuckets(0.0001, 4, 9),
		}),
		pages: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "sluice_pages_normalized_total",
			Help: "Pages whose batches were all published.",
		}, []string{"pipeline", "task"}),
	}
}

func (m metrics) register(registry prometheus.Registerer) error {
	return errors.Join(registry.Register(m.seconds), registry.Register(m.pages))
}
