package system

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/store"
)

// query writes a model's file.
func (w *world) query(name, sql string) {
	w.must(os.WriteFile(filepath.Join(filepath.Dir(w.file), name+".sql"), []byte(sql), 0o600))
}

// built checks what became of the models, written as "a=built b=waiting".
func (r result) built(want string) result {
	r.w.Helper()
	var got []string
	for _, b := range r.Models {
		got = append(got, b.Model+"="+string(b.Status))
	}
	if strings.Join(got, " ") != want {
		r.w.Fatalf("want %s, got %s", want, r)
	}
	return r
}

func TestModelsAreBuiltInOrderAndOnlyWhenTheirNeedsChange(t *testing.T) {
	w := newWorld(t)
	w.query("signs", "select distinct sign(amount) from t; -- done")
	w.query("kinds", "select count(*) n from signs")
	w.pipeline(`tasks: {t: {checks: [{row: "amount < 100"}]}}
models: {kinds: {sql: kinds.sql, needs: signs}, signs: {sql: signs.sql, needs: t}}`)
	w.has()
	w.run().succeeds().built("signs=waiting kinds=waiting").says("t has no table yet")
	w.has(amounts("1")...)
	w.run().built("signs=built kinds=built")
	w.run().built("signs=unchanged kinds=unchanged")
	w.has(amounts("1", "2")...)
	w.run().built("signs=built kinds=unchanged")
	w.has(amounts("1", "-2", "100")...)
	held := w.run().held().built("signs=waiting kinds=waiting")
	w.expect("select n from kinds", "1")
	held.release().succeeds().built("signs=built kinds=built")
	w.expect("select n from kinds", "2")
	w.sql("truncate kinds")
	w.run().built("signs=unchanged kinds=built")
	w.sql("drop table signs")
	w.run().built("signs=built kinds=built")
}

func TestAModelWaitsForEveryTaskThatItNeeds(t *testing.T) {
	w := newWorld(t)
	w.query("m", "select (select count(*) from a) a, (select count(*) from b) b")
	w.pipeline(`tasks: {a: {}, b: {checks: [{row: "id < 3"}]}}
models: {m: {sql: m.sql, needs: [a, b]}}`)
	w.has(ids(1, 1)...)
	w.run("a").built("m=waiting").says("b has not run yet")
	w.has(ids(1, 2)...)
	w.run()
	w.expect("table m", "2|2")
	w.has(ids(1, 3)...)
	w.run("b").held()
	w.run("a").succeeds().built("m=waiting").says("b is held")
	w.expect("table m", "2|2")
}

func TestAModelMustNeedWhatItReadsHoweverIndirectly(t *testing.T) {
	w := newWorld(t)
	const tasks = "tasks: {u: {}, o: {explode: lines, history: {chain: {every: day}, full: {every: day}}}}"
	w.pipeline(tasks)
	w.has(`{"id": 1, "lines": [{"n": 1}]}`)
	w.on(1)
	w.sql("create view mine as select id from o")
	for _, relation := range []string{"o", "o__lines", "o_chain", "o_full_latest", "o_full_20250101", "mine"} {
		w.query("m", "select count(*) from u, "+relation)
		w.pipeline(tasks + "\nmodels: {m: {sql: m.sql, needs: u}}")
		w.on(1, "u").built("m=failed").says("Add to them: o")
		w.pipeline(tasks + "\nmodels: {m: {sql: m.sql, needs: [u, o]}}")
		w.on(1, "u").built("m=built")
	}
}

func TestAMisspelledDayColumnIsToldOf(t *testing.T) {
	w := newWorld(t)
	w.query("m", "select day from t")
	w.pipeline("tasks: {t: {}}\nmodels: {m: {sql: m.sql, needs: t, rebuild: {by: day, from: {t: dya}}}}")
	w.has(`{"id": 1, "day": "2025-01-01"}`)
	w.run().succeeds().built("m=built").says("every day of its models is rebuilt").says("dya")
}

