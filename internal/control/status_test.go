package control

import (
	"testing"

	"github.com/sluice/sluice/internal/store"
)

func TestStandingHold(t *testing.T) {
	sweep := store.Report{ID: 1, Status: store.StatusHeld, Hold: &store.Hold{Rows: 5}}
	incomplete := store.Report{ID: 1, Status: store.StatusHeld, Hold: &store.Hold{}}
	succeeded := store.Report{ID: 2, Status: store.StatusSucceeded}
	for name, c := range map[string]struct {
		newestFirst []store.Report
		stands      bool
	}{
		"a sweep outlasts a run that swept nothing": {[]store.Report{succeeded, sweep}, true},
		"a later sweep supersedes it":               {[]store.Report{{Status: store.StatusSucceeded, Counts: store.Counts{Deleted: 1}}, sweep}, false},
		"a success mends an incomplete read":        {[]store.Report{succeeded, incomplete}, false},
		"a failure does not":                        {[]store.Report{{Status: store.StatusFailed}, incomplete}, true},
		"nor does a replay":                         {[]store.Report{{Status: store.StatusSucceeded, Replay: true}, incomplete}, true},
	} {
		if got := standingHold(c.newestFirst); (got != nil) != c.stands {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
