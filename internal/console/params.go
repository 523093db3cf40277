package console

import (
	"math"
	"net/http"
	"strconv"

	"github.com/google/jsonschema-go/jsonschema"
)

// parameter is one of a path or a query. Its JSON is OpenAPI's.
type parameter struct {
	Name        string             `json:"name"`
	In          string             `json:"in"`
	Description string             `json:"description,omitempty"`
	Required    bool               `json:"required,omitempty"`
	Schema      *jsonschema.Schema `json:"schema"`
}

// number is a query parameter that is a whole number, from 1 to most. Reading
// it and describing it come from the one declaration.
type number struct {
	name, about     string
	byDefault, most int64
}

var (
	limitParam   = number{"limit", "The most to list.", 50, 1000}
	runsParam    = number{"runs", "How many of each task's last runs to list.", 1, 50}
	beforeParam  = number{"before", "List only runs with a lower id: the next of the reply before.", 0, math.MaxInt64}
	runParam     = number{"run", "List only those last met by this run.", 0, math.MaxInt64}
	segmentParam = number{"from", "The number of the first segment to list: the next of the reply before.", 1, math.MaxInt32}

	keyParam = parameter{Name: "key", In: "query", Schema: &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Type: "string"}},
		Description: "The key to start at, such as the next of the reply before. Give it once for each key column, or for the first few."}
)

func (n number) read(r *http.Request) (int64, error) {
	text := r.URL.Query().Get(n.name)
	if text == "" {
		return n.byDefault, nil
	}
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil || value < 1 {
		return 0, refuse(http.StatusBadRequest, "%s must be a whole number above 0, not %q", n.name, text)
	}
	if value > n.most {
		return 0, refuse(http.StatusBadRequest, "%s must be at most %d", n.name, n.most)
	}
	return value, nil
}

func (n number) describe() parameter {
	schema := &jsonschema.Schema{Type: "integer", Minimum: new(1.0)}
	if n.most < math.MaxInt64 {
		schema.Maximum = new(float64(n.most))
	}
	if n.byDefault != 0 {
		schema.Default = strconv.AppendInt(nil, n.byDefault, 10)
	}
	return parameter{Name: n.name, In: "query", Description: n.about, Schema: schema}
}

// paged reads a list's limit, and the parameter that says where it starts.
func paged(r *http.Request, start number) (from int64, limit int, err error) {
	most, err := limitParam.read(r)
	if err == nil {
		from, err = start.read(r)
	}
	return from, int(most), err
}

// idOf reads the number of a run or a request from the path.
func idOf(r *http.Request, name string) (int64, error) {
	id, err := strconv.ParseInt(r.PathValue(name), 10, 64)
	if err != nil {
		return 0, refuse(http.StatusNotFound, "there is no %s %q", name, r.PathValue(name))
	}
	return id, nil
}
