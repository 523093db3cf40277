package console

import (
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/control"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
)

// busySite has something of everything: run 2 holds a sweep, 3 is held by a check, and 4 has failed.
func busySite(t *testing.T) *site {
	s := newSite(t, `tasks:
  members: {path: /members, deletes: all, columns: {points: {type: bigint}}}
  sales: {path: /sales, checks: [{row: "amount >= 0 and name is not null"}, {unique: id}]}
  "lost?#&": {path: /lost, table: lost}
  idle: {path: /idle}
models:
  takings: {sql: takings.sql, needs: sales, checks: [{row: "total < 0", severity: warn}]}
datasets:
  sales:
    filters: {name: one_of, at: range, paid: equal}
    sort: [-at, amount]
    totals: {amount: [sum, avg]}
    groups: {names: {by: name}, days: {by: at, chart: line}}
`, "takings.sql", "select name, sum(amount) total from sales group by 1")
	odd := fmt.Sprintf(`{"id": 0, "name": %q, "points": %[1]q, %[1]q: 1}`, hostile)
	s.lists("/members", append(numbered(100), odd)...)
	s.sync("members", store.StatusSucceeded)
	s.lists("/members", numbered(40)...)
	s.sync("members", store.StatusHeld)
	s.lists("/sales", fmt.Sprintf(`{"id": 1, "name": %q, "amount": -1, "paid": true, "at": "2025-03-01T08:00:00Z"}`, hostile),
		`{"id": 2, "name": "球台", "amount": 1234.5, "paid": false, "at": "2025-03-04T08:00:00Z"}`)
	s.sync("sales", store.StatusHeld)
	s.sync("lost*", store.StatusFailed)
	return s
}

var links = regexp.MustCompile(`(?:href|src)="([^"#]*)`)

func TestEveryLinkLeadsToAPageOnWhichSourceTextIsText(t *testing.T) {
	s := busySite(t)
	var shown []string
	for seen, i := []string{"/"}, 0; i < len(seen); i++ {
		r := s.get(seen[i])
		if !strings.HasPrefix(r.header.Get("Content-Type"), "text/html") {
			continue
		}
		if r.lacks(hostile, "ZgotmplZ", "&lt;nil&gt;", "0xc0", " style="); strings.Contains(r.body, html.EscapeString(hostile)) {
			shown = append(shown, r.landed)
		}
		if r.header.Get("Content-Security-Policy") != policy {
			t.Errorf("%s has no policy", r.asked)
		}
		for _, match := range links.FindAllStringSubmatch(r.body, -1) {
			link := html.UnescapeString(match[1])
			anotherKey := strings.Contains(link, "/pages/") && strings.Contains(link, "key=") && !strings.HasSuffix(link, "key=0")
			if link != "" && !anotherKey && !slices.Contains(seen, link) {
				seen = append(seen, link)
			}
		}
	}
	for _, want := range []string{"/", "/runs/2", "/runs/3", "/runs/4", "/tasks/shop/members", "/tasks/shop/members/rows", "/tasks/shop/sales",
		"/tasks/shop/members/pages/", "/datasets/shop/sales", "/datasets/shop/sales/summary"} {
		if !slices.ContainsFunc(shown, func(path string) bool {
			return path == want || len(want) > 1 && strings.HasSuffix(want, "/") && strings.HasPrefix(path, want)
		}) {
			t.Errorf("%s does not show the source's text. These do: %q", want, shown)
		}
	}
	s.get("/").has("Review run 2", "Review run 3", "See run 4", "never run", "takings")
	s.get("/tasks/shop/members/rejects?run=1").has("is not a number").lacks(hostile)
}

