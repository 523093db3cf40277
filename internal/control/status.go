// Package control is what an operator can see and do. The command line and the
// console are two faces of it, and the JSON of its types is part of both.
package control

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/store"
)

const (
	// holdDepth is how many runs back a hold is looked for.
	holdDepth = 50
	// backlogTimeout lets a status appear while NATS is down.
	backlogTimeout = 5 * time.Second
)

// Status is how some tasks are doing.
type Status struct {
	Tasks []TaskStatus `json:"tasks"`
	// Models are those of the tasks' pipelines.
	Models []store.ModelReport `json:"models"`
	// Backlog is nil if there is no NATS, or if BacklogError says why it could not be asked.
	Backlog      *queue.Backlog `json:"backlog"`
	BacklogError string         `json:"backlog_error,omitempty"`
}

// TaskStatus is a task with its runs.
type TaskStatus struct {
	store.Task
	State State `json:"state"`
	// Runs are the last ones, newest first.
	Runs []store.Report `json:"runs"`
	// Held is the run whose hold still stands, however many have run since.
	Held *store.Report `json:"held"`
	// Lots are those of the last run, if it copied a SQL table.
	Lots []store.Lot `json:"lots,omitempty"`

	recent []store.Report
}

// ReadStatus reports on tasks, with so many runs of each. It leaves out the lots and the backlog.
func ReadStatus(ctx context.Context, db *store.DB, tasks []store.Task, runs int) (Status, error) {
	recent, err := db.RecentRuns(ctx, ids(tasks), max(runs, holdDepth))
	if err != nil {
		return Status{}, err
	}
	queued, err := db.Queued(ctx)
	if err != nil {
		return Status{}, err
	}
	runsOf := map[[2]string][]store.Report{}
	for _, run := range recent {
		key := [2]string{run.Pipeline, run.Task}
		runsOf[key] = append(runsOf[key], run)
	}
	s := Status{Tasks: make([]TaskStatus, len(tasks))}
	var pipelines []string
	for i, task := range tasks {
		pipelines = append(pipelines, task.Pipeline)
		own := runsOf[[2]string{task.Pipeline, task.Name}]
		s.Tasks[i] = TaskStatus{Task: task, Runs: first(own, runs), Held: standingHold(own), recent: own}
		s.Tasks[i].State = stateOf(s.Tasks[i], slices.Contains(queued, task.ID))
	}
	s.Models, err = db.ModelReports(ctx, pipelines)
	return s, err
}

// ReadLots adds the lots, of which there may be very many.
func (s *Status) ReadLots(ctx context.Context, db *store.DB) (err error) {
	for i := 0; i < len(s.Tasks) && err == nil; i++ {
		s.Tasks[i].Lots, err = db.LatestLots(ctx, s.Tasks[i].recent)
	}
	return err
}

// ReadBacklog adds the backlog, or why it is unknown.
func (s *Status) ReadBacklog(ctx context.Context, q *queue.Queue) {
	ctx, cancel := context.WithTimeout(ctx, backlogTimeout)
	defer cancel()
	if backlog, err := q.Backlog(ctx); err != nil {
		s.BacklogError = err.Error()
	} else {
		s.Backlog = &backlog
	}
}

// standingHold picks, from runs that are newest first, the last held one that still wants an answer.
// A later success mends an incomplete read; a later sweep that marked rows supersedes a held one.
func standingHold(runs []store.Report) *store.Report {
	mended, rechecked := false, false
	for _, run := range runs {
		switch {
		case run.Hold != nil && (run.Hold.Rows > 0 || !mended && (len(run.Hold.Checks) == 0 || !rechecked)):
			return &run
		case run.Counts.Deleted > 0 && !run.Replay:
			return nil
		}
		rechecked = rechecked || run.Status == store.StatusSucceeded
		mended = mended || run.Status == store.StatusSucceeded && !run.Replay
	}
	return nil
}

// ReadRun reports on one run. The error is a Missing if there is none.
func ReadRun(ctx context.Context, db *store.DB, id int64) (store.Report, error) {
	runs, err := db.Reports(ctx, []int64{id})
	if err != nil {
		return store.Report{}, err
	}
	if len(runs) == 0 {
		return store.Report{}, Missing(fmt.Sprintf("there is no run %d", id))
	}
	return runs[0], nil
}

// Missing is the error for a name or a number that stands for nothing.
type Missing string

func (m Missing) Error() string { return string(m) }

// Rejects are the newest records and values that did not load.
type Rejects struct {
	Rejects []store.Rejection `json:"rejects"`
	// More reports that the limit left some out.
	More bool `json:"more"`
}

// ReadRejects lists at most limit rejects of some tasks; only those of one run unless run is 0.
func ReadRejects(ctx context.Context, db *store.DB, tasks []store.Task, run int64, limit int) (Rejects, error) {
	rejects, err := db.Rejections(ctx, ids(tasks), run, limit+1)
	return Rejects{first(rejects, limit), len(rejects) > limit}, err
}

// first returns at most n items, in a list that is not null in JSON.
func first[T any](list []T, n int) []T { return append([]T{}, list[:min(len(list), n)]...) }

func ids(tasks []store.Task) []int32 {
	list := make([]int32, len(tasks))
	for i, task := range tasks {
		list[i] = task.ID
	}
	return list
}

// Names returns the names of tasks.
func Names(tasks []store.Task) []string {
	list := make([]string, len(tasks))
	for i, task := range tasks {
		list[i] = task.Name
	}
	return list
}
