package faults

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sluice/sluice/e2e/rig"
)

// The server stops at the first row, while the second is far more than the sockets hold.
func TestGuarantee6_ACopyThatIsBrokenOffIsMadeAgain(t *testing.T) {
	t.Parallel()
	const (
		noteBytes = 16 << 20
		copying   = `from pg_stat_activity where datname = current_database() and query like 'copy %' and wait_event = 'PgSleep'`
	)
	source := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `[{"id": 1, "note": "x"}, {"id": 2, "note": "%s"}]`, strings.Repeat("x", noteBytes))
	}))
	t.Cleanup(source.Close)
	for name, harm := range map[string]func(f *fleet, loader *service){
		"its session is ended":  func(f *fleet, _ *service) { f.exec("select pg_terminate_backend(pid) " + copying) },
		"its connection is cut": func(_ *fleet, loader *service) { loader.toDB.Cut() },
		"its loader is stopped": func(f *fleet, loader *service) { must(f.t, loader.Stop()); loader.launch() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, "url: "+source.URL+"\ntasks:\n  notes: {path: /notes, paging: none}\n")
			f.exec(`create table notes (id bigint primary key, note text); create table gate as select;
				create function wait() returns trigger language plpgsql as
					$$ begin while exists (select from gate) loop perform pg_sleep(0.05); end loop; return new; end $$;
				create trigger wait before insert on notes for each row execute function wait()`)
			f.start(programs...)
			f.ask()
			rig.Until(t, func() error { return f.holds("exists (select " + copying + ")") })

			harm(f, f.all("loader")[0])
			f.exec("delete from gate")
			rig.Until(t, f.idle)
			f.wantRows(fmt.Sprintf("notes where length(note) in (1, %d)", noteBytes), 2)
			f.wantRows("sluice.runs where status = 'succeeded' and inserted = 2 and updated + unchanged + skipped = 0", 1)
		})
	}
}
