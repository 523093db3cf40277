package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/store"
)

// ErrUnserved begins the error for tasks that no service would see to.
var ErrUnserved = errors.New("no running fetcher serves")

// Served drops those of a pipeline's tasks that no service has, as after one was taken
// out of its file. It is an error if that leaves none, or drops one that was asked for by name.
func Served(tasks []store.Task, named []string) ([]store.Task, error) {
	served := slices.DeleteFunc(slices.Clone(tasks), func(t store.Task) bool { return !t.Served })
	missed := slices.DeleteFunc(slices.Clone(tasks), func(t store.Task) bool { return t.Served || !slices.Contains(named, t.Name) })
	what := "the pipeline " + tasks[0].Pipeline
	switch {
	case len(missed) > 0:
		what = strings.Join(Names(missed), ", ") + " of " + what
	case len(served) > 0:
		return served, nil
	}
	return nil, fmt.Errorf("%w %s", ErrUnserved, what)
}

// Asked is what the services were asked for.
type Asked struct {
	Pipeline string   `json:"pipeline"`
	Tasks    []string `json:"asked"`
	// Requests has the id of each task's request.
	Requests []int64 `json:"requests"`
}

// Ask requests a run or a replay of served tasks of one pipeline.
func Ask(ctx context.Context, db *store.DB, tasks []store.Task, w Wish, name Spelling) (Asked, error) {
	options, err := w.Options(tasks[0].Zone(), name)
	if err != nil {
		return Asked{}, err
	}
	if w.Run != 0 {
		task, err := ReplayedTask(ctx, db, w.Run, tasks[0].Pipeline, Names(tasks))
		if err != nil {
			return Asked{}, err
		}
		tasks = tasks[task : task+1]
	}
	requests, err := db.Ask(ctx, ids(tasks), options, "")
	return Asked{tasks[0].Pipeline, Names(tasks), requests}, err
}

// ReplayedTask returns which of the chosen tasks a run belongs to, if its pages can be replayed.
func ReplayedTask(ctx context.Context, db *store.DB, id int64, pipeline string, chosen []string) (int, error) {
	run, err := ReadRun(ctx, db, id)
	if err != nil {
		return 0, err
	}
	task := slices.Index(chosen, run.Task)
	switch {
	case run.Pipeline != pipeline || task < 0:
		return 0, invalid("run %d is of the task %s in the pipeline %s. Name that one", id, run.Task, run.Pipeline)
	case run.Replay:
		return 0, invalid("run %d is a replay, and fetched no pages. Name a run of %s that read the source", id, run.Task)
	}
	return task, nil
}
