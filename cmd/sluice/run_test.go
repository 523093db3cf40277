package main

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/sluice/sluice/internal/store"
)

func TestRunPrintsProgressAndASummary(t *testing.T) {
	d := newDesk(t)
	d.answer("/a", numbered(1200))
	d.answer("/b", numbered(2))
	d.shop("orders: {path: /a}", "members: {path: /b}", "other: {path: /missing}")
	d.sluice(0, "run", "shop.yaml", "ord*", "members").
		prints("TASK RUN STATUS FETCHED INSERTED", "succeeded 1,200 1,200 0", "total 1,202 1,202").
		says("succeeded, 1,200 records").omits("other", "level=", "\x1b")
	d.expect("select count(*) from orders", "1200")
	d.sluice(0, "run", "shop.yaml", "members", "--log-level", "info", "--log-format", "json").says(`"msg":"run started"`)
}

func TestRunJSONHasTheDocumentedShape(t *testing.T) {
	d := newDesk(t)
	d.answer("/t", numbered(3))
	d.shop("t: {path: /t, params: {siteId: 1}}")
	o := d.sluice(0, "run", "shop.yaml", "--json")
	run := decoded[map[string][]map[string]any](o)["runs"][0]
	want := []string{"checks", "closed_at", "counts", "error", "hold", "id", "models", "pipeline", "replay", "request", "resumed",
		"segments", "segments_read", "started_at", "status", "task", "warnings", "window"}
	if got := slices.Sorted(maps.Keys(run)); !slices.Equal(got, want) {
		t.Errorf("keys are %q, want %q", got, want)
	}
	o.prints(`"warnings": []`, `"error": null`, `"path": "/t"`, `"inserted": 3`)
}

func TestAFailedRunOutranksAHeldOne(t *testing.T) {
	d := newDesk(t)
	d.answer("/t", numbered(100))
	d.shop("t: {path: /t, deletes: all}", "lost: {path: /lost}")
	d.sluice(0, "run", "shop.yaml", "t")
	d.answer("/t", numbered(40))
	d.sluice(3, "run", "shop.yaml", "t").says("t: held: ", "next: sluice approve 2 --dry-run\n")
	runs := d.sluice(1, "run", "shop.yaml", "--json").says("lost: failed: ", "next: sluice run shop.yaml lost\n").omits("level=").runs()
	if len(runs) != 2 || runs[0].Status != store.StatusHeld || runs[1].Status != store.StatusFailed {
		t.Errorf("runs are %+v, want one held and one failed", runs)
	}
	d.sluice(0, "run", "shop.yaml", "t", "--no-deletes")
	d.expect("select sum(is_delete) from t", "0")
}

func TestAWrongTokenNamesItsVariableAndTheNextCommand(t *testing.T) {
	d := newDesk(t)
	t.Setenv("SHOP_TOKEN", "hunter2-token")
	d.route("/t", func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, "\x1b[2J bad %s", r.Header.Get("Authorization"))
	})
	d.write("my shop.yaml", "name: shop\nurl: "+d.api.URL+"\nauth: {bearer: '${SHOP_TOKEN}'}\ntasks: {t: {path: /t}}")
	d.sluice(1, "run", "my shop.yaml", "--restart", "--no-deletes", "--namespace", "trial", "--db", os.Getenv("SLUICE_DB")).
		says("401", "SHOP_TOKEN", "next: sluice run 'my shop.yaml' t --no-deletes --db URL --namespace trial\n").omits("hunter2", "\x1b")
}

func TestASourceThatIsDownFailsTheRun(t *testing.T) {
	d := newDesk(t)
	d.shop("t: {path: /t, retry: {attempts: 2, delay: 1ms}}")
	d.api.Close()
	d.sluice(1, "run", "shop.yaml").says("t: failed: ", "Check url")
}

const windowTask = "t: {path: /t, sync: window, time: {from_param: a, to_param: b, start: 2025-01-01}}"

