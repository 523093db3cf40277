package pipeline

import (
	"testing"
	"time"

	"github.com/sluice/sluice/proto/sluicev1"
)

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "250ms": 250 * time.Millisecond, "1m": time.Minute, "1h30m": 90 * time.Minute, "1.5d": 36 * time.Hour, "2w": 14 * day,
	} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("%s: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "5", "-1s", "1 d", "1y", "1M", "d", "99999999999999999999w", "36500d1s"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q: got %v, want an error", text, got)
		}
	}
}

func TestParseConflict(t *testing.T) {
	if got, err := ParseConflict("nothing"); got != sluicev1.Target_CONFLICT_NOTHING || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := ParseConflict("backfil"); err == nil || err.Error() != `unknown conflict mode "backfil"; did you mean "backfill"?` {
		t.Errorf("got %v", err)
	}
}

func TestColumnTypesAreSafeInDDL(t *testing.T) {
	for text, want := range map[string]string{
		"TEXT": "text", "varchar (20)": "varchar(20)", "numeric(18, 2)[]": "numeric(18,2)[]", "double  precision": "double precision",
	} {
		if got, err := parseColumnType(text); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{
		"text; drop table t", "text primary key", "text -- x", `"text"`, "text(5)", "serial", "varchar(0)", "numeric(1001)", "time(1,2)", "int[][]",
	} {
		if got, err := parseColumnType(text); err == nil {
			t.Errorf("%q: got %q, want an error", text, got)
		}
	}
}
