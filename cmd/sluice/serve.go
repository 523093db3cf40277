package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/console"
	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/services/fetcher"
)

func newServe(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve FILE...",
		Short: "Run the three services, the schedules and the console in one process",
		Long: `Runs a fetcher, a normalizer and a loader until it is stopped. Tasks run by their schedules
and on 'sluice trigger'. A changed file is picked up; a broken one is refused.

The console is at --listen. On any address but loopback it needs SLUICE_CONSOLE_TOKEN;
SLUICE_DATASETS_TOKEN gives others the datasets alone.`,
		Example: `  sluice serve shop.yaml crm.yaml
  SLUICE_CONSOLE_TOKEN_FILE=token.txt sluice serve shop.yaml --listen :8650 --log-format json`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeFiles,
		RunE:              func(cmd *cobra.Command, files []string) error { return a.serve(cmd.Context(), files) },
	}
	a.host.ListenFlag(cmd.Flags(), "127.0.0.1:8650")
	host.WorkersFlag(cmd.Flags(), &a.workers, loaderWorkers, "transactions write batches")
	return cmd
}

func (a *app) serve(ctx context.Context, files []string) error {
	pipelines, err := host.Pipelines(files...)
	if err != nil {
		return err
	}
	return a.host.Serve(ctx, func(ctx context.Context) error {
		web, err := console.Mount(a.host)
		if err != nil {
			return err
		}
		config, err := a.fetcherConfig(ctx, pipelines...)
		if err != nil {
			return err
		}
		if err := web.Open(ctx, config.DB, config.Queue, pipelines); err != nil {
			return err
		}
		defer web.Close()
		config.Adopted = web.Declare
		return a.withStages(ctx, config, func(ctx context.Context) error { return fetcher.Serve(ctx, config) })
	})
}
