package system

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/proto/sluicev1"
)

func TestGuarantee3_UnchangedRowsAreNotRewritten(t *testing.T) {
	for name, ddl := range map[string]string{
		"made by Sluice":  "select",
		"with no hash":    "create table t (id int primary key, pay_amount numeric, payload jsonb)",
		"with no payload": "create table t (id int primary key, pay_amount numeric, seen text)",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.sql(ddl)
			w.task(paged + ", hash: {ignore: [seen, tags.seen]}")
			w.has(`{"id": 1, "payAmount": 1, "seen": "a", "tags": [{"seen": 1}]}`, `{"id": 2, "payAmount": 2}`, `{"id": 3, "payAmount": 3}`)
			w.run().did("inserted=3")
			before := w.sql("select xmin from t where id <> 2 order by id")
			w.has(`{"seen": "b", "payAmount": 1, "id": 1, "tags": [{"seen": 2}]}`, `{"id": 2, "payAmount": 7}`, `{"id": 3, "payAmount": 3}`)
			w.run().did("updated=1 unchanged=2")
			w.replayAll().succeeds()
			w.expect("select xmin from t where id <> 2 order by id", before...)
			w.expect("select pay_amount from t order by id", "1", "7", "3")
		})
	}
}

func TestGuarantee3_AnotherToolsHashIsNoChange(t *testing.T) {
	w := newWorld(t)
	w.sql(`create table t (id int primary key, v text, payload jsonb, content_hash text, fetched_at timestamptz);
		insert into t values (1, 'a', '{"id": 1, "v": "a"}', 'md5', now() + '1 day'), (2, 'a', '{"id": 2, "v": "a"}', 'md5', now() + '1 day')`)
	before := w.sql("select xmin from t where id = 1")
	w.task("")
	w.has(`{"id": 1, "v": "a"}`, `{"id": 2, "v": "b"}`)
	w.run().did("updated=1 unchanged=1")
	w.run().did("unchanged=2")
	w.expect("select xmin from t where id = 1", before...)
}

func TestTheHashFollowsAFieldThatHasNoColumn(t *testing.T) {
	w := newWorld(t)
	w.sql("create table t (id int primary key, content_hash text)")
	w.task("")
	w.has(`{"id": 1, "x": 1}`)
	w.run()
	w.has(`{"x": 2.50, "id": 1}`)
	w.run().did("updated=1")
	w.expect("select content_hash from t", fmt.Sprintf("%x", sha256.Sum256([]byte(`{"id":1,"x":2.50}`))))
}

func TestARowThatSomeoneRemovedComesBack(t *testing.T) {
	w := newWorld(t)
	w.task("")
	w.has(ids(1, 3)...)
	w.run()
	w.sql("delete from t where id = 2")
	w.run().did("inserted=1 unchanged=2")
}

func TestAnUpdateClearsWhatIsAbsentButNotTheUsersOwnColumns(t *testing.T) {
	w := newWorld(t)
	w.sql("create table t (id int primary key, a text, b text, note text default 'mine', twice int generated always as (2 * id) stored)")
	w.task("")
	w.has(`{"id": 1, "a": "x", "b": "y", "twice": 9}`)
	w.run()
	w.has(`{"id": 1, "a": "z"}`)
	w.run().did("updated=1")
	w.expect("select * from t", "1|z|NULL|mine|2")
}

func TestConflictModes(t *testing.T) {
	for mode, want := range map[string]string{"update": "new|new|t", "backfill": "old|new|NULL", "nothing": "old|NULL|f"} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t)
			w.sql("create table t (id int primary key, a text, b text, content_hash text, is_delete int); insert into t values (1, 'old', null, 'h', 0)")
			w.task("deletes: all, conflict: " + mode)
			w.has(`{"id": 1, "a": "new", "b": "new"}`, `{"id": 2}`)
			w.run().succeeds()
			w.expect("select a, b, content_hash <> 'h' from t where id = 1", want)

			w.has(`{"id": 1, "a": "new", "b": "new"}`)
			w.run().did("unchanged=1 deleted=1")
			w.has(`{"id": 1, "a": "new", "b": "new"}`, `{"id": 2}`)
			w.run().did("updated=1 unchanged=1")
			w.live("1 2")
		})
	}
}

func TestBackfillOnRequestFillsAColumnAddedLater(t *testing.T) {
	w := newWorld(t)
	w.sql("create table t (id int primary key, content_hash text)")
	w.task("")
	w.has(`{"id": 1, "b": "x"}`)
	w.run()
	w.sql("alter table t add b text")
	w.run().did("unchanged=1")
	w.runWith(store.Options{Conflict: new(sluicev1.Target_CONFLICT_BACKFILL)}).did("updated=1")
	w.expect("select b, content_hash from t", "x|NULL")
}

func TestTheLastSightingOfAKeyWinsWhateverItsSpelling(t *testing.T) {
	w := newWorld(t)
	w.sql("create table t (id numeric primary key, v text)")
	w.task("")
	w.has(`{"id": 1, "v": "old"}`, `{"id": 2, "v": "old"}`, `{"id": "1", "v": "new"}`, `{"id": 2.0, "v": "new"}`)
	if run := w.run().succeeds(); run.Counts.Fetched != 4 || run.Counts.Rejected != 0 {
		t.Fatal(run)
	}
	w.expect("select id::int, v from t order by id", "1|new", "2|new")
}

