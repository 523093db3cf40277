package fetcher

import (
	"testing"

	"github.com/sluice/sluice/internal/store"
)

func TestWhoGoesOnWithAnOpenRun(t *testing.T) {
	service, command := store.Fetcher{ID: "s", Service: true, Queue: "q"}, store.Fetcher{ID: "c", Queue: "q"}
	for name, c := range map[string]struct {
		self store.Fetcher
		run  store.Duty
		want move
	}{
		"a service's":                      {service, store.Duty{Fingerprint: "new", Queue: "q", Tended: true}, read},
		"a command's own":                  {command, store.Duty{Owner: "c", Fingerprint: "new", Queue: "q"}, read},
		"a living command's":               {service, store.Duty{Owner: "c", Fingerprint: "new", Queue: "q", Tended: true}, leave},
		"a dead command's":                 {service, store.Duty{Owner: "c", Fingerprint: "new", Queue: "q"}, displaceInterrupted},
		"of streams that were wiped":       {service, store.Duty{Fingerprint: "new", Queue: "wiped"}, adopt},
		"of a file that another still has": {service, store.Duty{Fingerprint: "old", Queue: "q", Tended: true, Unread: true}, leave},
		"of a file that nobody has":        {service, store.Duty{Fingerprint: "old", Queue: "q", Unread: true}, displaceOutdated},
		"of an old file, but all read":     {service, store.Duty{Fingerprint: "old", Queue: "q"}, leave},
	} {
		if got := choose(c.self, "new", c.run); got != c.want {
			t.Errorf("%s: got move %d, want %d", name, got, c.want)
		}
	}
}
