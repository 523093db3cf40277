package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/services/fetcher"
	"github.com/sluice/sluice/services/loader"
	"github.com/sluice/sluice/services/normalizer"
)

// loaderWorkers is fewer than a loader's alone, as it shares the machine with the other two services.
const loaderWorkers = 3

func newRun(a *app) *cobra.Command {
	var w wish
	cmd := &cobra.Command{
		Use:   "run FILE [TASK...]",
		Short: "Sync a pipeline's tasks once",
		Long: `Runs the tasks that are named, or all, once and parents first. A task can be named by a glob.

A run that was interrupted or failed goes on from where it stopped.
--from and --to set the range [from, to), and leave the cursor alone.`,
		Example: `  sluice run shop.yaml
  sluice run shop.yaml orders 'member_*'
  sluice run shop.yaml orders --from 2025-01-01 --to 2025-02-01
  sluice run shop.yaml --json --db postgres://etl@localhost/warehouse`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeFileAndTasks,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.runFile(cmd.Context(), args[0], args[1:], w) },
	}
	w.sharedFlags(cmd)
	w.runFlags(cmd)
	a.hostingFlags(cmd, &w)
	return cmd
}

func (a *app) hostingFlags(cmd *cobra.Command, w *wish) {
	cmd.Flags().BoolVar(&w.fetchOnly, "fetch-only", false, "leave normalizing and loading to running services, and wait for them")
	host.WorkersFlag(cmd.Flags(), &a.workers, loaderWorkers, "transactions write batches")
}

// runFile is all of the commands run and replay.
func (a *app) runFile(ctx context.Context, file string, patterns []string, w wish) error {
	p, tasks, err := loadTasks(file, patterns)
	if err != nil {
		return err
	}
	options, err := w.options(tasks[0].Zone)
	if err != nil {
		return err
	}
	if w.Run != 0 {
		task, err := a.replayedTask(ctx, w.Run, p.Name, each(tasks, func(t *pipeline.Task) string { return t.Name }))
		if err != nil {
			return a.conclude(nil, err, w.json, nil)
		}
		tasks = tasks[task : task+1]
	}
	if err := a.checkDate(ctx, tasks, options); err != nil {
		return a.conclude(nil, err, w.json, nil)
	}
	verb := "run"
	if w.Replay {
		verb = "replay"
	}
	runs, err := a.sync(ctx, p, tasks, options, w.fetchOnly)
	return a.conclude(runs, err, w.json, func(run store.Report) string {
		return a.command(append([]string{verb, file, run.Task}, w.words()...)...)
	})
}

// sync runs or replays tasks in this process, showing their progress, and
// returns once their runs have closed. A run that fails is no error. It can be
// called again; the servers stay up in between.
func (a *app) sync(ctx context.Context, p *pipeline.Pipeline, tasks []*pipeline.Task, options store.Options, fetchOnly bool) (runs []store.Report, err error) {
	config, err := a.fetcherConfig(ctx, p)
	if err != nil {
		return nil, err
	}
	progress := a.showProgress(len(tasks))
	defer progress.stop()
	fetch := func(ctx context.Context) (err error) {
		runs, err = fetcher.Once(ctx, config, tasks, options, progress.update)
		return err
	}
	if fetchOnly {
		progress.waitsForServices()
		err = fetch(ctx)
	} else {
		err = a.withStages(ctx, config, fetch)
	}
	return runs, err
}

func (a *app) fetcherConfig(ctx context.Context, pipelines ...*pipeline.Pipeline) (fetcher.Config, error) {
	db, q, err := a.host.Both(ctx, a.connections())
	return fetcher.Config{DB: db, Queue: q, Pipelines: pipelines, Workers: host.FetcherWorkers, Log: a.host.Log, Metrics: a.host.Metrics}, err
}

// connections is what the three services need together. The pool opens only those that are used.
func (a *app) connections() int { return host.FetcherConnections + a.workers + host.LoaderSpares }

// withStages runs a normalizer and a loader for as long as fetch runs. If one of the three fails, all stop.
func (a *app) withStages(ctx context.Context, c fetcher.Config, fetch func(context.Context) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stages, ctx := errgroup.WithContext(ctx)
	stages.Go(func() error {
		return normalizer.Run(ctx, normalizer.Config{Queue: c.Queue, Workers: host.NormalizerWorkers(), Log: c.Log, Metrics: c.Metrics})
	})
	stages.Go(func() error {
		return loader.Run(ctx, loader.Config{DB: c.DB, Queue: c.Queue, Workers: a.workers, Log: c.Log, Metrics: c.Metrics})
	})
	err := fetch(ctx)
	stop()
	if failure := stages.Wait(); failure != nil && !errors.Is(failure, context.Canceled) {
		return fmt.Errorf("run the services: %w", failure)
	}
	return err
}
