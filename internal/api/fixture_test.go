package api

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/source"
)

// sourceURL names the server of an in-memory fixture. No name is ever resolved.
const sourceURL = "http://source.test"

func TestMain(m *testing.M) {
	// net/http reads these once.
	for name, value := range map[string]string{"HTTP_PROXY": "http://proxy.test", "NO_PROXY": "source.test"} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// fixture is a client for a pipeline with the one task t, which reads the list
// "data" at /t, and what it has asked for and published.
type fixture struct {
	tb     testing.TB
	client *Client
	task   *pipeline.Task

	mu       sync.Mutex
	requests []received
	pages    []source.Page
}

type received struct {
	*http.Request
	body string
	at   time.Time
}

func load(tb testing.TB, url, top, keys string, shared Shared) *fixture {
	tb.Helper()
	file := filepath.Join(tb.TempDir(), "p.yaml")
	text := fmt.Sprintf("url: %s\n%s\ndefaults: {path: /t, records: data, concurrency: 1, retry: {attempts: 3, delay: 1ms}}\ntasks:\n  t: {%s}\n", url, top, keys)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	p, err := pipeline.Load(file)
	if err != nil {
		tb.Fatal(err)
	}
	client, err := New(p, shared)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(client.Close)
	return &fixture{tb: tb, client: client, task: p.Tasks[0]}
}

// serve returns a fixture whose every connection leads to handler through a
// pipe, so that a test can run on synctest's clock.
func serve(t *testing.T, top, keys string, handler http.HandlerFunc) *fixture {
	t.Helper()
	return load(t, sourceURL, top, keys, Shared{}).connect(handler)
}

func (f *fixture) connect(handler http.HandlerFunc) *fixture {
	pipes := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		f.mu.Lock()
		f.requests = append(f.requests, received{r, string(body), time.Now()})
		f.mu.Unlock()
		handler(w, r)
	})}
	go func() { _ = server.Serve(pipes) }()
	f.tb.Cleanup(func() { server.Close() })
	f.dial(func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		select {
		case pipes.conns <- far:
			return near, nil
		case <-pipes.closed:
			return nil, net.ErrClosed
		}
	})
	return f
}

func (f *fixture) dial(dial func(ctx context.Context, network, address string) (net.Conn, error)) {
	f.client.endpoints[f.task.Name].http.Transport.(*http.Transport).DialContext = dial
}

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error   { close(l.closed); return nil }
func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{Name: "pipe"} }

// bubble runs a subtest on synctest's clock.
func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func (f *fixture) sink() source.Sink {
	return source.Sink{
		Stamp: func(context.Context) (time.Time, error) { return time.Now(), nil },
		Publish: func(_ context.Context, p source.Page) error {
			p.Body = bytes.Clone(p.Body)
			f.pages = append(f.pages, p)
			return nil
		},
	}
}

func (f *fixture) read(seg source.Segment) (source.Outcome, error) {
	return f.client.Read(f.tb.Context(), f.task, seg, f.sink())
}

func (f *fixture) mustRead(seg source.Segment) source.Outcome {
	f.tb.Helper()
	outcome, err := f.read(seg)
	if err != nil {
		f.tb.Fatal(err)
	}
	return outcome
}

// ids returns the ids of the records published, as in "1 2 3".
func (f *fixture) ids() string {
	var ids []string
	for _, p := range f.pages {
		records, err := parsed(string(p.Body)).Records(f.task.Settings.GetShape().GetRecords())
		if err != nil {
			f.tb.Fatalf("published %s: %v", p.Body, err)
		}
		for _, record := range records {
			id, _ := record.Get("id")
			ids = append(ids, id.Text())
		}
	}
	return strings.Join(ids, " ")
}

func (f *fixture) sent() []received {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.requests)
}

// asked returns the URLs requested, with a space between them.
func (f *fixture) asked() string {
	var urls []string
	for _, r := range f.sent() {
		urls = append(urls, r.RequestURI)
	}
	return strings.Join(urls, " ")
}

// script answers with each body in turn, and then with the last for ever. A body
// may start with a status and a space.
func script(bodies ...string) http.HandlerFunc {
	var mu sync.Mutex
	return func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		body := bodies[0]
		bodies = bodies[min(1, len(bodies)-1):]
		mu.Unlock()
		if head, rest, ok := strings.Cut(body, " "); ok {
			if status, err := strconv.Atoi(head); err == nil {
				w.WriteHeader(status)
				body = rest
			}
		}
		fmt.Fprint(w, body)
	}
}

// data returns a body with a record for each of ids, and any other members.
func data(ids string, members ...string) string {
	var records []string
	for id := range strings.FieldsSeq(ids) {
		records = append(records, `{"id":`+id+`}`)
	}
	return "{" + strings.Join(append(members, `"data":[`+strings.Join(records, ",")+"]"), ",") + "}"
}

// span returns the ids from first up to, but not including, end.
func span(first, end int) string {
	var ids []string
	for id := first; id < end; id++ {
		ids = append(ids, strconv.Itoa(id))
	}
	return strings.Join(ids, " ")
}

// numbered serves the ids from 0 up to total by page or by offset, after a delay.
func numbered(total, size int, delay time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(delay):
		case <-r.Context().Done():
		}
		first := number(r, "offset") + max(number(r, "page")-1, 0)*size
		fmt.Fprint(w, data(span(first, min(first+size, total)), fmt.Sprintf(`"total":%d`, total)))
	}
}

func number(r *http.Request, name string) int {
	n, _ := strconv.Atoi(r.URL.Query().Get(name))
	return n
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// says checks that text holds want, and is empty if want is.
func says(t *testing.T, what, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) || want == "" && text != "" {
		t.Errorf("%s: got %q, want %q", what, text, want)
	}
}

func message(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
