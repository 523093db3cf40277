package main

import (
	"os"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/sandbox"
)

func TestTestComparesOfflineAndUpdates(t *testing.T) {
	d := bareDesk(t)
	file := func(divide string) {
		d.write("shop.yaml", `url: ${NO_SUCH_URL}
auth: {bearer: "${NO_SUCH_TOKEN}"}
timezone: Asia/Shanghai
tasks:
  orders:
    path: /orders/{each}
    for_each: [7]
    records: data
    explode: {lines: {table: order_lines}}
    columns: {total: {from: cents, divide: `+divide+`}, shop: {value: "{each}"}, at: {format: unix, type: timestamptz}}
    tests: [{page: page.json, rows: out/rows.json, values: {each: 7}}]
`)
	}
	file("100")
	d.write("page.json", "\uFEFF"+`{"data": [{"id": 9007199254740993, "cents": 1250, "at": 86400, "lines": [{"sku": "<a>"}]}, {"cents": 1}, 5]}`)
	d.sluice(1, "test", "shop.yaml").prints("there is no out/rows.json yet").says("--update")
	d.sluice(0, "test", "shop.yaml", "--update").prints("updated orders: out/rows.json has 3 rows")
	written, _ := os.ReadFile("out/rows.json")
	for _, want := range []string{`"id": 9007199254740993`, `"total": 12.5`, `"shop": 7`, `"1970-01-02T08:00:00+08:00"`, `"sku": "<a>"`, `"$rejected": "it has no id"`} {
		if !strings.Contains(string(written), want) {
			t.Errorf("no %s in %s", want, written)
		}
	}
	d.sluice(0, "test", "shop.yaml").prints("ok orders: page.json gives 3 rows")

	d.write("out/rows.json", strings.NewReplacer("12.5", "1.25e1", "1970-01-02T08:00:00+08:00", "1970-01-02 00:00:00Z", `"shop"`, `"gone": null, "shop"`).Replace(string(written)))
	d.sluice(0, "test", "shop.yaml")
	file("10")
	d.write("out/rows.json", strings.NewReplacer("993", "992", "<a>", "b").Replace(string(written)))
	d.sluice(1, "test", "shop.yaml").prints("3 differences", "row 1 id 9007199254740992 9007199254740993", " 125", `row 1, $order_lines 1 sku "b" "<a>"`)

	for content, want := range map[string]string{"[]": "row 3 (the row) (none)", `{"id": 1}`: "must hold an array", "[{": "out/rows.json: "} {
		d.write("out/rows.json", content)
		d.sluice(1, "test", "shop.yaml").prints(want)
	}
	if _, err := os.Stat(".sluice"); err == nil {
		t.Error("a data folder was made")
	}
}

func TestTestReadsAFileAsItsTaskWould(t *testing.T) {
	d := bareDesk(t)
	d.write("shop.yaml", `tasks:
  log: {files: /nowhere/*.log, pattern: '(?P<n>\d+) (?P<text>.*)', tests: [{page: "a[1].log", rows: log.json}]}
  drops: {files: /nowhere/*.csv, tests: [{page: b.csv, rows: drops.json}]}
  untested: {files: /nowhere/*.csv}`)
	d.write("a[1].log", "1 up\n2 down")
	d.write("log.json", `[{"n": 1, "text": "up"}, {"n": 2, "text": "down"}]`)
	d.write("b.csv", "ID;Code\n1;007\n")
	d.write("drops.json", `[{"id": 1, "code": "007"}]`)
	d.sluice(0, "test", "shop.yaml")
	d.sluice(2, "test", "shop.yaml", "untested").says("there is no test")
}

