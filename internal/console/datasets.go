package console

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/sluice/sluice/internal/dataset"
	"github.com/sluice/sluice/internal/export"
)

// stallLimit is how long a download's client may take nothing before it loses its place.
const stallLimit = time.Minute

// filtersParam stands, in an operation's description, for all that a dataset declares.
const filtersParam = "filters"

var pagingParams = []string{"limit", "after", "before"}

// Datasets are those that the pipeline files declare, in their order.
type Datasets struct {
	Datasets []Listed `json:"datasets"`
}

// Listed names a dataset.
type Listed struct {
	Pipeline    string `json:"pipeline"`
	Name        string `json:"name"`
	Label       string `json:"label"`
	Description string `json:"description"`
}

// datasetOperations are the reader's. Each dataset has a time limit of its own.
func (c *Console) datasetOperations() []operation {
	const one = "/datasets/{pipeline}/{dataset}"
	text := func(name, about string) parameter {
		return parameter{Name: name, In: "query", Description: about, Schema: &jsonschema.Schema{Type: "string"}}
	}
	filters := parameter{Name: filtersParam, In: "query", Description: "The dataset's filters, each under the names in its params. Any other name is an error.",
		Schema: &jsonschema.Schema{Type: "object", AdditionalProperties: &jsonschema.Schema{Types: []string{"string", "array"}, Items: &jsonschema.Schema{Type: "string"}}}}
	sort := text("sort", "One of the dataset's sorts. Default: the first.")
	format := parameter{Name: "format", In: "query", Description: "Default: csv.", Schema: oneOf(append(slices.Clone(export.Formats), export.RawCSV)...)}

	download := operation{method: http.MethodGet, path: one + "/export", id: "exportDataset", least: reader, status: http.StatusOK,
		summary: "Every row that matches, as a file. If it fails on the way, the connection is cut.", params: []parameter{filters, sort, format}, serve: c.download}
	for _, f := range export.Formats {
		download.types = append(download.types, f.ContentType())
	}
	return []operation{
		query("/datasets", "listDatasets", "The declared datasets", c.listDatasets),
		query(one, "getDataset", "A dataset's columns, filters, sorts, totals and groupings", c.dataset),
		query(one+"/rows", "queryDataset", "A page of the rows that match",
			ofQuery(c, func(r *http.Request, q *dataset.Query) (*dataset.Page, error) { return q.Page(r.Context()) }),
			filters, sort, limitParam.describe(), text("after", "The next of a reply."), text("before", "The previous of a reply.")),
		query(one+"/totals", "totalDataset", "The totals of the rows that match, as one row",
			ofQuery(c, func(r *http.Request, q *dataset.Query) (*dataset.Result, error) { return q.Totals(r.Context()) }), filters),
		query(one+"/groups/{group}", "groupDataset", "The totals in each group of the rows that match",
			ofQuery(c, func(r *http.Request, q *dataset.Query) (*dataset.Result, error) {
				return q.Group(r.Context(), r.PathValue("group"))
			}), filters),
		download,
	}
}

func query[Reply any](path, id, summary string, read func(*http.Request) (*Reply, error), params ...parameter) operation {
	o := answer(http.MethodGet, path, id, summary, http.StatusOK, read)
	o.least, o.params, o.reply = reader, params, reflect.TypeFor[Reply]()
	return o
}

// The JSON of a dataset.Page and a dataset.Result, which marshal themselves.
type (
	grid struct {
		Columns []dataset.Column `json:"columns"`
		Rows    []map[string]any `json:"rows" jsonschema:"A value for each column, by name. An id is a string, however it is stored."`
	}
	gridPage struct {
		grid
		Next     *string `json:"next"`
		Previous *string `json:"previous"`
	}
	gridResult struct {
		grid
		Truncated bool `json:"truncated" jsonschema:"The smallest or oldest groups are left out."`
	}
)

func (c *Console) listDatasets(*http.Request) (*Datasets, error) {
	list := []Listed{}
	for _, d := range c.datasets.List() {
		list = append(list, Listed{d.Pipeline, d.Name, d.Label, d.Description})
	}
	return &Datasets{list}, nil
}

func (c *Console) dataset(r *http.Request) (*dataset.Dataset, error) {
	return c.datasets.Describe(r.Context(), r.PathValue("pipeline"), r.PathValue("dataset"))
}

// ofQuery gives a function the query that a request makes of a dataset, less some parameters that are the function's own.
func ofQuery[T any](c *Console, read func(*http.Request, *dataset.Query) (T, error), own ...string) func(*http.Request) (T, error) {
	return func(r *http.Request) (none T, _ error) {
		d, err := c.dataset(r)
		if err != nil {
			return none, err
		}
		q, err := d.Query(without(r.URL.Query(), own...))
		if err != nil {
			return none, err
		}
		return read(r, q)
	}
}

func without(params url.Values, names ...string) url.Values {
	params = maps.Clone(params)
	for _, name := range names {
		delete(params, name)
	}
	return params
}

func (c *Console) download(w http.ResponseWriter, r *http.Request) error {
	format, err := export.ParseFormat(cmp.Or(r.URL.Query().Get("format"), string(export.CSV)))
	if err != nil {
		return err
	}
	file := &attachment{to: w, format: format, name: r.PathValue("dataset") + format.Extension()}
	_, err = ofQuery(c, func(r *http.Request, q *dataset.Query) (int64, error) {
		return export.Stream(r.Context(), file, q, format)
	}, "format")(r)
	switch {
	case err == nil:
		file.begin() // JSON Lines of no rows has no bytes
	case file.begun:
		c.log.Warn("a download was cut off", "path", r.URL.Path, "error", err)
		panic(http.ErrAbortHandler) // or the client would take what it has for the whole
	}
	return err
}

// attachment is a reply that becomes a file at its first byte. Until then it can still be an error.
type attachment struct {
	to     http.ResponseWriter
	format export.Format
	name   string
	begun  bool
}

func (a *attachment) begin() {
	if !a.begun {
		attach(a.to, a.format.ContentType(), a.name)
		a.begun = true
	}
}

func (a *attachment) Write(p []byte) (int, error) {
	a.begin()
	if err := http.NewResponseController(a.to).SetWriteDeadline(time.Now().Add(stallLimit)); err != nil {
		return 0, err
	}
	return a.to.Write(p)
}
