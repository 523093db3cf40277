package api

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/internal/pipeline"
)

// response is an answer as it came, with any secrets still in it.
type response struct {
	// url is the one that answered, after redirects.
	url    *url.URL
	status int
	header http.Header
	body   []byte
	// doc is the body, unless malformed says why it is not JSON.
	doc       document.Value
	malformed error
}

// judge decides whether a response is a page.
type judge struct {
	task    *pipeline.Task
	secrets *scrubber
}

var remedies = map[pipeline.Action]remedy{
	pipeline.ActionRetry: transient,
	pipeline.ActionSkip:  skipped,
	pipeline.ActionLogin: expired,
	pipeline.ActionFail:  fatal,
}

// records returns a good response's records. The task's rules overrule the
// usual remedy for a bad one, and can also refuse one that looks good.
func (j judge) records(req request, resp *response) ([]document.Value, *failure) {
	records, fault := j.inspect(req, resp)
	if i := slices.IndexFunc(j.task.API.Errors, resp.matches); i >= 0 {
		if fault == nil {
			fault = failf(fatal, "the answer to %s matches rule %d of errors%s", req, i+1, excerpt(resp, j.secrets))
		}
		fault.remedy = remedies[j.task.API.Errors[i].Then]
	}
	if fault == nil {
		return records, nil
	}
	if fault.remedy == expired {
		fault.advice = checkCredentials(j.task.API.Auth)
	}
	fault.wait = retryAfter(resp.header, time.Now())
	return nil, fault
}

func (j judge) inspect(req request, resp *response) ([]document.Value, *failure) {
	if !resp.succeeded() {
		return nil, statusFailure(req, resp, j.task.API.Auth, j.secrets)
	}
	if resp.malformed != nil {
		return nil, failf(badBody, "%w%s", resp.malformed, excerpt(resp, j.secrets))
	}
	for _, want := range j.task.API.OK {
		if !resp.has(want) {
			return nil, j.notOK(resp, want)
		}
	}
	records, err := resp.doc.Records(j.task.Settings.GetShape().GetRecords())
	if err != nil {
		return nil, failf(badBody, "%w%s", err, excerpt(resp, j.secrets))
	}
	return records, nil
}

func (j judge) notOK(resp *response, want pipeline.Match) *failure {
	found := "no " + want.Path
	if got, ok := resp.doc.Get(want.Path); ok {
		found = want.Path + " " + shorten(j.secrets.text(string(got.Raw())))
	}
	advice := "Check the request's parameters, or say what to do about it under errors"
	if j.task.API.Auth != nil {
		advice = checkCredentials(j.task.API.Auth)
	}
	return failf(badBody, "the body has %s, not %s%s", found, want.JSON, excerpt(resp, j.secrets)).advise(advice)
}

func statusFailure(req fmt.Stringer, resp *response, auth *pipeline.Auth, secrets *scrubber) *failure {
	status := strings.TrimSpace(fmt.Sprint(resp.status, " ", http.StatusText(resp.status)))
	f := failf(fatal, "%s answered %s%s", req, status, excerpt(resp, secrets))
	f.wait = retryAfter(resp.header, time.Now())
	switch status := resp.status; {
	case status == http.StatusUnauthorized:
		f.remedy, f.advice = expired, checkCredentials(auth)
	case status == http.StatusForbidden:
		f.advice = checkCredentials(auth)
	case status == http.StatusNotFound, status == http.StatusGone:
		f.advice = "Check url and path"
	case status == http.StatusMethodNotAllowed:
		f.advice = "Check method"
	case status == http.StatusTooManyRequests:
		f.remedy, f.advice = transient, "Set a lower rate"
	case status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		f.remedy, f.advice = transient, "Check that the source is up"
	default:
		f.advice = "Check the request's parameters"
	}
	return f
}

func checkCredentials(auth *pipeline.Auth) string {
	if auth == nil {
		return "Give credentials under auth, or check those that the request has"
	}
	return "Check " + cmp.Or(strings.Join(auth.Variables, " and "), "auth")
}

func (r *response) succeeded() bool {
	return r.status/100 == 2
}

func (r *response) matches(rule pipeline.Rule) bool {
	lacks := func(m pipeline.Match) bool { return !r.has(m) }
	return (rule.Status == 0 || rule.Status == r.status) && !slices.ContainsFunc(rule.Body, lacks)
}

// has reports whether the body has a value. Sources are loose about quotes, so
// "0" equals 0.
func (r *response) has(m pipeline.Match) bool {
	got, _ := r.doc.Get(m.Path)
	want := parsed(m.JSON)
	switch {
	case r.malformed != nil:
		return false
	case got.Kind() == cell.Null || want.Kind() == cell.Null:
		return got.Kind() == want.Kind()
	case got.Text() == want.Text():
		return true
	}
	return got.Kind() == want.Kind() && canonical(got) == canonical(want)
}

// canonical spells a value one way. Integers keep all their digits.
func canonical(value document.Value) string {
	text := jsontext.Value(value.Raw()).Clone()
	if err := text.Canonicalize(jsontext.CanonicalizeRawInts(false)); err != nil {
		return string(value.Raw())
	}
	return string(text)
}

// messagePaths are where sources say what went wrong, the most telling first.
var messagePaths = []string{
	"error_description", "error.message", "errors.0.message", "message", "msg", "errmsg", "errMsg",
	"errorMessage", "error_message", "detail", "error", "errors.0", "reason", "title",
}

// excerpt quotes what a response says for itself, in brackets after a space. It
// is empty if the response says nothing.
func excerpt(resp *response, secrets *scrubber) string {
	said := ""
	for _, path := range messagePaths {
		if value, _ := resp.doc.Get(path); said == "" && value.Kind() == cell.String {
			said = value.Text()
		}
	}
	if said == "" && (!resp.succeeded() || resp.malformed != nil) {
		said = htmlTitle(string(resp.body[:min(len(resp.body), 64<<10)]))
	}
	// Scrubbing comes first, as a secret that is cut in two would not be found.
	if said = shorten(secrets.text(said)); said == "" {
		return ""
	}
	return " (" + strconv.Quote(said) + ")"
}

// htmlTitle returns the title of an HTML page, and any other text as it is.
func htmlTitle(text string) string {
	_, rest, _ := strings.Cut(text, "<title>")
	if title, _, ok := strings.Cut(rest, "</title>"); ok {
		return title
	}
	return text
}

// shorten makes one short line of text.
func shorten(text string) string {
	const most = 200
	line := strings.Join(strings.Fields(fmt.Sprintf("%.*s", 10*most, text)), " ")
	if short := fmt.Sprintf("%.*s", most, line); short != line {
		return short + "…"
	}
	return line
}
