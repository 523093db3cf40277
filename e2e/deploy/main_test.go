//go:build servers

package deploy

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// checkout returns the absolute path of a file of the project.
func checkout(path string) string { return ok(filepath.Abs(filepath.Join("../..", path))) }

func read(path string) string { return string(ok(os.ReadFile(path))) }

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

// tool runs a program from the PATH, and returns its standard output.
func tool(t *testing.T, name string, args ...string) string {
	t.Helper()
	process, err := rig.Launch(rig.Command{Path: name, Args: args})
	must(t, err)
	return succeed(t, process)
}

// succeed waits for a process to exit with 0, and returns its standard output.
func succeed(t *testing.T, p *rig.Process) string {
	t.Helper()
	result, err := p.Wait(3 * rig.Patience) // some are compilers
	must(t, err)
	must(t, result.Expect(0))
	return result.Stdout
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
