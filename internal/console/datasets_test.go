package console

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/store"
)

const bills = `tasks: {bills: {path: /bills}}
datasets:
  bills:
    fields: {id: Bill, owner: Owner, amount: {label: Amount, type: money}, "*": null}
    filters: {owner: equal, amount: range}
    required: [owner]
    sort: [-amount]
    totals: {amount: [sum, avg]}
`

func billSite(t *testing.T) *site {
	s := newSite(t, bills)
	s.send("GET", "/datasets/shop/bills", "").is(409)
	s.lists("/bills", `{"id": 9007199254740993, "owner": "ann", "amount": 1200}`, `{"id": 2, "owner": "ann", "amount": 0.5}`,
		`{"id": 3, "owner": "ann", "amount": 1}`, `{"id": 4, "owner": "bo", "amount": 7}`)
	s.sync("bills", store.StatusSucceeded)
	return s
}

func (r reply) link(rel string) string {
	r.t.Helper()
	match := regexp.MustCompile(`rel="` + rel + `" href="([^"#]*)`).FindStringSubmatch(r.body)
	if match == nil {
		r.t.Fatalf("%s has no link %s:\n%s", r.asked, rel, r.body)
	}
	return html.UnescapeString(match[1])
}

func TestADatasetsPageFiltersSortsAndPages(t *testing.T) {
	s := billSite(t)
	const page = "/datasets/shop/bills"
	s.get(page+"?owner=").has("Fill in what is required").lacks("Download", "1,200.00")
	first := s.get(page+"?owner=ann&amount.min=&limit=2").has("9007199254740993", "1,200.00", `aria-sort="descending"`, "sort=amount").lacks(">7.00<", ">0.50<")
	second := s.get(first.link("next")).has(">0.50<").lacks("1,200.00", `name="after"`)
	s.get(second.link("prev")).has("1,200.00", ">1.00<")
	s.get(page+"/summary?owner=ann").has(">1,201.50<", ">400.50<")
	s.send("GET", page+"?owner=ann&amount.min=lots", "").is(400).has("is not a number", `value="lots"`)

	const api = apiRoot + page
	s.get(api+"/rows?owner=ann&limit=1").has(`{"name":"amount","label":"Amount","type":"money"}`, `"id":"9007199254740993"`)
	s.send("GET", api+"/rows", "").is(400).has("needs the filter owner")
	s.send("GET", api+"/rows?owner=ann&id=4", "").is(400).has("has no filter")
	s.send("GET", api+"/rows?owner=ann&amount.max=1;", "").is(400).has("malformed")
	s.get(api + "/rows?owner=ann'+or+'1'='1").has(`"rows":[]`)

	s.declare(bills + "  all: {table: bills, label: Every bill}\n")
	s.until("/datasets", "Every bill")
	s.get("/datasets/shop/all").has(">bo<")
}

func TestADownloadIsWholeOrPlainlyNot(t *testing.T) {
	s := billSite(t)
	const export = "/api/v1/datasets/shop/bills/export"
	r := s.get(export + "?owner=ann&sort=amount&format=jsonl")
	if got := r.header.Get("Content-Disposition"); got != "attachment; filename=bills.jsonl" || strings.Count(r.body, "\n") != 3 || !strings.HasPrefix(r.body, `{"id":"2"`) {
		t.Errorf("got %s:\n%s", got, r.body)
	}
	if r := s.get(export + "?owner=nobody&format=jsonl"); r.header.Get("Content-Disposition") == "" {
		t.Error("no rows make no file")
	}
	if r := s.send("GET", export+"?format=csv", "").is(400); r.header.Get("Content-Disposition") != "" {
		t.Error("an error is offered as a file")
	}
	s.send("GET", export+"?owner=ann&format=pdf", "").is(400).has("no format")

	// The last of these rows cannot be read.
	s.exec(`create table numbers as select generate_series(1, 50000) id; alter table numbers add primary key (id); analyze numbers;
		create view broken as select id, repeat('x', 50) pad, 1 / (50000 - id) n from numbers`)
	s.declare(bills + "  broken: {key: id}\n")
	s.until("/datasets", "broken")
	response, err := s.server.Client().Get(s.server.URL + "/datasets/shop/broken/export")
	if err == nil {
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
	}
	if err == nil {
		t.Errorf("the download ended well, with %s", response.Status)
	}
}

func TestStalledDownloadsHoldUpNoLoadAndNoPage(t *testing.T) {
	s := billSite(t)
	s.exec(`insert into bills (id, owner, amount) select n, repeat(md5(n::text), 300), 1 from generate_series(10, 3000) n`)
	s.declare(bills + "  all: {table: bills}\n")
	s.until("/datasets", "shop/all")
	for range 3 { // more than exports have connections
		request, err := http.NewRequestWithContext(t.Context(), "GET", s.server.URL+"/datasets/shop/all/export", nil)
		s.must(err)
		response, err := s.server.Client().Do(request)
		s.must(err)
		defer response.Body.Close()
	}
	s.lists("/bills", fmt.Sprintf(`{"id": 5, "owner": "bo", "amount": 1, "note": %q}`, "a new column"))
	s.sync("bills", store.StatusSucceeded)
	s.get("/datasets/shop/bills?owner=bo").has("a new column")
}
