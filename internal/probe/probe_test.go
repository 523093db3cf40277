package probe

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/api"
	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/source"
)

// ask is a request to a source that has a list of total records.
type ask struct {
	*http.Request
	reply http.Header
	body  document.Value
	total int
}

// int returns a parameter of the query or the body.
func (a ask) int(name string, absent int) int {
	value, _ := a.body.Get(name)
	if n, err := strconv.Atoi(strings.TrimPrefix(a.URL.Query().Get(name)+value.Text(), "c")); err == nil {
		return n
	}
	return absent
}

// list returns up to size records from the one at first, each spelled by format.
func (a ask) list(first, size int, format string) string {
	var records []string
	for n := first; n < min(first+size, a.total); n++ {
		records = append(records, fmt.Sprintf(format, n, 1700000000-n))
	}
	return "[" + strings.Join(records, ",") + "]"
}

// next returns the cursor of the record at n, or null past the end.
func (a ask) next(n int, format string) string {
	if n >= a.total {
		return "null"
	}
	return quote(fmt.Sprintf(format, n))
}

const plainRecord = `{"id":%d,"n":"#%d"}`

var styles = []struct {
	name, path, data string
	answer           func(ask) string
	want             []string
}{
	{name: "page and limit, capped, with a Link to another origin", path: "/api/v1/repos/a/b/issues?state=all", answer: func(a ask) string {
		size := min(a.int("limit", 30), 50)
		a.reply.Set("X-Total-Count", strconv.Itoa(a.total))
		if size < a.total {
			a.reply.Set("Link", `<https://`+a.Host+`/issues?page=2>; rel="next"`)
		}
		return a.list((max(a.int("page", 1), 1)-1)*size, size, `{"user":{"id":1},"id":%d,"n":"#%d","updated_at":"2025-01-02T03:04:05Z"}`)
	}, want: []string{"  issues:", "params: {state: all}", "paging: {page: page, size: {limit: 50}, total: header.X-Total-Count}", "key: id", "filter by updated_at"}},

	{name: "a Link header", path: "/t", answer: func(a ask) string {
		at, size := a.int("at", 0), a.int("per_page", 30)
		if at+size < a.total {
			a.reply.Set("Link", fmt.Sprintf(`</t?at=%d&per_page=%d>; rel="next"`, at+size, size))
		}
		return a.list(at, size, plainRecord)
	}, want: []string{"paging: {link: header, size: {per_page: 100}}"}},

	{name: "everything unless _limit is given", path: "/posts", answer: func(a ask) string {
		size := a.int("_limit", a.total)
		if a.URL.Query().Has("_limit") {
			a.reply.Set("X-Total-Count", strconv.Itoa(a.total))
		}
		return a.list((max(a.int("_page", 1), 1)-1)*size, size, plainRecord)
	}, want: []string{"paging: {page: _page, size: {_limit: 100}, total: header.X-Total-Count}"}},

	{name: "a range of places", path: "/posts?_start=20&_end=40", answer: func(a ask) string {
		at := a.int("_start", 0)
		return a.list(at, a.int("_end", at+a.int("_limit", a.total))-at, plainRecord)
	}, want: []string{"paging: {offset: _start, size: {_limit: 100}}"}},

	{name: "metadata.continue", path: "/api/v1/configmaps", answer: func(a ask) string {
		at, size := a.int("continue", 0), a.int("limit", a.total)
		return fmt.Sprintf(`{"kind":"List","metadata":{"resourceVersion":"7"%s},"items":%s}`,
			strings.TrimSuffix(`,"continue":`+a.next(at+size, "c%d"), `,"continue":null`), a.list(at, size, `{"metadata":{"uid":"u%d","name":"n%d"}}`))
	}, want: []string{"records: items", "paging: {cursor: continue, next: metadata.continue, size: {limit: 100}}", "key: metadata__uid"}},

	{name: "has_more", path: "/v1/charges", answer: func(a ask) string {
		at, size := a.int("starting_after", -1)+1, a.int("limit", 10)
		return fmt.Sprintf(`{"object":"list","url":"/v1/charges","has_more":%t,"data":%s}`, at+size < a.total, a.list(at, size, `{"id":"c%d","created":%d}`))
	}, want: []string{"paging: {cursor: starting_after, next: last.id, size: {limit: 100}, more: has_more}",
		"columns: {created: {from: [created], type: timestamptz, format: unix}}", "# time: {field: created, format: unix, lookback: 1h}"}},

	{name: "a next link and a count", path: "/t/", answer: func(a ask) string {
		at := a.int("at", 0)
		return fmt.Sprintf(`{"count":%d,"next":%s,"previous":null,"results":%s}`, a.total, a.next(at+20, "/t/?at=%d"), a.list(at, 20, plainRecord))
	}, want: []string{"paging: {link: next, total: count}"}},

	{name: "a page token", path: "/t", answer: func(a ask) string {
		at := a.int("pageToken", 0)
		return fmt.Sprintf(`{"nextPageToken":%s,"files":%s}`, a.next(at+20, "c%d"), a.list(at, 20, `{"a":"%d %d"}`))
	}, want: []string{"paging: {cursor: pageToken, next: nextPageToken}", "key: content"}},

	{name: "an offset, with the page's own count", path: "/t", answer: func(a ask) string {
		size := a.int("take", 25)
		return fmt.Sprintf(`{"count":%d,"errors":[],"rows":%s}`, min(size, a.total), a.list(a.int("skip", 0), size, plainRecord))
	}, want: []string{"records: rows", "paging: {offset: skip, size: {take: 100}}"}},

	{name: "pages from 0, copied from a later one", path: "/t?page=3&size=20", answer: func(a ask) string {
		size := a.int("size", 10)
		return fmt.Sprintf(`{"content":%s,"totalPages":%d}`, a.list(a.int("page", 0)*size, size, plainRecord), (a.total+size-1)/size)
	}, want: []string{"paging: {page: page, first: 0, size: {size: 20}, pages: totalPages}"}},

	{name: "a POST with a code", path: "/orders/list?v=2", data: `{"siteId":9007199254740993,"pageNo":2,"pageSize":40,"at":"${HOME}"}`, answer: func(a ask) string {
		size := a.int("pageSize", 10)
		if a.int("pageNo", 0) < 1 {
			return `{"code":400,"msg":"bad page"}`
		}
		return fmt.Sprintf(`{"code":0,"msg":"ok","data":{"total":%d,"list":%s}}`, a.total, a.list((a.int("pageNo", 0)-1)*size, size, `{"orderId":%d,"n":"#%d"}`))
	}, want: []string{"  orders:", "method: POST", `query: {v: "2"}`, `params: {siteId: 9007199254740993, at: "$${HOME}"}`, "ok: {code: 0}",
		"paging: {page: pageNo, size: {pageSize: 40}, total: data.total}", "key: order_id"}},

	{name: "a form", path: "/t", data: "offset=40&limit=20", answer: func(a ask) string {
		return a.list(a.int("offset", 0), a.int("limit", 0), plainRecord)
	}, want: []string{"form: {}", "paging: {offset: offset, size: {limit: 20}}"}},

	{name: "GraphQL", path: "/graphql", data: `{"query":"query($c: String) {\n issues(first: 30, after: $c) { edges { node { id } } } }"}`, answer: func(a ask) string {
		at := a.int("variables.c", 0)
		return fmt.Sprintf(`{"data":{"issues":{"edges":%s,"pageInfo":{"hasNextPage":%t,"endCursor":"c%d"}}}}`,
			a.list(at, 30, `{"node":{"id":%d},"cursor":"x%d"}`), at+30 < a.total, at+30)
	}, want: []string{"ok: {errors: null}", "unwrap: [node]", "key: id",
		"paging: {cursor: variables.c, next: data.issues.pageInfo.endCursor, more: data.issues.pageInfo.hasNextPage}"}},
}

