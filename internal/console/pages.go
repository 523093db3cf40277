package console

import (
	"bytes"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/control"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
)

//go:embed templates static
var files embed.FS

const (
	// listedRuns is how many runs a task's page has, and glimpse how many rejects it or a run's has.
	listedRuns = 10
	glimpse    = 5
)

func (c *Console) routePages() {
	const task, dataset = "/tasks/{pipeline}/{task}", "/datasets/{pipeline}/{dataset}"
	overview := page(c, "overview", c.overview)
	c.handle("GET /{$}", reader, func(w http.ResponseWriter, r *http.Request) error {
		if c.gate.roleOf(r) == operator {
			return overview(w, r)
		}
		http.Redirect(w, r, "/datasets", http.StatusSeeOther)
		return nil
	})
	c.handle("GET "+task, operator, page(c, "task", ofTask(c, c.taskPage)))
	c.handle("GET "+task+"/rows", operator, page(c, "rows", ofTask(c, beside(c.rows))))
	c.handle("GET "+task+"/rejects", operator, page(c, "rejects", ofTask(c, beside(c.rejects))))
	c.handle("GET "+task+"/pages/{fetched_at}", operator, page(c, "kept", ofTask(c, beside(c.shownPage))))
	c.handle("GET "+task+"/pages/{fetched_at}/body", operator, c.downloadPage)
	c.handle("GET /runs/{run}", operator, page(c, "run", ofRun(c, c.runPage)))
	c.handle("POST /pipelines/{pipeline}/trigger", operator, c.triggerForm)
	c.handle("POST /runs/{run}/approve", operator, c.runForm(c.approve))
	c.handle("POST /runs/{run}/cancel", operator, c.runForm(c.cancel))
	c.handle("GET /datasets", reader, page(c, "datasets", c.listDatasets))
	c.handle("GET "+dataset, reader, c.datasetPage)
	c.handle("GET "+dataset+"/summary", reader, untimedPage(c, "summary", ofQuery(c, summarize, "group")))
	c.handle("GET "+dataset+"/export", reader, c.download)
	c.handle("/", reader, func(http.ResponseWriter, *http.Request) error {
		return refuse(http.StatusNotFound, "there is no such page")
	})

	// These hold no data, and signing in needs them.
	c.routes.HandleFunc("POST /sign-in", c.signIn)
	c.routes.HandleFunc("POST /sign-out", signOut)
	c.routes.Handle("GET /static/{file}", http.FileServerFS(files))
}

func page[T any](c *Console, name string, read func(*http.Request) (T, error)) handler {
	return untimedPage(c, name, within(read))
}

func untimedPage[T any](c *Console, name string, read func(*http.Request) (T, error)) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		content, err := read(r)
		if err == nil {
			c.render(w, r, http.StatusOK, name, content)
		}
		return err
	}
}

// templates has each page's own, with the layout and the parts that all share.
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("layout.html").Funcs(words).ParseFS(files, "templates/shared/*.html"))
	names, _ := fs.Glob(files, "templates/*.html") // the pattern is well formed
	pages := map[string]*template.Template{}
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return pages
})

// view is what a template is given.
type view struct {
	Page any
	URL  *url.URL
	// Reader and Operator are true of those who have at least that role.
	Reader, Operator, SignedIn bool
}

// With is this page's address with other values for one parameter.
func (v view) With(name string, values []string) string {
	query := v.URL.Query()
	query[name] = values
	return linkTo(v.URL.EscapedPath(), query)
}

// Under reports whether the page is in a section.
func (v view) Under(section string) bool { return strings.HasPrefix(v.URL.Path, section) }

func linkTo(path string, query url.Values) string {
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

func (c *Console) render(w http.ResponseWriter, r *http.Request, status int, name string, content any) {
	has := c.gate.roleOf(r)
	var text bytes.Buffer
	if err := templates()[name].Execute(&text, view{content, r.URL, has >= reader, has >= operator, has > stranger && !c.gate.open()}); err != nil {
		c.log.Error("could not draw a page", "path", r.URL.Path, "error", err)
		http.Error(w, "This page could not be drawn. Sluice's log has the cause.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = text.WriteTo(w) // the client has left
}

type overview struct {
	Stages
	// Pipelines has the tasks of each.
	Pipelines [][]control.TaskStatus
	// Troubles are the runs that want someone: holds that stand, and last runs that failed.
	Troubles []store.Report
}

func (c *Console) overview(r *http.Request) (o overview, err error) {
	s, err := c.statusOfAll(r.Context(), chartedRuns)
	if err != nil {
		return o, err
	}
	for i, task := range s.Tasks {
		if i == 0 || task.Pipeline != s.Tasks[i-1].Pipeline {
			o.Pipelines = append(o.Pipelines, nil)
		}
		own := &o.Pipelines[len(o.Pipelines)-1]
		*own = append(*own, task)
		o.Troubles = append(o.Troubles, troubles(task)...)
	}
	o.Stages, err = c.stages(r)
	return o, err
}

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

// Approvable reports whether the page offers to approve the run.
func (p runPage) Approvable() bool { return p.Marks != nil }

// Marked pairs the rows that would be marked with their task.
func (p runPage) Marked() aside[table.Rows] { return aside[table.Rows]{p.Task, p.Marks.Rows} }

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
