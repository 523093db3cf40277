package console

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/control"
	"github.com/sluice/sluice/internal/follow"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/store"
)

// startWait is how long a form waits for its run to start, so as to show it.
const startWait = 2 * time.Second

// Trigger asks for runs or replays, as the command trigger does.
type Trigger struct {
	Tasks []string `json:"tasks,omitempty" jsonschema:"Names or globs. Default: all of the pipeline's."`
	control.Wish
}

func (c *Console) trigger(r *http.Request, t Trigger) (control.Asked, error) {
	tasks, err := c.tasksOf(r.Context(), r.PathValue("pipeline"))
	if err != nil {
		return control.Asked{}, err
	}
	names, err := pipeline.MatchNames(control.Names(tasks), t.Tasks)
	if err != nil {
		return control.Asked{}, control.Invalid(err.Error())
	}
	tasks = slices.DeleteFunc(tasks, func(t store.Task) bool { return !slices.Contains(names, t.Name) })
	if tasks, err = control.Served(tasks, t.Tasks); err != nil {
		return control.Asked{}, err
	}
	defer c.queue.Nudge(queue.Fetchers)
	return control.Ask(r.Context(), c.db, tasks, t.Wish, func(key string) string { return key })
}

// approve leaves what the run was holding up, such as models, to the fetchers.
func (c *Console) approve(r *http.Request, run store.Report) (store.Report, error) {
	_, err := follow.Approve(r.Context(), c.db, run.ID, false)
	return c.decided(r, err)
}

func (c *Console) cancel(r *http.Request, run store.Report) (store.Report, error) {
	_, err := c.db.Cancel(r.Context(), run.ID)
	return c.decided(r, err)
}

// decided returns a run as an action has left it.
func (c *Console) decided(r *http.Request, err error) (store.Report, error) {
	if err != nil {
		return store.Report{}, declined(err)
	}
	c.queue.Nudge(queue.Fetchers)
	return c.run(r)
}

// triggerForm goes on to the run that it asked for or, if there is no one run to show yet, to where it will appear.
func (c *Console) triggerForm(w http.ResponseWriter, r *http.Request) error {
	if err := r.ParseForm(); err != nil {
		return refuse(http.StatusBadRequest, "read the form: %v", err)
	}
	form := r.PostForm
	asked, err := c.trigger(r, Trigger{form["task"], control.Wish{Replay: form.Has("replay"), From: form.Get("from"), To: form.Get("to")}})
	if err != nil {
		return err
	}
	next := "/"
	if len(asked.Tasks) == 1 {
		next = taskPath(asked.Pipeline, asked.Tasks[0])
		if run := c.awaitStart(r.Context(), asked.Requests); run != 0 {
			next = fmt.Sprint("/runs/", run)
		}
	}
	http.Redirect(w, r, next, http.StatusSeeOther)
	return nil
}

// awaitStart returns the first run of some requests, or 0 if none starts soon.
func (c *Console) awaitStart(ctx context.Context, requests []int64) int64 {
	for began := time.Now(); time.Since(began) < startWait; time.Sleep(50 * time.Millisecond) {
		switch p, err := c.db.Progress(ctx, requests); {
		case err != nil:
			return 0
		case len(p.Runs) > 0:
			return p.Runs[0].ID
		}
	}
	return 0
}

// runForm takes an action on a run, and then shows the run.
func (c *Console) runForm(act func(*http.Request, store.Report) (store.Report, error)) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		run, err := ofRun(c, act)(r)
		if err == nil {
			http.Redirect(w, r, fmt.Sprint("/runs/", run.ID), http.StatusSeeOther)
		}
		return err
	}
}