func listOf(t *testing.T, total int, answer func(ask) string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text, _ := io.ReadAll(r.Body)
		body, _ := document.Parse(text)
		if r.Header.Get("Content-Type") == "application/x-www-form-urlencoded" {
			r.URL.RawQuery = string(text)
		}
		fmt.Fprint(w, answer(ask{r, w.Header(), body, total}))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func probeOf(t *testing.T, options Options) (Result, error) {
	plan, err := New(options)
	if err != nil {
		return Result{}, err
	}
	return plan.Probe(t.Context())
}

func mustProbe(t *testing.T, options Options) Result {
	t.Helper()
	result, err := probeOf(t, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// run reads all that a result's file asks for. It returns how many records came,
// and fails if any came twice.
func run(t *testing.T, result Result) (int, source.Outcome) {
	t.Helper()
	path := filepath.Join(t.TempDir(), result.File)
	if err := os.WriteFile(path, []byte(result.Text), 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := pipeline.Load(path)
	if err != nil {
		t.Fatalf("%v in\n%s", err, result.Text)
	}
	client, err := api.New(p, api.Shared{})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	seen := map[string]bool{}
	outcome, err := client.Read(t.Context(), p.Tasks[0], source.Segment{}, source.Sink{
		Stamp: func(context.Context) (time.Time, error) { return time.Now(), nil },
		Publish: func(_ context.Context, page source.Page) error {
			body, _ := document.Parse(page.Body)
			records, err := body.Records(p.Tasks[0].Settings.GetShape().GetRecords())
			for _, record := range records {
				if seen[record.Text()] {
					t.Errorf("%s came twice", record.Text())
				}
				seen[record.Text()] = true
			}
			return err
		},
	})
	if err != nil {
		t.Fatalf("%v with\n%s", err, result.Text)
	}
	return len(seen), outcome
}

func has(t *testing.T, result Result, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(result.Text, line) {
			t.Errorf("no %q in\n%s", line, result.Text)
		}
	}
}

func TestEachStyleIsReadWhole(t *testing.T) {
	for _, style := range styles {
		for _, total := range []int{230, 3, 1, 0} {
			t.Run(fmt.Sprint(style.name, "/", total), func(t *testing.T) {
				result := mustProbe(t, Options{URL: listOf(t, total, style.answer) + style.path, Data: style.data})
				if total > usualSize {
					has(t, result, append(style.want, "# Checked:")...)
				}
				if got, outcome := run(t, result); got != total || outcome.Incomplete != "" || outcome.Warnings != nil {
					t.Errorf("read %d records, %+v, with\n%s", got, outcome, result.Text)
				}
			})
		}
	}
}

func TestPagingThatIsNotFoundHoldsTheRun(t *testing.T) {
	var requests atomic.Int32
	result := mustProbe(t, Options{URL: listOf(t, 90, func(a ask) string {
		requests.Add(1)
		return `{"total":90,"data":` + a.list(a.int("seite", 0)*20, 20, plainRecord) + "}"
	})})
	if requests.Load() > maxRequests {
		t.Errorf("made %d requests", requests.Load())
	}
	has(t, result, "# Guess: no way to a second page was found")
	if _, outcome := run(t, result); outcome.Incomplete == "" {
		t.Errorf("20 of 90 records passed as all, with\n%s", result.Text)
	}
}

func TestASourceThatThrottlesIsLeftAlone(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) > 1 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		fmt.Fprint(w, `[{"id":1},{"id":2}]`)
	}))
	defer server.Close()
	has(t, mustProbe(t, Options{URL: server.URL}), "429")
	if requests.Load() != 2 {
		t.Errorf("made %d requests", requests.Load())
	}
}