func TestAFailedBuildKeepsTheOldContent(t *testing.T) {
	w := newWorld(t)
	w.query("m", "select id, 10 / amount tenth from t")
	w.query("top", "select count(*) from m")
	w.pipeline(`tasks: {t: {}}
models: {m: {sql: m.sql, needs: t, checks: [{unique: tenth}]}, top: {sql: top.sql, needs: m}}`)
	w.has(amounts("1")...)
	w.run().succeeds()
	w.has(amounts("1", "0")...)
	w.run().is(store.StatusFailed).built("m=failed top=waiting").says("the model m: division by zero")
	w.has(amounts("1", "1")...)
	w.run().held().built("m=held top=waiting")
	held := w.run().held()
	w.expect("table m", "1|10")
	held.release().succeeds().built("m=built top=built")
	w.has(amounts("1", "1", "2")...)
	w.run().succeeds()
	w.has(amounts("1", "1", "2", "1")...)
	w.run().held().says("1 bad row among 4 rows, besides 2 approved")
	w.expect("table top", "3")
}

func TestReadersSeeTheOldContentDuringABuild(t *testing.T) {
	w := newWorld(t)
	w.query("m", "select id from t")
	w.pipeline(`tasks: {t: {}}
models: {m: {sql: m.sql, needs: t, checks: [{sql: "select from (select pg_advisory_xact_lock_shared(7) offset 0) l where random() < 0"}]}}`)
	w.has(ids(1, 1)...)
	w.run().succeeds()
	gate, err := w.db.Begin(t.Context())
	w.must(err)
	_, err = gate.Exec(t.Context(), "select pg_advisory_xact_lock(7)")
	w.must(err)
	var during int
	w.workers.Go(func() {
		w.await("select from pg_locks where objid = 7 and not granted")
		if err := w.db.QueryRow(t.Context(), "select count(*) from m").Scan(&during); err != nil || during != 1 {
			t.Errorf("a reader got %d rows and %v", during, err)
		}
		_ = gate.Rollback(t.Context())
	})
	w.has(ids(1, 2)...)
	w.run().succeeds()
	w.expect("select count(*) from m", "2")
}

