package api

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/source"
)

func TestWhenPagingEnds(t *testing.T) {
	const (
		pages  = "paging: {page: p, size: {n: 2}, total: total}"
		cursor = "paging: {cursor: c, next: next, more: more}"
		window = ", sync: window, time: {from_param: a, to_param: b, start: 2025-01-01}"
		skip   = ", errors: [{status: 404, then: skip}]"
	)
	total := func(n int) string { return fmt.Sprintf(`"total":%d`, n) }
	for _, c := range []struct {
		name, keys string
		bodies     []string

		ids                               string
		requests                          int
		incomplete, partial, warning, err string
	}{
		{name: "none", keys: "paging: none", bodies: []string{data("1 2")}, ids: "1 2", requests: 1},
		{name: "an empty page", keys: "paging: {page: p}", bodies: []string{data("1 2"), data("")}, ids: "1 2", requests: 2},
		{name: "a short page does not", keys: "paging: {page: p, size: {n: 9}}", bodies: []string{data("1"), data("2"), data("")}, ids: "1 2", requests: 3},
		{name: "a total met on a short page", keys: pages, bodies: []string{data("1 2", total(3)), data("3", `"total":"3"`)}, ids: "1 2 3", requests: 2},
		{name: "a total met on a full page does not", keys: pages,
			bodies: []string{data("1 2", total(2)), data("3", total(2)), data("", total(2))}, ids: "1 2 3", requests: 3},
		{name: "pages", keys: "paging: {page: p, first: 0, pages: of}", bodies: []string{data("1", `"of":2`), data("2", `"of":2`)}, ids: "1 2", requests: 2},
		{name: "an empty page before pages", keys: "paging: {page: p, pages: of}", bodies: []string{data("1", `"of":3`), data("", `"of":3`)},
			ids: "1", requests: 2, incomplete: "more follow"},
		{name: "more", keys: "paging: {page: p, more: more}",
			bodies: []string{data("1", `"more":true`), data("", `"more":true`), data("2", `"more":false`)}, ids: "1 2", requests: 3},
		{name: "a short last page repeats", keys: pages + ", deletes: all", bodies: []string{data("1 2"), data("3")}, ids: "1 2 3", requests: 3, warning: "paging.total"},
		{name: "a full last page repeats in a new envelope", keys: "paging: {page: p, size: {n: 2}}, deletes: all",
			bodies: []string{data("1 2"), data("3 4", `"at":1`), data("3 4", `"at":2`)}, ids: "1 2 3 4", requests: 3},
		{name: "a repeat differs in ignored fields", keys: "paging: {page: p}, hash: {ignore: [at, x.y]}",
			bodies: []string{data("1"), `{"data":[{"x":{"y":1},"id":2,"at":1}]}`, `{"data":[{"x":{"y":22},"id":2,"at":22}]}`}, ids: "1 2", requests: 3},
		{name: "the only page repeats, short", keys: "paging: {page: p, size: {n: 2}}, deletes: all", bodies: []string{data("1")}, ids: "1", requests: 2},
		{name: "the only page repeats, full and counted", keys: pages + ", deletes: all", bodies: []string{data("1 2", total(2))}, ids: "1 2", requests: 2},
		{name: "the parameter is ignored", keys: "paging: {page: p, size: {n: 2}}", bodies: []string{data("1 2")}, ids: "1 2", requests: 2, warning: "ignores p"},
		{name: "the parameter is ignored, with deletes", keys: "paging: {offset: p}, deletes: all", bodies: []string{data("1 2")},
			ids: "1 2", requests: 2, incomplete: "ignores p"},
		{name: "the parameter is ignored, with a cursor", keys: "paging: {page: p}" + window, bodies: []string{data("1 2")},
			ids: "1 2", requests: 2, incomplete: "ignores p"},
		{name: "past the end is page 1", keys: "paging: {page: p}", bodies: []string{data("1"), data("2"), data("1")}, ids: "1 2 1", requests: 4},
		{name: "pages cycle", keys: "paging: {page: p}", bodies: []string{data("1"), data("2"), data("1"), data("2")}, ids: "1 2 1 2", requests: 4, err: "page 4: the pages go round"},
		{name: "short of the total", keys: pages, bodies: []string{data("1 2", total(6)), data("", total(6))}, ids: "1 2", requests: 2, incomplete: "total of 6"},
		{name: "a total of 0 past the end hides nothing", keys: pages, bodies: []string{data("1 2", total(6)), data("", total(0))},
			ids: "1 2", requests: 2, incomplete: "total of 6"},
		{name: "a full read's total falls", keys: pages, bodies: []string{data("1 2", total(4)), data("4", total(3))}, ids: "1 2 4", requests: 2},
		{name: "a window's total falls", keys: pages + window, bodies: []string{data("1 2", total(3)), data("", total(2))},
			ids: "1 2", requests: 2, incomplete: "fell from 3 to 2"},
		{name: "a window's total falls between links", keys: "paging: {link: next, total: total}" + window,
			bodies: []string{data("1 2", total(4)+`,"next":"?p=2"`), data("4", total(3))}, ids: "1 2 4", requests: 2, incomplete: "fell from 4 to 3"},
		{name: "a window's total rises", keys: pages + window, bodies: []string{data("1 2", total(2)), data("3", total(3))}, ids: "1 2 3", requests: 2},
		{name: "an empty page names a next", keys: cursor,
			bodies: []string{data("", `"next":"a"`), data("1", `"next":0`), `{"data":null,"next":""}`}, ids: "1", requests: 3},
		{name: "more overrules a cursor", keys: cursor, bodies: []string{data("1", `"next":"a","more":false`)}, ids: "1", requests: 1},
		{name: "more without a cursor", keys: cursor, bodies: []string{data("1", `"more":true`)}, ids: "1", requests: 1, incomplete: "has no next"},
		{name: "cursors cycle", keys: cursor, bodies: []string{data("1", `"next":"a"`), data("2", `"next":"b"`), data("3", `"next":"a"`)},
			ids: "1 2 3", requests: 3, err: "cycle"},
		{name: "new cursors give old records", keys: cursor,
			bodies: []string{data("1", `"next":1`), data("2", `"next":2`), data("2", `"next":3`), data("2", `"next":4`), data("2", `"next":5`)},
			ids:    "1 2", requests: 5, err: "cycle"},
		{name: "the last record lacks the cursor", keys: "paging: {cursor: c, next: last.seq}", bodies: []string{data("1")}, ids: "1", requests: 1, warning: "no seq"},
		{name: "a link to another origin", keys: "paging: {link: next}", bodies: []string{data("1", `"next":"http://source.test:81/t"`)},
			ids: "1", requests: 1, err: "leads to http://source.test:81"},
		{name: "a link that is no text", keys: "paging: {link: next}", bodies: []string{data("1", `"next":2`)}, ids: "1", requests: 1, err: "not a link"},
		{name: "the first request is skipped", keys: pages + skip, bodies: []string{"404 gone"}, requests: 1, partial: "404"},
		{name: "a later request is skipped", keys: pages + skip, bodies: []string{data("1 2", total(4)), "404 gone"}, ids: "1 2", requests: 2, incomplete: "page 2 was skipped"},
		{name: "the request past the total is skipped", keys: pages + skip, bodies: []string{data("1 2", total(2)), "404 gone"}, ids: "1 2", requests: 2},
	} {
		bubble(t, c.name, func(t *testing.T) {
			f := serve(t, "", c.keys, script(c.bodies...))
			outcome, err := f.read(source.Segment{})
			says(t, "error", message(err), c.err)
			equal(t, "ids", f.ids(), c.ids)
			equal(t, "requests", len(f.sent()), c.requests)
			says(t, "incomplete", outcome.Incomplete, c.incomplete)
			says(t, "partial", outcome.Partial, c.partial)
			says(t, "warnings", strings.Join(outcome.Warnings, "\n"), c.warning)
			equal(t, "paged", outcome.Paged, err == nil && c.requests > 1)
		})
	}
}

