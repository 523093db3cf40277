package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/control"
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
	cmd.Flags().BoolVar(&w.Replay, "replay", false, "replay kept pages instead of reading the source")
	cmd.Flags().BoolVar(&wait, "wait", false, "wait until the runs have closed")
	return cmd
}

func (a *app) trigger(ctx context.Context, args []string, w wish, wait bool) error {
	if err := w.Check(flagName); err != nil {
		return err
	}
	db, asked, err := a.ask(ctx, args, w)
	switch {
	case err != nil && wait:
		return a.conclude(nil, err, w.json, nil)
	case err != nil:
		return err
	}
	wake := a.nudgeFetchers(ctx)
	if !wait {
		return a.printAsked(asked, w.json)
	}
	progress := a.showProgress(len(asked.Tasks))
	runs, err := db.Await(ctx, a.host.Log, asked.Requests, wake, progress.update)
	progress.stop()
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("stopped waiting; the runs go on. Follow them with: %s", a.command("status", asked.Pipeline))
	}
	return a.conclude(runs, err, w.json, func(run store.Report) string {
		words := append([]string{"trigger", run.Pipeline, run.Task, "--wait"}, w.words()...)
		if w.Replay {
			words = append(words, "--replay")
		}
		return a.command(words...)
	})
}

// ask requests the runs, once it is sure that a service will see to them.
func (a *app) ask(ctx context.Context, args []string, w wish) (db *store.DB, asked control.Asked, err error) {
	if db, err = a.existingDB(ctx); err != nil {
		return nil, asked, err
	}
	tasks, err := awaitServed(ctx, db, args)
	if errors.Is(err, control.ErrUnserved) {
		err = fmt.Errorf("%w. Start one with: %s\nOr sync without one: %s", err, a.command("serve", "FILE"), a.command("run", "FILE"))
	}
	if err == nil {
		asked, err = control.Ask(ctx, db, tasks, w.Wish, flagName)
	}
	return db, asked, err
}

func awaitServed(ctx context.Context, db *store.DB, args []string) ([]store.Task, error) {
	for began := time.Now(); ; {
		tasks, err := knownTasks(ctx, db, args)
		if err == nil {
			tasks, err = control.Served(tasks, args[1:])
		}
		if starting := errors.Is(err, control.ErrUnserved) || errors.Is(err, errUnknownPipeline); !starting || time.Since(began) > fetcherStart {
			return tasks, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (a *app) printAsked(asked control.Asked, asJSON bool) error {
	if asJSON {
		return printJSON(a, asked)
	}
	a.stdout.Sayf("Asked for %s of %s. Follow with: %s", count(len(asked.Tasks), "task"), asked.Pipeline, a.command("status", asked.Pipeline))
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
