package fetcher

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/api"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/source"
	"github.com/sluice/sluice/internal/store"
)

// catalog is the files that a fetcher serves, as last loaded. A change makes a
// new one, and the attempts in hand go on with the old.
type catalog struct {
	files []*file
	tasks map[int32]*task
}

// file is one loaded pipeline file.
type file struct {
	*pipeline.Pipeline
	client *api.Client
	tasks  []*task
	// problem is why a change to it has been refused. Only reload uses it.
	problem string
}

type task struct {
	*pipeline.Task
	id     int32
	source source.Source
}

// adoptFiles makes pipelines the fetcher's own. Those that it has already keep their tokens and connections.
func (f *fetcher) adoptFiles(ctx context.Context, pipelines []*pipeline.Pipeline) error {
	known := map[*pipeline.Pipeline]*file{}
	if old := f.catalog.Load(); old != nil {
		for _, file := range old.files {
			known[file.Pipeline] = file
		}
	}
	c := &catalog{tasks: map[int32]*task{}}
	for i, p := range pipelines {
		if j := slices.IndexFunc(pipelines, func(q *pipeline.Pipeline) bool { return q.Name == p.Name }); j < i {
			return fmt.Errorf("%s and %s are both named %s. Give one another name", pipelines[j].File, p.File, p.Name)
		}
		file := known[p]
		if file == nil {
			var err error
			if file, err = f.open(ctx, p); err != nil {
				return err
			}
		}
		delete(known, p)
		c.files = append(c.files, file)
		for _, t := range file.tasks {
			c.tasks[t.id] = t
		}
	}
	f.catalog.Store(c)
	if f.Adopted != nil {
		f.Adopted(pipelines)
	}
	for _, replaced := range known {
		replaced.close()
	}
	return nil
}

func (f *fetcher) open(ctx context.Context, p *pipeline.Pipeline) (*file, error) {
	ids, err := f.DB.Declare(ctx, store.Declarations(p))
	if err == nil {
		err = f.DB.DeclareModels(ctx, p)
	}
	if err != nil {
		return nil, err
	}
	client, err := api.New(p, api.Shared{Reserve: f.reserve, Rotate: f.DB.Rotate, Observe: f.metrics.observeRequest})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.File, err)
	}
	opened := &file{Pipeline: p, client: client}
	for i, t := range p.Tasks {
		opened.tasks = append(opened.tasks, &task{t, ids[i], sourceOf(t, client)})
	}
	return opened, nil
}

func (f *fetcher) reserve(ctx context.Context, group string, interval time.Duration) (time.Duration, error) {
	return store.Patiently(ctx, f.Log, func() (time.Duration, error) { return f.DB.Reserve(ctx, group, interval) })
}

// reload picks up the files that have changed. One that is broken is refused,
// and goes on as it was; it is tried again each time, since the cure may lie in
// a file that it did not read before.
func (f *fetcher) reload(ctx context.Context) error {
	for i, old := range f.catalog.Load().files {
		if old.problem == "" && !old.Changed() {
			continue
		}
		pipelines := f.catalog.Load().pipelines()
		var err error
		if pipelines[i], err = pipeline.Load(old.File); err == nil {
			err = f.adoptFiles(ctx, pipelines)
		}
		switch {
		case err == nil:
			f.Log.Info("picked up a changed file", "file", old.File)
			f.metrics.refused.WithLabelValues(old.File).Set(0)
			// Until the others hear of it, they take a run of the new file for one that nobody can read.
			f.warn(ctx, "could not renew leases", f.heartbeat(ctx))
		case store.Outage(err):
			return err
		case err.Error() != old.problem:
			old.problem = err.Error()
			f.Log.Error("refused a changed file; the last good version goes on", "file", old.File, "error", err)
			f.metrics.refused.WithLabelValues(old.File).Set(1)
		}
	}
	return nil
}

func (c *catalog) pipelines() (pipelines []*pipeline.Pipeline) {
	for _, file := range c.files {
		pipelines = append(pipelines, file.Pipeline)
	}
	return pipelines
}

// idsOf returns the ids of tasks of the first file.
func (c *catalog) idsOf(tasks []*pipeline.Task) (ids []int32) {
	for _, t := range c.files[0].tasks {
		if slices.Contains(tasks, t.Task) {
			ids = append(ids, t.id)
		}
	}
	return ids
}

func (c *catalog) close() {
	for _, file := range c.files {
		file.close()
	}
}
