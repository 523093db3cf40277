package system

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/follow"
	"github.com/sluice/sluice/internal/store"
)

// release approves a run and does what follows. It returns the task's last run.
func (r result) release() result {
	w := r.w
	w.Helper()
	approval, err := follow.Approve(w.Context(), w.db, r.ID, false)
	w.must(err)
	w.must(follow.Settle(w.Context(), w.db, w.log, approval.Task))
	last, err := w.db.RecentRuns(w.Context(), []int32{approval.Task}, 1)
	w.must(err)
	return result{w, last[0], last}
}

func (r result) held() result { r.w.Helper(); return r.is(store.StatusHeld) }

func amounts(values ...string) (records []string) {
	for i, value := range values {
		records = append(records, fmt.Sprintf(`{"id": %d, "amount": %s}`, i+1, value))
	}
	return records
}

func TestAHoldLastsUntilTheRowIsMended(t *testing.T) {
	w := newWorld(t)
	w.task(`checks: [{row: "t.amount >= 0 -- in cents"}]`)
	w.has(amounts("5", "-9", "null")...)
	w.run().held().says("1 bad row among 3 rows").says(`"columns":["id","amount"],"sample":[["2","-9"]]`)
	w.run().held().says("1 bad row among 1 row")
	w.replayAll().held()
	w.has(amounts("5", "-9", "null", "7")...)
	w.run().held().says("among 2 rows")
	w.live("1 2 3 4")
	w.has(amounts("5", "9", "null", "7")...)
	w.run().succeeds()
	w.expect("select count(*) from sluice.offenders", "0")
	w.expect("select count(*) from sluice.receipts", "0")
}

func TestApprovalAcceptsOnlyWhatItsRunShowed(t *testing.T) {
	w := newWorld(t)
	w.task(`checks: [{row: "amount >= 0"}]`)
	w.has(amounts("-1")...)
	first := w.run().held()
	w.has(amounts("-1", "-2")...)
	second := w.run().held()
	third := w.run().held()
	if still := first.release().held().says(`"sample":[["2","-2"]]`); still.ID != third.ID {
		t.Fatalf("want run %d to stand for all, got %s", third.ID, still)
	}
	second.release().succeeds().says(`"result":"approved"`)
	w.run().succeeds()
	if _, err := follow.Approve(t.Context(), w.db, first.ID, false); err == nil {
		t.Error("a run was approved twice")
	}
	w.has(amounts("-3", "-2")...)
	w.run().held().says(`"sample":[["1","-3"]]`)
}

func TestNeitherCancellingNorRenamingACheckClearsItsHold(t *testing.T) {
	w := newWorld(t)
	w.task(`checks: [{row: "amount >= 0"}]`)
	w.has(amounts("-9")...)
	_, err := w.db.Cancel(t.Context(), w.run().held().ID)
	w.must(err)
	w.run().held()
	w.task(`checks: [{row: "amount >= -5"}]`)
	w.run().held()
	w.task(`checks: [{row: "amount >= -10"}]`)
	w.run().succeeds()
}

func TestAnEditedCheckSeesEveryRowThatWaits(t *testing.T) {
	w := newWorld(t)
	w.task(`checks: [{row: "amount >= 0", name: sane}]`)
	w.has(amounts("-1", "5000")...)
	w.run().held().says(`"sample":[["1","-1"]]`)
	w.task(`checks: [{row: "amount between -1 and 100", name: sane}]`)
	w.run().held().says(`"sample":[["2","5000"]]`).release().succeeds()
	w.run().succeeds()
}

func TestAHoldFollowsATaskThatIsRenamed(t *testing.T) {
	w := newWorld(t)
	w.query("m", "select sum(amount) from t")
	named := func(name string) {
		w.pipeline("tasks: {" + name + `: {table: t, checks: [{row: "amount >= 0"}], history: {chain: {every: day}}}}
models: {m: {sql: m.sql, needs: ` + name + "}}")
	}
	named("a")
	w.has(amounts("1")...)
	w.on(1).succeeds()
	w.has(amounts("-5")...)
	w.on(2).held()
	named("b")
	w.on(2).held().built("m=waiting")
	w.has(amounts("5")...)
	w.on(3).succeeds().built("m=built")
	w.expect("select amount, start_dt from t_chain order by 2", "1|2025-01-01", "5|2025-01-03")
}

func TestAHoldOutlivesAChangeOfKey(t *testing.T) {
	w := newWorld(t)
	w.task(`checks: [{row: "amount >= 0"}]`)
	w.has(amounts("-9")...)
	w.run().held()
	w.has(`{"id": "a", "amount": 1}`)
	w.run().held().says(`[["1","-9"]]`)
	w.task(`key: [id, amount], checks: [{row: "amount >= 0"}]`)
	w.run().held().says(`[["1","-9"]]`)
}

