package system

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
)

const daily = "deletes: all, history: {chain: {every: day}, incremental: {every: day}, full: {every: day}}"

func january(day int) time.Time { return time.Date(2025, time.January, day, 0, 0, 0, 0, time.UTC) }

// on runs tasks for a day of January 2025.
func (w *world) on(day int, names ...string) result {
	w.Helper()
	return w.runWith(store.Options{Date: january(day)}, names...)
}

// valued returns a record for each letter but a space, with its place as its id.
func valued(letters string) (records []string) {
	for i, v := range letters {
		if v != ' ' {
			records = append(records, fmt.Sprintf(`{"id": %d, "v": "%c"}`, i+1, v))
		}
	}
	return records
}

// These show a history by day of the month, and an open end as 31.
const (
	versions   = `select concat(id, v, ' ', to_char(start_dt, 'FMDD'), '-', to_char(end_dt, 'FMDD')) from t_chain order by id, start_dt`
	increments = `select concat(to_char(ds, 'FMDD: '), string_agg(concat(repeat('-', is_delete), id, v), ' ' order by id)) from t_incremental group by ds order by ds`
	copies     = `select concat(to_char(ds, 'FMDD: '), string_agg(concat(id, v), ' ' order by id)) from t_full group by ds order by ds`
)

func TestASecondRunReplacesItsPeriodsEntry(t *testing.T) {
	w := newWorld(t)
	w.task(daily)
	w.has(valued("aaa")...)
	w.on(1).succeeds()
	w.has(valued("bb c")...)
	w.on(2).succeeds()
	w.has(valued("aca")...)
	w.on(2).succeeds()
	for range 2 {
		w.expect(versions, "1a 1-31", "2a 1-2", "2c 2-31", "3a 1-31")
		w.expect(increments, "1: 1a 2a 3a", "2: 1a 2c 3a -4c")
		w.expect(copies, "1: 1a 2a 3a", "2: 1a 2c 3a")
		w.on(2).did("unchanged=3")
	}
	w.expect("select count(*), min(ds) from t_full_latest", "3|2025-01-02")

	w.has(valued("z")...)
	w.on(1).is(store.StatusFailed).says("before the newest period of public.t_chain, 2025-01-02")
	w.runWith(store.Options{Date: time.Now().AddDate(0, 0, 2)}).is(store.StatusFailed).says("in the future")
	if asked := w.asked(); len(asked) > 0 {
		t.Errorf("a refused run asked for %q", asked)
	}
}

func TestAHeldRunsChangesAreRecordedLater(t *testing.T) {
	w := newWorld(t)
	w.task(daily)
	w.has(valued("aaaaaaaaaaaaaa")...)
	w.on(1).succeeds()
	w.has(valued("b")...)
	w.on(2).is(store.StatusHeld)
	w.expect("select count(distinct ds) from t_full", "1")
	w.has(valued("baaaaaaaaaaaaa")...)
	w.on(3).did("unchanged=14")
	w.expect("select ds, id, v from t_incremental where ds > '2025-01-01'", "2025-01-03|1|b")

	w.has(valued("c")...)
	_, err := table.Approve(t.Context(), w.db, w.on(4).is(store.StatusHeld).ID, false)
	w.must(err)
	w.on(5).succeeds() // and first follows up the approved run
	w.expect("select ds, count(*), sum(is_delete) from t_incremental where ds > '2025-01-03' group by 1", "2025-01-04|14|13")
	w.expect("select id, v, start_dt from t_chain where end_dt = '3000-12-31'", "1|c|2025-01-04")
}

func TestHistoryThatWasCutOffIsMadeGood(t *testing.T) {
	w := newWorld(t)
	w.task(daily)
	w.has(valued("a")...)
	w.on(1).succeeds()

	blocker, err := w.db.Begin(t.Context())
	w.must(err)
	_, err = blocker.Exec(t.Context(), "lock table t_full")
	w.must(err)
	w.has(valued("b")...)
	ctx, kill := context.WithCancel(t.Context())
	go func() {
		w.await("select from pg_locks where not granted and relation = 't_full'::regclass")
		kill()
	}()
	if _, err := w.start(ctx, store.Options{Date: january(2)}); err == nil {
		t.Fatal("the run was not cut off")
	}
	w.must(blocker.Rollback(t.Context()))
	w.expect(versions, "1a 1-31")

	w.has(valued("c")...)
	w.on(3).succeeds()
	w.expect(versions, "1a 1-2", "1b 2-3", "1c 3-31")
	w.expect(increments, "1: 1a", "2: 1b", "3: 1c")
	w.expect(copies, "1: 1a", "2: 1b", "3: 1c")
}

