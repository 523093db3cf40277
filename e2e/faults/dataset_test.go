//go:build servers

package faults

import (
	"os"
	"strings"
	"testing"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/testbed"
)

func TestDatasetsAreIndexedAndExportedBehindPgBouncer(t *testing.T) {
	t.Parallel()
	shell := rig.Shell{Dir: t.TempDir(), Env: []string{"SLUICE_DB=" + startBouncer(t, testbed.OwnPostgres(t).URL)}}
	must(t, os.CopyFS(shell.Dir, os.DirFS("../../examples/bills")))
	shell.Runs(t, "run", "bills.yaml")
	if got := shell.Sluice(t, "datasets", "bills.yaml"); strings.Count(got.Stdout, "none is missing") != 3 {
		t.Errorf("after a run: %s%s", got.Stdout, got.Stderr)
	}
	for _, file := range []string{"ads.csv", "ads.parquet"} {
		if got := shell.Sluice(t, "export", "bills.yaml", "ad_bills", "owner_id=8", "-o", file); !strings.Contains(got.Stderr, "Wrote 30 rows") {
			t.Errorf("%s: %s", file, got.Stderr)
		}
	}
}
