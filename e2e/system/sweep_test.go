package system

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
)

func (w *world) approve(run int64) error {
	_, err := table.Approve(w.Context(), w.db, run, false)
	return err
}

func (w *world) refusesApproval(run int64, words string) {
	w.Helper()
	if err := w.approve(run); err == nil || !strings.Contains(err.Error(), words) {
		w.Fatalf("want a refusal that says %q, got %v", words, err)
	}
}

func TestGuarantee4_MissingRowsAreMarkedAndComeBack(t *testing.T) {
	w := newWorld(t)
	w.task(paged + ", deletes: all")
	w.has(ids(1, 5)...)
	w.run()
	w.has(ids(2, 5)...)
	w.runWith(store.Options{NoDeletes: true}).did("unchanged=4")
	w.run().did("unchanged=8 deleted=1").says("read twice")
	w.live("2 3 4 5")
	w.run().did("unchanged=4")
	w.has(ids(1, 5)...)
	w.run().did("updated=1 unchanged=4")
	w.live("1 2 3 4 5")
}

func TestGuarantee4_AFailedReadDeletesNothing(t *testing.T) {
	w := newWorld(t)
	w.task(paged + ", deletes: all, ok: {code: null}")
	w.has(ids(1, 4)...)
	w.run()
	for _, bad := range []string{"500", "404", "<html>", "", `{"code": 9, "data": []}`, `{}`, `{"data": [{"id": 3}, {"id"`, `{"data": "none"}`} {
		w.answers(func(r *http.Request) string {
			if r.FormValue("page") == "1" {
				return page(r, ids(1, 4))
			}
			return bad
		})
		if run := w.run().is(store.StatusFailed).says("page 2"); run.Counts.Unchanged != 2 {
			t.Fatalf("the page before the failure was not committed: %s", run)
		}
		w.live("1 2 3 4")
	}
}

func TestGuarantee4_ARowThatSlipsBetweenPagesIsNotDeleted(t *testing.T) {
	w := newWorld(t)
	w.task(paged + ", deletes: all")
	records := ids(1, 7)
	w.has(records...)
	w.run()
	w.answers(func(r *http.Request) string {
		if r.FormValue("page") == "2" {
			records = ids(2, 7)
		}
		return page(r, records)
	})
	w.run().did("unchanged=12")
	w.live("1 2 3 4 5 6 7")
}

func TestGuarantee4_ARowThatMovesBetweenWindowsIsNotDeleted(t *testing.T) {
	w := newWorld(t)
	w.task(windowed(4, "9d") + ", deletes: {within: at}")
	records := []string{dated(1, 1), dated(2, 2)}
	w.hasDated(records...)
	w.run()
	w.answers(func(r *http.Request) string {
		if r.FormValue("a") == daysAgo(2).Format(time.RFC3339) {
			records = []string{dated(1, 4), dated(2, 2)}
		}
		return page(r, inWindow(r, records))
	})
	w.run().did("updated=1 unchanged=2")
	w.live("1 2")
}

func TestGuarantee4_ASweepStaysInsideItsRange(t *testing.T) {
	for _, kind := range []string{"timestamptz", "timestamp", "date", "bigint"} {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t)
			value := map[bool]string{false: "at", true: "extract(epoch from at) * (case id when 4 then 1000 else 1 end)"}[kind == "bigint"]
			w.sql(`create table t (id int primary key, at ` + kind + `, is_delete int default 0);
				insert into t select id, ` + value + ` from (
					select id, '` + daysAgo(6).Format(time.RFC3339) + `'::timestamptz + days * interval '1 day' as at
					from (values (1, -1), (2, 0), (3, 1.5), (4, 2), (5, 4), (6, 5), (7, null)) v (id, days)) v`)
			w.task(windowed(9, "1h") + ", deletes: {within: at}")
			w.has()
			w.runWith(store.Options{From: daysAgo(6), To: daysAgo(2)}).did("deleted=2")
			w.live("1 2 5 6 7")
		})
	}
}

func TestGuarantee4_AFullReadSweepsOnlyItsLastDays(t *testing.T) {
	w := newWorld(t)
	w.task("deletes: {within: at, last: 3d}")
	w.has(dated(1, 9), dated(2, 1), dated(3, 1))
	w.run()
	w.has(dated(3, 1))
	w.run().did("unchanged=1 deleted=1")
	w.live("1 3")
	w.expect("select count(*) from pg_indexes where tablename = 't' and indexdef like '%(at)'", "1")
}

func TestGuarantee4_ASweepStaysInsideItsScope(t *testing.T) {
	w := newWorld(t)
	w.pipeline(`tasks:
  a: {table: t, scope: {site: "O'Neil"}, deletes: all}
  b: {table: t, scope: {site: other}, deletes: all}`)
	w.has(ids(1, 2)...)
	w.run("a")
	w.has(ids(3, 4)...)
	w.run("b").did("inserted=2")
	w.has(ids(2, 3)...)
	w.run("a").did("updated=1 unchanged=1 deleted=1").says("another scope")
	w.expect("select id, site from t where is_delete = 0 order by id", "2|O'Neil", "3|O'Neil", "4|other")
}

