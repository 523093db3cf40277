package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/internal/source"
)

// Guarantee 10.
func TestAnEchoedSecretGoesNowhere(t *testing.T) {
	t.Setenv("S", `CANARY/5f+2d "9é<&`)
	top := `auth: {basic: {user: me, password: "${S}"}, query: {key: "${S}"}, header: {Cookie: "a=1; sid=CANARY0123456789ab"}}`
	echo := func(r *http.Request) []byte {
		user, password, _ := r.BasicAuth()
		inner, _ := json.Marshal(password)
		sid, _ := r.Cookie("sid")
		text, _ := json.Marshal(strings.Join([]string{r.RequestURI, r.Header.Get("Authorization"), user, password,
			url.QueryEscape(password), url.QueryEscape(r.RequestURI), string(inner), sid.Value}, " "))
		return []byte(strings.ReplaceAll(string(text), "/", `\/`))
	}
	for _, status := range []int{200, 400, 404} {
		f := serve(t, top, `path: "/t/${S}", paging: {link: next}, errors: [{status: 404, then: skip}]`, func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"data":[{"id":1,%s:[%[1]s]}],"message":%[1]s}`, echo(r))
		})
		outcome, err := f.read(source.Segment{})
		_, shown, _ := f.client.First(t.Context(), f.task, source.Segment{})
		all := fmt.Sprint(err, outcome, shown, string(f.client.Describe(f.task).Params), f.client.Describe(f.task).Path)
		for _, p := range f.pages {
			equal(t, "the page is JSON", json.Valid(p.Body), true)
			all += string(p.Body) + p.Endpoint
		}
		if strings.Contains(all, "CANARY") || strings.Contains(all, basic("me", "CAN")) {
			t.Errorf("status %d shows a secret: %s", status, all)
		}
	}
}

func TestScrubbingLeavesCursorsWorking(t *testing.T) {
	f := serve(t, "auth: {bearer: CANARY-5f2d91}", "paging: {cursor: c, next: next}", script(data("1", `"next":"CANARY-5f2d91.2"`), data("2")))
	f.mustRead(source.Segment{})
	equal(t, "requests", f.asked(), "/t /t?c=CANARY-5f2d91.2")
	equal(t, "page", string(f.pages[0].Body), data("1", `"next":"[secret].2"`))
}

func TestScrubbingPages(t *testing.T) {
	for _, c := range []struct{ secret, body, want string }{
		{"admin", `{"admin":"admin", "role":"the admin"}`, ""},
		{"1", `{"id":1,"n":"1","p":1.10}`, ""},
		{"password", `{"password_set":true,"step":"reset password"}`, ""},
		{"12345678", `{"id":12345678,"phone":"13812345678"}`, ""},
		{"null", `{"token":null}`, ""},
		{"nabc-1234", `["\nabc-1234"]`, ""},
		{`a1","b`, `["a1","b"]`, ""},
		{"admin", `{"password":"admin","u":"/x?token=admin&a=admin"}`, `{"password":"[secret]","u":"/x?token=[secret]&a=admin"}`},
		{"1234", `{"apiKey":1234,"id":1234}`, `{"apiKey":"[secret]","id":1234}`},
		{"s3cret", `["s3cret", "xs3cret", "a%3Ds3cret"]`, `["[secret]", "xs3cret", "a%3D[secret]"]`},
		{"123456789012345", `[123456789012345,9123456789012345]`, `["[secret]",9123456789012345]`},
		{"密码密码密码", `["\u5bc6\u7801密码密码"]`, `["[secret]"]`},
		{"long-enough", "\xef\xbb\xbf{ \"xlong\\u002denoughx\" : 1.50 }", "\xef\xbb\xbf{ \"x[secret]x\" : 1.50 }"},
	} {
		got := newScrubber([]string{c.secret}).body([]byte(c.body), parsed(c.body))
		equal(t, c.secret, string(got), cmp.Or(c.want, c.body))
	}
}

func TestScrubbingMessages(t *testing.T) {
	s := newScrubber([]string{"admin", "1", "secret", ""})
	once := s.text("page 1: admin is no administrator, secret, key=1")
	equal(t, "message", once, "page 1: [secret] is no administrator, [secret], key=[secret]")
	equal(t, "scrubbed twice", s.text(once), once)
}

func TestASecretIsNotCutInTwo(t *testing.T) {
	f := serve(t, "auth: {bearer: CANARY-5f2d91}", "", script("400 "+strings.Repeat("x", 192)+" CANARY-5f2d91"))
	_, err := f.read(source.Segment{})
	says(t, "error", message(err), "x [secret…")
}

func FuzzScrubbedPagesStayJSON(f *testing.F) {
	f.Add(`a"b\`, `{"a\"b\\":["a\"b\\",1]}`)
	f.Add("1", `{"key":1}`)
	f.Fuzz(func(t *testing.T, secret, body string) {
		doc, err := document.Parse([]byte(body))
		if err != nil {
			return
		}
		scrubbed := newScrubber([]string{secret}).body([]byte(body), doc)
		if _, err := document.Parse(scrubbed); err != nil {
			t.Errorf("%s became %s: %v", body, scrubbed, err)
		}
	})
}
