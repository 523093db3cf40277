package console

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/control"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/testbed"
	"github.com/sluice/sluice/services/fetcher"
	"github.com/sluice/sluice/services/loader"
	"github.com/sluice/sluice/services/normalizer"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var loopback = netip.MustParseAddrPort("127.0.0.1:8650")

// site is a console with no token, the three services, and the pipeline shop, whose source answers as the test sets.
type site struct {
	*testing.T
	console *Console
	server  *httptest.Server
	db      *store.DB
	nats    *testbed.Server
	folder  string
	source  *httptest.Server
	answers sync.Map // of bodies, by path
}

// newSite takes the pipeline file, and then the names and contents of files beside it.
func newSite(t *testing.T, file string, beside ...string) *site {
	t.Parallel()
	s := &site{T: t, nats: testbed.OwnNATS(t), folder: t.TempDir()}
	s.source = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, ok := s.answers.Load(r.URL.Path); !ok {
			http.Error(w, hostile, http.StatusForbidden)
		} else if fmt.Fprint(w, body); body == "" {
			<-r.Context().Done()
		}
	}))
	t.Cleanup(s.source.Close)
	for i := 0; i < len(beside); i += 2 {
		s.must(os.WriteFile(filepath.Join(s.folder, beside[i]), []byte(beside[i+1]), 0o600))
	}
	p, err := pipeline.Load(s.declare(file))
	s.must(err)

	ctx, log := t.Context(), slog.New(slog.NewTextHandler(t.Output(), nil))
	s.db, err = store.Open(ctx, testbed.Database(t), 10)
	s.must(err)
	t.Cleanup(s.db.Close)
	q, err := queue.Connect(ctx, queue.Config{URL: s.nats.URL, Database: s.db.ID, KeepBytes: 64 << 20, Log: log})
	s.must(err)
	t.Cleanup(q.Close)
	s.console = newConsole(loopback, nil, log)
	s.must(s.console.Open(ctx, s.db, q, []*pipeline.Pipeline{p}))
	t.Cleanup(s.console.Close)
	s.server = httptest.NewServer(s.console)
	t.Cleanup(s.server.Close)

	var services sync.WaitGroup
	t.Cleanup(services.Wait)
	start := func(service func() error) {
		services.Go(func() {
			if err := service(); err != nil {
				t.Error(err)
			}
		})
	}
	start(func() error { return normalizer.Run(ctx, normalizer.Config{Queue: q, Workers: 1, Log: log}) })
	start(func() error { return loader.Run(ctx, loader.Config{DB: s.db, Queue: q, Workers: 1, Log: log}) })
	start(func() error {
		return fetcher.Serve(ctx, fetcher.Config{DB: s.db, Queue: q, Pipelines: []*pipeline.Pipeline{p}, Workers: 4, Log: log, Adopted: s.console.Declare})
	})
	s.until("/api/v1/tasks", `"served":true`)
	return s
}

// declare writes the pipeline file, and returns its path.
func (s *site) declare(file string) string {
	path := filepath.Join(s.folder, "shop.yaml")
	s.must(os.WriteFile(path, []byte("url: "+s.source.URL+"\ntimezone: Asia/Shanghai\n"+file), 0o600))
	return path
}

// hostile is source text that would do harm if a page took it for HTML.
const hostile = `<script>alert(1)</script>`

// lists makes a path of the source list records.
func (s *site) lists(path string, records ...string) {
	s.answers.Store(path, "["+strings.Join(records, ",")+"]")
}

// stalls makes a path of the source answer nothing until its client leaves.
func (s *site) stalls(path string) { s.answers.Store(path, "") }

func numbered(n int) (records []string) {
	for id := 1; id <= n; id++ {
		records = append(records, fmt.Sprintf(`{"id": %d, "name": "row %[1]d"}`, id))
	}
	return records
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// reply is what the console answered, after any redirect.
type reply struct {
	t            *testing.T
	asked        string
	status       int
	header       http.Header
	body, landed string
}

func (s *site) send(method, path, body string) reply {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), method, s.server.URL+path, strings.NewReader(body))
	s.must(err)
	if !strings.HasPrefix(path, apiRoot) {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := s.server.Client().Do(request)
	s.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.must(err)
	return reply{s.T, method + " " + path, response.StatusCode, response.Header, string(text), response.Request.URL.Path}
}

// get wants the status 200.
func (s *site) get(path string) reply {
	s.Helper()
	return s.send("GET", path, "").is(http.StatusOK)
}

func (r reply) is(status int) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("%s answered %d, want %d:\n%s", r.asked, r.status, status, r.body)
	}
	return r
}

func (r reply) has(texts ...string) reply {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.body, text) {
			r.t.Errorf("%s lacks %q:\n%s", r.asked, text, r.body)
		}
	}
	return r
}

func (r reply) lacks(texts ...string) reply {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.body, text) {
			r.t.Errorf("%s has %q:\n%s", r.asked, text, r.body)
		}
	}
	return r
}

func decoded[T any](r reply) (value T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.body), &value); err != nil {
		r.t.Fatalf("%s: %v:\n%s", r.asked, err, r.body)
	}
	return value
}

// until asks for a path until the answer has a text.
func (s *site) until(path, text string) reply {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	defer cancel()
	for {
		r := s.send("GET", path, "")
		if strings.Contains(r.body, text) {
			return r
		}
		select {
		case <-ctx.Done():
			s.Fatalf("%s never had %q:\n%s", path, text, r.body)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// sync runs a task through the API. Its run must end with a status.
func (s *site) sync(task string, want store.Status) {
	s.Helper()
	asked := decoded[control.Asked](s.send("POST", "/api/v1/pipelines/shop/trigger", fmt.Sprintf(`{"tasks": [%q]}`, task)).is(http.StatusAccepted))
	r := s.until(fmt.Sprint("/api/v1/requests/", asked.Requests[0]), `"done":true`)
	if decoded[Request](r).Runs[0].Status != want {
		s.Fatalf("the run is not %s: %s", want, r.body)
	}
}

func (s *site) expect(query, want string) {
	s.Helper()
	var got string
	s.must(s.db.QueryRow(s.Context(), "select ("+query+")::text").Scan(&got))
	if got != want {
		s.Errorf("%s gives %s, want %s", query, got, want)
	}
}

func (s *site) exec(statement string) {
	s.Helper()
	_, err := s.db.Exec(s.Context(), statement)
	s.must(err)
}
