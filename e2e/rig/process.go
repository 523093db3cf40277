package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Command is a program to start.
type Command struct {
	Path string
	Args []string
	// Env adds NAME=VALUE pairs to this process's own variables, less any SLUICE_*.
	Env []string
	Dir string
}

func (c Command) String() string {
	return strings.Join(append([]string{filepath.Base(c.Path)}, c.Args...), " ")
}

// Process is a command that was started. Its output is kept in memory.
type Process struct {
	Command
	cmd            *exec.Cmd
	stdout, stderr transcript
	exited         chan struct{}
}

// Start launches a command, and kills it when the test ends. If the test has
// failed by then, the end of its output goes to the test's log.
func Start(t testing.TB, c Command) *Process {
	t.Helper()
	p, err := Launch(c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("%s (pid %d):\n%s", p, p.Pid(), Tail(p.Log(), 40))
		}
	})
	return p
}

// Launch starts a command. The caller must see that it ends.
func Launch(c Command) (*Process, error) {
	p := &Process{Command: c, cmd: exec.Command(c.Path, c.Args...), exited: make(chan struct{})}
	inherited := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "SLUICE_") })
	p.cmd.Env, p.cmd.Dir = slices.Concat(inherited, c.Env), c.Dir
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	p.cmd.SysProcAttr = diesWithParent()
	p.cmd.WaitDelay = time.Second // a server that it started may hold the pipes
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", c, err)
	}
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // Result has the status
	}()
	return p, nil
}

// Pid is the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Exited is closed once the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Running reports whether the process has not ended yet.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Log is all that it has printed so far: standard output, then standard error.
func (p *Process) Log() string { return p.stdout.String() + p.stderr.String() }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill ends the process as kill -9 does, and waits until it is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Stop sends SIGTERM. It is an error unless the process then exits with 0.
func (p *Process) Stop() error {
	p.Signal(syscall.SIGTERM)
	result, err := p.Wait(30 * time.Second)
	if err != nil {
		return fmt.Errorf("after SIGTERM: %w", err)
	}
	return result.Expect(0)
}

// Wait returns what the process left. Past the limit it kills it, and fails.
func (p *Process) Wait(limit time.Duration) (Result, error) {
	var err error
	select {
	case <-p.exited:
	case <-time.After(limit):
		p.Kill()
		err = fmt.Errorf("%s had not ended after %s:\n%s", p, limit, Tail(p.Log(), 40))
	}
	return Result{p.Command, p.cmd.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}, err
}

// CPU waits for the process to end, and returns the processor time that it used.
func (p *Process) CPU() time.Duration {
	<-p.exited
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}

// Tail returns the last lines of a text.
func Tail(text string, lines int) string {
	all := strings.Split(strings.TrimRight(text, "\n"), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}

// transcript is output that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
