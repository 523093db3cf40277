package faults

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/minio/minlz"
	"github.com/nats-io/nats.go"

	"github.com/sluice/sluice/e2e/rig"
)

const (
	// Every secret starts with mark, which no encoding of text but base64 and hex would alter.
	mark = "Zq7hushy"
	// canary is no secret. It travels beside them, to show that the search reaches where they would be.
	canary = "Yv3canary"
)

// secret ends in characters that URLs and JSON escape.
func secret(name string) string { return mark + name + "+/=&<9" }

// credentials are the ways to give a secret. ${NAME} is secret(NAME), and URL the source's.
var credentials = map[string]string{
	"bearer":  `auth: {bearer: "${BEARER}"}`,
	"file":    `auth: {bearer: "${file:token.txt}"}`,
	"basic":   `auth: {basic: {user: clerk, password: "${BASIC}"}}`,
	"key":     `auth: {basic: {user: "${KEY}"}}`,
	"header":  `auth: {header: {X-Pass: "${HEADER}"}}`,
	"query":   `auth: {query: {pass: "${QUERY}"}}`,
	"client":  `auth: {oauth2: {token_url: "URL/token", client_id: shop, client_secret: "${CLIENT}"}}`,
	"refresh": `auth: {oauth2: {token_url: "URL/token", client_id: shop, client_secret: "${CLIENT}", refresh_token: "${REFRESH}"}}`,
	"login":   `auth: {login: {path: /token, params: {user: clerk, password: "${LOGIN}"}, token: access_token, send: {query: {ticket: "{token}"}}}}`,
	"cookie":  `headers: {Cookie: "${COOKIE}"}`,
	"named":   `query: {api_key: "${NAMED}"}`,
	"marked":  `method: POST, body: {shop: "${MARKED:secret}"}`,

	"client_denied": `auth: {oauth2: {token_url: "URL/denied", client_id: shop, client_secret: "${CLIENT}"}}`,
	"login_denied":  `auth: {login: {path: /denied, params: {password: "${LOGIN}"}, token: access_token}}`,
}

var variables = []string{"BEARER", "BASIC", "KEY", "HEADER", "QUERY", "CLIENT", "REFRESH", "LOGIN", "COOKIE", "NAMED", "MARKED"}

// answers are the ways in which the source repeats a request.
var answers = []string{"records", "denied", "busy", "garbled", "unhappy", "dropped"}

func TestGuarantee10_SecretsStayInTheFetcher(t *testing.T) {
	t.Parallel()
	source := newParrot(t)
	f := newFleet(t, source.pipeline())
	f.write("token.txt", secret("FILE")+"\n")
	f.Env = append(f.Env, "SLUICE_LOG_LEVEL=debug")
	for _, name := range variables {
		f.Env = append(f.Env, name+"="+secret(name))
	}
	messages := wiretap(f)
	f.start(programs...)

	triggered := f.Sluice(t, "trigger", "shop", "--wait", "--json")
	must(t, triggered.Expect(1))
	runs, err := triggered.Runs()
	must(t, err)
	for _, run := range runs {
		loads := strings.HasSuffix(run.Task, "_records") && !strings.Contains(run.Task, "denied")
		if c := run.Counts; loads != (run.Status == "succeeded" && c.Inserted == 2 && c.Rejected == 2) {
			t.Errorf("%s did not go as planned: %+v", run.Task, run)
		}
	}
	for _, name := range append(variables, "FILE", "ACCESS") {
		if !strings.Contains(source.heard.String(), mark+name) {
			t.Errorf("the source never got the secret %s", name)
		}
	}

	search(t, "the output of trigger", triggered.Stdout+triggered.Stderr, true)
	search(t, "NATS messages", messages(), true)
	search(t, "the database", f.dump(), true)
	for _, command := range [][]string{{"status"}, {"status", "--json"}, {"rejects"}, {"rejects", "--json"}} {
		result := f.Sluice(t, command...)
		search(t, "the output of "+result.Command.String(), result.Stdout+result.Stderr, command[len(command)-1] == "--json")
	}
	for _, s := range f.services {
		metrics, err := rig.Get(s.address, "/metrics")
		must(t, err)
		search(t, "the metrics of "+s.name, metrics, false)
		must(t, s.Stop())
		search(t, "the log of "+s.name, s.Log(), s.program == "fetcher")
	}
}

// search fails the test if a text holds a secret in any form, or lacks a canary that it should have.
func search(t *testing.T, place, text string, hasCanary bool) {
	t.Helper()
	forms := []string{mark, hex.EncodeToString([]byte(mark))}
	for shift := range 3 { // base64 depends on where the text starts
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(mark[shift:]))[:4*((len(mark)-shift)/3)])
	}
	for _, form := range forms {
		if at := strings.Index(text, form); at >= 0 {
			t.Errorf("a secret is in %s: %q", place, text[max(0, at-200):min(len(text), at+80)])
		}
	}
	if hasCanary && !strings.Contains(text, canary) {
		t.Errorf("the source's echo is not in %s, so the search proves nothing", place)
	}
}

