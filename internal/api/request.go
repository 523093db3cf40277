package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/pipeline"
)

// position says which page of a list to ask for.
type position struct {
	// value is the page number, offset or cursor as JSON text. It is empty where
	// the request carries none.
	value string
	// link, if set, is the whole URL.
	link string
}

// request is one request, less its credentials.
type request struct {
	method string
	url    url.URL
	header http.Header
	body   string
}

// draft is a request's parameters, before they are spelled.
type draft struct {
	header, query, body, form []pipeline.Param
	// path is what fills the path's braces.
	path values
}

// newRequest spells the request for one page of a list.
func newRequest(task *pipeline.Task, vals values, at position) (request, error) {
	api := &task.API
	d := newDraft(task, vals, at)
	r := request{method: cmp.Or(api.Method, http.MethodGet), header: defaultHeader()}
	switch {
	case len(d.form) > 0 || api.ParamsIn == pipeline.InForm && len(d.body) == 0:
		r.body = encodePairs(d.form)
		r.header.Set("Content-Type", "application/x-www-form-urlencoded")
	case len(d.body) > 0 || api.ParamsIn == pipeline.InBody:
		r.body = object(d.body)
		r.header.Set("Content-Type", "application/json")
	}
	for _, param := range d.header {
		r.header.Del(param.Name)
		for _, text := range texts(param.JSON) {
			r.header.Add(param.Name, escapeHeader(text))
		}
	}
	u, err := d.address(api, at)
	if err != nil {
		return request{}, err
	}
	r.url = *u
	return r, nil
}

func defaultHeader() http.Header {
	return http.Header{"Accept": {"application/json"}, "Accept-Encoding": {acceptEncoding}, "User-Agent": {"sluice"}}
}

func newDraft(task *pipeline.Task, vals values, at position) *draft {
	api, paging := &task.API, &task.API.Paging
	d := &draft{
		header: vals.fillParams(api.Headers),
		query:  vals.fillParams(api.Query),
		body:   vals.fillParams(api.Body),
		form:   vals.fillParams(api.Form),
		path:   maps.Clone(vals),
	}
	if task.Sync == pipeline.SyncWindow {
		d.put(api.ParamsIn, task.Time.FromParam, vals["from"])
		d.put(api.ParamsIn, task.Time.ToParam, vals["to"])
	}
	if at.value != "" || paging.In == pipeline.InPath {
		d.put(paging.In, paging.Param, cmp.Or(at.value, null))
	}
	d.put(paging.In, paging.SizeParam, strconv.Itoa(paging.Size))
	return d
}

// put sets a parameter, unless it has no name.
func (d *draft) put(in pipeline.Location, name, json string) {
	if name == "" {
		return
	}
	switch in {
	case pipeline.InQuery:
		d.query = set(d.query, name, json)
	case pipeline.InBody:
		d.body = nest(d.body, name, json)
	case pipeline.InForm:
		d.form = set(d.form, name, json)
	case pipeline.InHeader:
		d.header = set(d.header, name, json)
	case pipeline.InPath:
		d.path[name] = json
	}
}

// address returns the request's URL. A next link is taken as it was given.
func (d *draft) address(api *pipeline.API, at position) (*url.URL, error) {
	if at.link != "" {
		return parseURL(at.link)
	}
	path, query, _ := strings.Cut(api.Path, "?")
	u, err := joinURL(api.URL, d.path.fill(path, escapeSegment), d.path.fill(query, escapeQuery))
	if err != nil {
		return nil, err
	}
	u.RawQuery = withPairs(u.RawQuery, d.query)
	return u, nil
}

// joinURL appends a path and a query to those of base.
func joinURL(base, path, query string) (*url.URL, error) {
	base, baseQuery, _ := strings.Cut(base, "?")
	if path != "" {
		base = strings.TrimSuffix(base, "/") + "/" + escapeRest(strings.TrimPrefix(path, "/"))
	}
	u, err := parseURL(base)
	if err != nil {
		return nil, err
	}
	u.RawQuery = escapeRest(strings.Trim(baseQuery+"&"+query, "&"))
	return u, nil
}

func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("parse URL: %w. Check url and path", errors.Unwrap(err))
	}
	return u, nil
}

// withPairs returns a query in which params replace the pairs of the same name.
func withPairs(query string, params []pipeline.Param) string {
	pairs := slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name)
		return pair == "" || index(params, name) >= 0
	})
	return strings.Trim(strings.Join(pairs, "&")+"&"+encodePairs(params), "&")
}

func encodePairs(params []pipeline.Param) string {
	var pairs []string
	for _, param := range params {
		for _, text := range texts(param.JSON) {
			pairs = append(pairs, escapeQuery(param.Name)+"="+escapeQuery(text))
		}
	}
	return strings.Join(pairs, "&")
}

// escapeQuery writes a space as %20, which every server reads as one.
func escapeQuery(text string) string {
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}

// escapeSegment keeps a value within one step of a path.
func escapeSegment(text string) string {
	if text == "." || text == ".." {
		return strings.Repeat("%2E", len(text))
	}
	return url.PathEscape(text)
}

// escapeRest escapes what a URL cannot hold, and keeps the escapes that text
// has. One stray byte would make net/url spell the whole path anew, and turn a
// value's %2F into a slash.
func escapeRest(text string) string {
	return percentEncode(text, func(rest string) bool {
		if rest[0] == '%' {
			_, err := url.PathUnescape(rest[:min(len(rest), len("%2F"))])
			return err != nil
		}
		return rest[0] <= ' ' || rest[0] > '~' || strings.IndexByte("\"#<>\\^`{|}", rest[0]) >= 0
	})
}

func escapeHeader(text string) string {
	return percentEncode(text, func(rest string) bool { return rest[0] < ' ' && rest[0] != '\t' || rest[0] == 0x7f })
}

// outgoing returns the request as net/http takes it.
func (r request) outgoing(ctx context.Context) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, r.url.String(), strings.NewReader(r.body))
	if err != nil {
		return nil, failf(fatal, "make request: %w", err)
	}
	req.Header = r.header
	req.Host = cmp.Or(r.header.Get("Host"), req.Host)
	return req, nil
}

// String names the request in a message, without its query.
func (r request) String() string {
	return r.method + " " + r.path()
}

func (r request) path() string {
	return cmp.Or(r.url.EscapedPath(), "/")
}
