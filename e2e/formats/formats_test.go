package formats

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/testbed"
)

var record = flag.String("record", "", "the folder of testdata to record afresh; it needs pg_dump")

func TestMain(m *testing.M) { testbed.Main(m) }

// The orders of three days. The fixtures hold the first two.
const (
	first  = `{"id": 9007199254740993, "amount": 12.50, "note": "台球\u00e9\n", "site": {"z": 1, "a": [1e3]}, "viewedAt": 1, "lines": [{"sku": "a"}, {"sku": "b"}]}`
	dayOne = `[` + first + `, {"id": 2, "amount": 1}, {"id": 3, "amount": 3}, {"amount": 4}]`
	dayTwo = `[` + first + `, {"id": 2, "amount": 2}, {"id": 3, "amount": 3}]`
	dayEnd = `[` + first + `, {"id": 2, "amount": 2}]`
)

func TestEveryReleasedFormatOpens(t *testing.T) {
	if *record != "" {
		newSite(t, filepath.Join("testdata", *record)).record()
	}
	folders, _ := filepath.Glob("testdata/*")
	if len(folders) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			s := newSite(t, folder)
			s.restore()
			s.expect("select count(*) from sluice.tasks where cursor is not null", "1")
			if said := s.sluice("rejects"); !strings.Contains(said, "no key id") {
				t.Errorf("the reject is not listed:\n%s", said)
			}

			// The hashes, the ledger and the log's place still hold, so nothing is written.
			s.orders.Store(dayEnd)
			for _, run := range s.Runs(t, "run", "shop.yaml", "--date", "2025-01-03") {
				if c := run.Counts; c.Inserted+c.Updated+c.Deleted+c.Rejected != 0 {
					t.Errorf("%s wrote %+v", run.Task, c)
				}
			}
			s.expect("select string_agg(concat_ws(' ', amount, start_dt, end_dt), ', ' order by id, start_dt) from orders_chain where id < 9",
				"1 2025-01-01 2025-01-02, 2 2025-01-02 3000-12-31, 3 2025-01-01 2025-01-02")
			s.expect("select count(*) from orders_full where ds = '2025-01-03'", "2")

			// The kept pages rebuild the tables.
			const all = `select string_agg((r - 'fetched_at')::text, '' order by r - 'fetched_at') from (
				select to_jsonb(t) r from orders t union all select to_jsonb(t) from orders__lines t union all
				select to_jsonb(t) from refunds t union all select to_jsonb(t) from device t) t`
			want := s.sql(all)
			s.sql("truncate orders, orders__lines, refunds, device")
			s.Runs(t, "replay", "shop.yaml", "--all")
			s.expect(all, want)
		})
	}
}

// site is empty servers and a copy of a fixture's folder.
type site struct {
	rig.Shell
	t              *testing.T
	fixture, dbURL string
	stream         jetstream.JetStream
	orders         atomic.Value
}

// message is a kept page as NATS holds it.
type message struct {
	Subject string
	Header  nats.Header
	Data    []byte
}

func newSite(t *testing.T, fixture string) *site {
	s := &site{t: t, fixture: fixture, dbURL: testbed.Database(t)}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/orders" {
			fmt.Fprint(w, s.orders.Load())
		} else {
			fmt.Fprint(w, `[{"id": "r-1", "at": "2025-01-01 08:00:00"}]`)
		}
	}))
	t.Cleanup(api.Close)
	natsURL := testbed.OwnNATS(t).URL
	s.Shell = rig.Shell{Dir: t.TempDir(), Env: []string{"SHOP_URL=" + api.URL, "SLUICE_DB=" + s.dbURL, "SLUICE_NATS=" + natsURL}}
	s.must(os.CopyFS(s.Dir, os.DirFS(fixture)))
	conn, err := nats.Connect(natsURL)
	s.must(err)
	t.Cleanup(conn.Close)
	s.stream, err = jetstream.New(conn)
	s.must(err)
	return s
}

func (s *site) record() {
	for _, day := range []struct{ date, orders string }{{"2025-01-01", dayOne}, {"2025-01-02", dayTwo}, {"2025-01-02", dayEnd}} {
		s.orders.Store(day.orders)
		s.Runs(s.t, "run", "shop.yaml", "--date", day.date)
	}
	s.sql("delete from sluice.fetchers") // they name the machine
	dump, err := exec.Command("pg_dump", "--inserts", "--no-owner", "--no-privileges", s.dbURL).Output()
	s.must(err)
	dump = regexp.MustCompile(`(?m)^(--.*|\\.*restrict .*|SET .*timeout.*|)\n`).ReplaceAll(dump, nil)
	s.must(os.WriteFile(filepath.Join(s.fixture, "database.sql"), dump, 0o600))

	raw, err := s.stream.Stream(s.t.Context(), "SLUICE_RAW")
	s.must(err)
	var pages bytes.Buffer
	for sequence := range raw.CachedInfo().State.LastSeq {
		m, err := raw.GetMsg(s.t.Context(), sequence+1)
		s.must(err)
		s.must(json.NewEncoder(&pages).Encode(message{m.Subject, m.Header, m.Data}))
	}
	s.must(os.WriteFile(filepath.Join(s.fixture, "pages.jsonl"), pages.Bytes(), 0o600))
}

func (s *site) restore() {
	dump, err := os.ReadFile(filepath.Join(s.fixture, "database.sql"))
	s.must(err)
	s.sql(string(dump))
	s.sluice("status") // which migrates the schema, and makes the streams
	pages, err := os.ReadFile(filepath.Join(s.fixture, "pages.jsonl"))
	s.must(err)
	for line := range bytes.Lines(pages) {
		var m message
		s.must(json.Unmarshal(line, &m))
		_, err := s.stream.PublishMsg(s.t.Context(), &nats.Msg{Subject: m.Subject, Header: m.Header, Data: m.Data})
		s.must(err)
	}
}

func (s *site) sluice(args ...string) string {
	s.t.Helper()
	result := s.Sluice(s.t, args...)
	s.must(result.Expect(0))
	return result.Stdout
}

// sql returns the first value of the last statement, if it has one.
func (s *site) sql(statements string) string {
	s.t.Helper()
	conn, err := pgconn.Connect(s.t.Context(), s.dbURL)
	s.must(err)
	defer conn.Close(s.t.Context())
	results, err := conn.Exec(s.t.Context(), statements).ReadAll()
	s.must(err)
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		return string(rows[0][0])
	}
	return ""
}

func (s *site) expect(query, want string) {
	s.t.Helper()
	if got := s.sql(query); got != want {
		s.t.Errorf("%s\n got %s\nwant %s", query, got, want)
	}
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
