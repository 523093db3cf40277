// Command normalizer runs the normalizer service alone.
package main

import (
	"context"
	_ "time/tzdata" // the image has no zone files

	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/services/normalizer"
)

func main() {
	host.Service{
		Name:    "normalizer",
		About:   "Takes raw pages from NATS, flattens and hashes their records, and publishes them as batches.",
		Workers: host.NormalizerWorkers(),
		Work:    "pages are shaped",
		Run:     run,
	}.Main()
}

func run(ctx context.Context, h *host.Host, workers int, _ []string) error {
	q, err := h.Queue(ctx)
	if err != nil {
		return err
	}
	return normalizer.Run(ctx, normalizer.Config{Queue: q, Workers: workers, Log: h.Log, Metrics: h.Metrics})
}
