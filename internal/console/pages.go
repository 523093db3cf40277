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
)

//go:embed templates static
var files embed.FS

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
	c.handle("GET /models/{pipeline}/{model}", operator, page(c, "model", c.model))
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
