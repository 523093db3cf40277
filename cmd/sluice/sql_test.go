package main

import (
	"strings"
	"testing"
)

func TestSQLFormats(t *testing.T) {
	d := newDesk(t)
	const query = `select * from (values (9007199254740993, '一号店', null::jsonb, true, 1.50), (7, e'a,"\x1b', '{"k": [1]}', false, 'NaN'), (null, '', null, null, null))
		v (id, name, doc, ok, n)`
	for flag, want := range map[string]string{
		"--json=false": `
              id  name     doc         ok       n
9007199254740993  一号店   NULL        t     1.50
               7  a,"\x1b  {"k": [1]}  f      NaN
            NULL           NULL        NULL  NULL
`,
		"--csv": "\nid,name,doc,ok,n\n9007199254740993,一号店,,t,1.50\n7,\"a,\"\"\x1b\",\"{\"\"k\"\": [1]}\",f,NaN\n,\"\",,,\n",
		"--json": `
[
{"id":9007199254740993,"name":"一号店","doc":null,"ok":true,"n":1.50},
{"id":7,"name":"a,\"\u001b","doc":{"k":[1]},"ok":false,"n":"NaN"},
{"id":null,"name":"","doc":null,"ok":null,"n":null}
]
`,
	} {
		if got := d.sluice(0, "sql", flag, query).stdout; got != want[1:] {
			t.Errorf("%s: got\n%swant%s", flag, got, want)
		}
	}
	d.sluice(0, "sql", "select 1 as n where false").prints("n\n").says("(0 rows)")
	d.sluice(0, "sql", "--json", "select 1 where false").prints("[\n]")
}

func TestSQLWithNoQueryListsTheTables(t *testing.T) {
	d := newDesk(t)
	d.sluice(0, "sql", "create schema shop; create table shop.orders ()")
	if got, want := d.sluice(0, "sql", "--csv").stdout, "schema,table\nshop,orders\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSQLRunsSeveralStatementsFromStdinAsOneTransaction(t *testing.T) {
	d := newDesk(t)
	d.try(t.Context(), "create table t (n int);\ninsert into t values (1), (2);\nselect sum(n) from t;\n", "sql", "-").
		exits(0).prints("sum\n 3").says("CREATE TABLE", "INSERT 0 2", "(1 row)")
	d.sluice(1, "sql", "delete from t; select nope(n) from t").says("nope(integer) does not exist", "type casts", "rolled back")
	d.sluice(1, "sql", "begin; delete from t").says("rolled back")
	d.sluice(2, "sql", "copy t from stdin").says("COPY")
	d.sluice(2, "sql", "table t; copy (table t) to stdout").says("COPY")
	d.expect("select count(*) from t", "2")
}

func TestSQLStreams(t *testing.T) {
	o := newDesk(t).sluice(1, "sql", "select n, 1 / (50000 - n) from generate_series(1, 50000) n").says("division by zero")
	if rows := strings.Count(o.stdout, "\n"); rows < 40000 {
		t.Errorf("%d rows were printed before the error, want most of 50000", rows)
	}
}

func TestInterruptingSQLStopsTheQuery(t *testing.T) {
	d := newDesk(t)
	const sleepers = "select count(*) from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
	interrupt, wait := d.start("sql", "select pg_sleep(600)")
	d.until("1\n", "sql", sleepers)
	interrupt()
	wait().exits(1).says("interrupted")
	d.until("0\n", "sql", sleepers)
}