// dump returns every row of every table.
func (f *fleet) dump() string {
	var all []string
	for _, row := range f.rows(`select format('%I.%I', schemaname, tablename) name from pg_tables where schemaname in ('public', 'sluice')`) {
		var table struct{ Name string }
		must(f.t, json.Unmarshal([]byte(row), &table))
		all = append(all, f.rows("select * from "+table.Name)...)
	}
	return strings.Join(all, "\n")
}

// wiretap returns a function that gives all that has been published so far, decompressed.
func wiretap(f *fleet) func() string {
	conn, err := nats.Connect(f.natsURL)
	must(f.t, err)
	f.t.Cleanup(conn.Close)
	messages := make(chan *nats.Msg, 1<<17)
	subscription, err := conn.ChanSubscribe(">", messages)
	must(f.t, err)
	must(f.t, conn.Flush())
	return func() string {
		must(f.t, conn.Flush())
		if dropped, _ := subscription.Dropped(); dropped > 0 {
			f.t.Fatalf("missed %d messages", dropped)
		}
		var all strings.Builder
		for range len(messages) {
			message := <-messages
			body := message.Data
			if message.Header.Get("Sluice-Format") != "" {
				body = decompressed(f.t, body)
			}
			fmt.Fprintf(&all, "%s %v %s\n", message.Subject, message.Header, body)
		}
		return all.String()
	}
}

// decompressed returns a message's blocks: its own, and that of any page which it encloses.
func decompressed(t *testing.T, body []byte) (plain []byte) {
	for len(body) > 0 {
		end := 4 + binary.BigEndian.Uint32(body)
		block, err := minlz.Decode(nil, body[4:end])
		must(t, err)
		plain, body = append(plain, block...), body[end:]
	}
	return plain
}

// parrot is a source that repeats each request in its answer.
type parrot struct {
	*httptest.Server
	mu     sync.Mutex
	heard  strings.Builder
	tokens int
}

func newParrot(t *testing.T) *parrot {
	p := &parrot{}
	p.Server = httptest.NewServer(p)
	t.Cleanup(p.Close)
	return p
}

func (p *parrot) pipeline() string {
	file := "url: URL\ndefaults: {records: list, ok: {error: null}, paging: {link: next}, retry: {attempts: 2, delay: 1ms}}\ntasks:\n"
	for name, keys := range credentials {
		for _, answer := range answers {
			file += fmt.Sprintf("  %s_%s: {path: /%[2]s, %s}\n", name, answer, keys)
		}
	}
	return strings.ReplaceAll(file, "URL", p.URL)
}

// echo has the request as it came, and as a server reads it. The secrets come first, where a shortened error keeps them.
func (p *parrot) echo(r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	user, password, _ := r.BasicAuth()
	encoded := r.URL.RawQuery
	if r.Header.Get("Content-Type") == "application/x-www-form-urlencoded" {
		encoded += " " + string(body)
	}
	decoded, _ := url.QueryUnescape(encoded)
	echo := strings.Join(strings.Fields(strings.Join([]string{
		canary, r.Header.Get("Authorization"), r.Header.Get("X-Pass"), r.Header.Get("Cookie"), r.URL.RawQuery, user, password, string(body), decoded,
	}, " ")), " ")
	p.mu.Lock()
	defer p.mu.Unlock()
	p.heard.WriteString(echo)
	return echo
}

func (p *parrot) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	echo := p.echo(r)
	quoted, _ := json.Marshal(echo)
	w.Header().Set("Content-Type", "application/json")
	switch r.URL.Path {
	case "/token":
		p.mu.Lock()
		defer p.mu.Unlock()
		p.tokens++
		fmt.Fprintf(w, `{"access_token":%q,"refresh_token":%q,"token_type":"bearer","expires_in":3600}`,
			secret(fmt.Sprint("ACCESS", p.tokens)), secret(fmt.Sprint("ROTATED", p.tokens)))
	case "/records":
		query, id, next := r.URL.Query(), 2, []byte("null")
		if !query.Has("second") {
			query.Set("second", "1")
			id = 1
			next, _ = json.Marshal("/records?" + query.Encode())
		}
		fmt.Fprintf(w, `{"list":[{"id":%d,"echo":%s,%[2]s:1},{"keyless":%[2]s}],"next":%s}`, id, quoted, next)
	case "/denied":
		http.Error(w, fmt.Sprintf(`{"error":%s}`, quoted), http.StatusForbidden)
	case "/busy":
		http.Error(w, echo, http.StatusServiceUnavailable)
	case "/garbled":
		fmt.Fprintf(w, "<html>%s", echo)
	case "/unhappy":
		fmt.Fprintf(w, `{"error":%s}`, quoted)
	default:
		panic(http.ErrAbortHandler)
	}
}
