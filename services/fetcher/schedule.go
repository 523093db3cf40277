package fetcher

import (
	"context"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/store"
)

// ring requests the runs that are due.
func (f *fetcher) ring(ctx context.Context) error {
	var tasks []int32
	var alarms []store.Alarm
	for _, file := range f.catalog.Load().files {
		for _, t := range file.tasks {
			tasks = append(tasks, t.id)
			if t.Schedule != nil {
				alarms = append(alarms, store.Alarm{Task: t.id, Next: t.Schedule.Next, Followers: file.followers(t.Task)})
			}
			if rescan := t.Time.Rescan; rescan != nil {
				alarms = append(alarms, store.Alarm{Task: t.id, Next: rescan.Schedule.Next, Rescan: true})
			}
		}
	}
	fired, err := f.DB.Ring(ctx, tasks, alarms)
	if fired > 0 {
		f.Queue.Nudge(queue.Fetchers)
	}
	return err
}

// followers returns the descendants of a task that run when it does, having no schedule of their own.
func (f *file) followers(parent *pipeline.Task) (ids []int32) {
	for _, t := range f.tasks {
		if t.ForEach != nil && t.ForEach.Task == parent && t.Schedule == nil {
			ids = append(append(ids, t.id), f.followers(t.Task)...)
		}
	}
	return ids
}
