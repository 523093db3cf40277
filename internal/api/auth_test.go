package api

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/source"
)

const (
	clientAuth  = "auth: {oauth2: {token_url: " + sourceURL + "/token, client_id: me, client_secret: hush-hush, scopes: [a, b]}}"
	refreshAuth = "auth: {oauth2: {token_url: " + sourceURL + "/token, client_id: me, refresh_token: refresh-0}}"
	loginAuth   = "auth: {login: {path: /token, params: {user: me, password: hush-hush}, token: access_token, expires: expires_in}}"
)

// issuer is a source that takes only its latest access token, and each refresh
// token once. A token lasts for life, and is said to last for stated.
type issuer struct {
	life, stated time.Duration
	list         http.HandlerFunc

	mu              sync.Mutex
	issued, refused int
	until           time.Time
}

func (s *issuer) serve(w http.ResponseWriter, r *http.Request) {
	if s.admit(w, r) {
		s.list(w, r)
	}
}

func (s *issuer) admit(w http.ResponseWriter, r *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch refresh := r.PostFormValue("refresh_token"); {
	case r.URL.Path == "/token" && refresh != "" && refresh != fmt.Sprint("refresh-", s.issued):
		script(`400 {"error":"invalid_grant","error_description":"`+refresh+` is spent"}`)(w, r)
	case r.URL.Path == "/token":
		s.issued++
		s.until = time.Now().Add(s.life)
		fmt.Fprintf(w, `{"access_token":"access-%d","refresh_token":"refresh-%[1]d","expires_in":%d}`, s.issued, int(s.stated.Seconds()))
	case r.Header.Get("Authorization") != fmt.Sprint("Bearer access-", s.issued) || time.Now().After(s.until):
		s.refused++
		w.WriteHeader(http.StatusUnauthorized)
	default:
		return true
	}
	return false
}

func TestStaticCredentials(t *testing.T) {
	for auth, want := range map[string]string{
		"bearer: tok":                                "Bearer tok /t",
		"basic: {user: me, password: pw}":            "Basic bWU6cHc= /t",
		"header: {Authorization: 'token t1'}":        "token t1 /t",
		"bearer: tok, query: {b: 'x&y', a: '{now}'}": "Bearer tok /t?a=%7Bnow%7D&b=x%26y",
	} {
		f := serve(t, "auth: {"+auth+"}", "", script(data("1")))
		f.mustRead(source.Segment{})
		equal(t, auth, f.sent()[0].Header.Get("Authorization")+" "+f.asked(), want)
	}
}

func TestTokensAreRenewedOnTheWay(t *testing.T) {
	for name, auth := range map[string]string{"client credentials": clientAuth, "refresh token": refreshAuth, "login": loginAuth} {
		bubble(t, name+" before expiry", func(t *testing.T) {
			s := &issuer{life: 20 * time.Second, stated: 20 * time.Second, list: numbered(40, 1, time.Second)}
			f := serve(t, auth, "paging: {page: page}", s.serve)
			f.mustRead(source.Segment{})
			equal(t, "ids", f.ids(), span(0, 40))
			equal(t, "tokens", s.issued, 3)
			equal(t, "refusals", s.refused, 0)
		})
		bubble(t, name+" once for all that get a 401", func(t *testing.T) {
			s := &issuer{life: 3500 * time.Millisecond, stated: time.Hour, list: numbered(40, 1, time.Second)}
			f := serve(t, auth, "paging: {page: page, total: total}, concurrency: 8", s.serve)
			f.mustRead(source.Segment{})
			equal(t, "ids", f.ids(), span(0, 40))
			equal(t, "tokens", s.issued, 2)
		})
		bubble(t, name+" only once", func(t *testing.T) {
			s := &issuer{life: -1, stated: time.Hour}
			_, err := serve(t, auth, "", s.serve).read(source.Segment{})
			says(t, "error", message(err), "401 Unauthorized. Check auth")
			equal(t, "tokens", s.issued, 2)
		})
	}
}

func TestARuleLogsInAgain(t *testing.T) {
	f := serve(t, "auth: {login: {path: /in, params: {user: me}, token: data.t, send: {query: {sid: '{token}'}}}}",
		"errors: [{body: {code: 401}, then: login}]",
		script(`{"data":{"t":"first-token"}}`, `{"code":401}`, `{"data":{"t":"second/token"}}`, data("1", `"echo":"second\/token"`)))
	f.mustRead(source.Segment{})
	equal(t, "requests", f.asked(), "/in /t?sid=first-token /in /t?sid=second%2Ftoken")
	equal(t, "login", f.sent()[0].body, `{"user":"me"}`)
	equal(t, "page", string(f.pages[0].Body), data("1", `"echo":"[secret]"`))
}

func TestAFailedLogin(t *testing.T) {
	for _, c := range []struct{ auth, reply, err string }{
		{loginAuth, `401 {"message":"hush-hush is wrong"}`, `log in: POST /token answered 401 Unauthorized ("[secret] is wrong"). Check auth`},
		{loginAuth, `{"msg":"locked"}`, `the reply has no access_token ("locked")`},
		{loginAuth, "503 ", "after 3 tries"},
		{clientAuth, `400 {"error":"invalid_client"}`, `("invalid_client"). Check auth, and token_url`},
		{clientAuth, "503 ", "after 3 tries"},
	} {
		_, err := serve(t, c.auth, "", script(c.reply)).read(source.Segment{})
		says(t, c.reply, message(err), c.err)
	}
}

func TestExpiry(t *testing.T) {
	now := time.Unix(1700000000, 0)
	for _, text := range []string{"60", "1700000060", "1700000060000", "2023-11-14T22:14:20Z"} {
		equal(t, text, expiry(text, now).Sub(now), time.Minute)
	}
	equal(t, "no expiry", newToken("t", expiry("", now)).stale(), false)
}

// safe stands in for the fetchers' table of sealed tokens.
type safe struct {
	sealed map[string][]byte
	// lose is how many of the next writes fail.
	lose int
}

func (s *safe) rotate(_ context.Context, id string, change func([]byte) ([]byte, error)) error {
	sealed, err := change(s.sealed[id])
	if err != nil {
		return err
	}
	if s.lose--; s.lose >= 0 {
		return errors.New("the connection is lost")
	}
	s.sealed[id] = sealed
	return nil
}

func TestFetchersShareARotatedRefreshToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &issuer{life: time.Hour, stated: time.Hour, list: script(data("1"))}
		store := &safe{sealed: map[string][]byte{}, lose: 1}
		a := load(t, sourceURL, refreshAuth, "", Shared{Rotate: store.rotate}).connect(s.serve)
		b := load(t, sourceURL, refreshAuth, "", Shared{Rotate: store.rotate}).connect(s.serve)
		for _, f := range []*fixture{a, b, a, b} {
			f.mustRead(source.Segment{})
		}
		equal(t, "tokens, one of them not stored", s.issued, 5)
		equal(t, "rows", len(store.sealed), 1)
		for id, sealed := range store.sealed {
			equal(t, "a token is in the clear", strings.Contains(id, "refresh") || bytes.Contains(sealed, []byte("refresh")), false)
			other, err := newVault(&pipeline.OAuth2{ClientID: "me", RefreshToken: "another"})
			says(t, "error", message(err), "")
			equal(t, "what other secrets open", other.open(sealed), "")
			equal(t, "other secrets share the row", other.id == id, false)
		}

		_, err := serve(t, refreshAuth, "", s.serve).read(source.Segment{})
		says(t, "without the database", message(err), `("[secret] is spent")`)
	})
}
