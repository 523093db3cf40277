package table

import "testing"

func TestASubqueryLosesOnlyItsEnd(t *testing.T) {
	for sql, want := range map[string]string{
		"select 1":                       "select 1",
		"select 1; ;\n":                  "select 1",
		"select 1; -- one\n -- two; 3":   "select 1",
		"select 'a'; -- isn't":           "select 'a'",
		"select 1; /* none */":           "select 1",
		"select 1 /* was; -- x */":       "select 1 /* was; -- x */",
		`select E'\'; --';`:              `select E'\'; --'`,
		"select 1 -- one":                "select 1 -- one",
		"select '; -- text'":             "select '; -- text'",
		"select $$; -- text$$;":          "select $$; -- text$$",
		"select 1 -- one;\n + 2; -- 3\n": "select 1 -- one;\n + 2",
	} {
		if got := Subquery(sql); got != "(\n"+want+"\n)" {
			t.Errorf("%q became %q, want %q", sql, got, want)
		}
	}
}
