package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/store"
)

// fetcherStart is how long trigger gives a fetcher that may be starting.
var fetcherStart = 5 * time.Second

func newTrigger(a *app) *cobra.Command {
	var w wish
	var wait bool
	cmd := &cobra.Command{
		Use:   "trigger PIPELINE [TASK...]",
		Short: "Ask the running services for a run or a replay",
		Long: `Asks the running fetchers to run the tasks that are named, or all of a pipeline's. It needs no
pipeline file and none of the source's secrets. With --wait it reports and exits as 'sluice run' does;
stopping the wait does not stop the runs.`,
		Example: `  sluice trigger shop
  sluice trigger shop orders --wait
  sluice trigger shop orders --replay --from 2025-03-01 --to 2025-03-08 --wait`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeFileAndTasks,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.trigger(cmd.Context(), args, w, wait) },
	}
	w.sharedFlags(cmd)
	w.runFlags(cmd)
	w.replayFlags(cmd)
	cmd.Flags().BoolVar(&w.replay, "replay", false, "replay kept pages instead of reading the source")
	cmd.Flags().BoolVar(&wait, "wait", false, "wait until the runs have closed")
	return cmd
}

func (a *app) trigger(ctx context.Context, args []string, w wish, wait bool) error {
	if err := w.check(); err != nil {
		return host.Usage(err)
	}
	db, tasks, requests, err := a.ask(ctx, args, w)
	switch {
	case err != nil && wait:
		return a.conclude(nil, err, w.json, nil)
	case err != nil:
		return err
	}
	wake := a.nudgeFetchers(ctx)
	if !wait {
		return a.printAsked(tasks, w.json)
	}
	progress := a.showProgress(len(tasks))
	runs, err := db.Await(ctx, a.host.Log, requests, wake, progress.update)
	progress.stop()
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("stopped waiting; the runs go on. Follow them with: %s", a.command("status", tasks[0].Pipeline))
	}
	return a.conclude(runs, err, w.json, func(run store.Report) string {
		words := append([]string{"trigger", run.Pipeline, run.Task, "--wait"}, w.words()...)
		if w.replay {
			words = append(words, "--replay")
		}
		return a.command(words...)
	})
}

// ask requests the runs, once it is sure that a service will see to them.
func (a *app) ask(ctx context.Context, args []string, w wish) (db *store.DB, tasks []store.Task, requests []int64, err error) {
	if db, err = a.existingDB(ctx); err != nil {
		return nil, nil, nil, err
	}
	if tasks, err = a.awaitServed(ctx, db, args); err != nil {
		return nil, nil, nil, err
	}
	options, err := w.options(zoneOf(tasks[0]))
	if err != nil {
		return nil, nil, nil, err
	}
	if w.run != 0 {
		task, err := a.replayedTask(ctx, w.run, tasks[0].Pipeline, taskNames(tasks))
		if err != nil {
			return nil, nil, nil, err
		}
		tasks = tasks[task : task+1]
	}
	requests, err = db.Ask(ctx, taskIDs(tasks), options, "")
	return db, tasks, requests, err
}

var errUnserved = errors.New("no running fetcher serves")

func (a *app) awaitServed(ctx context.Context, db *store.DB, args []string) ([]store.Task, error) {
	for began := time.Now(); ; {
		tasks, err := knownTasks(ctx, db, args)
		if err == nil {
			tasks, err = a.served(tasks, args[1:])
		}
		if starting := errors.Is(err, errUnserved) || errors.Is(err, errUnknownPipeline); !starting || time.Since(began) > fetcherStart {
			return tasks, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// served drops the tasks that no service has, as after one was taken out of its
// file. It is an error if that leaves none, or drops one that was asked for by name.
func (a *app) served(tasks []store.Task, named []string) ([]store.Task, error) {
	served := slices.DeleteFunc(slices.Clone(tasks), func(t store.Task) bool { return !t.Served })
	missed := slices.DeleteFunc(slices.Clone(tasks), func(t store.Task) bool { return t.Served || !slices.Contains(named, t.Name) })
	what := "the pipeline " + tasks[0].Pipeline
	switch {
	case len(missed) > 0:
		what = strings.Join(taskNames(missed), ", ") + " of " + what
	case len(served) > 0:
		return served, nil
	}
	return nil, fmt.Errorf("%w %s. Start one with: %s\nOr sync without one: %s", errUnserved, what, a.command("serve", "FILE"), a.command("run", "FILE"))
}

func (a *app) printAsked(tasks []store.Task, asJSON bool) error {
	if asJSON {
		return printJSON(a, struct {
			Pipeline string   `json:"pipeline"`
			Asked    []string `json:"asked"`
		}{tasks[0].Pipeline, taskNames(tasks)})
	}
	a.stdout.Sayf("Asked for %s of %s. Follow with: %s", count(len(tasks), "task"), tasks[0].Pipeline, a.command("status", tasks[0].Pipeline))
	return nil
}

// nudgeFetchers tells the fetchers that the database has news, and returns a
// channel of later nudges. They also look on a timer, so without NATS all still works, a moment later.
func (a *app) nudgeFetchers(ctx context.Context) <-chan struct{} {
	if !a.hasQueue() {
		return nil
	}
	q, err := a.host.Queue(ctx)
	if err != nil {
		a.host.Log.Warn("could not nudge the fetchers, which will notice by themselves", "error", err)
		return nil
	}
	q.Nudge(queue.Fetchers)
	return q.Nudges(ctx, queue.Fetchers)
}
