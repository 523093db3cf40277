package dataset

import (
	"errors"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// shop is a database with one dataset, d.
type shop struct {
	*testing.T
	db        *store.DB
	catalog   *Catalog
	pipelines []*pipeline.Pipeline
}

func newShop(t *testing.T, sql string) *shop {
	t.Parallel()
	s := &shop{T: t}
	var err error
	s.db, err = store.Open(t.Context(), testbed.Database(t), 4)
	s.check(err)
	t.Cleanup(s.db.Close)
	s.catalog, err = Open(t.Context(), s.db)
	s.check(err)
	t.Cleanup(s.catalog.Close)
	s.exec(sql)
	return s
}

func (s *shop) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *shop) exec(sql string) {
	s.Helper()
	_, err := s.db.Exec(s.Context(), sql)
	s.check(err)
}

// column returns the first column of a query's rows.
func (s *shop) column(sql string) []string {
	s.Helper()
	rows, _ := s.db.Query(s.Context(), sql)
	texts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	s.check(err)
	return texts
}

// until waits for a query to give a row.
func (s *shop) until(sql string) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); len(s.column(sql)) == 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("no row came of: %s", sql)
		}
	}
}

// own records the table d as one that Sluice made.
func (s *shop) own() {
	s.exec(`insert into sluice.tables (schema_name, table_name, relation, made) values ('public', 'd', 'd', true)`)
}

func (s *shop) declare(keys string) {
	s.Helper()
	path := filepath.Join(s.TempDir(), "shop.yaml")
	s.check(os.WriteFile(path, []byte("url: http://localhost\ntimezone: Asia/Shanghai\ntasks: {t: {path: /t}}\ndatasets:\n  d: {"+keys+"}\n"), 0o600))
	p, err := pipeline.Load(path)
	s.check(err)
	s.pipelines = []*pipeline.Pipeline{p}
	s.catalog.Declare(s.pipelines)
}

func (s *shop) index() (log string) {
	var out strings.Builder
	NewIndexer(s.db, slog.New(slog.NewTextHandler(&out, nil))).Index(s.Context(), s.pipelines)
	return out.String()
}

func (s *shop) describe() *Dataset {
	s.Helper()
	d, err := s.catalog.Describe(s.Context(), "shop", "d")
	s.check(err)
	return d
}

func (s *shop) tryQuery(query string) (*Query, error) {
	s.Helper()
	params, err := url.ParseQuery(query)
	s.check(err)
	d, err := s.catalog.Describe(s.Context(), "shop", "d")
	if err != nil {
		return nil, err
	}
	return d.Query(params)
}

func (s *shop) query(query string) *Query {
	s.Helper()
	q, err := s.tryQuery(query)
	s.check(err)
	return q
}

func (s *shop) page(query string) *Page {
	s.Helper()
	page, err := s.query(query).Page(s.Context())
	s.check(err)
	return page
}

// refuses expects a query to fail, with a kind of error and some words.
func (s *shop) refuses(query string, kind error, words string) {
	s.Helper()
	q, err := s.tryQuery(query)
	if err == nil {
		_, err = q.Page(s.Context())
	}
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		s.Errorf("%.60s: got %v, want %q with %q", query, err, kind, words)
	}
}

// firsts returns each row's first value.
func firsts(rows [][]Value) []string {
	texts := []string{}
	for _, row := range rows {
		texts = append(texts, row[0].Text)
	}
	return texts
}

// gives expects the first values of a query's page.
func (s *shop) gives(query, want string) {
	s.Helper()
	if got := strings.Join(firsts(s.page(query).Rows), " "); got != want {
		s.Errorf("%.60s: got %q, want %q", query, got, want)
	}
}