func TestSecretsBecomeVariables(t *testing.T) {
	for _, c := range []struct {
		user, query, data string
		headers           []string
		want              string
	}{
		{headers: []string{"authorization: Bearer CANARY-1"}, want: `auth: {bearer: "${ORDERS_TOKEN}"}`},
		{headers: []string{"Authorization: token CANARY-1"}, want: `auth: {header: {Authorization: "token ${ORDERS_TOKEN}"}}`},
		{headers: []string{"X-API-Key: CANARY-1", "X-Shop: 7"}, query: "?api_key=CANARY-1",
			want: `auth: {header: {X-Api-Key: "${ORDERS_API_KEY}"}, query: {api_key: "${ORDERS_API_KEY_2}"}}`},
		{user: "me:CANARY-1@", want: `auth: {basic: {user: me, password: "${ORDERS_PASSWORD}"}}`},
		{user: "CANARY-1:@", want: `auth: {basic: {user: "${ORDERS_KEY}"}}`},
		{data: `{"login":{"password":"CANARY-1"}}`, want: `params: {login: {password: "${ORDERS_PASSWORD}"}}`},
		{data: `a=1&token=CANARY-1`, want: `form: {a: "1", token: "${ORDERS_TOKEN}"}`},
	} {
		t.Run(c.want, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				user, password, _ := r.BasicAuth()
				if !strings.Contains(fmt.Sprint(r.URL, r.Header, string(body), user, password), "CANARY-1") {
					w.WriteHeader(http.StatusUnauthorized)
				}
				fmt.Fprint(w, `{"data":[{"id":1}],"echo":"CANARY-1"}`)
			}))
			defer server.Close()
			result := mustProbe(t, Options{URL: strings.Replace(server.URL, "//", "//"+c.user, 1) + "/orders" + c.query, Headers: c.headers, Data: c.data})
			has(t, result, c.want)
			if all, _ := json.Marshal(result); strings.Contains(string(all), "CANARY") {
				t.Errorf("a secret is in %s", all)
			}
			for _, v := range result.Variables {
				t.Setenv(v.Name, "CANARY-1")
			}
			if got, _ := run(t, result); got != 1 {
				t.Errorf("read %d records", got)
			}
		})
	}
}

