package system

import (
	"os"
	"path/filepath"
	"testing"
)

const placed = "select id, tableoid::regclass from t order by id"

func TestPartitionsAreMadeAsRowsArrive(t *testing.T) {
	w := newWorld(t)
	w.pipeline("timezone: Asia/Shanghai\ntasks:\n  t: {partition: {by: paidAt, every: day}, deletes: all, history: {chain: {every: day}}, " + paged + "}")
	w.has(`{"id": 1}`, `{"id": 2}`, `{"id": 3, "paidAt": "2025-01-01T15:59:59Z"}`, `{"id": 4, "paidAt": "2025-01-01T16:00:00Z"}`, `{"id": 5, "paidAt": "9999-12-31"}`)
	w.run().did("inserted=5")
	w.expect(placed, "1|t_default", "2|t_default", "3|t_20250101", "4|t_20250102", "5|t_default")

	w.has(`{"id": 1, "paidAt": "2025-01-02 00:00:00"}`, `{"id": 3, "paidAt": "2025-03-01", "more": 1}`, `{"id": "four"}`, `{"id": 4}`)
	if run := w.run().succeeds(); run.Counts.Updated != 3 || run.Counts.Deleted != 2 {
		t.Errorf("got %s", run)
	}
	w.expect(placed, "1|t_20250102", "2|t_default", "3|t_20250301", "4|t_default", "5|t_default", "four|t_default")
	w.expect("select count(*) from t_chain", "4")
}

func TestPartitionsFitAroundThoseThatExist(t *testing.T) {
	w := newWorld(t)
	w.task("key: content, columns: {at: {type: date}}, partition: {by: at, every: day}")
	w.has(`{"id": 1, "at": "2025-01-10"}`)
	w.run().did("inserted=1")
	w.sql("insert into t (id, at, content_hash) values (2, '2025-01-20', 'by hand')")
	w.task("key: content, columns: {at: {type: date}}, partition: {by: at, every: month}")
	w.has(`{"id": 1, "at": "2025-01-10"}`, `{"id": 3, "at": "2025-01-31"}`, `{"id": 4, "at": "2025-01-09"}`)
	w.run().did("inserted=2 unchanged=1")
	w.expect("select id, pg_get_expr(relpartbound, 0) from t join pg_class c on c.oid = t.tableoid where id > 1 order by id",
		"2|FOR VALUES FROM ('2025-01-11') TO ('2025-02-01')", "3|FOR VALUES FROM ('2025-01-11') TO ('2025-02-01')", "4|FOR VALUES FROM ('2025-01-01') TO ('2025-01-10')")
}

func TestWhatCannotBePartitioned(t *testing.T) {
	w := newWorld(t)
	w.has(`{"id": 1, "at": 1735689600}`)
	w.task("partition: {by: at, every: day}")
	w.run().says("at would be bigint. Give it a format")
	w.task("")
	w.run().did("inserted=1")
	w.task("partition: {by: at, every: day}")
	w.run().did("unchanged=1").says("only a new table can be partitioned")
	w.sql("drop table t")
	w.task("partition: {by: at, every: day}, columns: {at: {format: unix}}")
	w.run().did("inserted=1")
	w.expect(placed, "1|t_20250101")
}

func TestTheUsersOwnPartitionedTableLoads(t *testing.T) {
	w := newWorld(t)
	w.sql(`create table t (id int, at date, is_delete int default 0, primary key (id, at)) partition by range (at);
		create table january partition of t for values from ('2025-01-01') to ('2025-02-01');
		create table february partition of t for values from ('2025-02-01') to ('2025-03-01')`)
	w.task("key: id, deletes: all")
	w.has(`{"id": 1, "at": "2025-01-01"}`, `{"id": 2, "at": "2025-01-01"}`, `{"id": 3, "at": "2025-03-01"}`)
	w.run().did("inserted=2 rejected=1")
	w.has(`{"id": 1, "at": "2025-02-01"}`)
	w.run().did("updated=1 deleted=1")
	w.expect(placed, "1|february", "2|january")
}

func TestAModelIsPartitioned(t *testing.T) {
	w := newWorld(t)
	model := func(query, keys string) {
		w.must(os.WriteFile(filepath.Join(filepath.Dir(w.file), "m.sql"), []byte(query), 0o600))
		w.pipeline("timezone: Asia/Shanghai\ntasks: {t: {}}\nmodels:\n  m: {sql: m.sql, needs: t, rebuild: {by: at}, " + keys + "}")
	}
	const modelled = "select id, tableoid::regclass from m order by id"
	model("select id, at from t", "")
	w.has(`{"id": 1, "at": "2025-01-31T16:00:00Z"}`, `{"id": 2}`)
	w.run().succeeds()
	w.expect(modelled, "1|m", "2|m")

	model("select id, at from t", "partition: {by: at, every: month}")
	w.run().succeeds()
	w.expect(modelled, "1|m_20250201", "2|m_default")
	w.has(`{"id": 2, "at": "2025-01-31T15:59:59Z"}`)
	w.run().succeeds()
	w.expect(modelled, "1|m_20250201", "2|m_20250101")

	model("select id, at::date from t", "partition: {by: at, every: day}")
	w.run().succeeds()
	w.expect(modelled, "1|m_20250201", "2|m_20250131")
	model("select id, at from t", "partition: {by: id, every: day}")
	w.run().says("needs a column of times, and id is bigint")
	w.expect(modelled, "1|m_20250201", "2|m_20250131")
}

func TestAKeyStaysUniqueAcrossPartitions(t *testing.T) {
	w := newWorld(t)
	w.task("key: [site, id], scope: {site: a}, partition: {by: at, every: day}")
	w.has(dated(0, 1))
	w.run().did("inserted=1")
	w.sql("insert into t (site, id, at) select 'a', n, now() - interval '1 day' from generate_series(-3000, 3000) n where n <> 0")
	w.has(dated(-1, 5), dated(1, 6)) // close together, though not as bytes
	w.run().did("updated=2")
	w.has(dated(-3000, 7), dated(3000, 8), dated(3001, 8)) // far apart
	w.run().did("inserted=1 updated=2")
	w.expect("select count(*), count(distinct id) from t", "6002|6002")
}
