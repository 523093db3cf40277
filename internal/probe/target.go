package probe

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/proto/sluicev1"
)

const timeout = 30 * time.Second

// target is the request to probe, with its real credentials.
type target struct {
	api pipeline.API
	// name is the task's, and source the pipeline's.
	name, source string
	file         string
	// tlsFiles holds the absolute paths of tls.ca, tls.cert and tls.key.
	tlsFiles []pipeline.Param
}

func newTarget(o Options) (*target, error) {
	u, err := url.Parse(o.URL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the URL must be a whole one, such as https://api.example.com/orders")
	}
	t := &target{name: taskName(u.Path), api: pipeline.API{
		URL: u.Scheme + "://" + u.Host, Path: cmp.Or(u.EscapedPath(), "/"), Query: pairs(u.RawQuery),
		Retry: pipeline.Retry{Attempts: 1}, Timeout: timeout,
	}}
	t.source = cmp.Or(sourceName(u.Hostname()), t.name)
	t.file = cmp.Or(o.File, t.source+".yaml")
	// A file's name says more than a path's last step does.
	if stem := column.Name([]string{strings.TrimSuffix(filepath.Base(t.file), filepath.Ext(t.file))}); nameLike.MatchString(stem) {
		t.source = stem
	}
	if u.User != nil {
		password, _ := u.User.Password()
		t.api.Auth = &pipeline.Auth{Basic: &pipeline.Basic{User: u.User.Username(), Password: pipeline.Secret(password)}}
	}
	if err := errors.Join(t.setBody(o.Method, o.Data), t.setHeaders(o.Headers), t.setTLS(o)); err != nil {
		return nil, err
	}
	t.rewind()
	return t, nil
}

func (t *target) setBody(method, data string) error {
	a := &t.api
	a.Method, a.ParamsIn = strings.ToUpper(cmp.Or(method, http.MethodPost)), pipeline.InBody
	body, err := document.Parse([]byte(data))
	switch {
	case data == "" && (method == "" || a.Method == http.MethodGet):
		a.Method, a.ParamsIn = http.MethodGet, pipeline.InQuery
	case a.Method == http.MethodGet:
		return errors.New("a GET request has no body; put the parameters in the URL, or leave out -X")
	case a.Method != http.MethodPost:
		return fmt.Errorf("a probe repeats its request, so the method must be GET or POST, not %s", a.Method)
	case data == "", body.Kind() == cell.Object:
		for name, value := range body.Members() {
			a.Body = append(a.Body, pipeline.Param{Name: name, JSON: string(value.Raw())})
		}
	case strings.HasPrefix(strings.TrimSpace(data), "{"):
		return fmt.Errorf("read -d: %w", err)
	case err != nil && strings.Contains(data, "="):
		a.Form, a.ParamsIn = pairs(data), pipeline.InForm
	default:
		return errors.New(`-d must be a JSON object or a form, as in {"a": 1} or a=1&b=2`)
	}
	return nil
}

var headerName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

func (t *target) setHeaders(lines []string) error {
	for i, line := range lines {
		name, value, ok := strings.Cut(line, ":")
		if !ok || !headerName.MatchString(name) {
			return fmt.Errorf(`header %d must be written "Name: value"`, i+1)
		}
		name, value = http.CanonicalHeaderKey(name), strings.TrimSpace(value)
		if !automatic(name, value) {
			t.api.Headers = append(without(t.api.Headers, name), pipeline.Param{Name: name, JSON: quote(value)})
		}
	}
	return nil
}

// automatic reports whether a header is one that Sluice sets by itself.
func automatic(name, value string) bool {
	return slices.Contains([]string{"Content-Length", "Accept-Encoding", "Connection"}, name) ||
		(name == "Content-Type" || name == "Accept") && value == "application/json"
}

func (t *target) setTLS(o Options) error {
	var pem [3]string
	for i, file := range []struct{ key, path string }{{"ca", o.CA}, {"cert", o.Cert}, {"key", o.Key}} {
		if file.path == "" {
			continue
		}
		content, err := os.ReadFile(file.path)
		if err != nil {
			return fmt.Errorf("read tls.%s: %w", file.key, err)
		}
		path, err := filepath.Abs(file.path)
		if err != nil {
			return fmt.Errorf("locate tls.%s: %w", file.key, err)
		}
		pem[i], t.tlsFiles = string(content), append(t.tlsFiles, pipeline.Param{Name: file.key, JSON: quote(path)})
	}
	t.api.TLS = &pipeline.TLS{CA: pem[0], Cert: pem[1], Key: pipeline.Secret(pem[2])}
	return nil
}

