package api

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/source"
)

func TestRequests(t *testing.T) {
	const window = "sync: window, time: {start: 2025-01-01, "
	day := time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct{ name, keys, each, url, body, header string }{
		{name: "query", keys: "params: {a: 'x y&z', n: 9007199254740993, list: [1, b]}", url: "/t?a=x%20y%26z&n=9007199254740993&list=1&list=b"},
		{name: "a query in the path", keys: "path: '/t?page=9&q={each}', for_each: [1], paging: {page: page}", each: `"a&b"`, url: "/t?q=a%26b&page=1"},
		{name: "a value in the path", keys: "path: '/名 {x}/{each}/z', for_each: [1]", each: `"a/b?{now}"`, url: "/%E5%90%8D%20%7Bx%7D/a%2Fb%3F%7Bnow%7D/z"},
		{name: "dots in the path", keys: "path: '/o/{each}/z', for_each: [1]", each: `".."`, url: "/o/%2E%2E/z"},
		{name: "a value in a header", keys: "headers: {X-V: 'of {each}'}, for_each: [1]", each: `"a\r\nB: c"`, url: "/t", header: "of a%0D%0AB: c"},
		{name: "a value keeps its type", keys: "method: POST, params: {a: '{each}', b: {c: ['#{each}', '{other}']}}, for_each: [1]", each: "18446744073709551615",
			url: "/t", body: `{"a":18446744073709551615,"b":{"c":["#18446744073709551615","{other}"]}}`},
		{name: "a value is not expanded again", keys: "method: POST, params: {a: '{each}', b: '{each}!'}, for_each: [1]", each: `"\"{now}"`,
			url: "/t", body: `{"a":"\"{now}","b":"\"{now}!"}`},
		{name: "form", keys: "method: POST, form: {a: '{each}'}, query: {v: 2}, for_each: [1], paging: {offset: at, size: {n: 5}}", each: `"1+1=2"`,
			url: "/t?v=2", body: "a=1%2B1%3D2&at=0&n=5"},
		{name: "an empty POST", keys: "method: POST", url: "/t", body: "{}"},
		{name: "a window in the query", keys: window + "from_param: a, to_param: b, format: datetime}",
			url: "/t?a=2025-03-01%2008%3A00%3A00&b=2025-03-02%2008%3A00%3A00"},
		{name: "a window nests", keys: "method: POST, params: {f: {x: 1}}, " + window + "from_param: f.t.ge, to_param: f.t.lt, format: unix}",
			url: "/t", body: `{"f":{"x":1,"t":{"ge":1740787200,"lt":1740873600}}}`},
		{name: "start and now", keys: "params: {a: '{start}', b: '{now}'}, time: {start: 2025-01-01, format: date}", url: "/t?a=2025-01-01&b=2025-03-03"},
		{name: "paging in the path", keys: "path: '/t/{p}/{n}', paging: {page: p, first: 0, size: {n: 5}, in: path}", url: "/t/0/5"},
		{name: "paging in a header", keys: "paging: {page: X-V, in: header}", url: "/t", header: "1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := serve(t, "timezone: Asia/Shanghai", c.keys, script(data("")))
			f.mustRead(source.Segment{From: day, To: day.AddDate(0, 0, 1), Now: day.AddDate(0, 0, 2), Each: []string{c.each}})
			equal(t, "url", f.asked(), c.url)
			equal(t, "body", f.sent()[0].body, c.body)
			equal(t, "header", f.sent()[0].Header.Get("X-V"), c.header)
		})
	}
}

func TestACursorGoesBackAsItCame(t *testing.T) {
	f := serve(t, "", "method: POST, params: {query: '{ a }', variables: {first: 2}}, paging: {cursor: variables.after, next: last.id}",
		script(data(`1 9007199254740993`), data(`"{now}"`), data("")))
	f.mustRead(source.Segment{})
	for i, after := range []string{"", `,"after":9007199254740993`, `,"after":"{now}"`} {
		equal(t, "body", f.sent()[i].body, `{"query":"{ a }","variables":{"first":2`+after+`}}`)
	}
}

func FuzzValuesStayInTheirPlace(f *testing.F) {
	task := load(f, sourceURL, "", "method: POST, path: '/o/{each}/z', query: {q: '{each}'}, params: {b: '<{each}>'}, for_each: [1]", Shared{}).task
	for _, seed := range []string{"..", "a/b?c#d", "%2F%", "\"\\\x00", "{each}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, each string) {
		if !utf8.ValidString(each) {
			return
		}
		r, err := newRequest(task, values{"each": quote(each)}, position{})
		if err != nil {
			t.Fatal(err)
		}
		steps := strings.Split(r.url.EscapedPath(), "/")
		step, _ := url.PathUnescape(steps[2])
		var body struct{ B string }
		if err := json.Unmarshal([]byte(r.body), &body); err != nil || len(steps) != 4 || step != each || r.url.Query().Get("q") != each || body.B != "<"+each+">" {
			t.Errorf("%q became %s with %s", each, &r.url, r.body)
		}
	})
}

func TestDescribeAndFirstMaskSecrets(t *testing.T) {
	f := serve(t, "auth: {basic: {user: me, password: pw}, query: {sig: x1}}",
		`method: POST, params: {siteId: 1, password: "a\"b", at: "{now}"}, headers: {X-Api-Key: k9}`, script(data("")))
	described, err := json.Marshal(f.client.Describe(f.task))
	says(t, "error", message(err), "")
	equal(t, "description", string(described), `{"method":"POST","path":"/t","params":{"siteId":1,"password":"[secret]","at":"{now}"}}`)

	page, shown, err := f.client.First(t.Context(), f.task, source.Segment{})
	says(t, "error", message(err), "")
	equal(t, "page", string(page.Body), data(""))
	equal(t, "method", shown.Method, http.MethodPost)
	equal(t, "url", shown.URL, sourceURL+"/t?sig=[secret]")
	equal(t, "authorization", shown.Header.Get("Authorization"), "Basic [secret]")
	equal(t, "key", shown.Header.Get("X-Api-Key"), "[secret]")
	equal(t, "body", shown.Body, `{"siteId":1,"password":"[secret]","at":null}`)
}