func TestAHeldSweepIsShownAndThenApproved(t *testing.T) {
	s := busySite(t)
	s.get("/runs/2").has("61 rows", ">row 41<", "Approve…", "Decline…").lacks(">row 40<")
	first := decoded[Marks](s.get("/api/v1/runs/2/marks?limit=60"))
	last := decoded[Marks](s.get("/api/v1/runs/2/marks?key=" + first.Next[0]))
	if first.Count != 61 || first.Table != "public.members" || len(last.Rows) != 1 || last.Rows[0].Key[0] != "100" || last.Next != nil {
		t.Errorf("the marks are %+v, and then %+v", first, last)
	}
	s.expect("select sum(is_delete) from members", "0")

	s.send("POST", "/runs/2/approve", "").is(200).has("state succeeded").lacks("Approve…")
	s.expect("select sum(is_delete) from members", "61")
	s.send("POST", "/api/v1/runs/2/approve", "").is(409).has("not held")
	s.send("GET", "/api/v1/runs/2/marks", "").is(409)
	s.get("/tasks/shop/members/rows?key=41").has(`class="deleted"`)
}

func TestASweepThatWouldNowMarkMoreIsNotOffered(t *testing.T) {
	s := busySite(t)
	s.exec("insert into members (id) values (500)")
	s.get("/runs/2").has("would now mark 62").lacks("Approve…")
	s.send("POST", "/runs/2/approve", "").is(409).has("would now mark 62")
	s.send("POST", "/runs/2/cancel", "").is(200).has("Cancelled while held")
	s.expect("select sum(is_delete) from members", "0")
}

func TestApprovingAFailedCheckBuildsTheModel(t *testing.T) {
	s := busySite(t)
	s.get("/runs/3").has("1 passed, 1 failed", "1 offending row", "Approve…").lacks("Decline…")
	s.get("/models/shop/takings").has("state waiting")
	s.send("POST", "/runs/3/approve", "").is(200)
	s.until("/runs/3", "state succeeded").has("1 passed, 1 approved", "state built", "Checks of takings")
	s.get("/models/shop/takings").has("state built", "2 rows", "1 failed")
	s.expect("select count(*) from takings", "2")
}

func TestFormsRunReplayAndCancel(t *testing.T) {
	s := newSite(t, "tasks: {t: {path: /t}, u: {path: /t}}")
	const trigger = "/pipelines/shop/trigger"
	s.lists("/t", numbered(3)...)
	s.send("POST", trigger, "task=t").is(200)
	s.until("/runs/1", "state succeeded").has(`data-live="false"`)

	s.exec("truncate t")
	zone, _ := time.LoadLocation("Asia/Shanghai")
	hour := func(n time.Duration) string { return time.Now().In(zone).Add(n * time.Hour).Format("2006-01-02T15:04") }
	s.send("POST", trigger, "task=t&replay=true&from="+hour(1)+"&to="+hour(-1)).is(400).has("is not before")
	s.send("POST", trigger, "task=t&replay=true&from="+hour(-1)+"&to="+hour(1)).is(200)
	s.until("/runs/2", "state succeeded").has("Replay 2")
	s.expect("select count(*) from t", "3")

	s.stalls("/t")
	s.send("POST", trigger, "task=t").is(200)
	s.until("/runs/3", "state reading").has(`data-live="true"`, "Cancel run…")
	s.get("/").has("state running", "<strong>1 segment</strong>")
	s.send("GET", "/runs/3/cancel", "").is(404)
	s.send("POST", "/runs/3/cancel", "").is(200).has("state failed", "Cancelled.")

	s.lists("/t", numbered(3)...)
	if r := s.send("POST", trigger, "").is(200); r.landed != "/" {
		t.Errorf("running all tasks leads to %s", r.landed)
	}
	s.until("/tasks/shop/u", "state succeeded")
}