// windows answers /t with one record, and returns the ranges asked for so far.
func (d *desk) windows() func() []string {
	var mu sync.Mutex
	var asked []string
	d.route("/t", func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		asked = append(asked, r.FormValue("a")+" "+r.FormValue("b"))
		fmt.Fprint(w, numbered(1))
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(asked)
	}
}

func TestABareDateIsMidnightInThePipelinesZone(t *testing.T) {
	d := newDesk(t)
	asked := d.windows()
	d.shop(windowTask)
	d.sluice(0, "run", "shop.yaml", "--from", "2025-03-01", "--to", "2025-03-01T20:00:00Z")
	if want := []string{"2025-03-01T00:00:00+08:00 2025-03-02T04:00:00+08:00"}; !slices.Equal(asked(), want) {
		t.Errorf("asked for %q, want %q", asked(), want)
	}
	d.sluice(0, "cursor", "shop", "t").says("has no cursor")
}

func TestConflictOverridesTheFile(t *testing.T) {
	d := newDesk(t)
	d.shop("t: {path: /t}")
	d.answer("/t", `[{"id":1,"v":"old"}]`)
	d.sluice(0, "run", "shop.yaml")
	d.answer("/t", `[{"id":1,"v":"new"}]`)
	d.sluice(0, "run", "shop.yaml", "--conflict", "nothing")
	d.expect("select v from t", "old")
}

func TestAnInterruptedRunIsReportedAndTheNextSucceeds(t *testing.T) {
	d := newDesk(t)
	d.shop("t: {path: /t}")
	asked := d.stall()
	interrupt, wait := d.start("run", "shop.yaml", "--json")
	d.await(asked)
	interrupt()
	runs := wait().exits(1).says("t: failed: interrupted", "next: sluice run shop.yaml t\n").runs()
	if len(runs) != 1 || runs[0].Status != store.StatusFailed {
		t.Errorf("runs are %+v, want one failed", runs)
	}
	d.answer("/t", numbered(2))
	d.sluice(0, "run", "shop.yaml")
	d.expect("select count(*) from t", "2")
}

func TestReplay(t *testing.T) {
	d := newDesk(t)
	d.answer("/a", numbered(3))
	d.answer("/b", numbered(5))
	d.shop("a: {path: /a}", "b: {path: /b}")
	ofB := fmt.Sprint(d.sluice(0, "run", "shop.yaml", "--json").runs()[1].ID)
	d.api.Close()

	d.sluice(0, "sql", "truncate a, b")
	runs := d.sluice(0, "replay", "shop.yaml", "--run", ofB, "--json").runs()
	if len(runs) != 1 || runs[0].Task != "b" || !runs[0].Replay {
		t.Fatalf("runs are %+v, want one replay of b", runs)
	}
	const sizes = "select (select count(*) from a), (select count(*) from b)"
	d.expect(sizes, "0,5")
	d.sluice(2, "replay", "shop.yaml", "a", "--run", ofB).says("is of the task b")
	d.sluice(2, "replay", "shop.yaml", "--run", fmt.Sprint(runs[0].ID)).says("is a replay")
	d.sluice(2, "replay", "shop.yaml", "--run", "99").says("there is no run 99")
	d.sluice(0, "replay", "shop.yaml", "--all")
	d.expect(sizes, "3,5")

	d.shop("a: {path: /a, columns: {half: {from: id, divide: 2}}}")
	d.sluice(0, "replay", "shop.yaml", "--from-payload")
	d.expect("select sum(half)::int from a", "3")
}

func TestThePrivateServersKeepTablesAndPagesBetweenCommands(t *testing.T) {
	d := bareDesk(t)
	d.answer("/t", numbered(3))
	d.shop("t: {path: /t}")
	d.sluice(0, "run", "shop.yaml", "--data-dir", "data")
	if _, err := os.Stat("data/postgres/cluster/data/postmaster.pid"); err == nil {
		t.Error("the private PostgreSQL was left running")
	}
	t.Setenv("SLUICE_DATA_DIR", "data")
	d.expect("select count(*) from t", "3")
	d.sluice(0, "status").prints("Kept for replay: 1 page")
}
