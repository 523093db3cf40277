package system

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/store"
)

func (w *world) cursor() time.Time {
	tasks, err := w.db.Tasks(w.Context(), "")
	w.must(err)
	return tasks[0].Cursor.Time
}

// failsOn makes the source fail the window of one day.
func (w *world) failsOn(days int, records ...string) {
	w.answers(func(r *http.Request) string {
		if r.FormValue("a") == daysAgo(days).Format(time.RFC3339) {
			return "500"
		}
		return page(r, inWindow(r, records))
	})
}

func (w *world) timesAsked(days int) (n int) {
	for _, request := range w.asked() {
		if strings.Contains(request, "a="+daysAgo(days).Format(time.DateOnly)) {
			n++
		}
	}
	return n
}

func TestGuarantee5_TheCursorMovesOnlyWithACompleteRun(t *testing.T) {
	w := newWorld(t)
	w.task(windowed(4, "1h"))
	records := []string{dated(1, 1), dated(2, 2), dated(3, 3)}
	w.hasDated(records...)
	w.runWith(store.Options{From: daysAgo(2), To: daysAgo(1)}).did("inserted=1")
	w.failsOn(3, records...)
	w.run().is(store.StatusFailed).says("window from " + daysAgo(3).Format(time.DateOnly))
	if !w.cursor().IsZero() {
		t.Fatalf("the cursor moved to %s", w.cursor())
	}
	w.hasDated(records...)
	if run := w.run().succeeds(); !w.cursor().Equal(run.Window.To.Time) {
		t.Fatalf("the cursor is at %s after %s", w.cursor(), run)
	}
	w.live("1 2 3")
}

func TestAFailedRunResumesAndThenCatchesUp(t *testing.T) {
	w := newWorld(t)
	w.task(windowed(4, "1s") + ", deletes: {within: at}")
	records := []string{dated(1, 1), dated(2, 2), dated(3, 3)}
	w.failsOn(2, records...)
	failed := w.run().is(store.StatusFailed)
	w.replayAll().succeeds()
	w.hasDated(records...)
	runs := w.run().succeeds().all
	if len(runs) != 2 || runs[0].ID != failed.ID || runs[0].Counts.Inserted != 3 || w.timesAsked(3) != 0 || w.timesAsked(2) != 1 {
		t.Fatalf("runs %+v asked %q", runs, w.asked())
	}
}

func TestWhatRestartsAFailedRun(t *testing.T) {
	for name, restart := range map[string]func(*world, *store.Options){
		"the option":       func(_ *world, o *store.Options) { o.Restart = true },
		"changed settings": func(w *world, _ *store.Options) { w.task(windowed(4, "1h") + ", params: {x: 1}") },
		"an emptied table": func(w *world, _ *store.Options) { w.sql("delete from t") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.task(windowed(4, "1h"))
			w.failsOn(2, dated(3, 3))
			failed := w.run().is(store.StatusFailed)
			var options store.Options
			restart(w, &options)
			w.hasDated(dated(3, 3))
			if run := w.runWith(options).succeeds(); len(run.all) != 1 || run.ID == failed.ID || w.timesAsked(3) != 1 {
				t.Fatalf("%s asked %q", run, w.asked())
			}
			w.live("3")
		})
	}
}

func TestAWrongTokenIsNotTriedOnEveryWindow(t *testing.T) {
	w := newWorld(t)
	w.task(windowed(300, "1h"))
	w.answers(func(*http.Request) string { return "403" })
	w.run().is(store.StatusFailed).says("403")
	if n := len(w.asked()); n != 3 {
		t.Fatalf("%d requests", n)
	}
}

func TestAnInterruptedRunResumes(t *testing.T) {
	w := newWorld(t)
	w.task(windowed(4, "1s"))
	records := []string{dated(1, 1), dated(3, 3)}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	w.answers(func(r *http.Request) string {
		if r.FormValue("a") == daysAgo(2).Format(time.RFC3339) {
			w.await("select from t")
			interrupt()
		}
		return page(r, inWindow(r, records))
	})
	runs, err := w.start(ctx, store.Options{})
	if err == nil || len(runs) != 1 || runs[0].Status != store.StatusFailed {
		t.Fatal(runs, err)
	}
	w.hasDated(records...)
	w.run().succeeds()
	w.live("1 3")
	if w.timesAsked(3) != 0 {
		t.Fatal(w.asked())
	}
}

