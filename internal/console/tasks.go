package console

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/control"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
)

// chartedRuns is how many runs a task's chart has.
const chartedRuns = 20

func (c *Console) status(r *http.Request) (control.Status, error) {
	runs, err := runsParam.read(r)
	if err != nil {
		return control.Status{}, err
	}
	s, err := c.statusOfAll(r.Context(), int(runs))
	if err != nil {
		return s, err
	}
	s.ReadBacklog(r.Context(), c.queue)
	return s, s.ReadLots(r.Context(), c.db)
}

func (c *Console) statusOfAll(ctx context.Context, runs int) (control.Status, error) {
	tasks, err := c.db.Tasks(ctx, "")
	if err != nil {
		return control.Status{}, err
	}
	return control.ReadStatus(ctx, c.db, tasks, runs)
}

// tasksOf returns the tasks of a pipeline, which has at least one.
func (c *Console) tasksOf(ctx context.Context, pipeline string) ([]store.Task, error) {
	tasks, err := c.db.Tasks(ctx, store.Text(pipeline))
	if err == nil && len(tasks) == 0 {
		err = refuse(http.StatusNotFound, "there is no pipeline %q", pipeline)
	}
	return tasks, err
}

func (c *Console) findTask(ctx context.Context, pipeline, name string) (store.Task, error) {
	tasks, err := c.tasksOf(ctx, pipeline)
	if err != nil {
		return store.Task{}, err
	}
	i := slices.IndexFunc(tasks, func(t store.Task) bool { return t.Name == name })
	if i < 0 {
		return store.Task{}, refuse(http.StatusNotFound, "the pipeline %s has no task %q", pipeline, name)
	}
	return tasks[i], nil
}

// ofTask gives a function the task that a request's path names.
func ofTask[T any](c *Console, read func(*http.Request, store.Task) (T, error)) func(*http.Request) (T, error) {
	return func(r *http.Request) (none T, _ error) {
		task, err := c.findTask(r.Context(), r.PathValue("pipeline"), r.PathValue("task"))
		if err != nil {
			return none, err
		}
		return read(r, task)
	}
}

// Task is a task with its table, as its last run knew it.
type Task struct {
	control.TaskStatus
	Description string               `json:"description"`
	Columns     []table.ColumnReport `json:"columns"`
	Checks      store.Findings       `json:"checks" jsonschema:"What they found when they last ran."`
	TableError  string               `json:"table_error,omitempty" jsonschema:"Why the columns could not be read."`
}

func (c *Console) task(r *http.Request, task store.Task) (Task, error) {
	s, err := control.ReadStatus(r.Context(), c.db, []store.Task{task}, chartedRuns)
	if err != nil {
		return Task{}, err
	}
	t := Task{TaskStatus: s.Tasks[0], Columns: []table.ColumnReport{}, Checks: store.Findings{}}
	inspections, err := c.db.Inspections(r.Context(), []string{task.Pipeline})
	if err != nil {
		return Task{}, err
	}
	if i := slices.IndexFunc(inspections, func(i store.Inspection) bool { return i.Name == task.Name }); i >= 0 {
		t.Checks = inspections[i].Checks
	}
	err = c.look(r.Context(), task, func(_ pgx.Tx, target *table.Table) error {
		t.Description, t.Columns = target.Task.GetTarget().GetDescription(), target.Report()
		return nil
	})
	if err != nil { // its runs are then all the more worth seeing
		t.TableError = store.Explain(err)
	}
	return t, nil
}

// look calls see with a task's table, which before the first run does not exist.
func (c *Console) look(ctx context.Context, task store.Task, see func(pgx.Tx, *table.Table) error) error {
	settings, err := c.db.LatestSettings(ctx, task.ID)
	if errors.Is(err, store.ErrNoRun) {
		return see(nil, new(table.Table))
	}
	if err != nil {
		return err
	}
	return c.readOnly(ctx, task.Timezone, func(tx pgx.Tx) error {
		t, err := table.Look(ctx, tx, settings)
		if err != nil {
			return err
		}
		return see(tx, t)
	})
}

func (c *Console) model(r *http.Request) (store.ModelReport, error) {
	pipeline, name := r.PathValue("pipeline"), r.PathValue("model")
	models, err := c.db.ModelReports(r.Context(), []string{store.Text(pipeline)})
	if i := slices.IndexFunc(models, func(m store.ModelReport) bool { return m.Name == name }); i >= 0 {
		return models[i], nil
	}
	return store.ModelReport{}, cmp.Or(err, refuse(http.StatusNotFound, "the pipeline %q has no model %q", pipeline, name))
}

// Runs are some of a task's, newest first.
type Runs struct {
	Runs []store.Report `json:"runs"`
	Next *int64         `json:"next" jsonschema:"The value of before that lists older runs; null if there are none."`
}

func (c *Console) runs(r *http.Request, task store.Task) (Runs, error) {
	before, limit, err := paged(r, beforeParam)
	if err != nil {
		return Runs{}, err
	}
	return c.runsBefore(r.Context(), task, before, limit)
}

func (c *Console) runsBefore(ctx context.Context, task store.Task, before int64, limit int) (Runs, error) {
	runs, err := c.db.RunsBefore(ctx, task.ID, cmp.Or(before, math.MaxInt64), limit+1)
	if len(runs) > limit {
		return Runs{runs[:limit], &runs[limit-1].ID}, nil
	}
	return Runs{Runs: runs}, err
}

func (c *Console) rejects(r *http.Request, task store.Task) (control.Rejects, error) {
	run, limit, err := paged(r, runParam)
	if err != nil {
		return control.Rejects{}, err
	}
	return control.ReadRejects(r.Context(), c.db, []store.Task{task}, run, limit)
}

func (c *Console) rows(r *http.Request, task store.Task) (rows table.Excerpt, err error) {
	err = c.look(r.Context(), task, func(tx pgx.Tx, t *table.Table) (err error) {
		rows, err = browse(r, tx, t.Browse)
		return err
	})
	return rows, declined(err)
}

// browse lists rows from the key that a request gives. A form sends the key's later columns empty.
func browse(r *http.Request, tx pgx.Tx, list func(context.Context, pgx.Tx, []string, int) (table.Excerpt, error)) (table.Excerpt, error) {
	limit, err := limitParam.read(r)
	if err != nil {
		return table.Excerpt{}, err
	}
	from := r.URL.Query()[keyParam.Name]
	for len(from) > 0 && from[len(from)-1] == "" {
		from = from[:len(from)-1]
	}
	rows, err := list(r.Context(), tx, from, int(limit))
	if len(from) > 0 && (store.BadData(err) || errors.Is(err, table.ErrKeyTooLong)) {
		err = refuse(http.StatusBadRequest, "that is no key of this table: %s", store.Explain(err))
	}
	return rows, err
}
