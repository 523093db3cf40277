package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"reflect"
	"slices"
	"strings"
)

// apiRoot begins every path of the API. Within a version, replies only gain keys.
const apiRoot = "/api/v1"

// operation is one route of the API, with all that its description needs.
type operation struct {
	method, path, id, summary string
	least                     role
	params                    []parameter
	// body is nil if it takes none, and reply if it answers with a file of one of the types.
	body, reply reflect.Type
	types       []string
	status      int
	serve       handler
}

func (c *Console) operations() []operation {
	const task, run = "/tasks/{pipeline}/{task}", "/runs/{run}"
	limit := limitParam.describe()
	return append([]operation{
		get("/stages", "listStages", "The backlog and rate of the three stages", c.stages),
		get("/tasks", "listTasks", "Every task with its state, cursor and last runs, and every model", c.status, runsParam.describe()),
		get(task, "getTask", "A task, with its columns and checks", ofTask(c, c.task)),
		get(task+"/runs", "listRuns", "A task's runs, newest first", ofTask(c, c.runs), beforeParam.describe(), limit),
		get(task+"/rows", "listRows", "A task's rows as text, by key", ofTask(c, c.rows), keyParam, limit),
		get(task+"/rejects", "listRejects", "What did not load, newest first", ofTask(c, c.rejects), runParam.describe(), limit),
		get(task+"/pages/{fetched_at}", "getPage", "The kept page that a row or a reject came from", ofTask(c, c.keptPage)),
		get("/models/{pipeline}/{model}", "getModel", "A model, with its last build", c.model),
		submit("/pipelines/{pipeline}/trigger", "trigger", "Ask for runs or replays", c.trigger),
		get("/requests/{request}", "getRequest", "How far a request from trigger has come", c.request),
		get(run, "getRun", "A run", c.run),
		get(run+"/segments", "listSegments", "A run's segments, or lots", ofRun(c, c.segments), segmentParam.describe(), limit),
		get(run+"/marks", "listMarks", "The rows that approving a held run would mark as deleted", ofRun(c, c.marks), keyParam, limit),
		post(run+"/approve", "approveRun", "Release what a run holds", ofRun(c, c.approve)),
		post(run+"/cancel", "cancelRun", "Stop a run, or decline what it holds", ofRun(c, c.cancel)),
	}, c.datasetOperations()...)
}

func (c *Console) routeAPI() {
	operations := c.operations()
	for _, o := range operations {
		c.handle(o.method+" "+apiRoot+o.path, o.least, o.strictly)
	}
	c.handle("GET "+apiRoot+"/openapi.json", reader, func(w http.ResponseWriter, _ *http.Request) error {
		description, err := describe(operations)
		if err != nil {
			return err
		}
		return writeJSON(w, http.StatusOK, description)
	})
	c.handle("/api/", reader, func(w http.ResponseWriter, r *http.Request) error {
		if other := c.otherMethod(r); other != "" {
			w.Header().Set("Allow", other)
			return refuse(http.StatusMethodNotAllowed, "%s takes %s", r.URL.Path, other)
		}
		return refuse(http.StatusNotFound, "there is no route %s %s. See %s/openapi.json", r.Method, r.URL.Path, apiRoot)
	})
}

// otherMethod returns the method that would find a route at a request's path, if one would.
func (c *Console) otherMethod(r *http.Request) string {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		if _, pattern := c.routes.Handler(&http.Request{Method: method, URL: r.URL}); strings.HasPrefix(pattern, method+" "+apiRoot) {
			return method
		}
	}
	return ""
}

// strictly serves a request unless it has a parameter that would do nothing. A dataset judges its own filters.
func (o operation) strictly(w http.ResponseWriter, r *http.Request) error {
	takes := func(name string) bool {
		return slices.ContainsFunc(o.params, func(p parameter) bool { return p.Name == name })
	}
	for _, name := range slices.Sorted(maps.Keys(r.URL.Query())) {
		if filter := takes(filtersParam) && !slices.Contains(pagingParams, name); !filter && !takes(name) {
			return refuse(http.StatusBadRequest, "%s takes no parameter %.70q", r.URL.Path, name)
		}
	}
	return o.serve(w, r)
}

// post is an action that takes no body. It has no time limit, since a sweep can be large.
func post[Reply any](path, id, summary string, act func(*http.Request) (Reply, error)) operation {
	return answer(http.MethodPost, path, id, summary, http.StatusOK, act)
}

func get[Reply any](path, id, summary string, read func(*http.Request) (Reply, error), params ...parameter) operation {
	o := answer(http.MethodGet, path, id, summary, http.StatusOK, within(read))
	o.params = params
	return o
}

// submit is an action that takes a body, and is done later.
func submit[Body, Reply any](path, id, summary string, act func(*http.Request, Body) (Reply, error)) operation {
	o := answer(http.MethodPost, path, id, summary, http.StatusAccepted, func(r *http.Request) (none Reply, _ error) {
		body, err := readJSON[Body](r.Body)
		if err != nil {
			return none, err
		}
		return act(r, body)
	})
	o.body = reflect.TypeFor[Body]()
	return o
}

func answer[Reply any](method, path, id, summary string, status int, serve func(*http.Request) (Reply, error)) operation {
	return operation{
		method: method, path: path, id: id, summary: summary, least: operator, reply: reflect.TypeFor[Reply](), status: status,
		serve: func(w http.ResponseWriter, r *http.Request) error {
			reply, err := serve(r)
			if err != nil {
				return err
			}
			return writeJSON(w, status, reply)
		},
	}
}

// readJSON takes an empty body for {}. A key that it does not know is an error,
// or a misspelt no_deletes would go unnoticed.
func readJSON[T any](body io.Reader) (value T, err error) {
	decoder := json.NewDecoder(body)
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&value); err == nil {
		if _, err = decoder.Token(); err == nil {
			err = errors.New("there is more after the object")
		}
	}
	switch mistyped, _ := errors.AsType[*json.UnmarshalTypeError](err); {
	case mistyped != nil:
		return value, refuse(http.StatusBadRequest, "%s cannot be a JSON %s. See %s/openapi.json", cmp.Or(mistyped.Field, "the body"), mistyped.Value, apiRoot)
	case errors.Is(err, io.EOF):
		return value, nil
	case errors.As(err, new(*http.MaxBytesError)):
		return value, refuse(http.StatusRequestEntityTooLarge, "the body is over %d bytes", maxBody)
	}
	return value, refuse(http.StatusBadRequest, "read the body: %s", strings.TrimPrefix(err.Error(), "json: "))
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) error {
	var text bytes.Buffer
	if err := json.NewEncoder(&text).Encode(value); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = text.WriteTo(w) // the client has left
	return nil
}

// attach makes a browser save the reply as a file.
func attach(w http.ResponseWriter, contentType, name string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}
