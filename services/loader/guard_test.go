package loader

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/proto/sluicev1"
)

func TestGuarantee4_TheGuardsBounds(t *testing.T) {
	read := store.Tally{LastFetched: 1}
	for name, c := range map[string]struct {
		within        string
		max           float64
		tally         store.Tally
		live, missing []int64
		want          string
	}{
		"ten rows, however many of all": {"", 0.3, read, []int64{11}, []int64{10}, ""},
		"the share exactly":             {"", 0.3, read, []int64{100}, []int64{30}, ""},
		"one row past it":               {"", 0.3, read, []int64{100}, []int64{31}, "31 of 100 rows"},
		"an empty snapshot":             {"", 0.3, store.Tally{}, []int64{2}, []int64{2}, "no records"},
		"an empty range":                {"at", 0.3, store.Tally{}, []int64{2}, []int64{2}, ""},
		"lifted":                        {"", 1, store.Tally{}, []int64{500}, []int64{500}, ""},
		"a record without a key":        {"", 1, store.Tally{LastFetched: 1, Unkeyed: 1}, []int64{500}, []int64{1}, "no readable key"},
		"one window of two":             {"at", 0.3, read, []int64{900, 20}, []int64{0, 11}, "11 of the 20 rows in the window"},
	} {
		run := &store.Run{LiveBefore: c.live, Settings: &sluicev1.Task{Target: &sluicev1.Target{Deletes: &sluicev1.Deletes{Within: c.within, Max: c.max}}}}
		if c.within != "" {
			run.Windows = make([]time.Time, len(c.live))
		}
		if got := guard(run, c.tally, c.missing); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
