package main

import (
	"os"
	"strings"
	"testing"
)

// offer writes shop.yaml, with the task bills and these datasets.
func (d *desk) offer(datasets string) {
	d.answer("/bills", `[{"id": 1, "owner": 7, "title": "=广告"}, {"id": 2, "owner": 8, "title": "b"}, {"id": 3, "owner": 7, "is_delete": 1}]`)
	d.write("next.yaml", "url: "+d.api.URL+"\ntasks: {bills: {path: /bills}}\ndatasets: {"+datasets+"}\n")
	if err := os.Rename("next.yaml", "shop.yaml"); err != nil {
		d.Fatal(err)
	}
}

func TestExportWritesAWholeFileOrNone(t *testing.T) {
	d := newDesk(t)
	d.offer("bills: {fields: {id: Bill, title}, filters: {owner: one_of}, required: owner, sort: id}, broken: {key: id}")
	d.sluice(1, "export", "shop.yaml", "bills", "owner=7").says("no table public.bills yet")
	d.sluice(0, "run", "shop.yaml")
	d.sluice(0, "export", "shop.yaml", "bills", "owner=7").prints("Bill,title\r\n1,'=广告\r\n").omits("3")
	d.sluice(0, "export", "shop.yaml", "bills", "owner=7", "owner=8", "--sort=-id", "-o", "out/b.JSONL").says("Wrote 2 rows")

	d.sluice(0, "sql", "create view broken as select id, 1 / (2 - id) doom from bills")
	d.sluice(1, "export", "shop.yaml", "broken", "-o", "out/b.JSONL").says("division by zero")
	files, _ := os.ReadDir("out")
	if got, _ := os.ReadFile("out/b.JSONL"); len(files) != 1 || string(got) != `{"id":"2","title":"b"}`+"\n"+`{"id":"1","title":"=广告"}`+"\n" {
		t.Errorf("the folder has %v, and the file %q", files, got)
	}

	for args, words := range map[string]string{
		"bills":                      "needs the filter owner",
		"bills owner=":               "has no value",
		"bills owner=7 title=b":      `no filter "title"`,
		"bills owner=7 limit=1":      "takes no limit",
		"bills owner=7 -o b.xls":     "Give --format",
		"bills owner=7 --timeout 0s": "--timeout",
		"bill":                       "It has: bills, broken",
	} {
		d.sluice(2, append([]string{"export", "shop.yaml"}, strings.Fields(args)...)...).says(words)
	}
}

func TestRecordsKeyedByContentAreNotTakenForVersions(t *testing.T) {
	d := newDesk(t)
	d.write("shop.yaml", "url: "+d.api.URL+`
tasks: {events: {path: /events, key: content, scope: {store: 1}}}
datasets: {events: {fields: [text], sort: text}}
`)
	for _, text := range []string{"first", "second"} {
		d.answer("/events", `[{"text": "`+text+`"}]`)
		d.sluice(0, "run", "shop.yaml")
	}
	d.sluice(0, "export", "shop.yaml", "events").prints("first\r\nsecond\r\n")
}

func TestDatasetsPrintsTheIndexesOfTheUsersTable(t *testing.T) {
	d := newDesk(t)
	d.offer("bills: {sort: title}, more: {like: bills}")
	d.sluice(0, "sql", "create table bills (id int primary key, title text)")
	const index = "create index concurrently on public.bills (title, id);"
	d.sluice(0, "run", "shop.yaml").says(index)
	d.sluice(0, "datasets", "shop.yaml").prints("sorts title -title", index)
	d.sluice(0, "sql", d.sluice(0, "datasets", "shop.yaml", "--indexes").stdout)
	d.sluice(0, "datasets", "shop.yaml").omits("create index")
}

func TestAServiceIndexesAnEditedDataset(t *testing.T) {
	d := newDesk(t)
	d.offer("bills: {}")
	d.serve()
	d.sluice(0, "trigger", "shop", "--wait")
	d.offer("bills: {filters: {owner: equal}}")
	d.until("none is missing", "datasets", "shop.yaml")
	d.expect("select count(*) from pg_indexes where indexname like 'bills_dataset_%'", "1")
}

func TestAHistoryIsOfferedAndIndexed(t *testing.T) {
	d := newDesk(t)
	d.write("shop.yaml", "url: "+d.api.URL+`
tasks: {bills: {path: /bills, history: {full: {every: day}}}}
datasets: {bills_full: {key: [ds, id], fields: [id], filters: {title: equal}}}
`)
	d.answer("/bills", `[{"id": 1, "title": "a"}, {"id": 2, "title": "b"}]`)
	for range 2 {
		d.sluice(0, "run", "shop.yaml")
		d.sluice(0, "datasets", "shop.yaml").prints("none is missing")
	}
	d.sluice(0, "export", "shop.yaml", "bills_full", "title=b").prints("id\r\n2\r\n")
}

func TestAModelIsOfferedAndIndexed(t *testing.T) {
	d := newDesk(t)
	d.write("owners.sql", "select owner, count(*) bills from bills where is_delete = 0 group by 1")
	d.offer("top: {model: owners, key: owner, sort: -bills}}\nmodels: {owners: {sql: owners.sql, needs: bills}")
	d.sluice(0, "run", "shop.yaml")
	d.sluice(0, "datasets", "shop.yaml").prints("none is missing")
	d.sluice(0, "export", "shop.yaml", "top", "--format", "raw-csv").prints("owner,bills\r\n8,1\r\n7,1\r\n")
}