func TestDiffOfAPartitionedTableWithHistory(t *testing.T) {
	d := newDesk(t)
	d.answer("/t", `[{"id": 1, "at": "2025-03-01T08:00:00Z", "code": "a"}, {"id": 2, "at": "2025-03-05T08:00:00Z", "code": "B"}]`)
	const keys = "t: {path: /t, partition: {by: at, every: day}, history: {chain: {every: day}}"
	d.shop(keys + "}")
	d.sluice(0, "run", "shop.yaml")
	const state = "select count(*), (select count(*) from t_chain) from pg_class"
	before := d.sluice(0, "sql", state).stdout
	d.shop(keys + ", columns: {code: {clean: upper}}}")
	d.sluice(0, "diff", "shop.yaml").prints("of 2 rows, 1 would change and 0 would be added")
	if after := d.sluice(0, "sql", state).stdout; after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

func TestDiffSaysWhyAReplayWouldFail(t *testing.T) {
	d := newDesk(t)
	d.answer("/t", `[{"id": 1}, {"id": 2}, {"id": 3}, {"id": 4}, {"id": 5}, {"id": 6}, {"id": 7}, {"id": 8}, {"id": 9}, {"id": 10}, {"id": 11}]`)
	d.shop("t: {path: /t}")
	d.sluice(0, "run", "shop.yaml")
	d.shop("t: {path: /t, key: sku}")
	d.sluice(1, "diff", "shop.yaml").says("the table public.t has no column sku")
	d.shop("t: {path: /t, columns: {yuan: {from: cents, required: true}}}")
	d.sluice(1, "diff", "shop.yaml").says("11 records would be rejected, such as 1: the required column yuan")
}

func TestDiffShowsWhatWouldChangeAndLeavesNoTrace(t *testing.T) {
	d := newDesk(t)
	d.answer("/t", `[{"id": 1, "cents": 150, "code": " a", "seen": 1, "lines": [{"sku": "x"}]}, {"id": 2, "cents": 0, "code": "B"}, {"id": 3, "code": "C"}]`)
	d.answer("/u", `[{"id": 1, "name": "x"}]`)
	d.sluice(0, "sql", "create table u (id int primary key, name text, n serial, made timestamptz default now())")
	d.shop("t: {path: /t, hash: {ignore: [seen]}}", "u: {path: /u}")
	d.sluice(0, "run", "shop.yaml")
	d.sluice(0, "diff", "shop.yaml").prints("public.t: no change in 3 rows", "public.u: no change in 1 row")

	const state = `select (select count(*) from pg_class), (select count(*) from sluice.tasks), (select count(*) from sluice.runs), (select count(*) from sluice.tables),
		(select last_value from u_n_seq), (select md5(string_agg(t::text || xmin, '')) from t)`
	before := d.sluice(0, "sql", state).stdout
	d.api.Close()
	d.shop("t: {path: /t, explode: lines, columns: {code: {clean: [trim, upper]}, yuan: {from: cents, divide: 100, required: true}}}",
		"u: {path: /u, columns: {name: {clean: upper}}}", "v: {path: /v}")
	d.sluice(0, "diff", "shop.yaml").says("v: no page").prints(
		"public.t: of 2 rows, 2 would change and 0 would be added", "code text 1 1 a A", "yuan numeric (new) 2 1 NULL 1.5",
		"public.t__lines: a new table, with 1 row", "name text 1 1 x X", "t: 1 record would be rejected, such as 3: the required column yuan")
	if changes := decoded[sandbox.Changes](d.sluice(0, "diff", "shop.yaml", "u", "--json")); len(changes.Tables) != 1 || changes.Tables[0].Changed != 1 {
		t.Errorf("got %+v", changes)
	}
	d.sluice(0, "diff", "shop.yaml", "--last", "1ms").says("t: no page")

	d.sluice(0, "sql", "insert into sluice.sandboxes values (1, 'sluice_diff_1'); create schema sluice_diff_1; create table sluice_diff_1.t ()")
	d.shop("t: {path: /t, records: nowhere}")
	d.sluice(1, "diff", "shop.yaml").says("t: a replay would fail")
	if after := d.sluice(0, "sql", state).stdout; after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}
