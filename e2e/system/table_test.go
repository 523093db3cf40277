package system

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

const columnTypes = `select string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' order by attnum)
	from pg_attribute where attrelid = 't'::regclass and attnum > 0`

func TestANewTable(t *testing.T) {
	w := newWorld(t)
	w.pipeline(`schema: "Shop ODS"
tasks:
  t: {key: orderNo, description: "It's \\ paid", indexes: [[siteId, late]], columns: {total: {type: "numeric(9,2)", comment: Yuan}}}`)
	w.has(`{"orderNo": "007", "siteId": 1, "paid": true, "at": "2025-01-02 03:04:05", "tags": [1], "who": {"name": "Wu"}, "total": 1, "late": null}`)
	w.run().did("inserted=1")
	w.expect(strings.ReplaceAll(columnTypes, "'t'", `'"Shop ODS".t'`), "total numeric(9,2), order_no text, site_id bigint, paid boolean, "+
		"at timestamp with time zone, tags jsonb, who__name text, payload jsonb, content_hash text, fetched_at timestamp with time zone, is_delete smallint")
	w.expect(`select obj_description('"Shop ODS".t'::regclass), col_description('"Shop ODS".t'::regclass, 1)`, `It's \ paid|Yuan`)

	w.has(`{"orderNo": "8", "late": 1.5}`)
	w.run().did("inserted=1")
	w.expect(`select count(*) from pg_indexes where tablename = 't' and indexdef like '%(site_id, late)'`, "1")
}

func TestColumnsWidenAndKeepTheirLedger(t *testing.T) {
	w := newWorld(t)
	w.task("deletes: all, metadata: [is_delete]")
	w.has(`{"id": 7, "n": 9007199254740993}`)
	w.run()
	w.has(`{"id": 7, "n": 9007199254740993}`, `{"id": "007", "n": 0.0475}`)
	w.run().did("inserted=1 unchanged=1")
	w.expect(columnTypes, "id text, n numeric, is_delete smallint")
	w.has(`{"id": "007", "n": "five"}`)
	w.run().did("updated=1 deleted=1").says("did not fit n")
	w.expect("select * from t order by id", "007|NULL|0", "7|9007199254740993|1")
}

func TestAChangeThatCannotBeMadeLeavesAMisfit(t *testing.T) {
	w := newWorld(t)
	w.task("")
	w.has(`{"id": 1, "n": 5}`)
	w.run()
	w.sql("create view v as select id, n from t")
	w.has(`{"id": 2, "n": 1.5}`, `{"id": 3, "n": 6, "fresh": true}`)
	w.run().did("inserted=2").says("used by a view")
	w.expect("select id, n, fresh from v left join t using (id, n) order by id", "1|5|NULL", "2|NULL|NULL", "3|6|t")

	w.sql("drop view v")
	w.replayAll().did("updated=1 unchanged=2")
	w.expect("select n from t where id = 2", "1.5")
}

func TestAwkwardNamesKeepTheirColumns(t *testing.T) {
	w := newWorld(t)
	w.task("")
	long := strings.Repeat("long_", 14)
	w.has(`{"id": 1, "Cost": 102, "cost": 103, "a": {"b": 104}, "a__b": 105, "xmin": 106, "payload": 107, "x\"; drop table t; --": 108, "` +
		long + `": {"a": 109, "b": 110}, "": 111, "名前": 112}`)
	w.run().did("inserted=1")
	const values = `select string_agg(value, ' ' order by value) from t, jsonb_each_text(to_jsonb(t)) where value ~ '^1\d\d$' and id = `
	w.expect(values+"1", "102 103 104 105 106 107 108 109 110 111 112")
	w.has(`{"id": 2, "Cost": 102}`)
	w.run()
	w.expect("select cost from t order by id", "103", "NULL")
	w.expect(values+"2", "102")
}

func TestTasksThatSpellAFieldDifferentlyShareItsColumn(t *testing.T) {
	w := newWorld(t)
	w.pipeline(`tasks:
  a: {table: t, key: [owner_id, id]}
  b: {table: t, key: [owner_id, id]}
  c: {table: t, key: [owner_id, id]}`)
	w.has(`{"id": 1, "owner_id": 7, "unit_cost": 101}`)
	w.run("a").did("inserted=1")
	w.has(`{"id": 2, "ownerId": 8, "unitCost": 102}`)
	w.run("b").did("inserted=1")
	w.expect("select owner_id, unit_cost from t order by id", "7|101", "8|102")
	w.expect(columnTypes, "id bigint, owner_id bigint, unit_cost bigint, payload jsonb, content_hash text, fetched_at timestamp with time zone, is_delete smallint")

	// In one source two spellings are two fields, whichever of them the other tasks have had.
	const values = `select unit_cost, string_agg(value, ' ' order by value) from t, jsonb_each_text(to_jsonb(t)) where value ~ '^1\d\d$' and id = %d group by 1`
	w.has(`{"id": 3, "owner_id": 9, "unit_cost": 103, "unitCost": 104}`)
	w.run("c").did("inserted=1")
	w.expect(fmt.Sprintf(values, 3), "103|103 104")
	w.has(`{"id": 4, "ownerId": 9, "unit_cost": 105, "unitCost": 106}`)
	w.run("b").did("inserted=1")
	w.expect(fmt.Sprintf(values, 4), "106|105 106")
}

