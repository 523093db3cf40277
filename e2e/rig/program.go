// Package rig runs Sluice's programs as real processes, for the tests and the
// benchmark. What takes a testing.TB fails that test and cleans up after it;
// the rest also works from a main package.
package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

const module = "github.com/sluice/sluice"

var packages = map[string]string{
	"sluice":     module + "/cmd/sluice",
	"fetcher":    module + "/services/fetcher/cmd/fetcher",
	"normalizer": module + "/services/normalizer/cmd/normalizer",
	"loader":     module + "/services/loader/cmd/loader",
}

var (
	builds sync.Map // by name, a func() (string, error) that builds once
	// home is read before any test can change the working directory.
	home, _ = os.Getwd()
	// lifeline is held open until this process ends.
	lifeline *os.File
)

// Program returns the path of sluice, fetcher, normalizer or loader.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := Build(name)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Build compiles a program the first time that it is asked for, and returns
// its path. The file is removed when this process ends.
func Build(name string) (string, error) {
	once, _ := builds.LoadOrStore(name, sync.OnceValues(func() (string, error) { return build(name) }))
	return once.(func() (string, error))()
}

func build(name string) (string, error) {
	source, ok := packages[name]
	if !ok {
		return "", fmt.Errorf("build %s: Sluice has no such program", name)
	}
	dir, err := folder()
	if err != nil {
		return "", fmt.Errorf("build %s: %w", name, err)
	}
	path := filepath.Join(dir, name)
	compiler := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", path, source)
	compiler.Dir = home
	if output, err := compiler.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", name, err, output)
	}
	return path, nil
}

// folder holds the programs. A shell removes it once the lifeline closes,
// which happens however this process ends.
var folder = sync.OnceValues(func() (string, error) {
	dir, err := os.MkdirTemp("", "sluice-programs-")
	if err != nil {
		return "", err
	}
	end, held, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer end.Close()
	lifeline = held
	janitor := exec.Command("sh", "-c", `trap '' INT TERM; read -r line; rm -rf -- "$1"`, "janitor", dir)
	janitor.Stdin = end
	if err := janitor.Start(); err != nil {
		_ = lifeline.Close()
		return "", err
	}
	return dir, nil
})