func TestATableOfVersions(t *testing.T) {
	w := newWorld(t)
	w.sql("create table t (id int, v text, content_hash text, fetched_at timestamptz, is_delete int, primary key (id, content_hash))")
	w.task("deletes: all")
	for _, v := range "ABCA" {
		w.has(fmt.Sprintf(`{"id": 1, "v": "%c"}`, v), `{"id": 2}`)
		w.run().succeeds()
	}
	w.has(`{"id": 2}`)
	w.run().did("unchanged=1 deleted=1")
	w.expect("select v, is_delete from t where id = 1 order by fetched_at", "B|0", "C|0", "A|1")
	w.sql("truncate t")
	w.replayAll().succeeds()
	w.expect("select v, is_delete from t where id = 1 order by fetched_at", "B|0", "C|0", "A|1")
}

func TestGuarantee8_BadRecordsAreSetAside(t *testing.T) {
	w := newWorld(t)
	w.sql(`create table other (id int primary key); insert into other values (1);
		create table t (id int primary key, n int check (n >= 0), must text, ip inet, other int references other deferrable initially deferred)`)
	w.task("columns: {must: {required: true}}")
	w.has(`{"id": 1, "n": 1, "must": "y", "ip": "10.0.0.1"}`, `{"n": 2, "must": "y"}`, `{"id": 3, "n": -1, "must": "y"}`, `{"id": 4}`,
		`{"id": 5, "n": "many", "must": "y"}`, `7`, `{"id": 1, "n": -5, "must": "y"}`, `{"id": 8, "must": "y", "ip": "home"}`,
		`{"id": 9, "must": "y", "other": 2}`, `{"id": "x", "must": "y"}`)
	w.run().did("inserted=3 rejected=7").says("7 of 10 records were rejected").says("did not fit n")
	w.expect("select id, n, ip from t order by id", "1|1|10.0.0.1", "5|NULL|NULL", "8|NULL|NULL")
	rejects := w.rejects()
	for _, want := range []string{"no key id", "3||new row", "4||the required column must", `5|n|the column is integer, and "many"`, "8|ip|invalid input", "9||insert or update", "the key id is integer"} {
		if !slices.ContainsFunc(rejects, func(line string) bool { return strings.Contains(line, want) }) {
			t.Errorf("no reject has %q: %q", want, rejects)
		}
	}
	w.run()
	if again := w.rejects(); len(again) != len(rejects) {
		t.Errorf("a second run made %d rejects of %d", len(again), len(rejects))
	}
}

func TestGuarantee8_ValuesPastPostgresLimitsStopNothing(t *testing.T) {
	w := newWorld(t)
	w.task("key: k")
	var long strings.Builder
	for i := range 400 {
		fmt.Fprintf(&long, "%x", sha256.Sum256([]byte{byte(i), byte(i >> 8)}))
	}
	w.has(`{"k": "a", "s": "nul \u0000 \ud83d"}`, `{"k": "`+long.String()+`"}`, `{"k": "c", "n": 1e999999}`)
	w.run().did("inserted=2 rejected=1")
	w.expect("select k, s, n, payload is null from t order by k", "a|nul \ufffd \ufffd|NULL|f", "c|NULL|NULL|t")
}

func TestARunOfNothingButRejectsFails(t *testing.T) {
	w := newWorld(t)
	w.task("key: number")
	w.has(ids(1, 11)...)
	w.run().is(store.StatusFailed).says("all 11 records were rejected")
	w.task("")
	w.run().did("inserted=11")
}

func TestGuarantee8_ABrokenTableStopsNoOther(t *testing.T) {
	w := newWorld(t)
	w.sql("create table bad (id int primary key); create view seen as select 1 id")
	mend := w.breakTable("bad")
	w.pipeline("tasks: {bad: {}, seen: {}, good: {}}")
	w.has(ids(1, 20)...)
	runs := w.run().did("inserted=20").all
	result{w: w, Report: runs[0]}.is(store.StatusFailed).says("closed")
	result{w: w, Report: runs[1]}.is(store.StatusFailed).says("not a table")
	mend()
	w.runWith(store.Options{Replay: true}, "bad").did("inserted=20")
}

func TestAPageOfManyBatchesLoadsWhole(t *testing.T) {
	w := newWorld(t)
	w.task("metadata: [record_index]")
	w.has(append(ids(1, 5000), `{"id": 1, "v": "last"}`)...)
	if run := w.run().succeeds(); run.Counts.Fetched != 5001 || run.Counts.Inserted != 5000 {
		t.Fatal(run)
	}
	w.expect("select v, record_index from t where id = 1", "last|5000")
}

func TestExplodedLinesFollowTheirParent(t *testing.T) {
	w := newWorld(t)
	w.task("deletes: all, explode: {lines: {table: lines, columns: {price: {divide: 100}}}}")
	const lines = "select parent_id, position, sku, price, is_delete from lines order by 1, 2"
	w.has(`{"id": 1, "lines": [{"sku": "a", "price": 150}, {"sku": "b"}]}`, `{"id": 2, "lines": [{"sku": "c"}]}`)
	w.run().did("inserted=2")
	before := w.sql("select xmin from lines where sku = 'a'")

	w.has(`{"id": 1, "lines": [{"sku": "a", "price": 150}]}`)
	w.run().did("updated=1 deleted=1")
	w.expect(lines, "1|0|a|1.5|0", "1|1|b|NULL|1", "2|0|c|NULL|1")
	w.expect("select xmin from lines where sku = 'a'", before...)

	w.has(`{"id": 1}`, `{"id": 2, "lines": [{"sku": "c"}]}`, `{"id": "x3", "lines": [{"sku": "d"}]}`)
	w.run().did("inserted=1 updated=2")
	want := []string{"1|0|a|1.5|1", "1|1|b|NULL|1", "2|0|c|NULL|0", "x3|0|d|NULL|0"}
	w.expect(lines, want...)
	w.sql("truncate t, lines")
	w.replayAll().succeeds()
	w.expect(lines, want...)
}
