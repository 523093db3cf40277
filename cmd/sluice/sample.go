package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/sample"
)

type sampleFlags struct {
	listen      string
	seed        uint64
	changeEvery time.Duration
}

func newSample(a *app) *cobra.Command {
	var f sampleFlags
	cmd := &cobra.Command{
		Use:   "sample",
		Short: "Serve the sample API of the billiards example",
		Long: `Serves the invented billiard hall that examples/billiards syncs, until it is stopped.
It prints the variables that the example needs.`,
		Example: `  sluice sample
  sluice sample --listen :8651 --change-every 5m`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return a.serveSample(cmd.Context(), f) },
	}
	cmd.Flags().StringVar(&f.listen, "listen", "127.0.0.1:8651", "the `address` to serve")
	cmd.Flags().Uint64Var(&f.seed, "seed", 1, "which hall to invent")
	cmd.Flags().DurationVar(&f.changeEvery, "change-every", 0, "edit, add and delete some records this often; by default never")
	return cmd
}

func (a *app) serveSample(ctx context.Context, f sampleFlags) error {
	hall := sample.New(f.seed, time.Now())
	routes := http.NewServeMux()
	routes.Handle("/", hall)
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	address, server, err := host.Listen(f.listen, routes)
	if err != nil {
		return err
	}
	defer server.Close()
	a.stdout.Sayf("export BILLIARDS_URL=http://%s BILLIARDS_TOKEN=%s STORE_ID=%d BILLIARDS_START=%s",
		address, sample.Token, sample.Site, hall.Start().Format(time.DateOnly))

	for changes := time.Tick(f.changeEvery); ; {
		select {
		case <-ctx.Done():
			return nil
		case now := <-changes:
			c := hall.Change(now)
			a.stderr.Sayf("added %d, edited %d and deleted %d records", c.Added, c.Edited, c.Deleted)
		}
	}
}
