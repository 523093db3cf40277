package pipeline

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"
)

const head = "url: https://api.test\n"

// write puts a file into the test's working folder, which is a fresh one after inFolder.
func write(t *testing.T, name, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func inFolder(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
}

func load(t *testing.T, content string) *Pipeline {
	t.Helper()
	p, err := Load(write(t, "p.yaml", content))
	if err != nil {
		t.Fatalf("Load:\n%v", err)
	}
	return p
}

// oneTask is a file whose line 3 is a task t with these keys.
func oneTask(keys string) string { return head + "tasks:\n  t: {" + keys + "}\n" }

func loadTask(t *testing.T, keys string) *Task {
	t.Helper()
	return load(t, oneTask(keys)).Tasks[0]
}

// refuse checks that a file has exactly the problems that start as given.
func refuse(t *testing.T, content string, want ...string) {
	t.Helper()
	_, err := Load(write(t, "p.yaml", content))
	if err == nil {
		t.Errorf("loaded, want %q", want)
		return
	}
	got := strings.Split(err.Error(), "\n")
	matches := len(got) == len(want)
	for i := 0; matches && i < len(got); i++ {
		matches = strings.HasPrefix(got[i], want[i])
	}
	if !matches {
		t.Errorf("got:\n%v\nwant:\n%s", err, strings.Join(want, "\n"))
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestEveryProblemIsReportedAtOnce(t *testing.T) {
	inFolder(t)
	refuse(t, head+`timezone: Mars/Olympus
defaults:
  params: {id: "{each}"}
tasks:
  t:
    conflikt: update
  u:
    sync: windw
  v:
    timeout: 5
  w:
    for_each: {task: vv, column: id}
  x: {}
`,
		`p.yaml:2: timezone: unknown time zone "Mars/Olympus"`,
		`p.yaml:4: defaults.params.id: {each} needs for_each (for task v and 1 more)`,
		`p.yaml:7: tasks.t.conflikt: unknown key; did you mean "conflict"?`,
		`p.yaml:9: tasks.u.sync: unknown value "windw"; did you mean "window"?`,
		`p.yaml:11: tasks.v.timeout: "5" is not a duration`,
		`p.yaml:13: tasks.w.for_each.task: unknown task "vv"; did you mean "v"?`)
}

func TestFilesThatAreNoPipeline(t *testing.T) {
	inFolder(t)
	for content, want := range map[string]string{
		"":                                 "p.yaml:1: the file is empty",
		"# nothing\n":                      "p.yaml:1: the file is empty",
		"- a\n":                            "p.yaml:1: a pipeline file is a mapping",
		head:                               "p.yaml:1: the file needs the key tasks",
		head + "task: {t: {}}":             `p.yaml:2: task: unknown key; did you mean "tasks"?`,
		head + "tasks: {}":                 "p.yaml:2: tasks: needs at least one task",
		head + "tasks: [a]":                "p.yaml:2: tasks: must be a mapping",
		head + "tasks:\n  t:\n":            "p.yaml:3: tasks.t: the task is empty",
		head + "tasks:\n  t: {\n":          "p.yaml:3: not valid YAML",
		head + "name: caf\xe9\n":           "p.yaml:2: this line is not UTF-8",
		"tasks: {t: {}}":                   "p.yaml:1: tasks.t: needs a url",
		oneTask("") + "---\na: 1\n":        "p.yaml:5: a second YAML document",
		oneTask("") + "  t: {}\n":          "p.yaml:4: tasks.t: this key is already set on line 3",
		oneTask("") + "method: GET\n":      "p.yaml:4: method: this is a task's key",
		oneTask("") + "schema: sluice\n":   "p.yaml:4: schema: the schema sluice holds",
		oneTask("") + "name: !!str 1\n":    "p.yaml:4: name: YAML tags are not used",
		oneTask("") + "name: *nobody\n":    "p.yaml:4: name: this alias has no anchor",
		oneTask("") + "name: &a [*a]\n":    "p.yaml:4: name[0]: this alias has no anchor\np.yaml:4: name: must be",
		oneTask("") + "timezone: Local\n":  "p.yaml:4: timezone: unknown time zone",
		oneTask("params: {id: {each}}"):    `p.yaml:3: tasks.t.params.id: YAML reads {each} as a mapping; quote it: "{each}"`,
		oneTask("path: /a, 'path': /b"):    "p.yaml:3: tasks.t.path: this key is already set on line 3",
		oneTask("<<: 1"):                   "p.yaml:3: tasks.t.<<: << takes a mapping",
		head + "tasks:\n t:\n  path: {to}": `p.yaml:4: tasks.t.path: YAML reads {to} as a mapping`,
	} {
		refuse(t, content, strings.Split(want, "\n")...)
	}
}

func TestUnquotedBracesInAFlowMappingSayToQuote(t *testing.T) {
	inFolder(t)
	for _, keys := range []string{"path: /o/{each}, for_each: [1]", "auth: {bearer: ${TOKEN}}", "path: {each}/x"} {
		if _, err := Load(write(t, "p.yaml", oneTask(keys))); err == nil || !strings.Contains(err.Error(), "quote") {
			t.Errorf("%s: got %v, want advice to quote", keys, err)
		}
	}
}

func TestPastedTextGetsAHint(t *testing.T) {
	inFolder(t)
	for content, want := range map[string]string{
		head + "tasks:\n\tt: {}":    "indent with spaces",
		"name:\u00a0a\n" + head:     "no-break",
		"// a note\n" + oneTask(""): "a comment starts with #",
		"```yaml\n" + oneTask(""):   "remove the Markdown fence",
	} {
		if _, err := Load(write(t, "p.yaml", content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestValuesAreReadAsWritten(t *testing.T) {
	inFolder(t)
	task := load(t, head+`tasks:
  010:
    table: NO
    nulls: [NULL, "", 0.0, ~]
    method: POST
    body:
      zip: 010
      country: NO
      hex: 0x1F
      big: 18446744073709551616123
      price: 1.50
      exp: 1e3
      flag: true
      quoted: "7"
      day: 2025-01-01
      clock: 12:30
      null: null
      nested: {b: [1, <&>], a: {}}
      text: |
        one
        two
`).Tasks[0]
	same(t, []string{task.Name, task.Settings.GetTarget().GetTable()}, []string{"010", "NO"})
	same(t, task.Settings.GetShape().GetNulls(), []string{"NULL", "", "0.0", "~"})
	same(t, task.API.Body, []Param{
		{"zip", `"010"`}, {"country", `"NO"`}, {"hex", `"0x1F"`}, {"big", "18446744073709551616123"}, {"price", "1.50"},
		{"exp", "1e3"}, {"flag", "true"}, {"quoted", `"7"`}, {"day", `"2025-01-01"`}, {"clock", `"12:30"`}, {"null", "null"},
		{"nested", `{"b":[1,"<&>"],"a":{}}`}, {"text", `"one\ntwo\n"`},
	})
}

func TestColonsInAFlowMappingStayText(t *testing.T) {
	inFolder(t)
	task := loadTask(t, "params: {a: 2025-01-01 08:00:00, b: http://h:80/x, d: is:open}")
	same(t, task.API.Query, []Param{{"a", `"2025-01-01 08:00:00"`}, {"b", `"http://h:80/x"`}, {"d", `"is:open"`}})
	refuse(t, oneTask("params: {scopes: [read:org]}"), "p.yaml:3: tasks.t.params.scopes[0]: put a space after the colon of read:, or quote")
	refuse(t, oneTask("params: {id:7}"), "p.yaml:3: tasks.t.params: put a space after the colon of id:")
}

func TestAnyJSONStringSurvives(t *testing.T) {
	inFolder(t)
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune("  \t\n\r\"'\\/:#,-?&*!|>%@[]{}<=~au0é名😀\u00a0\u0085\u2028\ufeff\x01\x7f")
	for range 300 {
		runes := make([]rune, 1+random.IntN(6))
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		value := jsonString(string(runes))
		p := load(t, `{"url": "https://api.test", "tasks": {"t": {"params": {`+value+`: `+value+`}}}}`)
		same(t, p.Tasks[0].API.Query, []Param{{string(runes), value}})
	}
}

func TestOneFileHoweverItIsSaved(t *testing.T) {
	inFolder(t)
	plain := head + "tasks:\n  订单:\n    path: /a/b\n    params: {q: \"😀\\t\", n: [1, -2.5]}\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(plain)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want := load(t, plain).Tasks[0]
	for name, content := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"UTF-16":       string(wide),
		"markers":      "%YAML 1.2\n---\n" + plain + "...\n",
		"compact JSON": `{"url":"https://api.test","tasks":{"\u8ba2\u5355":{"path":"\/a\/b","params":{"q":"\ud83d\ude00\t","n":[1,-2.5],"x":null}}}}`,
		"JSON in tabs": "{\n\t\"url\": \"https://api.test\",\n\t\"tasks\": {\n\t\t\"订单\": {\n\t\t\t\"path\": \"/a/b\",\n" +
			"\t\t\t\"params\": {\"q\": \"😀\\t\", \"n\": [\n\t\t\t\t1,\n\t\t\t\t-2.5\n\t\t\t]}\n\t\t}\n\t}\n}",
	} {
		t.Run(name, func(t *testing.T) {
			got := load(t, content).Tasks[0]
			same(t, got.Settings, want.Settings)
			same(t, got.API, want.API)
		})
	}
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	inFolder(t)
	p := load(t, head+`tasks:
  a: &a {path: /a, timeout: 1s, params: &params {x: 1}}
  b: &b {timeout: 2s, concurrency: 2}
  c:
    path: /c
    <<: [*a, *b]
  d: {query: *params}
`)
	c := p.Tasks[2]
	same(t, fmt.Sprint(c.API.Path, " ", c.API.Timeout, c.Concurrency), "/c 1s 2")
	same(t, c.API.Query, []Param{{"x", "1"}})
	same(t, p.Tasks[3].API.Query, []Param{{"x", "1"}})
}

func TestLimits(t *testing.T) {
	inFolder(t)
	laughs := head + "tasks:\n t:\n  params:\n   a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 20; i++ {
		laughs += fmt.Sprintf("   a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	var many, indented strings.Builder
	for i := range maxTasks + 1 {
		fmt.Fprintf(&many, "  t%d: {}\n", i)
	}
	for i := range 100 {
		indented.WriteString(strings.Repeat(" ", i) + "a:\n")
	}
	for content, want := range map[string]string{
		laughs:                                      "past the limit of 64 MiB",
		strings.Repeat("# padding\n", 30000):        "larger than the limit of 256 KiB",
		"a: " + strings.Repeat("[", 10000):          "nest more than 32 deep",
		"a:\n" + strings.Repeat("- ", 10000):        "nest more than 32 deep",
		strings.Repeat("a:\n", maxKeys+1):           "more than 10000 keys",
		strings.Repeat("k", 256) + ": 1":            "longer than the limit of 255 bytes",
		indented.String():                           "nest more than 32 deep",
		head + "tasks:\n" + many.String():           "the limit is 1000",
		oneTask("") + "defaults:\n" + many.String(): "and 901 more problems",
	} {
		if _, err := Load(write(t, "p.yaml", content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.300v, want %q", err, want)
		}
	}
}

func TestATaskOverridesItsDefaults(t *testing.T) {
	inFolder(t)
	p := load(t, head+`schedule: "@daily"
defaults:
  params: {a: 1, b: 2, c: 3}
  headers: {Accept: text/json, X-Keep: 1}
  paging: {page: p, size: {limit: 5}}
  ok: {code: 0}
  time: {from_param: from, start: 2025-01-01}
  columns: {x: {type: text, required: true}, y: {type: int}, z: {}}
tasks:
  t:
    params: {d: 4, b: 9, c: null}
    headers: {accept: application/json}
    paging: {offset: skip}
    ok: null
    schedule: null
    sync: window
    time: {lookback: 1h}
    columns: {x: {type: uuid}, z: null}
`)
	task := p.Tasks[0]
	same(t, task.API.Query, []Param{{"a", "1"}, {"b", "9"}, {"d", "4"}})
	same(t, task.API.Headers, []Param{{"accept", `"application/json"`}, {"X-Keep", `"1"`}})
	same(t, task.API.Paging, Paging{Kind: PagingOffset, Param: "skip", First: 1, In: InQuery})
	same(t, task.API.OK, nil)
	same(t, task.Schedule, nil)
	same(t, fmt.Sprint(task.Time.FromParam, " ", task.Time.Lookback), "from 1h0m0s")
	var columns []string
	for _, c := range task.Settings.GetShape().GetColumns() {
		columns = append(columns, fmt.Sprintf("%s %s required=%t inherited=%t", c.GetName(), c.GetType(), c.GetRequired(), c.GetInherited()))
	}
	same(t, columns, []string{"x uuid required=false inherited=false", "y int required=false inherited=true"})
}

func TestExtends(t *testing.T) {
	inFolder(t)
	write(t, "shared/token", "hush-hush\n")
	write(t, "shared/base.yaml", head+`name: base
auth: {bearer: "${file:token}"}
defaults: {params: {site: "${OVERRIDDEN_SO_NEVER_READ}", v: 2}, timeout: 5s}
tasks:
  a: {path: /a, params: {x: 1}}
  b: {path: /b}
`)
	p := load(t, `extends: shared/base.yaml
defaults: {params: {site: 7}}
tasks:
  c: {path: /c}
  b: null
  a: {params: {y: 2}, timeout: null}
`)
	same(t, p.Name, "p")
	same(t, p.Inputs, []string{"p.yaml", "shared/base.yaml", "shared/token"})
	same(t, taskNames(p.Tasks), []string{"a", "c"})
	a := p.Tasks[0].API
	same(t, a.Query, []Param{{"site", "7"}, {"v", "2"}, {"x", "1"}, {"y", "2"}})
	same(t, a.Auth.Bearer, "hush-hush")
	same(t, []time.Duration{a.Timeout, p.Tasks[1].API.Timeout}, []time.Duration{time.Minute, 5 * time.Second})
}

func TestBadExtends(t *testing.T) {
	inFolder(t)
	write(t, "loop.yaml", "extends: ./p.yaml")
	write(t, "typo.yaml", oneTask("pth: /a"))
	for i := range 20 {
		write(t, fmt.Sprintf("%d.yaml", i), fmt.Sprintf("extends: %d.yaml", i+1))
	}
	refuse(t, "extends: loop.yaml", "loop.yaml:1: extends: the files extend each other: p.yaml → loop.yaml → p.yaml")
	refuse(t, "extends: typo.yaml", `typo.yaml:3: tasks.t.pth: unknown key; did you mean "path"?`)
	refuse(t, "extends: gone.yaml", "p.yaml:1: extends: read gone.yaml: no such file")
	refuse(t, "extends: 0.yaml", "7.yaml:1: extends: more than 8 files")
}

func FuzzLoad(f *testing.F) {
	f.Add(shop)
	f.Add(oneTask(`<<: &a {explode: {x: {columns: {a: {map: {1: ~}}}}}}, params: *a, auth: {login: {send: {header: {a: b}}}}`))
	f.Add(`{"url":"http://a:b@c","tasks":{"t":{"for_each":{"task":"t"},"deletes":{"all":true},"rate":"1/s"}}}`)
	f.Setenv("STORE", "7")
	path := filepath.Join(f.TempDir(), "p.yaml")
	f.Fuzz(func(t *testing.T, content string) {
		// A generated file must not name others to read.
		for _, word := range []string{"file:", "extends", "tls", `\`} {
			content = strings.ReplaceAll(content, word, "_")
		}
		p, err := Load(write(t, path, content))
		if err != nil {
			return
		}
		checkResolved(t, p)
	})
}
