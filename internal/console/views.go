package console

import (
	"net/http"
	"slices"

	"github.com/sluice/sluice/internal/control"
	"github.com/sluice/sluice/internal/follow"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
)

// This file gathers what the pages about tasks and runs are given. explore.go does so for datasets.

const (
	// listedRuns is how many runs a task's page has, and glimpse how many rejects it or a run's has.
	listedRuns = 10
	glimpse    = 5
	// listedTroubles keeps the tasks in sight when many have failed.
	listedTroubles = 5
)

type overview struct {
	Stages
	Pipelines []pipelineView
	// Troubles are the first few runs that want someone, and MoreTroubles counts the rest.
	Troubles     []store.Report
	MoreTroubles int64
}

type pipelineView struct {
	Name   string
	Tasks  []control.TaskStatus
	Models []store.ModelReport
}

// Served reports whether a run of the pipeline can be asked for.
func (p pipelineView) Served() bool {
	return slices.ContainsFunc(p.Tasks, func(t control.TaskStatus) bool { return t.Served })
}

func (c *Console) overview(r *http.Request) (o overview, err error) {
	s, err := c.statusOfAll(r.Context(), chartedRuns)
	if err != nil {
		return o, err
	}
	for i, task := range s.Tasks {
		if i == 0 || task.Pipeline != s.Tasks[i-1].Pipeline {
			models := slices.DeleteFunc(slices.Clone(s.Models), func(m store.ModelReport) bool { return m.Pipeline != task.Pipeline })
			o.Pipelines = append(o.Pipelines, pipelineView{Name: task.Pipeline, Models: models})
		}
		own := &o.Pipelines[len(o.Pipelines)-1]
		own.Tasks, o.Troubles = append(own.Tasks, task), append(o.Troubles, troubles(task)...)
	}
	if more := len(o.Troubles) - listedTroubles; more > 0 {
		o.Troubles, o.MoreTroubles = o.Troubles[:listedTroubles], int64(more)
	}
	o.Stages, err = c.stages(r)
	return o, err
}

// troubles are a task's hold that stands, and its last run if that failed.
func troubles(task control.TaskStatus) (runs []store.Report) {
	if task.Held != nil {
		runs = append(runs, *task.Held)
	}
	if task.State == control.StateFailed {
		runs = append(runs, task.Runs[0])
	}
	return runs
}

// aside is something of a task's, with the task for the page's heading, links and zone.
type aside[T any] struct {
	Task    store.Task
	Content T
}

func beside[T any](read func(*http.Request, store.Task) (T, error)) func(*http.Request, store.Task) (aside[T], error) {
	return func(r *http.Request, task store.Task) (aside[T], error) {
		content, err := read(r, task)
		return aside[T]{task, content}, err
	}
}

type taskPage struct {
	Task     Task
	Troubles []store.Report
	Runs     Runs
	Rejects  aside[control.Rejects]
}

func (c *Console) taskPage(r *http.Request, task store.Task) (p taskPage, err error) {
	if p.Task, err = c.task(r, task); err != nil {
		return p, err
	}
	before, err := beforeParam.read(r)
	if err != nil {
		return p, err
	}
	if p.Runs, err = c.runsBefore(r.Context(), task, before, listedRuns); err != nil {
		return p, err
	}
	p.Troubles, p.Rejects.Task = troubles(p.Task.TaskStatus), task
	p.Rejects.Content, err = control.ReadRejects(r.Context(), c.db, []store.Task{task}, 0, glimpse)
	return p, err
}

type runPage struct {
	Run      store.Report
	Task     store.Task
	Segments Segments
	Rejects  aside[control.Rejects]
	// Marks is set if the run holds a sweep, unless Refusal says why that cannot be approved.
	Marks   *Marks
	Refusal string
}

// Failures are those of checks that approving would accept. A check that only warns has them too.
func (p runPage) Failures() []follow.Failure { return follow.Failures(p.Run) }

// Approvable reports whether the page offers to approve the run.
func (p runPage) Approvable() bool {
	if hold := p.Run.Hold; hold != nil {
		return hold.Approvable && p.Refusal == ""
	}
	return p.Run.Status != store.StatusOpen && len(p.Failures()) > 0
}

// Declinable is false for a hold of checks alone, which stands until it is mended or approved.
func (p runPage) Declinable() bool {
	hold := p.Run.Hold
	return hold != nil && (hold.Rows > 0 || len(hold.Checks) == 0)
}

// Marked pairs the rows that would be marked with their task.
func (p runPage) Marked() aside[table.Excerpt] { return aside[table.Excerpt]{p.Task, p.Marks.Excerpt} }

func (c *Console) runPage(r *http.Request, run store.Report) (p runPage, err error) {
	p.Run = run
	if p.Task, err = c.findTask(r.Context(), run.Pipeline, run.Task); err != nil {
		return p, err
	}
	if p.Segments, err = c.segments(r, run); err != nil {
		return p, err
	}
	if run.Hold != nil && run.Hold.Rows > 0 {
		if marks, err := c.marks(r, run); err != nil {
			problem, _ := problemOf(err)
			p.Refusal = problem.Message
		} else {
			p.Marks = &marks
		}
	}
	p.Rejects.Task = p.Task
	p.Rejects.Content, err = control.ReadRejects(r.Context(), c.db, []store.Task{p.Task}, run.ID, glimpse)
	return p, err
}

type shownPage struct {
	KeptPage
	Passages []passage
	Cut      bool
}

func (c *Console) shownPage(r *http.Request, task store.Task) (p shownPage, err error) {
	p.KeptPage, err = c.keptPage(r, task)
	p.Passages, p.Cut = layOut(p.Body, r.URL.Query().Get("key"))
	return p, err
}