func TestRowsOfAFailedRunAreCheckedByTheNext(t *testing.T) {
	w := newWorld(t)
	w.task(paged + `, checks: [{row: "amount >= 0"}]`)
	w.answers(func(r *http.Request) string {
		if r.FormValue("page") == "2" {
			return "400"
		}
		return page(r, amounts("-1", "2", "3"))
	})
	w.run().is(store.StatusFailed)
	w.has(amounts("-1", "2", "3")...)
	w.run().held()
}

func TestAWarningStopsNothing(t *testing.T) {
	w := newWorld(t)
	w.task(`checks: [{row: "amount >= 0", severity: warn}, {row: "nonsense > 0", severity: warn}]`)
	w.has(amounts("-1")...)
	if r := w.run().succeeds(); len(r.Warnings) != 2 || !strings.Contains(r.Warnings[1], `"nonsense" does not exist`) {
		t.Fatalf("want two warnings, got %s", r)
	}
	w.run().succeeds().says("1 bad row").release()
	if r := w.run().succeeds(); len(r.Warnings) != 1 {
		t.Fatalf("want one warning, got %s", r)
	}
}

func TestACheckThatCannotBeMadeFailsTheRunAndLosesNoRow(t *testing.T) {
	w := newWorld(t)
	w.has(amounts("-1")...)
	w.task(`checks: [{sql: "select pg_sleep(60)", timeout: 50ms}]`)
	w.run().is(store.StatusFailed).says("longer than its timeout of 50ms")
	w.sql("create function remote() returns int language plpgsql as $$ begin raise 'far away' using errcode = '08001'; end $$")
	w.task(`checks: [{sql: "select remote()"}]`)
	w.run().is(store.StatusFailed).says("far away")
	w.task(`checks: [{sql: "select 1) q; drop table t; select (1"}, {row: "amont >= 0", name: sign}]`)
	w.run().is(store.StatusFailed).says("amont").says("does not exist")
	w.task(`checks: [{row: "amount >= 0", name: sign}]`)
	w.run().held()
}

func TestGoodRowsDoNotDiluteAShareOfNulls(t *testing.T) {
	w := newWorld(t)
	w.task(`checks: [{null_or_zero: {column: amount, max: 50%}}]`)
	w.has(amounts("null", "null")...)
	w.run().held().says("no such column")
	w.has(amounts("null", "0.00", "1", "2", "3", "4", "0")...)
	w.run().held().says("2 bad rows of 2 rows (100%)")
	w.has(amounts("null", "10", "1", "2", "3", "4", "0")...)
	w.run().succeeds()
}

func TestUniqueComparesNewRowsWithLiveOnes(t *testing.T) {
	w := newWorld(t)
	w.task(`deletes: all, checks: [{unique: amount}]`)
	w.has(amounts("1", "2", "null", "null")...)
	w.run().succeeds()
	all := amounts("1", "2", "null", "null", "1")
	w.has(all...)
	w.run().held().says(`"sample":[["5","1"]]`)
	w.has(all[1:]...)
	w.run().did("unchanged=4 deleted=1")
}

func TestApprovedRowsOfAQueryStayApproved(t *testing.T) {
	w := newWorld(t)
	w.task(`checks: [{sql: "select 1, 2 from t where amount < 0; -- refunds\n"}]`)
	w.has()
	w.run().succeeds().says("there is no table yet")
	w.has(amounts("-1", "-2")...)
	w.run().held().says("found 2 rows").release().succeeds()
	w.run().succeeds().says("besides 2 approved")
	w.has(amounts("-1", "-2", "-3")...)
	w.run().held().says("found 1 row, besides 2 approved")
}

func TestNoGapsNamesTheDayAndTheDevice(t *testing.T) {
	w := newWorld(t)
	w.task(`checks: [{no_gaps: {column: at, last: 2d, by: device}}, {no_gaps: {column: at, last: 2d}}]`)
	w.has()
	w.run().held().says("found 2 gaps")
	of := func(device string, id, days int) string {
		return strings.Replace(dated(id, days), "{", `{"device": "`+device+`", `, 1)
	}
	records := []string{of("a", 1, 2), of("a", 2, 1), of("b", 3, 2), of("retired", 4, 3)}
	w.has(records...)
	w.run().held().says(fmt.Sprintf(`"columns":["day","device"],"sample":[[%q,"b"]]`, daysAgo(1).Format(time.DateOnly)))
	w.has(append(records, of("b", 5, 1))...)
	w.run().succeeds()
}

