package system

import (
	"net/http"
	"testing"

	"github.com/sluice/sluice/internal/store"
)

// These tests are about the ways in which a wrong report could go out after a run that succeeds.

func TestAModelsViewDoesNotKeepAColumnFromWidening(t *testing.T) {
	w := newWorld(t)
	w.query("v", "select id, amount from t")
	w.query("doubled", "select amount * 2 amount from v")
	w.query("total", "select sum(amount) from doubled")
	w.pipeline(`schema: shop
tasks: {t: {}}
models: {v: {sql: v.sql, needs: t, as: view}, doubled: {sql: doubled.sql, needs: v, as: view}, total: {sql: total.sql, needs: doubled}}`)
	w.has(amounts("5")...)
	w.run().succeeds()
	w.sql("grant select on shop.v to public")
	w.has(amounts("5", "1.5")...)
	w.run().succeeds().built("v=built doubled=built total=built")
	w.expect("select sum, has_table_privilege('public', 'shop.v', 'select') from shop.total", "13.0|t")
}

func TestAModelMayReadOnlyWhatItNeeds(t *testing.T) {
	w := newWorld(t)
	w.query("m", "select (select count(*) from a) a, (select count(*) from b) b")
	w.has(ids(1, 2)...)
	w.pipeline("tasks: {a: {}, b: {checks: [{row: id < 2}]}}\nmodels: {m: {sql: m.sql, needs: a}}")
	w.run("b").held()
	w.run("a").is(store.StatusFailed).says("Add to them: b")
	w.expect("select to_regclass('m')", "NULL")

	w.pipeline("tasks: {a: {}}\nmodels: {m: {sql: m.sql, needs: a}}") // b is now a table like any other
	w.run().succeeds().built("m=built")
	w.query("top", "select count(*) from m")
	w.pipeline("tasks: {a: {}}\nmodels: {m: {sql: m.sql, needs: a}, top: {sql: top.sql, needs: a}}")
	w.run().is(store.StatusFailed).says("Add to them: m")
}

func TestAModelThatComesToHideItsOwnSourceIsNotEmptied(t *testing.T) {
	w := newWorld(t)
	w.sql("create table stores as select 1 id")
	w.query("stores", "select id from stores join t using (id)")
	w.pipeline("schema: shop\ntasks: {t: {}}\nmodels: {stores: {sql: stores.sql, needs: t}}")
	w.has(ids(1, 1)...)
	w.run().succeeds()
	w.has(ids(1, 2)...)
	w.run().is(store.StatusFailed).says("reads the model itself")
	w.expect("table shop.stores", "1")
}

func TestAReplayBuildsNothingOnAReadThatFailedHalfway(t *testing.T) {
	w := newWorld(t)
	w.query("m", "select sum(amount) from t")
	w.pipeline("tasks: {t: {" + paged + "}}\nmodels: {m: {sql: m.sql, needs: t}}")
	w.has(amounts("1")...)
	w.run().succeeds()
	w.answers(func(r *http.Request) string {
		if r.FormValue("page") == "2" {
			return "400"
		}
		return page(r, amounts("1", "2", "3"))
	})
	w.run().is(store.StatusFailed)
	w.replayAll().succeeds().built("m=waiting").says("t has failed")
	w.expect("table m", "1")
	w.has(amounts("1", "2", "3")...)
	w.run().succeeds()
	w.expect("table m", "6")
}

func TestUndoingABadEditEndsAModelsTrouble(t *testing.T) {
	w := newWorld(t)
	w.query("m", "select id from t")
	w.pipeline("tasks: {t: {}}\nmodels: {m: {sql: m.sql, needs: t}}")
	w.has(ids(1, 1)...)
	w.run().succeeds()
	w.query("m", "select nonsense from t")
	w.run().is(store.StatusFailed)
	w.query("m", "select id from t")
	w.run().succeeds()
	w.expect("select build->>'status' from sluice.models", "built")
	w.run().built("m=unchanged")
}

func TestPipelinesShareAModelOnlyIfItsQueryIsTheSame(t *testing.T) {
	w := newWorld(t)
	w.has(ids(1, 2)...)
	run := func(pipeline, query string) result {
		w.query("m", query)
		w.pipeline("name: " + pipeline + "\ntasks: {t: {}}\nmodels: {m: {sql: m.sql, needs: t}}")
		return w.run()
	}
	run("north", "select count(*) from t").succeeds()
	run("south", "select min(id) from t").is(store.StatusFailed).says("the pipeline north builds from another query")
	w.expect("table m", "2")
	run("south", "select count(*) from t").succeeds()
	run("south", "select sum(id) from t").succeeds() // the file that both extend was edited
	w.expect("table m", "3")
}