func TestAResumedRunLeavesThePastAlone(t *testing.T) {
	w := newWorld(t)
	w.task(windowed(4, "5d") + ", history: {full: {every: day}}")
	w.hasDated(dated(3, 3))
	w.runWith(store.Options{Date: daysAgo(2)}).succeeds()
	w.failsOn(2, dated(3, 3))
	failed := w.run().is(store.StatusFailed)
	w.sql("update sluice.runs set started_at = started_at - interval '2 days'")

	w.hasDated(dated(2, 2), dated(3, 3))
	if run := w.run().succeeds(); run.all[0].ID != failed.ID {
		t.Fatalf("%s was not resumed", failed)
	}
	w.expect("select id from t_full where ds = (select min(ds) from t_full)", "3")
	w.expect("select id from t_full_latest order by id", "2", "3")
}

func TestAReplayLeavesThePastAlone(t *testing.T) {
	w := newWorld(t)
	w.task(daily)
	w.has(valued("ab")...)
	w.on(1).succeeds()
	w.task(daily + ", columns: {v: {map: {a: x}}}")
	w.replayAll().did("updated=1 unchanged=1")
	w.expect(copies, "1: 1a 2b")
	w.expect(versions, "1a 1-31", "2b 1-31")

	w.on(2).did("unchanged=2")
	w.expect(increments, "1: 1a 2b", "2: 1x")
	w.expect(versions, "1a 1-2", "1x 2-31", "2b 1-31")
}

func TestHistoryFollowsTheTablesColumns(t *testing.T) {
	w := newWorld(t)
	w.task(daily)
	w.has(`{"id": 1, "n": 1, "ds": "mine"}`)
	w.on(1).succeeds()
	w.sql("grant select on t_full_latest to public")
	w.task(daily + ", description: Things, columns: {v: {comment: Its value}}")
	w.has(`{"id": 1, "n": 1, "ds": "mine"}`, `{"id": "two", "n": 1.5, "v": "new", "start_dt": 7}`)
	w.on(2).did("inserted=1 unchanged=1")
	w.expect("select ds, id, n, v, source_ds from t_full_latest order by id", "2025-01-02|1|1|NULL|mine", "2025-01-02|two|1.5|new|NULL")
	w.expect("select has_table_privilege('public', 't_full_latest', 'select')", "t")
	w.expect("select id, start_dt, source_start_dt from t_chain order by id", "1|2025-01-01|NULL", "two|2025-01-02|7")
	w.expect(`select obj_description(attrelid), col_description(attrelid, attnum) from pg_attribute
		where attname = 'v' and attrelid::regclass::text in ('t_chain', 't_incremental')`, "Things|Its value", "Things|Its value")

	w.sql("drop table t") // and its columns come back narrower
	w.has(`{"id": 1, "n": 1, "ds": "mine"}`)
	w.on(3).did("inserted=1")
	w.expect("select id, n, is_delete from t_incremental where ds = '2025-01-03'", "two|1.5|1")
	w.expect("select id, end_dt from t_chain order by id", "1|3000-12-31", "two|2025-01-03")
}

func TestHistoryCatchesUpAfterItWasLeftOut(t *testing.T) {
	w := newWorld(t)
	w.task(daily)
	w.has(valued("aaa")...)
	w.on(1).succeeds()
	w.task("deletes: all, history: {full: {every: day}}")
	w.has(valued("ab")...)
	w.on(2).succeeds()
	w.task(daily)
	w.on(3).did("unchanged=2")
	w.expect(versions, "1a 1-31", "2a 1-3", "2b 3-31", "3a 1-3")
	w.expect(increments, "1: 1a 2a 3a", "3: 2b -3a")
}

func TestIncrementsOutliveAChangeOfTheMarksType(t *testing.T) {
	w := newWorld(t)
	w.sql("create table t (id int primary key, v text, is_delete boolean default false)")
	w.task(daily)
	w.has(valued("aa")...)
	w.on(1).succeeds()
	w.sql("drop table t")
	w.has(valued("a")...)
	w.on(2).succeeds()
	w.expect("select id, is_delete from t_incremental where ds = '2025-01-02' order by id", "1|0", "2|1")
}

func TestHistoryTakesOverNoTable(t *testing.T) {
	w := newWorld(t)
	w.sql("create table t_full (mine int)")
	w.task(daily)
	w.has(valued("a")...)
	w.on(1).is(store.StatusFailed).says("public.t_full exists, and Sluice did not make it")
	w.sql("drop table t_full")
	w.on(1).succeeds()
	w.task("history: {full: {every: month}}")
	w.run().is(store.StatusFailed).says("cannot become another")
	w.sql("alter table t_full rename to old")
	w.on(9).succeeds()
	w.expect("select ds, id from t_full_latest", "2025-01-01|1")
}

