package system

import (
	"testing"

	"github.com/sluice/sluice/internal/store"
)

func TestTasksOfOneTableNeedOneKey(t *testing.T) {
	w := newWorld(t)
	keyed := func(first, second string) {
		w.pipeline("tasks:\n  t: {deletes: all, key: " + first + "}\n  u: {table: t, key: " + second + "}")
	}
	const one, two, ledger = `{"id": 1, "code": "a"}`, `{"id": 2, "code": "b"}`, "select key_columns, reset_at from sluice.tables"
	w.has(one, two)
	keyed("null", "code")
	w.run("t").did("inserted=2")
	w.run("u").is(store.StatusFailed).says("key is (code), and the task t of p fills the same table by (id)")
	w.has(one)
	w.run("t").did("unchanged=1 deleted=1")
	w.expect(ledger, "{id}|-infinity")

	keyed("null", "id")
	w.run("u").did("unchanged=1")
	keyed("code", "code")
	w.run("t").did("unchanged=1")
	w.run("u").did("unchanged=1")
	w.expect("select key_columns from sluice.tables", "{code}")
}