func TestARowAndARejectLeadToTheirPage(t *testing.T) {
	s := newSite(t, "tasks: {t: {path: /t, key: [shop, id], columns: {n: {type: bigint}}}}")
	s.lists("/t", `{"shop": "a/b", "id": 1, "n": 1, "at": "2025-03-01T00:00:00Z"}`, `{"shop": "c", "id": 2, "n": "many"}`)
	s.sync("t", store.StatusSucceeded)
	s.lists("/t", `{"shop": "a/b", "id": 1, "n": 1, "at": "2025-03-01T00:00:00Z"}`)
	s.sync("t", store.StatusSucceeded)

	const task = "/tasks/shop/t"
	pageOf := func(at time.Time) string { return task + "/pages/" + at.UTC().Format(time.RFC3339Nano) }
	row := decoded[table.Excerpt](s.get(apiRoot + task + "/rows?key=a/b&key=").has("2025-03-01 08:00:00+08")).Rows[0]
	reject := decoded[control.Rejects](s.get(apiRoot + task + "/rejects")).Rejects[0]
	for at, run := range map[time.Time]int64{row.FetchedAt.Time: 1, row.SeenAt.Time: 2, reject.FetchedAt: 1} {
		if page := decoded[KeptPage](s.get(apiRoot + pageOf(at))); page.Run != run {
			t.Errorf("the page of %v is %+v, want one of run %d", at, page, run)
		}
	}
	s.get(task).has(pageOf(reject.FetchedAt) + "?key=2#found")
	s.get(pageOf(reject.FetchedAt) + "?key=2").has(`<mark id="found">    &#34;id&#34;: 2,`)
	if r := s.get(pageOf(row.SeenAt.Time) + "/body"); !strings.HasPrefix(r.body, `[{"shop": "a/b", "id": 1,`) {
		t.Errorf("the download is %s", r.body)
	}
	s.send("GET", pageOf(reject.FetchedAt.Add(time.Microsecond)), "").is(404).has("is kept")

	s.get(task + "/rows?key=c&key=3").has("No rows from that key on")
	s.send("GET", task+"/rows?key=c&key=1)%3Bdrop+table+t", "").is(400).has("no key of this table")
	s.send("GET", task+"/rows?key=c&key=1&key=1", "").is(400)
}

func TestPagesOutliveTheirTableAndNATS(t *testing.T) {
	s := newSite(t, "tasks: {t: {path: /t, deletes: all}}")
	s.lists("/t", numbered(20)...)
	s.sync("t", store.StatusSucceeded)
	s.lists("/t")
	s.sync("t", store.StatusHeld)
	s.exec("drop table t")
	s.get("/runs/2").has("was replaced").lacks("Approve…")
	s.exec("create view t as select 1 id")
	s.get("/tasks/shop/t").has("Run 2", "is not a table")

	s.nats.Stop(t)
	s.until("/", "NATS is away").is(http.StatusOK).has("Review run 2")
}

func TestLotsAreListedAPageAtATime(t *testing.T) {
	s := newSite(t, "tasks: {t: {path: /t}}")
	s.exec("create table company as select generate_series(1, 25) id; alter table company add primary key (id)")
	s.declare(fmt.Sprintf("tasks: {copy: {database: %q, source_table: company, chunk: {id: 10}}}", s.db.Config().ConnString()))
	s.until("/api/v1/tasks/shop/copy", `"served":true`)
	s.sync("copy", store.StatusSucceeded)
	s.get("/runs/1?limit=2").has("<h2>Lots</h2>", "Source rows", "3 of 3 read", `href="/runs/1?from=3#segments"`)
	if got := decoded[Segments](s.get("/api/v1/runs/1/segments?from=3")); len(got.Segments) != 1 || got.Segments[0].Lot == "" || *got.Segments[0].Rows == 0 || got.Next != nil {
		t.Errorf("the last lots are %+v", got)
	}
	s.exec(`insert into sluice.requests (task_id, reason, options, not_before) select id, 'asked', '{}', 'infinity' from sluice.tasks`)
	s.get("/tasks/shop/copy").has("state queued")
	s.get("/tasks/shop/t").has("not served", "state new").lacks("Run now")
	s.send("POST", "/api/v1/pipelines/shop/trigger", `{"tasks": ["t"]}`).is(409).has("no running fetcher serves t")
}
