package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/source"
)

// Request is what a task asks for, as a run's report gives it.
type Request struct {
	Method string `json:"method"`
	Path   string `json:"path"`
	// Params is an object of the task's own parameters, wherever they go.
	Params json.RawMessage `json:"params"`
}

// Describe returns a task's request with secrets masked, and with run-time
// values still in their braces.
func (c *Client) Describe(task *pipeline.Task) Request {
	api := &task.API
	var params []pipeline.Param
	for _, param := range slices.Concat(api.Query, api.Form, api.Body) {
		params = set(params, param.Name, param.JSON)
	}
	return Request{Method: cmp.Or(api.Method, http.MethodGet), Path: c.Scrub(api.Path), Params: c.secrets.params(object(params))}
}

// Shown is one request as it was sent, with secrets masked.
type Shown struct {
	Method string
	URL    string
	Header http.Header
	Body   string
	// Answer is the header of the response, if the request succeeded.
	Answer http.Header
}

// First returns the first page of a segment, even an empty one. With an error,
// Shown is still the request, as far as it is known.
func (c *Client) First(ctx context.Context, task *pipeline.Task, seg source.Segment) (source.Page, Shown, error) {
	r, err := c.newReader(task, seg)
	if err != nil {
		return source.Page{}, Shown{}, err
	}
	r.stamp = func() (time.Time, error) { return time.Now(), nil }
	lists := r.listValues()
	if len(lists) == 0 {
		return source.Page{}, Shown{}, errors.New("for_each has no value to ask for yet")
	}
	req, err := newRequest(task, lists[0], newList(task, seg).next)
	if err != nil {
		return source.Page{}, Shown{}, c.scrubError(err)
	}
	p, err := r.fetch(ctx, req)
	if err != nil {
		return source.Page{}, c.show(r.auth.sign(req, nil)), c.scrubError(err)
	}
	shown := c.show(p.sent)
	shown.Answer = c.scrubHeader(p.header)
	return r.scrubbed(p, lists[0]), shown, nil
}

func (c *Client) show(r request) Shown {
	r.url.User = nil
	return Shown{Method: r.method, URL: c.Scrub(r.url.String()), Header: c.scrubHeader(r.header), Body: c.Scrub(r.body)}
}

func (c *Client) scrubHeader(header http.Header) http.Header {
	scrubbed := http.Header{}
	for name, values := range header {
		for _, value := range values {
			scrubbed.Add(name, c.secrets.labelled(name, value))
		}
	}
	return scrubbed
}
