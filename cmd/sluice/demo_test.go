package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/examples/billiards"
	"github.com/sluice/sluice/internal/sample"
	"github.com/sluice/sluice/internal/testbed"
)

// newcomer types commands in an empty folder, which is the test's working directory.
type newcomer struct {
	*testing.T
	db *pgx.Conn
}

func newNewcomer(t *testing.T) *newcomer {
	t.Chdir(t.TempDir())
	for _, name := range []string{"SLUICE_DB", "SLUICE_NATS", "BILLIARDS_URL", "BILLIARDS_TOKEN", "STORE_ID", "BILLIARDS_START"} {
		t.Setenv(name, "") // also undoes what the demo sets
	}
	return &newcomer{T: t}
}

func (n *newcomer) withDatabase() *newcomer {
	url := testbed.Database(n)
	n.Setenv("SLUICE_DB", url)
	db, err := pgx.Connect(n.Context(), url)
	if err != nil {
		n.Fatal(err)
	}
	n.db = db
	n.Cleanup(func() { _ = db.Close(n.Context()) })
	return n
}

// types runs a command that must end with a status, and returns all that it printed.
func (n *newcomer) types(status int, args ...string) string {
	n.Helper()
	var stdout, stderr strings.Builder
	if got := execute(n.Context(), args, strings.NewReader(""), &stdout, &stderr); got != status {
		n.Fatalf("sluice %s exited with %d, not %d:\n%s%s", strings.Join(args, " "), got, status, &stdout, &stderr)
	}
	return stdout.String() + stderr.String()
}

// sees checks for phrases, however they are spaced.
func (n *newcomer) sees(output string, phrases ...string) {
	n.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(output), " "), phrase) {
			n.Errorf("no %q in:\n%s", phrase, output)
		}
	}
}

func (n *newcomer) saves(file, text string) {
	n.Helper()
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		n.Fatal(err)
	}
}

func (n *newcomer) opens(file string) string {
	n.Helper()
	content, err := os.ReadFile(file)
	if err != nil {
		n.Fatal(err)
	}
	return string(content)
}

func (n *newcomer) executes(sql string) {
	n.Helper()
	if _, err := n.db.Exec(n.Context(), sql); err != nil {
		n.Fatal(err)
	}
}

func (n *newcomer) counts(from string) (rows int) {
	n.Helper()
	if err := n.db.QueryRow(n.Context(), "select count(*) from "+from).Scan(&rows); err != nil {
		n.Fatal(err)
	}
	return rows
}

func TestDemoTellsTheTruthEachTime(t *testing.T) {
	n := newNewcomer(t).withDatabase()
	showing := func() string {
		now := time.Now()
		output, hall, before := n.types(0, "demo"), sample.New(demoSeed, now), 0
		for _, records := range hall.Live() {
			before += records
		}
		c := hall.Change(now)
		n.sees(output, humanize.Comma(int64(before))+" inserted, 0 updated, 0 marked deleted, 0 untouched",
			fmt.Sprintf("%d inserted, %d updated, %d marked deleted", c.Added, c.Edited, c.Deleted))
		for name, want := range hall.Live() {
			if got := n.counts("billiards_ods." + name + " where is_delete = 0"); got != want {
				t.Errorf("%s has %d live rows, not %d", name, got, want)
			}
		}
		return output
	}

	queries := regexp.MustCompile(`sluice sql '(.*)'`).FindAllStringSubmatch(showing(), -1)
	if len(queries) == 0 || n.opens(demoFile) != billiards.Pipeline {
		t.Fatalf("it suggested %d queries, and wrote:\n%s", len(queries), n.opens(demoFile))
	}
	for _, query := range queries {
		if n.counts("("+query[1]+") q") == 0 {
			t.Errorf("%s finds nothing", query[0])
		}
	}

	n.saves(demoFile, "# mine")
	n.executes("create table billiards_ods.notes as select 1")
	n.sees(showing(), "emptied first", "neither used nor changed")
	if n.opens(demoFile) != "# mine" || n.counts("billiards_ods.notes") != 1 {
		t.Error("the second demo changed what was not its own")
	}

	rows := n.counts("billiards_ods.settlement_records")
	for _, c := range []struct{ change, undo string }{
		{"update billiards_ods.member_profiles set site_id = 7 where id = (select min(id) from billiards_ods.member_profiles)", "truncate billiards_ods.member_profiles"},
		{"drop table billiards_ods.member_profiles; create table billiards_ods.member_profiles (id bigint primary key)", "drop table billiards_ods.member_profiles"},
		{"comment on schema billiards_ods is null", "select"},
	} {
		n.executes(c.change)
		n.sees(n.types(1, "demo"), "that the demo did not make")
		n.executes(c.undo)
	}
	if got := n.counts("billiards_ods.settlement_records"); got != rows {
		t.Errorf("a demo that refused left %d of %d rows", got, rows)
	}
}

func TestDemoLeavesAPipelineOfItsNameAlone(t *testing.T) {
	n := newNewcomer(t).withDatabase()
	n.saves("billiards.yaml", "url: "+answering(t, `[{"id":1}]`).URL+"\ntasks: {ODS_TABLES: {path: /}}")
	n.types(0, "run", "billiards.yaml")
	n.sees(n.types(1, "demo"), "a pipeline billiards")
}

func TestDemoSuggestsTheSampleAsItIsServed(t *testing.T) {
	flags := newSample(nil).Flags()
	if got := flags.Lookup("listen").DefValue + " " + flags.Lookup("seed").DefValue; got != fmt.Sprint(demoSampleAddress, " ", demoSeed) {
		t.Errorf("sluice sample serves %s", got)
	}
}
