//go:build servers

package deploy

import (
	"fmt"
	"testing"

	"github.com/sluice/sluice/e2e/rig"
)

var services = []string{"fetcher", "normalizer", "loader"}

// The services start one at a time, so that each finds a backlog.
func TestTheTrialLoadsScalesAndReplays(t *testing.T) {
	all := everything(t)
	s := all.stage(t)
	pages, batches := newScaler(s, all.get("ScaledObject", "normalizer")), newScaler(s, all.get("ScaledObject", "loader"))

	s.up("nats", "sample", "fetcher")
	firstRun := s.start(s.replicas("first-run")[0])
	pages.expect(t, true)
	batches.expect(t, false)

	s.up("normalizer")
	batches.expect(t, true)
	pages.expect(t, false)

	s.up("loader")
	succeed(t, firstRun)
	batches.expect(t, false)
	s.expectBilliards()

	s.down("sample") // a replay must not need it
	ok(s.db.Exec(t.Context(), "drop table billiards_ods.settlement_records"))
	succeed(t, s.start(s.replicas("replay")[0]))
	s.expectBilliards()

	s.expectConsole(s.resolve("console:8080"))
	changePipeline(t, s)
	expectAlertMetrics(t, all, s)
	s.down(services...)
}

// changePipeline breaks the mounted pipeline and then mends it, under a running fetcher.
func changePipeline(t *testing.T, s *stage) {
	t.Helper()
	fetcher := s.replicas("fetcher")[0]
	path := fetcher.args[0]
	for _, change := range []struct {
		line    string
		refused float64
	}{{"no_such_key: 1\n", 1}, {"rate: 100/s\n", 0}} {
		s.mount(fetcher, path, fetcher.files[path]+change.line)
		rig.Until(t, func() error {
			got, err := rig.Metric(s.address(fetcher.name, fetcher.probes[0].port), "sluice_file_refused")
			if err == nil && got != change.refused {
				err = fmt.Errorf("sluice_file_refused is %v after adding %s", got, change.line)
			}
			return err
		})
	}
}
