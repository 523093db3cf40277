package console

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/dataset"
)

const fullToken, readToken = "the-operators-token", "the-readers-own-token"

var (
	bothTokens = tokens{operator: fullToken, reader: readToken}
	everywhere = netip.MustParseAddrPort("[::]:8080")
)

// gated is a console with no servers behind it. It listens on nothing: the address is only what it is told.
func gated(t *testing.T, address netip.AddrPort, with tokens) *Console {
	c := newConsole(address, with, slog.New(slog.DiscardHandler))
	c.life, c.datasets = t.Context(), new(dataset.Catalog)
	c.Declare(nil)
	close(c.opened)
	return c
}

// call takes headers as names and values in turn.
func call(t *testing.T, c *Console, method, target, form string, headers ...string) reply {
	request := httptest.NewRequest(method, target, strings.NewReader(form))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	recorded := httptest.NewRecorder()
	c.ServeHTTP(recorded, request)
	return reply{t, method + " " + target, recorded.Code, recorded.Header(), recorded.Body.String(), recorded.Header().Get("Location")}
}

// everyRoute gives the method and an example path of each page and each operation.
func everyRoute(c *Console) (routes [][2]string) {
	for _, pattern := range c.patterns {
		method, path, ok := strings.Cut(pattern, " ")
		if !ok {
			method, path = "GET", pattern+"nowhere"
		}
		routes = append(routes, [2]string{method, wildcard.ReplaceAllString(strings.TrimSuffix(path, "{$}"), "1")})
	}
	return routes
}

func TestOffLoopbackEveryRouteNeedsAToken(t *testing.T) {
	for _, c := range []*Console{gated(t, everywhere, bothTokens), gated(t, loopback, bothTokens), gated(t, loopback, tokens{reader: readToken})} {
		for _, route := range everyRoute(c) {
			target := "http://localhost" + route[1]
			for _, header := range []string{"", "Bearer ", "Bearer " + fullToken + "x", "Basic " + fullToken} {
				if r := call(t, c, route[0], target, "", "Authorization", header).is(401); r.header.Get("WWW-Authenticate") == "" {
					t.Errorf("%s names no scheme", r.asked)
				}
			}
			call(t, c, route[0], target+"?token="+fullToken, "").is(401)
		}
	}
}

func TestOffLoopbackWithNoTokenTheConsoleIsClosed(t *testing.T) {
	c := gated(t, everywhere, nil)
	for _, route := range append(everyRoute(c), [2]string{"POST", "/sign-in"}) {
		call(t, c, route[0], "http://localhost"+route[1], "", "Authorization", "Bearer ").is(403).has(consoleVariable)
	}
	call(t, c, "GET", "/static/base.css", "").is(200) // the page that says so needs it
}

func TestTheDatasetsTokenReadsDatasetsAndNothingElse(t *testing.T) {
	c := gated(t, everywhere, bothTokens)
	for _, route := range everyRoute(c) {
		r := call(t, c, route[0], route[1], "", "Authorization", "bearer "+readToken)
		switch path := strings.TrimPrefix(route[1], apiRoot); {
		case path == "/datasets" || path == "/openapi.json":
			r.is(200).lacks(`>Tasks<`)
		case strings.HasPrefix(path, "/datasets/") || strings.HasSuffix(path, "/nowhere"):
			r.is(404)
		case path == "/":
			if r.is(303); r.landed != "/datasets" {
				t.Errorf("/ leads to %s", r.landed)
			}
		default:
			r.is(403).has("only reads datasets")
		}
	}
}

func TestNoActionComesFromAnotherSite(t *testing.T) {
	for _, c := range []*Console{gated(t, loopback, nil), gated(t, everywhere, bothTokens)} {
		cookie := sessionCookie + "=" + session(fullToken, time.Now().Add(time.Hour))
		for _, route := range append(everyRoute(c), [2]string{"POST", "/sign-in"}, [2]string{"POST", "/sign-out"}) {
			if route[0] == "GET" {
				continue
			}
			for _, header := range [][2]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://localhost:1"}, {"Origin", "null"}} {
				call(t, c, route[0], "http://localhost:8650"+route[1], "", header[0], header[1], "Cookie", cookie).is(403).has("another site")
			}
		}
	}
}

