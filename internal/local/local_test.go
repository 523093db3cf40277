package local

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// TestMain lets the test binary stand in for a command: it opens a server,
// prints the URL, ignores Ctrl-C, and closes the server when its input ends.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "hold" {
		os.Exit(m.Run())
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	server, err := openers[os.Args[2]](context.Background(), os.Args[3])
	if err == nil {
		fmt.Println(server.URL)
		_, _ = io.Copy(io.Discard, os.Stdin)
		err = server.Close()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

var openers = map[string]func(context.Context, string) (*Server, error){
	"postgres": ScratchPostgres,
	"nats":     func(ctx context.Context, dir string) (*Server, error) { return NATS(ctx, dir, "one") },
}

func open(t *testing.T, kind, dir string) *Server {
	t.Helper()
	server, err := openers[kind](t.Context(), dir)
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	return server
}

// command is another process that holds a server.
type command struct {
	*exec.Cmd
	url   string
	input io.Closer
}

func newCommand(kind, dir string) *command {
	cmd := exec.Command(os.Args[0], "hold", kind, dir)
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // as a shell would
	return &command{Cmd: cmd}
}

func (c *command) hold(t *testing.T) *command {
	t.Helper()
	output, err := c.StdoutPipe()
	must(t, err)
	c.input, err = c.StdinPipe()
	must(t, err)
	must(t, c.Start())
	t.Cleanup(func() { _ = c.input.Close(); _ = c.Wait() })
	line, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)
	c.url = strings.TrimSpace(line)
	return c
}

func (c *command) exit(t *testing.T) {
	t.Helper()
	must(t, c.input.Close())
	must(t, c.Wait())
}

func (c *command) kill(t *testing.T) {
	t.Helper()
	must(t, c.Process.Kill())
	_ = c.Wait()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, try func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var last error
	if poll(ctx, func() (bool, error) { last = try(); return last == nil, nil }) != nil {
		t.Fatal(last)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func TestTheDataFolderIsIgnoredByGit(t *testing.T) {
	dir := filepath.Join(t.TempDir(), ".sluice")
	open(t, "nats", dir)
	text, err := os.ReadFile(filepath.Join(dir, ".gitignore"))
	if err != nil || string(text) != "*\n" {
		t.Fatalf("got %q, %v", text, err)
	}
}

func TestAnUnusableFolderNamesTheFlag(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	for _, open := range openers {
		_, err := open(t.Context(), file)
		wantError(t, err, "--data-dir")
	}
}
