package fetcher

import (
	"context"

	"github.com/sluice/sluice/internal/history"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/proto/sluicev1"
)

// prune applies keep to the history that runs have added to. It is no step of
// a run, so that a slow archive holds up neither its models nor its result.
func (f *fetcher) prune(ctx context.Context) error {
	if keeping := f.keeping(); len(keeping) > 0 {
		return history.PruneAfterRuns(ctx, f.DB, f.Log, keeping)
	}
	return nil
}

// keeping returns the tasks that have a keep.
func (f *fetcher) keeping() map[int32]*sluicev1.Task {
	tasks := map[int32]*sluicev1.Task{}
	for id, t := range f.catalog.Load().tasks {
		for _, h := range t.Settings.GetHistories() {
			if h.GetKeep() > 0 {
				tasks[id] = t.Settings
			}
		}
	}
	return tasks
}

// pruneAfter prunes at the end of a command, and returns its runs with the warnings that this has added.
func (f *fetcher) pruneAfter(ctx context.Context, requests []int64, runs []store.Report) []store.Report {
	if len(f.keeping()) == 0 {
		return runs
	}
	f.warn(ctx, "could not prune history", f.prune(ctx))
	if now, err := f.DB.Progress(ctx, requests); err == nil {
		return now.Runs
	}
	return runs
}