func TestEndlessEmptyPagesAreAnError(t *testing.T) {
	f := serve(t, "", "paging: {cursor: c, next: next}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, data("", fmt.Sprintf(`"next":%d`, number(r, "c")+1)))
	})
	_, err := f.read(source.Segment{})
	says(t, "error", message(err), "the last 10000 pages were empty")
}

func TestNextLinksAreFollowedAsGiven(t *testing.T) {
	f := serve(t, "auth: {query: {key: CANARY-5f2d91}}", "params: {n: 1}, paging: {link: next, size: {limit: 5}}", script(
		data("1", `"next":"`+sourceURL+`:80/t?n=1&p=2&key=CANARY-5f2d91"`), data("2", `"next":"/u?p=a b#top"`), data("3", `"next":"?p=4"`), data("4")))
	f.mustRead(source.Segment{})
	equal(t, "requests", strings.ReplaceAll(f.asked(), "CANARY-5f2d91", "K"), "/t?n=1&limit=5&key=K /t?n=1&p=2&key=K /u?p=a%20b&key=K /u?p=4&key=K")
}

func TestPagingFromHeaders(t *testing.T) {
	handler := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Total-Count", "3")
		if number(r, "c") == 0 {
			w.Header().Set("X-Next", "1")
			w.Header().Set("Link", `</t?c=1>; rel="next"`)
		}
		fmt.Fprint(w, data(fmt.Sprint(number(r, "c"))))
	}
	for _, paging := range []string{"link: header", "cursor: c, next: header.x-next"} {
		f := serve(t, "", "paging: {"+paging+", total: header.X-Total-Count}", handler)
		says(t, paging, f.mustRead(source.Segment{}).Incomplete, "a total of 3, but its pages held 2")
	}
}

