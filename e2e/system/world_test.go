package system

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/testbed"
	"github.com/sluice/sluice/services/fetcher"
	"github.com/sluice/sluice/services/loader"
	"github.com/sluice/sluice/services/normalizer"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// world is one test's database, queue, services and source.
type world struct {
	*testing.T
	db      *store.DB
	queue   *queue.Queue
	nats    *testbed.Server
	log     *slog.Logger
	source  *httptest.Server
	file    string
	workers sync.WaitGroup
	// metrics, if set, is for the fetcher of the next run.
	metrics prometheus.Registerer

	mu       sync.Mutex // held while the source answers
	answer   func(*http.Request) string
	requests []string
}

// newWorld starts a normalizer and a loader.
func newWorld(t *testing.T) *world {
	w := bareWorld(t)
	w.addNormalizer()
	w.addLoader()
	return w
}

func bareWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{T: t, nats: testbed.OwnNATS(t), file: filepath.Join(t.TempDir(), "p.yaml"), log: slog.New(slog.NewTextHandler(t.Output(), nil))}
	var err error
	w.db, err = store.Open(t.Context(), testbed.Database(t), 16)
	w.must(err)
	t.Cleanup(w.db.Close)
	w.queue, err = queue.Connect(t.Context(), queue.Config{URL: w.nats.URL, Database: w.db.ID, KeepBytes: 256 << 20, Log: w.log})
	w.must(err)
	t.Cleanup(w.queue.Close)
	w.source = httptest.NewServer(w)
	t.Cleanup(w.source.Close)
	t.Cleanup(w.workers.Wait)
	return w
}

func (w *world) serve(service func(context.Context) error) {
	w.workers.Go(func() {
		if err := service(w.Context()); err != nil {
			w.Error(err)
		}
	})
}

func (w *world) addNormalizer() {
	w.serve(func(ctx context.Context) error {
		return normalizer.Run(ctx, normalizer.Config{Queue: w.queue, Workers: 2, Log: w.log})
	})
}

func (w *world) addLoader() {
	w.serve(func(ctx context.Context) error {
		return loader.Run(ctx, loader.Config{DB: w.db, Queue: w.queue, Workers: 2, Log: w.log})
	})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// ServeHTTP sends the answer as a body, or as a status if it is a number.
func (w *world) ServeHTTP(to http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.requests = append(w.requests, r.URL.RequestURI())
	body := w.answer(r)
	if status, err := strconv.Atoi(body); err == nil {
		to.WriteHeader(status)
		return
	}
	fmt.Fprint(to, body)
}

// answers sets what the source says, and forgets what it has been asked.
func (w *world) answers(answer func(*http.Request) string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.answer, w.requests = answer, nil
}

func (w *world) asked() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.requests)
}

// has makes the source list records, two to a page if it is asked for a page.
func (w *world) has(records ...string) {
	w.answers(func(r *http.Request) string { return page(r, records) })
}

func page(r *http.Request, records []string) string {
	shown := records
	if n, err := strconv.Atoi(r.FormValue("page")); err == nil {
		shown = records[min(len(records), 2*n-2):min(len(records), 2*n)]
	}
	return fmt.Sprintf(`{"data": [%s], "total": %d}`, strings.Join(shown, ","), len(records))
}

// hasDated makes the source list the records whose "at" is in the range asked for.
func (w *world) hasDated(records ...string) {
	w.answers(func(r *http.Request) string { return page(r, inWindow(r, records)) })
}

func inWindow(r *http.Request, records []string) []string {
	return slices.DeleteFunc(slices.Clone(records), func(record string) bool {
		var fields struct{ At string }
		return json.Unmarshal([]byte(record), &fields) != nil || fields.At < r.FormValue("a") || fields.At >= r.FormValue("b")
	})
}

// ids returns records with the ids from first to last.
func ids(first, last int) (records []string) {
	for id := first; id <= last; id++ {
		records = append(records, fmt.Sprintf(`{"id": %d}`, id))
	}
	return records
}

// today is fixed once, so that a test may straddle midnight.
var today = time.Now().UTC().Truncate(24 * time.Hour)

func daysAgo(days int) time.Time { return today.AddDate(0, 0, -days) }

// dated returns a record of noon so many days ago.
func dated(id, days int) string {
	return fmt.Sprintf(`{"id": %d, "at": %q}`, id, daysAgo(days).Add(12*time.Hour).Format(time.RFC3339))
}

// windowed returns the keys of a task that reads a window a day.
func windowed(days int, lookback string) string {
	return fmt.Sprintf("sync: window, time: {from_param: a, to_param: b, start: %s, step: 1d, lookback: %s}", daysAgo(days).Format(time.DateOnly), lookback)
}

