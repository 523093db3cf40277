package fetcher

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
)

var (
	checkLabels = []string{"pipeline", "name", "check", "severity"}
	modelLabels = []string{"pipeline", "model"}

	checkFailed = prometheus.NewDesc("sluice_check_failed", "1 while a check of a task or a model has failed, or could not be made.", checkLabels, nil)
	checkRows   = prometheus.NewDesc("sluice_check_offending_rows", "How many rows fail the check.", checkLabels, nil)
	modelBuilt  = prometheus.NewDesc("sluice_model_built_timestamp_seconds", "When the model was last built; 0 if it never was.", modelLabels, nil)
	modelFailed = prometheus.NewDesc("sluice_model_failed", "1 while the model's last build is held or has failed.", modelLabels, nil)
)

// gates reads the state of checks and models from the database when it is scraped.
type gates struct{ *fetcher }

// Describe implements prometheus.Collector.
func (gates) Describe(to chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{checkFailed, checkRows, modelBuilt, modelFailed} {
		to <- desc
	}
}

// Collect implements prometheus.Collector. It reports nothing while the database is out of reach.
func (g gates) Collect(to chan<- prometheus.Metric) {
	if g.catalog.Load() == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	gauge := func(desc *prometheus.Desc, applies bool, value int64, labels ...string) {
		if !applies {
			value = 0
		}
		to <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	for _, p := range g.catalog.Load().pipelines() {
		checked := checkedNames(p)
		if len(checked) == 0 {
			continue
		}
		inspections, _ := g.DB.Inspections(ctx, []string{p.Name})
		for _, in := range slices.DeleteFunc(inspections, func(in store.Inspection) bool { return !slices.Contains(checked, in.Name) }) {
			for _, f := range in.Checks {
				gauge(checkFailed, f.Bad(), 1, p.Name, in.Name, f.Check, string(f.Severity))
				gauge(checkRows, f.Bad(), f.Rows, p.Name, in.Name, f.Check, string(f.Severity))
			}
		}
		models, _ := g.DB.ModelReports(ctx, []string{p.Name})
		for _, m := range models {
			gauge(modelBuilt, !m.BuiltAt.IsZero(), m.BuiltAt.Unix(), p.Name, m.Name)
			gauge(modelFailed, m.Last != nil && m.Last.Status != store.BuildBuilt, 1, p.Name, m.Name)
		}
	}
}

// checkedNames returns those of a file's models, and of its tasks that have checks.
func checkedNames(p *pipeline.Pipeline) (names []string) {
	for _, t := range p.Tasks {
		if len(t.Settings.GetChecks()) > 0 {
			names = append(names, t.Name)
		}
	}
	for _, m := range p.Models {
		names = append(names, m.GetName())
	}
	return names
}