func TestGuarantee4_TheGuardHoldsUntilApproval(t *testing.T) {
	w := newWorld(t)
	w.task("deletes: all")
	w.has(ids(1, 100)...)
	w.run()
	w.has(ids(41, 1000)...) // rows that this run adds do not dilute the share
	held := w.run().is(store.StatusHeld).says("40 of 100 rows")
	listed, err := table.Approve(t.Context(), w.db, held.ID, true)
	if err != nil || len(listed.Keys) != 40 || !slices.Equal(listed.Keys[0], []string{"1"}) {
		t.Fatal(listed, err)
	}
	w.expect("select sum(is_delete) from t", "0")

	w.has(ids(40, 1000)...)
	w.run().is(store.StatusSucceeded)
	w.refusesApproval(held.ID, "has swept")
}

func TestApprovalMarksOnlyWhatIsStillMissing(t *testing.T) {
	w := newWorld(t)
	w.task("deletes: all")
	w.has(ids(1, 3)...)
	w.run()
	w.has()
	held := w.run().is(store.StatusHeld).says("no records")
	w.has(ids(1, 1)...)
	w.runWith(store.Options{NoDeletes: true})

	w.sql("insert into t (id) values (7), (8)")
	w.refusesApproval(held.ID, "would now mark 4")
	w.sql("delete from t where id > 3")
	w.must(w.approve(held.ID))
	w.live("1")
	w.refusesApproval(held.ID, "not held")
}

func TestAHoldCountsARowThatWasAddedByHandDuringItsRun(t *testing.T) {
	w := newWorld(t)
	w.task("deletes: all")
	w.has(ids(1, 3)...)
	w.run()
	w.answers(func(r *http.Request) string {
		if _, err := w.db.Exec(r.Context(), "insert into t (id) values (7)"); err != nil {
			t.Error(err)
		}
		return page(r, nil)
	})
	held := w.run().is(store.StatusHeld).says("all 4 rows")
	w.must(w.approve(held.ID))
	w.live("")
}

func TestAHoldCanBeDeclinedOrOutliveItsTable(t *testing.T) {
	w := newWorld(t)
	w.task("deletes: all")
	w.has(ids(1, 3)...)
	w.run()
	w.has()
	declined, outlived := w.run(), w.run()
	_, err := w.db.Cancel(t.Context(), declined.ID)
	w.must(err)
	w.refusesApproval(declined.ID, "not held")
	w.sql("create table copy (like t including all); insert into copy select * from t; drop table t; alter table copy rename to t")
	w.refusesApproval(outlived.ID, "was replaced")
	w.live("1 2 3")
}

func TestGuarantee4_TheGuardLooksAtEachWindow(t *testing.T) {
	w := newWorld(t)
	w.task(windowed(3, "9d") + ", deletes: {within: at}")
	var records []string
	for id := range 100 {
		records = append(records, dated(id, 1+min(1, id/11)))
	}
	w.hasDated(records...)
	w.run()
	w.hasDated(records[11:]...)
	w.run().is(store.StatusHeld).says("11 of the 11 rows in the window")
}

func TestGuarantee4_ARejectedRecordIsNotAMissingOne(t *testing.T) {
	w := newWorld(t)
	w.task("deletes: all, columns: {v: {required: true}}")
	w.has(`{"id": 1, "v": 1}`, `{"id": 2, "v": 1}`, `{"id": 3, "v": 1}`)
	w.run()
	w.has(`{"id": 1, "v": 1}`, `{"id": 2}`)
	w.run().did("unchanged=1 rejected=1 deleted=1")
	w.has(`{"id": 3}`, `{"id": 2}`, `{"v": 1}`)
	w.run().is(store.StatusHeld).says("no readable key")
	w.live("1 2 3")
}

func TestGuarantee4_AReadShortOfItsTotalIsHeldForGood(t *testing.T) {
	w := newWorld(t)
	w.task("deletes: all, paging: {page: page, size: {limit: 2}, total: total}")
	w.has(ids(1, 6)...)
	w.run()
	w.answers(func(r *http.Request) string {
		return strings.Replace(page(r, ids(1, 4)), `"total": 4`, `"total": 6`, 1)
	})
	held := w.run().is(store.StatusHeld)
	if held.Counts.Fetched != 12 {
		t.Fatalf("want three reads, got %s", held)
	}
	w.refusesApproval(held.ID, "incomplete")
	w.live("1 2 3 4 5 6")
}

func TestGuarantee4_ASkippedRequestIsNoSnapshot(t *testing.T) {
	w := newWorld(t)
	w.task("deletes: all, errors: [{status: 404, then: skip}]")
	w.has(ids(1, 2)...)
	w.run()
	w.answers(func(*http.Request) string { return "404" })
	w.run().did("").says("nothing was marked")
}

func TestARecordsOwnFlagMarksItsRow(t *testing.T) {
	w := newWorld(t)
	w.task("deletes: all")
	w.has(`{"id": 1, "isDelete": true}`, `{"id": 2, "isDelete": 0}`)
	w.run()
	w.run().did("unchanged=2")
	w.live("2")
	w.has(`{"id": 1, "isDelete": "0"}`, `{"id": 2, "isDelete": "1"}`)
	w.run().did("updated=2")
	w.live("1")
}