const paged = "paging: {page: page, size: {limit: 2}}"

// task writes a pipeline with the one task t, which has these keys.
func (w *world) task(keys string) { w.pipeline("tasks:\n  t: {" + keys + "}") }

func (w *world) pipeline(text string) {
	head := "url: " + w.source.URL + "\ndefaults: {path: /t, records: data, concurrency: 1, retry: {attempts: 2, delay: 1ms}}\n"
	w.must(os.WriteFile(w.file, []byte(head+text), 0o600))
}

func (w *world) start(ctx context.Context, options store.Options, names ...string) ([]store.Report, error) {
	p, err := pipeline.Load(w.file)
	if err != nil {
		return nil, err
	}
	tasks, err := p.Select(names)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 90*time.Second)
	defer cancel()
	return fetcher.Once(ctx, fetcher.Config{DB: w.db, Queue: w.queue, Pipelines: []*pipeline.Pipeline{p}, Workers: 8, Log: w.log, Metrics: w.metrics}, tasks, options, nil)
}

// result is the last run of a command, and all its runs.
type result struct {
	w *world
	store.Report
	all []store.Report
}

func (w *world) runWith(options store.Options, names ...string) result {
	w.Helper()
	runs, err := w.start(w.Context(), options, names...)
	w.must(err)
	return result{w, runs[len(runs)-1], runs}
}

func (w *world) run(names ...string) result {
	w.Helper()
	return w.runWith(store.Options{}, names...)
}

func (w *world) replayAll() result {
	w.Helper()
	return w.runWith(store.Options{Replay: true})
}

func (r result) String() string {
	text, _ := json.Marshal(r.Report)
	return string(text)
}

func (r result) is(status store.Status) result {
	r.w.Helper()
	if r.Status != status {
		r.w.Fatalf("want a run that %s, got %s", status, r)
	}
	return r
}

// did checks that the run succeeded with exactly these counts, written as "inserted=1 deleted=2".
func (r result) did(counts string) result {
	r.w.Helper()
	var got []string
	c := r.is(store.StatusSucceeded).Counts
	for i, n := range []int64{c.Inserted, c.Updated, c.Unchanged, c.Skipped, c.Rejected, c.Deleted} {
		if n != 0 {
			got = append(got, fmt.Sprintf("%s=%d", []string{"inserted", "updated", "unchanged", "skipped", "rejected", "deleted"}[i], n))
		}
	}
	if strings.Join(got, " ") != counts {
		r.w.Fatalf("want %s, got %s", counts, r)
	}
	return r
}

func (r result) succeeds() result { r.w.Helper(); return r.is(store.StatusSucceeded) }

// says checks that a warning, the hold or the error has these words.
func (r result) says(words string) result {
	r.w.Helper()
	if !strings.Contains(r.String(), words) {
		r.w.Fatalf("want a run that says %q, got %s", words, r)
	}
	return r
}

// sql runs statements, and returns the rows of the last as psql -A would.
func (w *world) sql(statements string) (rows []string) {
	w.Helper()
	conn, err := w.db.Acquire(w.Context())
	w.must(err)
	defer conn.Release()
	results, err := conn.Conn().PgConn().Exec(w.Context(), "set timezone = 'UTC'; "+statements).ReadAll()
	w.must(err)
	for _, row := range results[len(results)-1].Rows {
		var values []string
		for _, value := range row {
			if value == nil {
				value = []byte("NULL")
			}
			values = append(values, string(value))
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	return rows
}

func (w *world) expect(query string, rows ...string) {
	w.Helper()
	if got := w.sql(query); !slices.Equal(got, rows) {
		w.Fatalf("%s\n got %q\nwant %q", query, got, rows)
	}
}

func (w *world) live(ids string) {
	w.Helper()
	w.expect("select coalesce(string_agg(id::text, ' ' order by id), '') from t where is_delete::int = 0", ids)
}

// await returns once a query has a row. It may be called from the source's handler.
func (w *world) await(query string) {
	for found := false; !found && w.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
		_ = w.db.QueryRow(w.Context(), "select exists ("+query+")").Scan(&found) // its table may be yet to come
	}
}

// breakTable makes every write to a table fail, and returns the cure.
func (w *world) breakTable(name string) (mend func()) {
	w.sql(`create or replace function refuse() returns trigger language plpgsql as $$ begin raise 'closed' using errcode = '42501'; end $$;
		create trigger refuse before insert or update on ` + name + ` for each row execute function refuse()`)
	return func() { w.sql("drop trigger refuse on " + name) }
}

func (w *world) rejects() (lines []string) {
	return w.sql("select key, column_name, reason from sluice.rejects order by 1, 2, 3")
}
