// Command fetcher runs the fetcher service alone.
package main

import (
	"context"
	_ "time/tzdata" // the image has no zone files

	"github.com/sluice/sluice/internal/console"
	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/services/fetcher"
)

func main() {
	host.Service{
		Name:     "fetcher",
		About:    "Plans the runs of some pipeline files, reads their sources and publishes each page to NATS.\nIt serves the console at --listen.",
		Files:    true,
		Database: true,
		Workers:  host.FetcherWorkers,
		Work:     "segments are read",
		Run:      run,
	}.Main()
}

func run(ctx context.Context, h *host.Host, workers int, files []string) error {
	pipelines, err := host.Pipelines(files...)
	if err != nil {
		return err
	}
	web, err := console.Mount(h)
	if err != nil {
		return err
	}
	db, q, err := h.Both(ctx, host.FetcherConnections)
	if err != nil {
		return err
	}
	if err := web.Open(ctx, db, q, pipelines); err != nil {
		return err
	}
	defer web.Close()
	return fetcher.Serve(ctx, fetcher.Config{
		DB: db, Queue: q, Pipelines: pipelines, Workers: workers, Log: h.Log, Metrics: h.Metrics, Adopted: web.Declare,
	})
}
