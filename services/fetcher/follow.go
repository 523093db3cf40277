package fetcher

import (
	"context"
	"time"

	"github.com/sluice/sluice/internal/follow"
	"github.com/sluice/sluice/internal/queue"
)

// followers is how many tasks are followed up at once. Each keeps a connection for as long as its SQL takes.
const followers = 2

// followSoon takes the steps that follow a task's closed run in the background, if there is room.
func (f *fetcher) followSoon(ctx context.Context, pipeline string, task int32) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.following[task] || len(f.following) >= followers || time.Now().Before(f.resting[task]) {
		return
	}
	f.following[task] = true
	f.running.Go(func() {
		done, err := f.followUp(ctx, pipeline, task)
		f.warn(ctx, "could not follow up a run", err)
		f.mu.Lock()
		if delete(f.following, task); !done {
			f.resting[task] = time.Now().Add(time.Second / 4)
		}
		f.mu.Unlock()
		if f.prompt(); done {
			f.Queue.Nudge(queue.Fetchers)
		}
	})
}

// followUp builds the models of this fetcher's own file, even if a command has run another version of it since.
func (f *fetcher) followUp(ctx context.Context, pipeline string, task int32) (done bool, err error) {
	for _, p := range f.catalog.Load().pipelines() {
		if p.Name == pipeline {
			if err := f.DB.DeclareModels(ctx, p); err != nil {
				return false, err
			}
		}
	}
	return follow.Up(ctx, f.DB, f.Log, task)
}