func TestTheSourceCannotWriteTheFile(t *testing.T) {
	result := mustProbe(t, Options{URL: listOf(t, 1, func(ask) string { return `{"${HOME}\": x\nurl: y #":[{"id":1}]}` })})
	if got, _ := run(t, result); got != 1 {
		t.Errorf("read %d records with\n%s", got, result.Text)
	}
}

func TestAPrivateAuthority(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"id":1,"roles":[{"id":2},{"id":3}]}`) }))
	defer server.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := probeOf(t, Options{URL: server.URL}); err == nil || !strings.Contains(err.Error(), "with --cacert") {
		t.Errorf("without the authority, got %v", err)
	}
	result := mustProbe(t, Options{URL: server.URL + "/users/1", CA: ca})
	has(t, result, "  users:", "read as one record")
	if got, _ := run(t, result); got != 1 {
		t.Errorf("read %d records", got)
	}
}

func TestBadInput(t *testing.T) {
	answering := func(body string) string { return listOf(t, 0, func(ask) string { return body }) }
	empty := answering("[]")
	for want, options := range map[string]Options{
		"must be a whole one":     {URL: "orders"},
		"header 1 must be":        {URL: empty, Headers: []string{"Bearer CANARY-1"}},
		"must be GET or POST":     {URL: empty, Method: "delete"},
		"GET request has no body": {URL: empty, Method: "GET", Data: "a=1"},
		"read -d":                 {URL: empty, Data: `{"a":`},
		"JSON object or a form":   {URL: empty, Data: `[1]`},
		"read tls.ca":             {URL: empty, CA: filepath.Join(t.TempDir(), "none")},
		`says "token expired"`:    {URL: answering(`{"code":401,"msg":"token expired","data":[]}`)},
		`says "no access"`:        {URL: answering(`{"success":false,"message":"no access","data":{"list":[]}}`)},
		"HTML":                    {URL: answering("<html>")},
		"must be an object":       {URL: answering("[1]")},
		`says "bad key [secret]"`: {URL: answering(`{"code":401,"msg":"bad key CANARY-1","data":null}`) + "?key=CANARY-1"},
	} {
		if _, err := probeOf(t, options); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNames(t *testing.T) {
	for url, want := range map[string]string{
		"https://api.example.com/repos/a/b/issues": "example issues",
		"https://api.my-shop.co.uk/v2/lineItems/7": "my_shop line_items",
		"http://127.0.0.1:3000/posts.json":         "posts posts",
		"http://localhost/api/v1/":                 "records records",
	} {
		if got, err := newTarget(Options{URL: url}); err != nil || got.source+" "+got.name != want {
			t.Errorf("%s: got %+v, %v, want %s", url, got, err, want)
		}
	}
}
