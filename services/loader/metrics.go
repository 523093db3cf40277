package loader

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/proto/sluicev1"
)

type metrics struct {
	records   *prometheus.CounterVec
	batchTime prometheus.Histogram
}

func newMetrics(registerer prometheus.Registerer) metrics {
	factory := promauto.With(registerer)
	return metrics{
		records: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "sluice_records_total", Help: "Records committed by this loader, and rows that it marked as deleted.",
		}, []string{"pipeline", "task", "outcome"}),
		batchTime: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "sluice_batch_seconds", Help: "Time taken to commit a batch, or its share of a shared transaction.",
		}),
	}
}

func (m metrics) observe(task *sluicev1.Task, c store.Counts, took time.Duration) {
	m.batchTime.Observe(took.Seconds())
	for outcome, n := range map[string]int64{
		"inserted": c.Inserted, "updated": c.Updated, "unchanged": c.Unchanged, "skipped": c.Skipped, "rejected": c.Rejected, "deleted": c.Deleted,
	} {
		m.records.WithLabelValues(task.GetPipeline(), task.GetName(), outcome).Add(float64(n))
	}
}