func TestARecordWiderThanATableLoads(t *testing.T) {
	w := newWorld(t)
	w.task("")
	var fields []string
	for i := range 3000 {
		fields = append(fields, fmt.Sprintf(`"f%d": "%023d"`, i, i))
	}
	w.has(`{` + strings.Join(fields, ",") + `, "id": 1}`)
	w.run().did("inserted=1").says("no room for more columns")
	w.expect("select f0::int, (payload->>'f2999')::int from t", "0|2999")
}

func TestTheUsersTableIsMatchedAndNotAltered(t *testing.T) {
	w := newWorld(t)
	w.sql(`create type mood as enum ('ok', 'sad'); create domain cents as int check (value >= 0);
		create table t ("ID" bigint primary key, siteid int, "Pay Time" timestamp, vip boolean, mood mood, tags text[], who jsonb, price cents,
			cost int, is_delete boolean, source_endpoint text, lot_name text)`)
	before := w.sql(columnTypes)
	w.pipeline("timezone: Asia/Shanghai\ntasks: {t: {}}")
	w.has(`{"id": "9007199254740993", "siteId": "4", "payTime": "2025-03-01T00:00:00Z", "vip": 1, "mood": "ok", "tags": ["a", "b,c"],
		"who": {"name": "Wu"}, "price": 5, "Cost": 1, "cost": 2, "isDelete": 1, "extra": 1}`)
	w.run().did("inserted=1")
	w.run().did("unchanged=1")
	w.expect("select * from t", `9007199254740993|4|2025-03-01 08:00:00|t|ok|{a,"b,c"}|{"name": "Wu"}|5|2|t|/t|1`)
	w.expect(columnTypes, before...)
}

func TestNewColumnsPolicies(t *testing.T) {
	w := newWorld(t)
	w.sql("create table t (id int primary key)")
	w.has(`{"id": 1, "extra": 1}`)
	w.task("new_columns: fail")
	w.run().is(store.StatusFailed).says("new field extra")
	w.task("columns: {missing: {from: [extra]}}")
	w.run().is(store.StatusFailed).says("no column missing")
	w.task("new_columns: add")
	w.run().did("inserted=1")
	w.has(`{"id": 1, "extra": 1.5}`)
	w.run().did("updated=1")
	w.expect(columnTypes, "id integer, extra numeric")
}

func TestATableWithNoIndexStillGetsOneRowForEachKey(t *testing.T) {
	w := newWorld(t)
	w.sql("create table t (id int, v text)")
	w.task(paged)
	w.has(`{"id": 1}`, `{"id": 2}`, `{"id": 1, "v": "a"}`, `{"id": 3}`, `{"id": 1, "v": "b"}`)
	w.run().succeeds().says("no index on its key")
	w.expect("select * from t order by id", "1|b", "2|NULL", "3|NULL")
}

func TestKeyByContent(t *testing.T) {
	w := newWorld(t)
	w.pipeline("tasks:\n  a: {table: t, key: content, scope: {site: 1}}\n  b: {table: t, key: content, scope: {site: 2}}")
	w.has(`{"id": 1, "batch": 1}`, `{"id": 1, "batch": 2}`, `{"batch": 1, "id": 1}`)
	w.run().did("inserted=2 skipped=1")
	w.expect("select site, batch from t order by 1, 2", "1|1", "1|2", "2|1", "2|2")
}

// Tables that are made at once can also clash over the name of an index, which the server cuts from theirs.
func TestANameThatAnotherSessionTakesAtTheSameMoment(t *testing.T) {
	w := newWorld(t)
	w.task("")
	w.has(`{"id": 1}`)
	rival, err := w.db.Begin(t.Context())
	w.must(err)
	_, err = rival.Exec(t.Context(), "create table t (id bigint primary key)")
	w.must(err)
	w.workers.Go(func() {
		w.await("select from pg_stat_activity where wait_event = 'transactionid' and datname = current_database()")
		if err := rival.Commit(t.Context()); err != nil {
			t.Error(err)
		}
	})
	w.run().succeeds().did("inserted=1")
}

func TestARenamedTableCanBeLookedAtBeforeItsNextLoad(t *testing.T) {
	w := newWorld(t)
	w.task("")
	w.has(`{"id": 1}`)
	w.run().succeeds()
	w.sql("alter table t rename to renamed")
	task := &sluicev1.Task{Target: &sluicev1.Target{Schema: "public", Table: "renamed"}}
	w.must(w.db.InTx(t.Context(), func(tx pgx.Tx) error {
		seen, err := table.Look(t.Context(), tx, task)
		if err == nil {
			w.expect("select count(*) from "+seen.Ledger(), "1")
		}
		return err
	}))
}
