package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/testbed"
)

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "SLUICE_") {
			_ = os.Unsetenv(name)
		}
	}
	testbed.Main(m)
}

// desk is a user's folder, with an API whose answers the test sets.
type desk struct {
	*testing.T
	api    *httptest.Server
	routes sync.Map // of http.HandlerFunc, by path
}

// bareDesk has no servers but the API.
func bareDesk(t *testing.T) *desk {
	t.Chdir(t.TempDir())
	d := &desk{T: t}
	d.api = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if route, ok := d.routes.Load(r.URL.Path); ok {
			route.(http.HandlerFunc)(w, r)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(d.api.Close)
	return d
}

func newDesk(t *testing.T) *desk {
	t.Setenv("SLUICE_DB", testbed.Database(t))
	t.Setenv("SLUICE_NATS", testbed.NATS(t))
	return bareDesk(t)
}

func (d *desk) route(path string, handler http.HandlerFunc) { d.routes.Store(path, handler) }

func (d *desk) answer(path, body string) {
	d.route(path, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
}

// stall makes /t hang until its client leaves. The channel closes at the first request.
func (d *desk) stall() <-chan struct{} {
	asked := make(chan struct{})
	once := sync.OnceFunc(func() { close(asked) })
	d.route("/t", func(_ http.ResponseWriter, r *http.Request) {
		once()
		<-r.Context().Done()
	})
	return asked
}

// numbered is a list of records with the ids 1 to n.
func numbered(n int) string {
	records := make([]string, n)
	for i := range records {
		records[i] = fmt.Sprintf(`{"id":%d}`, i+1)
	}
	return "[" + strings.Join(records, ",") + "]"
}

// shop writes shop.yaml, with a line for each task.
func (d *desk) shop(tasks ...string) {
	d.write("shop.yaml", "url: "+d.api.URL+"\ntimezone: Asia/Shanghai\ntasks:\n  "+strings.Join(tasks, "\n  ")+"\n")
}

func (d *desk) write(name, content string) {
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		d.Fatal(err)
	}
}

// outcome is what a command did.
type outcome struct {
	t              *testing.T
	args           []string
	status         int
	stdout, stderr string
}

func (d *desk) try(ctx context.Context, stdin string, args ...string) outcome {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var stdout, stderr bytes.Buffer
	status := execute(ctx, args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{d.T, args, status, stdout.String(), stderr.String()}
}

// sluice runs a command, which must end with that status.
func (d *desk) sluice(status int, args ...string) outcome {
	d.Helper()
	return d.try(d.Context(), "", args...).exits(status)
}

// start runs a command in the background. interrupt is Ctrl-C; wait returns once the command has ended.
func (d *desk) start(args ...string) (interrupt func(), wait func() outcome) {
	ctx, interrupt := context.WithCancel(d.Context())
	ended := make(chan outcome, 1)
	go func() { ended <- d.try(ctx, "", args...) }()
	wait = sync.OnceValue(func() outcome { return <-ended })
	d.Cleanup(func() { wait() })
	return interrupt, wait
}

func (d *desk) await(signal <-chan struct{}) {
	d.Helper()
	select {
	case <-signal:
	case <-time.After(time.Minute):
		d.Fatal("the signal never came")
	}
}

// until repeats a command until it prints a text.
func (d *desk) until(text string, args ...string) {
	d.Helper()
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if o := d.sluice(0, args...); strings.Contains(o.stdout, text) {
			return
		} else if time.Since(began) > time.Minute {
			d.Fatalf("%q never came: %v", text, o)
		}
	}
}

// expect compares a query's rows, as CSV.
func (d *desk) expect(query string, rows ...string) {
	d.Helper()
	_, got, _ := strings.Cut(d.sluice(0, "sql", "--csv", query).stdout, "\n")
	if want := strings.Join(rows, "\n") + "\n"; got != want {
		d.Errorf("%s:\ngot  %q\nwant %q", query, got, want)
	}
}

func (o outcome) String() string {
	return fmt.Sprintf("sluice %s\nstdout:\n%sstderr:\n%s", strings.Join(o.args, " "), o.stdout, o.stderr)
}

func (o outcome) exits(status int) outcome {
	o.t.Helper()
	if o.status != status {
		o.t.Fatalf("exit status %d, want %d: %v", o.status, status, o)
	}
	return o
}

// prints checks stdout, and says checks stderr. Both take any run of spaces for one.
func (o outcome) prints(texts ...string) outcome { o.t.Helper(); return o.has(o.stdout, texts) }
func (o outcome) says(texts ...string) outcome   { o.t.Helper(); return o.has(o.stderr, texts) }

func (o outcome) has(stream string, texts []string) outcome {
	o.t.Helper()
	stream = strings.Join(strings.FieldsFunc(stream, func(r rune) bool { return r == ' ' }), " ")
	for _, text := range texts {
		if !strings.Contains(stream, text) {
			o.t.Errorf("no %q in: %v", text, o)
		}
	}
	return o
}

func (o outcome) omits(texts ...string) outcome {
	o.t.Helper()
	for _, text := range texts {
		if strings.Contains(o.stdout+o.stderr, text) {
			o.t.Errorf("%q shows in: %v", text, o)
		}
	}
	return o
}

// decoded reads stdout, which must be exactly one JSON document.
func decoded[T any](o outcome) (document T) {
	o.t.Helper()
	if err := json.Unmarshal([]byte(o.stdout), &document); err != nil {
		o.t.Fatalf("%v: %v", err, o)
	}
	return document
}

func (o outcome) runs() []store.Report {
	o.t.Helper()
	return decoded[struct{ Runs []store.Report }](o).Runs
}

func TestBadUsageExitsWith2AndStartsNothing(t *testing.T) {
	d := bareDesk(t)
	d.shop("t: {path: /t}")
	d.write("typo.yaml", "url: "+d.api.URL+"\ntasks:\n  t:\n    path: /t\n    konflict: update\n")
	for line, want := range map[string]string{
		"stauts":                                "Did you mean this?\n status",
		"run":                                   "Usage: sluice run FILE",
		"run shop.yaml --frm 1":                 "unknown flag: --frm",
		"run nowhere.yaml --json":               "nowhere.yaml",
		"run typo.yaml":                         "typo.yaml:5",
		"run shop.yaml u":                       `no task matches "u"`,
		"run shop.yaml --from yesterday":        `--from: "yesterday" is not a time`,
		"run shop.yaml --from=":                 "--from is empty",
		"run shop.yaml --db=":                   "--db is empty",
		"run shop.yaml --db nonsense --json":    "not a PostgreSQL URL",
		"run shop.yaml --conflict merge":        "--conflict",
		"run shop.yaml --workers 0":             "from 1 to",
		"run shop.yaml --keep soon":             "--keep",
		"run shop.yaml --log-format xml":        "text or json",
		"replay shop.yaml":                      "exactly one of",
		"replay shop.yaml --all --run 1":        "exactly one of",
		"replay shop.yaml --all --to 2025-1-1":  "exactly one of",
		"trigger shop --all":                    "Add --replay",
		"trigger shop --replay --all --restart": "Leave out --restart",
		"serve shop.yaml shop.yaml":             `both the pipeline "shop"`,
		"validate shop.yaml typo.yaml":          "conflict",
		"approve seven":                         "not the number of a run",
		"cursor shop t --clear --from-table":    "clear",
		"cursor shop.yaml t":                    "has no cursor",
		"status --runs 0":                       "--runs",
		"rejects --limit 0":                     "--limit",
		"sql -":                                 "empty",
		"sql --csv --json 1":                    "csv",

		"run shop.yaml --from 2025-01-02 --to 2025-01-02": "is not before",
	} {
		if o := d.sluice(2, strings.Fields(line)...).says(want); o.stdout != "" {
			t.Errorf("printed a result: %v", o)
		}
	}
	if _, err := os.Stat(".sluice"); err == nil {
		t.Error("a data folder was made")
	}
}

func TestLookingMakesNoDatabase(t *testing.T) {
	d := bareDesk(t)
	for _, line := range []string{"status", "rejects", "sql table", "cursor shop t", "approve 1", "cancel 1", "trigger shop"} {
		d.sluice(1, strings.Fields(line)...).says("there is no database in /", ".sluice")
	}
	if _, err := os.Stat(".sluice"); err == nil {
		t.Error("a data folder was made")
	}
}

func TestAWrongDatabaseFailsFastAndHidesThePassword(t *testing.T) {
	d := newDesk(t)
	d.shop("t: {path: /t}")
	wrong, err := url.Parse(os.Getenv("SLUICE_DB"))
	if err != nil {
		t.Fatal(err)
	}
	wrong.User = url.UserPassword(wrong.User.Username(), "hunter2")
	o := d.sluice(1, "run", "shop.yaml", "--json", "--db", wrong.String()).says("refused the password").omits("hunter2")
	if runs := o.runs(); runs == nil || len(runs) > 0 || strings.Count(o.stderr, "\n") != 1 {
		t.Errorf("want an empty list and one line: %v", o)
	}
}

func TestValidateVersionAndCompletion(t *testing.T) {
	d := bareDesk(t)
	d.shop("orders: {path: /a}", "order_lines: {path: /b}", "members: {path: /c}")
	d.sluice(0, "validate", "shop.yaml").prints("shop.yaml is valid", "3 tasks")
	d.sluice(0, "version").prints("sluice ", " go1.")
	d.sluice(0, "completion", "bash").prints("__start_sluice")
	d.sluice(0, "__complete", "run", "shop.yaml", "orders", "ord").prints("order_lines\n").omits("orders\n", "members")
	d.sluice(0, "__complete", "run", "").prints("yaml\n")
}

func TestEveryCommandHasExamplesAndIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	root := newRoot(newApp(new(bytes.Buffer), new(bytes.Buffer)))
	for _, cmd := range root.Commands() {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.Name())
		}
		wanted := []string{"`" + cmd.CommandPath()}
		for _, flags := range []*pflag.FlagSet{cmd.Flags(), root.PersistentFlags()} {
			flags.VisitAll(func(flag *pflag.Flag) { wanted = append(wanted, "--"+flag.Name) })
		}
		for _, text := range wanted {
			if !bytes.Contains(manual, []byte(text)) {
				t.Errorf("docs/commands.md lacks %s, of %s", text, cmd.Name())
			}
		}
	}
}