func TestWithNoTokenOnlyLocalNamesAreAnswered(t *testing.T) {
	c := gated(t, loopback, nil)
	for name, status := range map[string]int{
		"localhost:8650": 200, "127.0.0.1:8650": 200, "[::1]:8650": 200, "LOCALHOST": 200,
		"rebound.example:8650": 403, "localhost.example": 403, "127.0.0.1.example": 403,
	} {
		call(t, c, "GET", "http://"+name+"/api/v1/datasets", "").is(status)
	}
}

func TestSigningInGivesASessionThatIsNotTheToken(t *testing.T) {
	c := gated(t, everywhere, bothTokens)
	call(t, c, "GET", "/datasets?a=1", "").is(401).has(`name="next" value="/datasets?a=1"`)
	if r := call(t, c, "POST", "/sign-in", "token=wrong").is(401).has("neither token"); r.header.Get("Set-Cookie") != "" {
		t.Error("a wrong token got a cookie")
	}

	r := call(t, c, "POST", "/sign-in", "token="+readToken+"&next=/datasets", "Origin", "https://example.com").is(303)
	cookie, err := http.ParseSetCookie(r.header.Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || !cookie.Secure || strings.Contains(cookie.Value, readToken) || r.landed != "/datasets" {
		t.Fatalf("the cookie is %v (%v), and leads to %s", cookie, err, r.landed)
	}
	sent := sessionCookie + "=" + cookie.Value
	call(t, c, "GET", "/datasets", "", "Cookie", sent).is(200).has("Sign out")
	call(t, c, "GET", "/runs/1", "", "Cookie", sent).is(403)
	call(t, gated(t, everywhere, bothTokens), "GET", "/datasets", "", "Cookie", sent).is(200)
	call(t, gated(t, everywhere, tokens{reader: readToken + "2"}), "GET", "/datasets", "", "Cookie", sent).is(401)
	call(t, c, "GET", "/datasets", "", "Cookie", sessionCookie+"=9"+cookie.Value).is(401)
	call(t, c, "GET", "/datasets", "", "Cookie", sessionCookie+"="+session(readToken, time.Now().Add(-time.Second))).is(401)
}

func TestSigningInLeadsToNoOtherSite(t *testing.T) {
	c := gated(t, everywhere, bothTokens)
	for _, next := range []string{"//other.example", `/\other.example`, "https://other.example", "/\t/other.example", `/a/../\other.example`, ""} {
		if r := call(t, c, "POST", "/sign-in", "token="+fullToken+"&next="+url.QueryEscape(next)).is(303); r.landed != "/" {
			t.Errorf("%q leads to %q", next, r.landed)
		}
	}
}

func TestTokensComeFromVariablesOrFiles(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(file, []byte(readToken+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv(datasetsVariable+"_FILE", file)
	for token, want := range map[string]string{fullToken: "", "hunter2": "16 to 512", "sixteen or more letters": "no space", readToken: "are the same"} {
		t.Setenv(consoleVariable, token)
		got, err := readTokens()
		if want == "" && (err != nil || got[operator] != fullToken || got[reader] != readToken) {
			t.Errorf("got %v, %v", got, err)
		}
		if want != "" && (err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), token)) {
			t.Errorf("%q: got %v, want %q", token, err, want)
		}
	}
}

func TestAConsoleThatIsNotOpenYetSaysSo(t *testing.T) {
	t.Parallel()
	call(t, newConsole(loopback, nil, slog.New(slog.DiscardHandler)), "GET", "http://localhost/", "").is(503).has("waits for PostgreSQL", `data-live="true"`)
}
