package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/sluice/sluice/e2e/rig"
)

func (d *desk) shows(query, want string) {
	d.t.Helper()
	if got := d.text("select string_agg(found::text, ' ') from (" + query + ") found"); got != want {
		d.t.Errorf("%s\n got %s\nwant %s", query, got, want)
	}
}

// prints checks that a command succeeds, and that its output has these phrases, however they are spaced.
func (d *desk) prints(args []string, phrases ...string) {
	d.t.Helper()
	result := d.Sluice(d.t, args...)
	for _, phrase := range phrases {
		if result.Code != 0 || !strings.Contains(strings.Join(strings.Fields(result.Stdout), " "), phrase) {
			d.t.Errorf("%s does not print %q:\n%s%s", result.Command, phrase, result.Stdout, result.Stderr)
		}
	}
}

func TestLogsExample(t *testing.T) {
	d := newDesk(t)
	file := d.example("logs/logs.yaml")
	d.prints([]string{"preview", file, "device_log"}, "READ vmc.log", "keyed by source_position", "at timestamptz")
	d.expect(file, map[string]rig.Counts{"device_log": {Fetched: 7, Inserted: 7}})
	d.expect(file, map[string]rig.Counts{"device_log": {}})
	d.shows(`select at = '2025-06-02 01:31:05Z', text like 'motor stalled%Sale.java:140)', source_file, record_index from device_log where level = 'ERROR'`, "(t,t,vmc.log,1)")
}

func TestRefillsExample(t *testing.T) {
	d := newDesk(t)
	file := d.example("refills/refills.yaml")
	d.prints([]string{"preview", file, "refills"}, "READ drop/ju", "ticket_no text", "cost numeric")
	d.expect(file, map[string]rig.Counts{"refills": {Fetched: 4, Inserted: 4}})
	d.expect(file, map[string]rig.Counts{"refills": {}})
	d.shows(`select ticket_no, day, cost from refills order by 1`, "(007,2025-06-03,31.20) (008,2025-06-17,15.60) (009,2025-07-01,46.80) (010,2025-07-15,7.80)")
}

func TestCRMExample(t *testing.T) {
	d, source := newDesk(t), newDesk(t)
	change := func(statements string) {
		if _, err := source.db.Exec(t.Context(), statements); err != nil {
			t.Fatal(err)
		}
	}
	tables, err := os.ReadFile(d.example("crm/crm.sql"))
	if err != nil {
		t.Fatal(err)
	}
	change(string(tables))
	d.Env = append(d.Env, "CRM_DSN="+source.db.Config().ConnString())
	file := d.example("crm/crm.yaml")
	d.prints([]string{"preview", file, "companies"}, "SELECT company", "keyed by id", "capital numeric(14,2) 100.25")
	d.expect(file, map[string]rig.Counts{"companies": {Fetched: 24750, Inserted: 24750}, "contacts": {Fetched: 500, Inserted: 500}})
	d.prints([]string{"status"}, "companies: 3 of 3 lots done", "company id 1..102030201 done 10,000")
	d.prints([]string{"status", "--json"}, `"status": "done", "rows": 4750`)

	change("delete from company where id = 4; update contact set phone = null, updated_at = now() - interval '1 minute' where id = 1")
	if got := d.run(file); got["companies"].Deleted != 1 || got["contacts"] != (rig.Counts{Fetched: 1, Updated: 1}) {
		t.Errorf("want one delete and one update, got %+v", got)
	}
}
