package testbed

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sluice/sluice/internal/local"
)

// Server is a server that one test may stop, start and wipe. It is discarded
// when the test ends.
type Server struct {
	// URL stays the same across restarts.
	URL string

	open    func(dir string) (*local.Server, error)
	data    string // a pattern for what Wipe removes
	folder  *folder
	running *local.Server
}

// OwnPostgres starts a PostgreSQL for this test alone. Its URL names an empty
// database, for a superuser.
func OwnPostgres(t testing.TB) *Server {
	t.Helper()
	return own(t, newPostgres)
}

// OwnNATS starts a JetStream server for this test alone, inside the test's process.
func OwnNATS(t testing.TB) *Server {
	t.Helper()
	return own(t, newNATS)
}

// Stop shuts the server down and cuts its connections.
func (s *Server) Stop(t testing.TB) {
	t.Helper()
	must(t, s.running.Close())
}

// Start returns once a stopped server accepts connections again.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	running, err := s.open(s.folder.path)
	must(t, err)
	s.running = running
	if running.URL != s.URL {
		t.Fatal("testbed: another process took the server's port while it was stopped")
	}
}

// Restart stops the server and starts it again.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Stop(t)
	s.Start(t)
}

// Wipe restarts the server with none of its data.
func (s *Server) Wipe(t testing.TB) {
	t.Helper()
	s.Stop(t)
	matches, err := filepath.Glob(filepath.Join(s.folder.path, s.data))
	must(t, err)
	if len(matches) != 1 {
		t.Fatalf("testbed: the server's data is at %q, not in one folder", matches)
	}
	must(t, os.RemoveAll(matches[0]))
	s.Start(t)
}

func own(t testing.TB, start func() (*Server, error)) *Server {
	t.Helper()
	server, err := start()
	must(t, err)
	t.Cleanup(func() { must(t, server.discard()) })
	return server
}

func newPostgres() (*Server, error) {
	return newServer("postgres/cluster", func(dir string) (*local.Server, error) {
		return local.ScratchPostgres(context.Background(), dir)
	})
}

func newNATS() (*Server, error) {
	return newServer("nats/*/jetstream", func(dir string) (*local.Server, error) {
		return local.NATS(context.Background(), dir, "test")
	})
}

func newServer(data string, open func(dir string) (*local.Server, error)) (*Server, error) {
	folder, err := newFolder()
	if err != nil {
		return nil, err
	}
	running, err := open(folder.path)
	if err != nil {
		return nil, errors.Join(err, folder.remove())
	}
	return &Server{URL: running.URL, open: open, data: data, folder: folder, running: running}, nil
}

func (s *Server) discard() error { return errors.Join(s.running.Close(), s.folder.remove()) }

// folder is a temporary folder that is removed even if the tests panic, time
// out or are killed. A PostgreSQL left in it then stops within a minute.
type folder struct {
	path     string
	janitor  *exec.Cmd // removes the folder once lifeline closes
	lifeline io.Closer
}

func newFolder() (*folder, error) {
	path, err := os.MkdirTemp("", "sluice-test-")
	if err != nil {
		return nil, err
	}
	janitor := exec.Command("sh", "-c", `read -r line; rm -rf -- "$1"`, "janitor", path)
	janitor.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := janitor.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &folder{path: path, janitor: janitor, lifeline: lifeline}, janitor.Start()
}

func (f *folder) remove() error { return errors.Join(f.lifeline.Close(), f.janitor.Wait()) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("testbed: %v", err)
	}
}