func TestPlausibleTimeMeasuresFromTheRangeRead(t *testing.T) {
	for _, severity := range []string{"hold", "reject"} {
		t.Run(severity, func(t *testing.T) {
			w := newWorld(t)
			w.task(windowed(9, "1h") + ", checks: [{plausible_time: {column: clock, within: 48h}, severity: " + severity + "}]")
			clocked := func(id, days, clock int) string {
				return strings.Replace(dated(id, days), "{", fmt.Sprintf(`{"clock": %d, `, daysAgo(clock).Unix()), 1)
			}
			w.hasDated(clocked(1, 9, 9), clocked(2, 5, 400), clocked(3, 5, -9))
			r := w.run().says(`"rows":2`)
			if severity == "hold" {
				r.held()
				w.run().held().says(`"rows":2`)
				return
			}
			r.did("inserted=1 rejected=2")
			w.sql("truncate t")
			w.replayAll().did("inserted=1 rejected=2")
		})
	}
}

func TestARejectedRecordLeavesTheGoodOneAndOldRowsAlone(t *testing.T) {
	w := newWorld(t)
	w.task("")
	w.has(dated(1, 400), dated(2, 0))
	w.run().succeeds()
	w.task(`deletes: all, checks: [{plausible_time: {column: at, within: 48h}, severity: reject}, {row: "100 / id > 20", severity: reject}]`)
	w.has(dated(1, 400), dated(2, 300), dated(3, 0), dated(5, 0), dated(0, 0))
	w.run().did("inserted=1 unchanged=1 rejected=3")
	w.expect("select id from t where at > now() - interval '2 days' and is_delete = 0 order by 1", "2", "3")
	w.expect("select key, reason from sluice.rejects order by 1",
		"0|division by zero", `2|it fails the check "plausible_time at"`, `5|it fails the check "row 100 / id > 20"`)
}

func TestSourceTotalCountsLiveRowsAndRejects(t *testing.T) {
	w := newWorld(t)
	w.task(`paging: {page: page, size: {limit: 2}, total: total}, columns: {amount: {required: true}}, checks: [{source_total: 0%}]`)
	w.has(amounts("1", "2", "null")...)
	w.run().succeeds().says("2 rows and 1 rejected record")
	w.has(amounts("1", "null", "null")...)
	w.run().succeeds().says("2 rows and 1 rejected record")
	w.has(amounts("1")...)
	first := w.run().held().says("total of 1, within 0%, and found 2 rows")
	w.replayAll().held()
	w.run().held()
	first.release().succeeds()
	w.has(append(amounts("1"), `{"id": 7, "amount": 1}`)...)
	w.run().succeeds()
	w.has(amounts("1")...)
	w.run().held()
}

func TestABadRangeIsHeldUntilItIsReadAgain(t *testing.T) {
	w := newWorld(t)
	w.task(windowed(3, "1m") + ", " + paged + ", checks: [{duplicates: {max: 5%}}]")
	w.hasDated(dated(1, 2), dated(2, 2), dated(1, 2))
	first := w.run().held().says("1 repeat among 3 records").says(`"sample":[["1","2"]]`)
	w.hasDated(dated(1, 2), dated(2, 2))
	w.run().held().says("in run 1. Read that again with --from " + daysAgo(3).Format(time.RFC3339))
	w.runWith(store.Options{From: daysAgo(3), To: first.Window.To.Time}).succeeds()
}

func TestSourceTotalOfARange(t *testing.T) {
	for _, keys := range []string{"deletes: {within: at}, ", ""} {
		t.Run(keys, func(t *testing.T) {
			w := newWorld(t)
			w.task(keys + windowed(3, "1m") + ", paging: {page: page, size: {limit: 2}, total: total}, checks: [{source_total: 0%}]")
			w.hasDated(dated(1, 3), dated(2, 2), dated(3, 2), dated(4, 2))
			w.run().succeeds().says("total of 4")
			w.hasDated(dated(1, 3), dated(2, 2), dated(3, 2), dated(4, 2), dated(2, 2))
			w.runWith(store.Options{From: daysAgo(2), To: daysAgo(1)}).held().says("total of 4, within 0%, and found 3 rows")
		})
	}
}

func TestVolumeComparesWithEarlierSuccesses(t *testing.T) {
	w := newWorld(t)
	w.task(`checks: [{volume: {change: 50%}}]`)
	w.has(ids(1, 10)...)
	w.run().succeeds().says("no earlier run")
	w.has(ids(1, 4)...)
	w.run().held().says("the usual 10 records, within 50%, and found 4")
	w.sql("update sluice.runs set closed_at = closed_at - interval '20 days'")
	w.run().held().release().succeeds()
	w.run().succeeds()
}