func TestABuildThatIsCutOffIsMadeGoodByTheNextRun(t *testing.T) {
	w := newWorld(t)
	w.query("m", "select id, pg_sleep((select * from pause))::text from t")
	w.pipeline("tasks: {t: {}}\nmodels: {m: {sql: m.sql, needs: t}}")
	w.sql("create table pause as select 60 seconds")
	w.has(ids(1, 1)...)
	ctx, interrupt := context.WithCancel(t.Context())
	w.workers.Go(func() {
		w.await("select from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()")
		interrupt()
	})
	if _, err := w.start(ctx, store.Options{}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	w.expect("select to_regclass('m')", "NULL")
	w.sql("update pause set seconds = 0")
	w.run().did("unchanged=1")
	w.expect("select id from m", "1")
}

func TestARunCanBeCancelledWhileItsModelsAreBuilt(t *testing.T) {
	w := newWorld(t)
	w.query("m", "select id, pg_advisory_xact_lock_shared(7)::text from t")
	w.query("top", "select count(*) from m")
	w.pipeline("tasks: {t: {}}\nmodels: {m: {sql: m.sql, needs: t}, top: {sql: top.sql, needs: m}}")
	gate, err := w.db.Begin(t.Context())
	w.must(err)
	_, err = gate.Exec(t.Context(), "select pg_advisory_xact_lock(7)")
	w.must(err)
	w.workers.Go(func() {
		w.await("select from pg_locks join pg_database d on d.oid = database where datname = current_database() and objid = 7 and not granted")
		if was, err := w.db.Cancel(t.Context(), 1); was != store.StatusOpen || err != nil {
			t.Errorf("got %q and %v", was, err)
		}
		_ = gate.Rollback(t.Context())
	})
	w.has(ids(1, 1)...)
	w.run().is(store.StatusFailed).says("cancelled")
	w.expect("select to_regclass('top')", "NULL")
	w.run().succeeds()
	w.expect("table top", "1")
}

func TestTheUsersGrantsIndexesAndViewsSurvive(t *testing.T) {
	w := newWorld(t)
	w.query("m", "select id, amount, 1 extra from t")
	w.query("v", "select * from m")
	w.pipeline(`tasks: {t: {}}
models: {m: {sql: m.sql, needs: t, indexes: [amount], description: Money}, v: {sql: v.sql, needs: m, as: view}}`)
	w.has(amounts("1")...)
	w.run().succeeds()
	w.sql("grant select on m, v to public; grant update (id, extra) on v to public; create index mine on m (id); create view theirs as select id from m")
	w.query("m", "select amount::text, id, 2 more from t")
	w.run().succeeds().built("m=built v=built")
	w.expect("select amount || '!', more from v", "1!|2")
	w.expect("select count(*) from pg_indexes where tablename = 'm'", "2")
	w.expect(`select has_table_privilege('public', 'm', 'select'), has_table_privilege('public', 'v', 'select'),
		has_column_privilege('public', 'v', 'id', 'update'), obj_description('m'::regclass)`, "t|t|t|Money")
	w.query("m", "select amount from t")
	w.run().is(store.StatusFailed).says("view theirs depends on column id")
	w.expect("table theirs", "1")
}

func TestAModelChangesKindButReplacesNothingOfTheUsers(t *testing.T) {
	w := newWorld(t)
	w.sql("create table m as select 7 id")
	w.query("m", "select id from t")
	model := func(keys string) { w.pipeline("tasks: {t: {}}\nmodels: {m: {sql: m.sql, needs: t, " + keys + "}}") }
	model("as: table")
	w.has(ids(1, 1)...)
	w.run().is(store.StatusFailed).says("no model has built it")
	w.sql("truncate m; grant select on m to public")
	w.run().succeeds()
	model("as: view")
	w.run().succeeds()
	w.expect("select relkind, has_table_privilege('public', oid, 'select') from pg_class where relname = 'm'", "v|t")
	w.query("m", "select 1; drop table t")
	w.run().is(store.StatusFailed)
	w.expect("table m", "1")
}

func TestRebuildingDaysGivesWhatAFullBuildWould(t *testing.T) {
	w := newWorld(t)
	const detail, daily = "select id, at, amount from t where is_delete = 0", "select at::date as day, sum(amount) from detail group by 1"
	w.query("detail", detail)
	w.query("daily", daily)
	w.pipeline(`timezone: Asia/Shanghai
tasks: {t: {deletes: {all: true, max: 100%}, checks: [{row: "amount < 97"}]}}
models:
  detail: {sql: detail.sql, needs: t, rebuild: {by: at}, checks: [{unique: id}]}
  daily: {sql: daily.sql, needs: detail, rebuild: {by: day, from: {detail: at}}}`)
	random, records := rand.New(rand.NewPCG(7, 7)), make([]string, 60)
	change := func(i int) {
		at := fmt.Sprintf("%q", daysAgo(30).Add(time.Duration(random.IntN(30*24))*time.Hour).Format(time.RFC3339))
		if random.IntN(8) == 0 {
			at = "null"
		}
		records[i] = fmt.Sprintf(`{"id": %d, "at": %s, "amount": %d}`, i, at, random.IntN(100))
	}
	for i := range records {
		change(i)
	}
	for round := range 10 {
		change(random.IntN(len(records)))
		change(random.IntN(len(records)))
		records[random.IntN(len(records))] = ""
		w.has(slices.DeleteFunc(slices.Clone(records), func(record string) bool { return record == "" })...)
		r := w.run()
		if r.Status == store.StatusHeld {
			r = r.release()
		}
		if b := r.succeeds().Models; round > 0 && (b[0].Days == nil || *b[0].Days > 5 || b[1].Days == nil) {
			t.Fatalf("want a few days rebuilt, got %s", r)
		}
		for name, query := range map[string]string{"detail": detail, "daily": daily} {
			w.expect(fmt.Sprintf("set local timezone = 'Asia/Shanghai'; (table %s except all %s) union all (%[2]s except all table %[1]s)", name, query))
		}
	}
}
