package rig

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"
)

// Patience bounds a command or a wait. It is far more than either should need.
const Patience = 2 * time.Minute

// Shell is where a user types commands: a folder, and variables as NAME=VALUE.
type Shell struct {
	Dir string
	Env []string
}

// Command returns the command that runs one of Sluice's programs in the shell.
func (s Shell) Command(t testing.TB, program string, args ...string) Command {
	t.Helper()
	return Command{Path: Program(t, program), Args: args, Env: s.Env, Dir: s.Dir}
}

// Sluice runs the command line to its end, whatever its exit status.
func (s Shell) Sluice(t testing.TB, args ...string) Result {
	t.Helper()
	p, err := Launch(s.Command(t, "sluice", args...))
	if err != nil {
		t.Fatal(err)
	}
	result, err := p.Wait(Patience)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// Runs adds --json to a run, replay or trigger --wait that must exit with 0, and returns its runs.
func (s Shell) Runs(t testing.TB, args ...string) []Run {
	t.Helper()
	result := s.Sluice(t, append(args[:len(args):len(args)], "--json")...)
	if err := result.Expect(0); err != nil {
		t.Fatal(err)
	}
	runs, err := result.Runs()
	if err != nil {
		t.Fatal(err)
	}
	return runs
}

// Result is what a process left.
type Result struct {
	Command Command
	// Code is the exit status, or -1 after a signal.
	Code           int
	Stdout, Stderr string
}

// Expect returns an error that shows the output, unless the exit status is code.
func (r Result) Expect(code int) error {
	if r.Code != code {
		return fmt.Errorf("%s exited with %d, not %d:\n%s\n%s", r.Command, r.Code, code, Tail(r.Stdout, 60), Tail(r.Stderr, 40))
	}
	return nil
}

// Runs decodes what --json printed.
func (r Result) Runs() ([]Run, error) {
	var document struct{ Runs []Run }
	if err := json.Unmarshal([]byte(r.Stdout), &document); err != nil {
		return nil, fmt.Errorf("decode the output of %s: %w\n%s%s", r.Command, err, r.Stdout, Tail(r.Stderr, 40))
	}
	return document.Runs, nil
}

// Run is a run as a user's script would read it.
type Run struct {
	ID       int64
	Task     string
	Status   string
	Segments int
	Counts   Counts
	Warnings []string
	Error    string
}

// Counts say what became of a run's records.
type Counts struct {
	Fetched, Inserted, Updated, Unchanged, Skipped, Rejected, Deleted int64
}
