package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice/sluice/e2e/rig"
)

func TestAReaderThatLeavesDoesNotLeaveThePrivateServerRunning(t *testing.T) {
	dir := t.TempDir()
	shell := rig.Shell{Dir: dir, Env: []string{"SLUICE_DATA_DIR=data"}}
	if err := os.CopyFS(dir, os.DirFS("../examples/bills")); err != nil {
		t.Fatal(err)
	}
	if err := shell.Sluice(t, "run", "bills.yaml").Expect(0); err != nil {
		t.Fatal(err)
	}
	p := rig.Start(t, rig.Command{Path: "/bin/sh", Dir: dir, Env: shell.Env, Args: []string{"-c",
		`"$0" sql --csv "select generate_series(1, 200000)" | head -1`, rig.Program(t, "sluice")}})
	result, err := p.Wait(rig.Patience)
	if err != nil || result.Stdout == "" || result.Stderr != "" {
		t.Errorf("got %+v, %v", result, err)
	}
	cluster := filepath.Join(dir, "data/postgres/cluster/data")
	made, _ := filepath.Glob(cluster + "/PG_VERSION")
	if left, _ := filepath.Glob(cluster + "/postmaster.pid"); len(made) == 0 || len(left) > 0 {
		t.Errorf("found %q and %q", made, left)
	}
}
