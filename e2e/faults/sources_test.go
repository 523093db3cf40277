package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/testbed"
)

const sourcesPipeline = `tasks:
  companies: {database: %q, source_table: company, chunk: {id: 100}, deletes: all, retry: {delay: 10ms}}
  events: {files: "device.log*", pattern: '^event (?P<n>\d+)$'}
`

// firstFaults are those that bear most on a source's place. Further rounds draw any.
var firstFaults = []fault{
	{name: "kill -9", inject: func(s *storm) string {
		for _, victim := range s.all("fetcher") {
			victim.Kill()
			victim.launch()
		}
		return "every fetcher"
	}},
	{name: "wipe NATS", inject: func(s *storm) string { s.nats.Wipe(s.t); return "" }},
}

// TestFaultsOnATableAndALog harms the services in the middle of runs that copy
// a changing table and follow a log, which grows and is rotated all the while.
// It takes a quarter of -rounds.
func TestFaultsOnATableAndALog(t *testing.T) {
	t.Parallel()
	crm := newCRM(t)
	s := &storm{postgres: testbed.OwnPostgres(t), nats: testbed.OwnNATS(t), random: rand.New(rand.NewPCG(*seed, 2))}
	s.fleet = newFleetOn(t, s.postgres.URL, s.nats.URL, fmt.Sprintf(sourcesPipeline, crm.proxy.URL))
	log := &deviceLog{t: t, path: filepath.Join(s.Dir, "device.log")}
	log.grow()
	s.start("fetcher", "fetcher", "normalizer", "loader", "loader")
	if runs := s.sync(); len(runs) != 2 {
		t.Fatalf("want a run of each task, got %+v", runs)
	}

	for round := 0; round < max(len(firstFaults), *rounds/4) && !t.Failed(); round++ {
		crm.change(round)
		stop := log.keepGrowing()
		waiter := s.askAndWait()
		must(t, rig.Poll(hang, func() error { return s.holds(someLotIsRead) }))
		crm.proxy.Cut()
		fault := s.drawFault()
		if round < len(firstFaults) {
			fault = firstFaults[round]
		}
		t.Logf("round %d: %s %s", round+1, fault.name, fault.inject(s))
		s.settle(waiter)
		stop()
		s.awaitReady()
		s.settle(s.askAndWait())

		(&audit{fleet: s.fleet}).wantNone("guarantee 6: runs did not succeed", `select id, status, error, hold from sluice.runs where status <> 'succeeded'`)
		if got, want := s.rows(companyDigest + "companies where is_delete = 0")[0], crm.digest(); got != want {
			t.Errorf("guarantee 6: the copy has %s, and the source %s", got, want)
		}
		// Each line is written twice.
		if err := s.holds(fmt.Sprintf("count(*) = %d and bool_and(times = 2) from (select count(*) times from events group by n) lines", log.events)); err != nil {
			t.Errorf("guarantee 6: lines were lost or repeated: %v", err)
		}
	}
}

func TestAKilledCopyGoesOnWithTheLotsThatAreLeft(t *testing.T) {
	t.Parallel()
	crm := newCRM(t)
	f := newFleet(t, fmt.Sprintf(sourcesPipeline, crm.proxy.URL))
	const done = `select number, attempt from sluice.segments s where state = 'read'
		and exists (select from sluice.receipts where (run_id, segment, attempt) = (s.run_id, s.number, s.attempt))`
	killed := rig.Start(t, f.Command(t, "sluice", "run", pipelineFile, "companies"))
	rig.Until(t, func() error { return f.holds("exists (" + done + ")") })
	killed.Kill()
	f.exec("create table done as " + done)
	must(t, f.holds(`count(*) < 30 from done`))

	if runs := f.Runs(t, "run", pipelineFile, "companies"); len(runs) != 1 || runs[0].ID != 1 || runs[0].Counts.Inserted != 3000 {
		t.Errorf("want the first run, finished; got %+v", runs)
	}
	must(t, f.holds(`bool_and(s.attempt = d.attempt) from done d join sluice.segments s using (number)`))
	if got, want := f.rows(companyDigest + "companies")[0], crm.digest(); got != want {
		t.Errorf("the copy has %s, and the source %s", got, want)
	}
}

const (
	someLotIsRead = `exists (select from sluice.runs r join sluice.segments s on s.run_id = r.id where r.status = 'open' and s.source_rows > 0)`
	companyDigest = "select count(*), md5(string_agg(concat_ws(' ', id, rev, worth), ',' order by id)) from "
)

// crm is a source database with 30 lots, behind a slow line.
type crm struct {
	t     *testing.T
	conn  *pgx.Conn
	proxy *rig.Proxy
}

func newCRM(t *testing.T) *crm {
	url := testbed.Database(t)
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	c := &crm{t: t, conn: conn}
	t.Cleanup(func() { _ = c.conn.Close(context.Background()) })
	c.proxy, err = rig.NewProxy(url)
	must(t, err)
	t.Cleanup(c.proxy.Close)
	c.proxy.Delay(10 * time.Millisecond)
	c.exec(`create table company (id bigint primary key, rev int, worth numeric(12,4));
		insert into company select n * n, 0, n / 7.0 from generate_series(1, 3000) n`)
	return c
}

func (c *crm) exec(statements string) {
	_, err := c.conn.Exec(c.t.Context(), statements)
	must(c.t, err)
}

func (c *crm) change(round int) {
	c.exec(fmt.Sprintf(`update company set rev = rev + 1 where id %% 7 = %[1]d %% 7;
		delete from company where id in (select id from company order by md5(id || '%[1]d') limit 5);
		insert into company select -5 * %[1]d - n, 0, n from generate_series(1, 5) n`, round))
}

func (c *crm) digest() (digest string) {
	must(c.t, c.conn.QueryRow(c.t.Context(), "select to_json(found)::text from ("+companyDigest+"company) found").Scan(&digest))
	return digest
}

// deviceLog is written in bursts that end in the middle of a line.
type deviceLog struct {
	t              *testing.T
	path           string
	bursts, events int
}

func (l *deviceLog) keepGrowing() (stop func()) {
	ctx, cancel := context.WithCancel(l.t.Context())
	var writer sync.WaitGroup
	writer.Go(func() {
		for ticks := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-ticks {
			l.grow()
		}
	})
	l.t.Cleanup(writer.Wait)
	return func() { cancel(); writer.Wait() }
}

// grow now and then rotates the log first, by turns in both ways.
func (l *deviceLog) grow() {
	check := func(err error) {
		if err != nil {
			l.t.Error(err)
		}
	}
	switch l.bursts++; l.bursts % 40 {
	case 20:
		check(os.Rename(l.path, fmt.Sprint(l.path, ".", l.bursts)))
	case 0:
		text, err := os.ReadFile(l.path)
		check(err)
		check(os.WriteFile(fmt.Sprint(l.path, ".", l.bursts), text, 0o600))
		check(os.Truncate(l.path, 0))
	}
	var burst strings.Builder
	for range 25 {
		l.events++
		fmt.Fprintf(&burst, "event %d\nevent %[1]d\n", l.events)
	}
	file, err := os.OpenFile(l.path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	check(err)
	defer file.Close()
	for _, part := range []string{burst.String()[:burst.Len()-2], burst.String()[burst.Len()-2:]} {
		_, err := file.WriteString(part)
		check(err)
		time.Sleep(5 * time.Millisecond)
	}
}
