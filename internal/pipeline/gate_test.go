package pipeline

import (
	"slices"
	"strings"
	"testing"
)

func TestProblemsOfChecksModelsAndAlerts(t *testing.T) {
	inFolder(t)
	write(t, "m.sql", "select 1")
	write(t, "empty.sql", "\n")
	checks := func(list string) string { return "tasks: {t: {path: /t, checks: [" + list + "]}}" }
	top := func(keys string) string { return "tasks: {sales: {path: /t}}\n" + keys }
	for content, want := range map[string]string{
		checks(`{uniqe: a}`):                           `did you mean "unique"`,
		checks(`{unique: a, row: b}`):                  "keep one",
		checks(`{unique: a, severity: reject}`):        "only row and plausible_time can reject",
		checks(`{source_total: 1%}`):                   "needs paging.total",
		checks(`{volume: {change: half}}`):             "must be a share",
		checks(`{no_gaps: {column: a, last: 1h}}`):     "must cover from 1 to",
		checks(`{row: a, timeout: 2d}`):                "at most 24h",
		checks(`{row: a, name: x}, {sql: b, name: x}`): "another check has this name",

		top(`models: {a: {sql: m.sql, needs: sale}}`):                                  `did you mean "sales"`,
		top(`models: {a: {sql: m.sql, needs: b}, b: {sql: m.sql, needs: a}}`):          "a → b → a",
		top(`models: {a: {sql: m.sql, needs: a}}`):                                     "a → a",
		top(`models: {a: {sql: m.sql, needs: []}}`):                                    "at least one",
		top(`models: {sales: {sql: m.sql, needs: sales}}`):                             "has this name",
		top(`models: {a: {sql: none.sql, needs: sales}}`):                              "read none.sql",
		top(`models: {a: {sql: empty.sql, needs: sales}}`):                             "is empty",
		top(`models: {a: {sql: m.sql, needs: sales, as: view, rebuild: {by: d}}}`):     "only with a table",
		top(`models: {a: {sql: m.sql, needs: sales, rebuild: {by: d, from: {x: d}}}}`): "not among the model's needs",
		top(`models: {a: {sql: m.sql, needs: sales, checks: [{duplicates: {}}]}}`):     "belongs to a task",

		top(`alerts: [{slack: {url: "hush.example.com"}}]`):                                   "must be a URL",
		top(`alerts: [{slack: {url: "https://example.com"}, tasks: nope}]`):                   "no task or model matches",
		top(`alerts: [{email: {url: "smtp://me:hush@example.com", from: a@b.c, to: a@b.c}}]`): "give the login as user and password",
	} {
		write(t, "p.yaml", "url: https://example.com\n"+content)
		if _, err := Load("p.yaml"); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s:\ngot %v, want %q", content, err, want)
		}
	}
}

func TestAModelNeedsEveryTaskThatFillsATable(t *testing.T) {
	inFolder(t)
	write(t, "m.sql", "\uFEFFselect 1")
	p := load(t, `url: https://example.com
tasks: {a: {path: /a, table: t}, b: {path: /b, table: t}, c: {path: /c}}
models: {top: {sql: m.sql, needs: m}, m: {sql: m.sql, needs: a, rebuild: {by: at}}}`)
	if m := p.Models[0]; m.GetName() != "m" || m.GetSql() != "select 1" || len(m.GetNeeds()) != 2 || !slices.Contains(p.Inputs, "m.sql") {
		t.Errorf("got %v from %q", p.Models, p.Inputs)
	}
	if b, c := p.Tasks[1].Settings.GetTarget(), p.Tasks[2].Settings.GetTarget(); !slices.Equal(b.GetDayColumns(), []string{"at"}) || c.GetTracked() {
		t.Errorf("got %v and %v", b, c)
	}
}