// rewind moves a request that was copied from a later page to the first.
// The end of a range of places goes, as no later page could pass it.
func (t *target) rewind() {
	if offset, _, _ := t.given(offsetParams); offset != "" {
		if end, _, in := t.given(endParams); end != "" {
			*t.params(in) = without(*t.params(in), end)
		}
	}
	for _, params := range [][]pipeline.Param{t.api.Query, t.api.Body, t.api.Form} {
		for i, param := range params {
			switch n, ok := smallNumber(param.JSON); {
			case ok && slices.Contains(pageParams, param.Name):
				params[i].JSON = strconv.Itoa(min(n, 1))
			case ok && slices.Contains(offsetParams, param.Name):
				params[i].JSON = "0"
			}
		}
	}
}

// given returns the first of names that the user's request sets to a small
// number, with that number and its place.
func (t *target) given(names []string) (name string, n int, in pipeline.Location) {
	for _, in := range []pipeline.Location{pipeline.InQuery, pipeline.InBody, pipeline.InForm} {
		for _, param := range *t.params(in) {
			if n, ok := smallNumber(param.JSON); ok && slices.Contains(names, param.Name) {
				return param.Name, n, in
			}
		}
	}
	return "", 0, ""
}

func (t *target) params(in pipeline.Location) *[]pipeline.Param {
	return map[pipeline.Location]*[]pipeline.Param{
		pipeline.InQuery: &t.api.Query, pipeline.InBody: &t.api.Body, pipeline.InForm: &t.api.Form,
	}[in]
}

// smallNumber reads a number, quoted or not, that is too small to be a time or a date.
func smallNumber(json string) (int, bool) {
	n, err := strconv.Atoi(strings.Trim(json, `"`))
	return n, err == nil && 0 <= n && n <= 100_000
}

func (t *target) task(paging pipeline.Paging) *pipeline.Task {
	task := &pipeline.Task{Name: t.name, Settings: &sluicev1.Task{}, Zone: time.UTC, API: t.api, Sync: pipeline.SyncFull, Concurrency: 1}
	task.API.Paging = paging
	return task
}

func (t *target) pipeline() *pipeline.Pipeline {
	f := &file{target: t}
	f.request(noPaging)
	return &pipeline.Pipeline{Name: t.source, Tasks: []*pipeline.Task{t.task(noPaging)}, Secrets: f.secrets}
}

// pairs reads a query or a form. A name that is repeated gets a list.
func pairs(query string) (params []pipeline.Param) {
	lists := map[string][]string{}
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(pair, "="); name != "" {
			name = unescape(name)
			if lists[name] = append(lists[name], quote(unescape(value))); len(lists[name]) == 1 {
				params = append(params, pipeline.Param{Name: name})
			}
		}
	}
	for i, param := range params {
		if params[i].JSON = strings.Join(lists[param.Name], ","); len(lists[param.Name]) > 1 {
			params[i].JSON = "[" + params[i].JSON + "]"
		}
	}
	return params
}

// unescape keeps a stray percent sign as it is, as servers do.
func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

func without(params []pipeline.Param, names ...string) []pipeline.Param {
	return slices.DeleteFunc(slices.Clone(params), func(p pipeline.Param) bool { return slices.Contains(names, p.Name) })
}

func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text)
	return string(quoted)
}

var (
	nameLike = regexp.MustCompile(`^[a-z][a-z0-9_]{0,39}$`)
	nameless = regexp.MustCompile(`^(v\d+\w*|api|rest|list|search|query|all|page|index|graphql)$`)
)

// taskName returns the last step of a path that says what is listed.
func taskName(path string) string {
	for _, step := range slices.Backward(strings.Split(strings.TrimSuffix(path, ".json"), "/")) {
		if name := column.Name([]string{step}); nameLike.MatchString(name) && !nameless.MatchString(name) {
			return name
		}
	}
	return "records"
}

// sourceName returns "github" for api.github.com, and "" for a host with no such name.
func sourceName(host string) string {
	if net.ParseIP(host) != nil || host == "localhost" {
		return ""
	}
	labels := strings.Split(host, ".")
	for _, label := range slices.Backward(labels[:max(len(labels)-1, 1)]) {
		if name := column.Name([]string{label}); nameLike.MatchString(name) && !slices.Contains([]string{"co", "com", "org", "net", "gov", "ac"}, name) {
			return name
		}
	}
	return ""
}
