// Command loader runs the loader service alone.
package main

import (
	"context"
	_ "time/tzdata" // the image has no zone files

	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/services/loader"
)

func main() {
	host.Service{
		Name:     "loader",
		About:    "Takes batches from NATS, writes them to PostgreSQL, marks snapshot deletes and closes runs.",
		Database: true,
		Workers:  4,
		Work:     "transactions write batches",
		Run:      run,
	}.Main()
}

func run(ctx context.Context, h *host.Host, workers int, _ []string) error {
	db, q, err := h.Both(ctx, workers+host.LoaderSpares)
	if err != nil {
		return err
	}
	return loader.Run(ctx, loader.Config{DB: db, Queue: q, Workers: workers, Log: h.Log, Metrics: h.Metrics})
}
