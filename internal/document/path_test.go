package document

import (
	"strings"
	"testing"
)

func TestGet(t *testing.T) {
	body := mustParse(t, `{"a":{"b":1,"c":[10,{"d":"x\ty"}],"n":null}, "@odata.nextLink":"next", "v1.2":{"x.y":3},
		"p":{"q":{"r":"short"},"s":"inner"}, "p.q":{"t":4}, "p.s":"outer", "twice":{"old":1}, "tw\u0069ce":{"new":2}, "7":"key"}`)
	for path, want := range map[string]string{
		"a.b": "1", "a.c.0": "10", "a.c.1.d": "x\ty", "a.c.1": `{"d":"x\ty"}`, "a.n": "null", "7": "key",
		"@odata.nextLink": "next", "v1.2.x.y": "3", "p.q.r": "short", "p.q.t": "4", "p.s": "outer",
		"twice.new": "2", "": body.Text(),
	} {
		if got, ok := body.Get(path); !ok || got.Text() != want {
			t.Errorf("Get(%q) = %q, %t, want %q", path, got.Text(), ok, want)
		}
	}
	for _, path := range []string{"z", "A", "a.b.c", "a.n.x", "a.c.2", "a.c.-1", "a.c.d", "twice.old", "a.", ".a", "."} {
		if got, ok := body.Get(path); ok || got.Text() != "" {
			t.Errorf("Get(%q) = %q, %t, want nothing", path, got.Text(), ok)
		}
	}
}

func TestMembersGivesARepeatedKeyOnce(t *testing.T) {
	var got []string
	for key, value := range mustParse(t, `{"a":1,"b":[2],"\u0061":3}`).Members() {
		got = append(got, key+"="+value.Text())
	}
	if got := strings.Join(got, " "); got != "b=[2] a=3" {
		t.Errorf("members are %s", got)
	}
}

func TestRecords(t *testing.T) {
	for _, c := range []struct{ body, path, want string }{
		{`[{"id":1}, 2]`, "", `{"id":1} 2`},
		{`{"id":1}`, "", `{"id":1}`},
		{`{"data":{"list":[{},{}]}}`, "data.list", `{} {}`},
		{`{"data":{"total":1}}`, "data", `{"total":1}`},
		{`{"data":[1]}`, "data?", `1`},
		{`{"data":[]}`, "data", ``},
		{`{"data":null}`, "data", ``},
		{`{"data":null}`, "data.list?", ``},
	} {
		records, err := mustParse(t, c.body).Records(c.path)
		var got []string
		for _, record := range records {
			got = append(got, record.Text())
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("Records(%q) of %s = %v, %v, want %s", c.path, c.body, got, err, c.want)
		}
	}
}

func TestRecordsSaysWhatItFoundInstead(t *testing.T) {
	for _, c := range []struct{ body, path, want string }{
		{`{"total":4}`, "data", `no "data": the body is an object with "total";`},
		{`{"data":{"rows":[],"n":0}}`, "data.list", `"data" is an object with "rows", "n";`},
		{`{"data":null}`, "data.list", `"data" is null`},
		{`{}`, "a.b.c", `the body is an empty object`},
		{`[]`, "data", `the body is a list`},
		{`{"data":"denied"}`, "data?", `"data" is a string, not a list`},
		{`false`, "", `the body is a boolean, not a list`},
		{`{` + strings.Repeat(`"k":0,`, 50) + `"z":0}`, "data", `"k", …;`},
		{`[` + strings.Repeat("0,", MaxRecords) + `0]`, "", `has 1000001 records`},
	} {
		if _, err := mustParse(t, c.body).Records(c.path); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("Records(%q) of %.40s = %v, want an error with %s", c.path, c.body, err, c.want)
		}
	}
}
