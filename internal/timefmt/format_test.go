package timefmt

import (
	"flag"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	shanghai = must(time.LoadLocation("Asia/Shanghai"))
	newYork  = must(time.LoadLocation("America/New_York"))
)

func instant(text string) time.Time { return must(time.Parse(time.RFC3339Nano, text)) }

// outcome is a time in UTC, or the error in its place.
func outcome(t time.Time, err error) string {
	if err != nil {
		return err.Error()
	}
	return t.UTC().Format(time.RFC3339Nano)
}

func TestRender(t *testing.T) {
	at := instant("2025-01-04T23:04:05.678912345Z")
	for spec, want := range map[string]string{
		"":                    "2025-01-05T07:04:05+08:00",
		"rfc3339":             "2025-01-05T07:04:05+08:00",
		"datetime":            "2025-01-05 07:04:05",
		"date":                "2025-01-05",
		"unix":                "1736031845",
		"unix_ms":             "1736031845678",
		"%Y年%-m月%-d日":         "2025年1月5日",
		"%d %b %Y %I:%M %p":   "05 Jan 2025 07:04 AM",
		"%FT%T.%f%:z (100%%)": "2025-01-05T07:04:05.678912+08:00 (100%)",
	} {
		f := must(New(spec))
		if got := f.Render(at, shanghai); got != want {
			t.Errorf("%q renders %q, want %q", spec, got, want)
		}
		if f.Numeric() != strings.HasPrefix(spec, "unix") {
			t.Errorf("%q: Numeric = %v", spec, f.Numeric())
		}
		if again := must(New(f.String())); again != f {
			t.Errorf("%q comes back from String as %q", spec, again)
		}
	}
}

func TestNewRefuses(t *testing.T) {
	for spec, want := range map[string]string{
		"iso": "is not rfc3339", "yyyy-MM-dd": "is not rfc3339", "%H:%M": "with a year",
		"%F %Z": "has %Z", "%F %Q": "has %Q", "%F %": "has %;",
	} {
		if _, err := New(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("New(%q) = %v, want %q", spec, err, want)
		}
	}
}

func TestRead(t *testing.T) {
	for _, c := range []struct{ spec, text, want string }{
		{"unix", "1736031845", "2025-01-04T23:04:05Z"},
		{"unix", " 1736031845.000001 ", "2025-01-04T23:04:05.000001Z"},
		{"unix", "1.736031845e9", "2025-01-04T23:04:05Z"},
		{"unix", "-1.25", "1969-12-31T23:59:58.75Z"},
		{"unix", "0", "1970-01-01T00:00:00Z"},
		{"unix", "253402300799", "9999-12-31T23:59:59Z"},
		{"unix", "253402300800", errRange.Error()},
		{"unix", "-62135596800.5", errRange.Error()},
		{"unix", "1736031845678", errRange.Error()},
		{"unix", "1e99999", errRange.Error()},
		{"unix", "soon", "is not a time in the format unix"},
		{"unix", "2025-01-05 08:00", "2025-01-05T00:00:00Z"},
		{"unix_ms", "1736031845678.5", "2025-01-04T23:04:05.6785Z"},
		{"unix_ms", "7", "1970-01-01T00:00:00.007Z"},
		{"date", "2025-01-05T01:00:00Z", "2025-01-05T01:00:00Z"},
		{"%d/%m/%Y", "03/04/2025", "2025-04-02T16:00:00Z"},
		{"%m/%d/%Y", "3/4/2025", "2025-03-03T16:00:00Z"},
		{"%d/%m/%Y", "01/03/2025", "2025-02-28T16:00:00Z"},
		{"%d/%m/%Y", "29/02/2025", errNoSuchTime.Error()},
		{"%d/%m/%Y", "31/04/2025", errNoSuchTime.Error()},
		{"%d/%m/%Y", "01/01/0000", errRange.Error()},
		{"%d/%m/%Y", "2025-01-13", "2025-01-12T16:00:00Z"},
		{"%Y-%d-%m", "2025-01-13", `is not a time in the format "%Y-%d-%m"`},
		{"%Y年%-m月%-d日", "2025年1月5日", "2025-01-04T16:00:00Z"},
		{"%Y%m%d%H%M %z", "202501050800 -0330", "2025-01-05T11:30:00Z"},
		{"/Date(%s)/", "/Date(1735689600)/", "2025-01-01T00:00:00Z"},
	} {
		if got := outcome(must(New(c.spec)).Read([]byte(c.text), shanghai)); got != c.want {
			t.Errorf("%s reads %q as %s, want %s", c.spec, c.text, got, c.want)
		}
	}
}