func TestShortPeriodsAndRuns(t *testing.T) {
	w := newWorld(t)
	w.pipeline("timezone: Asia/Kolkata\ntasks:\n  t: {metadata: [], history: {chain: {every: run}, incremental: {every: halfhour}, full: {every: hour}}}")
	for i, letters := range []string{"a", "b", "a"} {
		w.has(valued(letters)...)
		w.runWith(store.Options{Date: january(1).Add(time.Duration(i) * 20 * time.Minute)}).succeeds()
	}
	w.expect("select v, valid_to is not distinct from lead(valid_from) over (order by valid_from) from t_chain", "a|t", "b|t", "a|t")
	w.expect("select ds, v, is_delete from t_incremental order by ds", "2025-01-01 00:00:00+00|b|0", "2025-01-01 00:30:00+00|a|0")
	w.expect("select tableoid::regclass, v from t_full order by ds", "t_full_20250101_0500|b", "t_full_20250101_0600|a")
	w.expect("select v from t_full_latest", "a")
}

func TestScopesShareAHistoryAtTheirOwnPace(t *testing.T) {
	w := newWorld(t)
	w.pipeline("tasks:\n  a: {table: t, scope: {site: a}, " + daily + "}\n  b: {table: t, scope: {site: b}, deletes: all}")
	play := func(task string, day int, letters string) {
		w.has(valued(letters)...)
		w.on(day, task).succeeds()
	}
	play("a", 1, "aa")
	play("b", 1, "  b")
	play("a", 3, "cc")
	w.expect("select count(*) from t_full_latest", "3")
	play("b", 2, "  d")
	play("b", 4, " ed") // 2 moves over
	w.expect(copies, "1: 1a 2a 3b", "2: 1a 2a 3d", "3: 1c 2c 3d", "4: 1c 2e 3d")
	w.expect(versions, "1a 1-3", "1c 3-31", "2a 1-3", "2c 3-4", "2e 4-31", "3b 1-2", "3d 2-31")
	w.expect(increments, "1: 1a 2a 3b", "2: 3d", "3: 1c 2c", "4: 2e")
}

func TestHistoryWaitsForAHeldTaskThatSharesItsRows(t *testing.T) {
	w := newWorld(t)
	w.pipeline(`tasks:
  a: {table: t, checks: [{row: "v <> 'x'"}], history: {full: {every: day}}}
  b: {table: t}`)
	play := func(task string, day int, letters string) result {
		w.has(valued(letters)...)
		return w.on(day, task)
	}
	play("a", 1, "a").succeeds()
	play("a", 2, "x").held()
	play("b", 2, " b").succeeds().says("its history waits")
	w.expect(copies, "1: 1a")
	play("a", 2, "c").succeeds()
	w.expect(copies, "1: 1a", "2: 1c 2b")
}

func TestPrunedIncrementsWarnOfDeletesThatTheyCannotKnow(t *testing.T) {
	w := newWorld(t)
	w.task("history: {incremental: {every: day, keep: 1d}}")
	w.has(valued("aa")...)
	w.on(1).succeeds()
	if r := w.on(9).succeeds(); len(r.Warnings) > 0 {
		t.Fatalf("want no warning, got %s", r)
	}
	w.sql("truncate t")
	w.has(valued("a")...)
	w.on(10).succeeds().says("pruned up to 2025-01-01")
}

func TestAFormerScopesRowsEnd(t *testing.T) {
	w := newWorld(t)
	w.task(daily)
	w.has(valued("aa")...)
	w.on(1).succeeds()
	for i, site := range []string{"a", "b"} {
		w.sql("drop table t")
		w.task(daily + ", key: [site, id], scope: {site: " + site + "}")
		w.on(2 + i).succeeds()
	}
	w.on(4).succeeds()
	w.expect(copies, "1: 1a 2a", "2: 1a 2a", "3: 1a 2a", "4: 1a 2a")
	w.expect(versions, "1a 1-2", "1a 2-3", "1a 3-31", "2a 1-2", "2a 2-3", "2a 3-31")
	w.expect("select site, sum(is_delete) from t_incremental where ds = '2025-01-03' group by 1 order by 1", "a|2", "b|0")
}

func TestHistoryOfATableOfVersions(t *testing.T) {
	w := newWorld(t)
	w.sql("create table t (id int, v text, content_hash text, fetched_at timestamptz, is_delete smallint default 0, primary key (id, content_hash))")
	w.task(daily)
	for day, letters := range []string{"aa", "b", "aa"} {
		w.has(valued(letters)...)
		w.on(day + 1).succeeds()
	}
	w.expect(copies, "1: 1a 2a", "2: 1b", "3: 1a 2a")
	w.expect(versions, "1a 1-2", "1b 2-3", "1a 3-31", "2a 1-2", "2a 3-31")
}