func TestNextLink(t *testing.T) {
	for header, want := range map[string]string{
		``:                                       "",
		`<a>; rel="prev", <b?x=1,2>; rel="next"`: "b?x=1,2",
		`<a>; title="x, <c>; rel=next"; rel=last,<b>;REL=Next`: "b",
		`<a>; rel="last next"`:                                 "a",
		`<a>; rel="nextish"`:                                   "",
	} {
		equal(t, header, nextLink([]string{header}), want)
	}
}

func FuzzNextLink(f *testing.F) {
	f.Add(`<a>; title="x\""; rel=next, <b>`)
	f.Fuzz(func(t *testing.T, header string) {
		if link := nextLink([]string{header}); !strings.Contains(header, link) {
			t.Errorf("%q is not part of %q", link, header)
		}
	})
}

func TestNewestFirst(t *testing.T) {
	at := func(times ...string) string {
		return `{"total":99,"data":[{"in":{"ts":` + strings.Join(times, `}},{"in":{"ts":`) + `}}]}`
	}
	const keys = "paging: {page: p, total: total}, unwrap: [in], sync: new, time: {field: ts, format: unix}"
	seg := source.Segment{From: time.Unix(1700000500, 0), Now: time.Unix(1700001000, 0)}
	synctest.Test(t, func(t *testing.T) {
		f := serve(t, "", keys, script(
			at("1900000000", "1700000900"), // a date in the future
			at("1700000500", "1700000400"), // a tie with the bound
			at("1700000300", "1700000950"), // a late row
			at("1700000200", `"soon"`),     // a time that cannot be read
			at("1700000100", "1700000050"),
			"500 too far"))
		outcome := f.mustRead(seg)
		equal(t, "pages", len(f.pages), 5)
		equal(t, "newest", outcome.Newest.Unix(), 1700000950)
		says(t, "incomplete", outcome.Incomplete, "")
		says(t, "warnings", strings.Join(outcome.Warnings, ""), "time.field")
	})
}

func TestARecordDatedByItsDayIsNotOldWithinThatDay(t *testing.T) {
	on := func(id, day string) string { return `{"data":[{"id":` + id + `,"on":"` + day + `"}]}` }
	f := serve(t, "", "paging: {page: p}, sync: new, time: {field: 'on', field_format: date}",
		script(on("1", "2025-03-02"), on("2", "2025-03-02"), on("3", "2025-03-01"), on("4", "2025-02-28")))
	noon := time.Date(2025, 3, 2, 12, 0, 0, 0, time.UTC)
	f.mustRead(source.Segment{From: noon, Now: noon.Add(time.Hour)})
	equal(t, "ids", f.ids(), "1 2 3")
}
