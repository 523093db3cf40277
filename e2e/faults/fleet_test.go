package faults

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const pipelineFile = "shop.yaml"

// fleet is the services of one deployment, and a user's shell beside them.
type fleet struct {
	t *testing.T
	rig.Shell
	dbURL, natsURL string
	db             *pgxpool.Pool
	services       []*service
}

// newFleet has a database and a NATS of its own, and no services yet.
func newFleet(t *testing.T, pipeline string) *fleet {
	return newFleetOn(t, testbed.Database(t), testbed.NATS(t), pipeline)
}

func newFleetOn(t *testing.T, dbURL, natsURL, pipeline string) *fleet {
	config, err := pgxpool.ParseConfig(dbURL)
	must(t, err)
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return true }
	f := &fleet{t: t, dbURL: dbURL, natsURL: natsURL}
	f.Shell = rig.Shell{Dir: t.TempDir(), Env: []string{"SLUICE_DB=" + dbURL, "SLUICE_NATS=" + natsURL}}
	f.db, err = pgxpool.NewWithConfig(t.Context(), config)
	must(t, err)
	t.Cleanup(f.db.Close)
	f.write(pipelineFile, pipeline)
	return f
}

// write replaces a file in one step, as Kubernetes does.
func (f *fleet) write(name, text string) {
	draft := filepath.Join(f.Dir, "draft")
	must(f.t, os.WriteFile(draft, []byte(text), 0o600))
	must(f.t, os.Rename(draft, filepath.Join(f.Dir, name)))
}

// start adds services, and waits until all are ready.
func (f *fleet) start(programs ...string) {
	f.t.Helper()
	for _, program := range programs {
		f.add(program).launch()
	}
	f.awaitReady()
}

func (f *fleet) awaitReady() {
	f.t.Helper()
	for _, s := range f.services {
		s.await("/readyz")
	}
	// A trigger names its pipeline, which the database learns of from a fetcher.
	rig.Until(f.t, func() error { return f.holds(`exists (select from sluice.fetchers)`) })
}

func (f *fleet) all(program string) []*service {
	return slices.DeleteFunc(slices.Clone(f.services), func(s *service) bool { return s.program != program })
}

// ask requests runs and does not wait for them.
func (f *fleet) ask(tasks ...string) {
	f.t.Helper()
	must(f.t, f.Sluice(f.t, append([]string{"trigger", "shop"}, tasks...)...).Expect(0))
}

// sync requests runs, which must succeed.
func (f *fleet) sync(tasks ...string) []rig.Run {
	f.t.Helper()
	return f.Runs(f.t, append([]string{"trigger", "shop", "--wait"}, tasks...)...)
}

// idle returns nil if no run is open or asked for.
func (f *fleet) idle() error {
	return f.holds(`not exists (select from sluice.requests where not done) and not exists (select from sluice.runs where status = 'open')`)
}

// holds returns nil if an SQL condition is true.
func (f *fleet) holds(condition string) error {
	var ok bool
	if err := f.db.QueryRow(f.t.Context(), "select "+condition).Scan(&ok); err != nil || ok {
		return err
	}
	return fmt.Errorf("it is not so that %s", condition)
}

func (f *fleet) exec(sql string) {
	f.t.Helper()
	_, err := f.db.Exec(f.t.Context(), sql, pgx.QueryExecModeSimpleProtocol)
	must(f.t, err)
}

func (f *fleet) number(sql string, args ...any) (n int64) {
	f.t.Helper()
	must(f.t, f.db.QueryRow(f.t.Context(), sql, args...).Scan(&n))
	return n
}

// rows returns each row of a query as JSON.
func (f *fleet) rows(sql string, args ...any) []string {
	f.t.Helper()
	rows, _ := f.db.Query(f.t.Context(), "select to_json(found)::text from ("+sql+") found", args...)
	all, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(f.t, err)
	return all
}

func (f *fleet) wantRows(table string, want int) {
	f.t.Helper()
	if got := f.number("select count(*) from " + table); got != int64(want) {
		f.t.Errorf("%s has %d rows, want %d", table, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