func TestGuarantee5_AnEmptiedTableIsReadFromTheStart(t *testing.T) {
	for name, empty := range map[string]func(*world){
		"truncated": func(w *world) { w.sql("truncate t") },
		"dropped":   func(w *world) { w.sql("drop table t") },
		"then written by hand": func(w *world) {
			w.sql("truncate t; insert into t (id, fetched_at, is_delete) values (9, now(), 1)")
		},
		"then partly read": func(w *world) {
			w.sql("truncate t")
			w.runWith(store.Options{From: daysAgo(1)}).did("inserted=1")
		},
		"then partly replayed": func(w *world) {
			w.sql("truncate t")
			before := w.cursor()
			if w.runWith(store.Options{Replay: true, From: daysAgo(1)}).did("inserted=1"); !w.cursor().Equal(before) {
				w.Fatal("the replay moved the cursor")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.task(windowed(4, "1s"))
			w.hasDated(dated(1, 1), dated(3, 3))
			w.run()
			empty(w)
			w.run().succeeds().says("moved back to the start")
			w.live("1 3")
			if run := w.run(); len(run.Warnings) > 0 || run.Segments > 1 {
				t.Fatalf("the cursor moved back twice: %s", run)
			}
		})
	}
}

func TestGuarantee5_ARestoredTableIsReadFromItsNewestRow(t *testing.T) {
	w := newWorld(t)
	w.task(windowed(6, "1s"))
	w.hasDated(dated(5, 5), dated(2, 2))
	w.run()
	w.sql("delete from t where id = 2; update t set fetched_at = '" + daysAgo(4).Format(time.RFC3339) + "'")
	w.run().did("inserted=1").says("moved back to " + daysAgo(4).Format(time.DateOnly))
}

func TestGuarantee5_ARestoredTableRegainsWhatARangeChangedSince(t *testing.T) {
	w := newWorld(t)
	w.task(windowed(6, "1s") + ", deletes: {within: at}")
	w.hasDated(dated(1, 5), dated(2, 5), dated(3, 2))
	w.run()
	w.sql("create table backup (like t including all); insert into backup table t")
	w.hasDated(dated(1, 5), dated(4, 5), dated(3, 2))
	w.runWith(store.Options{From: daysAgo(6), To: daysAgo(3)}).did("inserted=1 unchanged=3 deleted=1")
	w.sql("drop table t; alter table backup rename to t")
	w.run().says("moved back to " + daysAgo(6).Format(time.DateOnly))
	w.live("1 3 4")
}

func TestGuarantee1_ATableEmptiedDuringARunIsFilledByThatRun(t *testing.T) {
	for name, sql := range map[string]string{
		"truncated":        "truncate t",
		"dropped":          "drop table t",
		"replaced":         "create table copy (like t including all); drop table t; alter table copy rename to t",
		"robbed of a page": "delete from t where id <= 2",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.task(paged + ", deletes: all")
			done := false
			w.answers(func(r *http.Request) string {
				if r.FormValue("page") == "3" && !done {
					w.await("select from t having count(*) = 4")
					_, err := w.db.Exec(t.Context(), sql)
					done = err == nil
				}
				return page(r, ids(1, 6))
			})
			w.run().succeeds().says("more than once")
			w.live("1 2 3 4 5 6")
		})
	}
}

func TestGuarantee6_AWipedQueueLosesNothing(t *testing.T) {
	w := bareWorld(t)
	w.task(paged + ", deletes: all")
	w.has(ids(1, 6)...)
	done := make(chan result)
	go func() { done <- w.run() }()
	w.await("select from sluice.segments where state = 'read'")
	w.nats.Wipe(t)
	w.addNormalizer()
	w.addLoader()
	(<-done).did("inserted=6")
}

func TestACancelledRunStopsAndIsNotResumed(t *testing.T) {
	w := newWorld(t)
	w.task(windowed(4, "1h"))
	w.answers(func(r *http.Request) string {
		if r.FormValue("a") == daysAgo(2).Format(time.RFC3339) {
			_, _ = w.db.Cancel(t.Context(), 1)
		}
		return page(r, nil)
	})
	w.run().is(store.StatusFailed).says("cancelled")
	if w.timesAsked(1) != 0 {
		t.Fatal(w.asked())
	}
	if run := w.run().succeeds(); len(run.all) != 1 {
		t.Fatal(run.all)
	}
}

func TestNewestFirstStopsEarlyAndLosesNothing(t *testing.T) {
	w := newWorld(t)
	w.task(paged + ", sync: new, time: {field: at, lookback: 1h}")
	records := []string{dated(99, -900)}
	for id := 1; id < 10; id++ {
		records = append(records, dated(id, id))
	}
	w.has(records...)
	w.run().did("inserted=10")
	if want := daysAgo(1).Add(12 * time.Hour); !w.cursor().Equal(want) {
		t.Fatalf("the cursor is at %s, want %s", w.cursor(), want)
	}
	w.has(slices.Insert(records, 2, dated(50, 1), dated(51, 1))...)
	w.run().did("inserted=2 unchanged=4")
}
