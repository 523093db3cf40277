package local

import (
	"context"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"
)

// query returns the first value of the last statement's first row, if any.
func query(url, sql string) (string, error) {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil || len(results[len(results)-1].Rows) == 0 {
		return "", err
	}
	return string(results[len(results)-1].Rows[0][0]), nil
}

func expect(t *testing.T, url, sql, want string) {
	t.Helper()
	if got, err := query(url, sql); got != want || err != nil {
		t.Fatalf("%s: got %q, %v; want %q", sql, got, err, want)
	}
}

func clusterIn(dir string) cluster {
	return cluster{dir: filepath.Join(dir, "postgres", "cluster"), log: filepath.Join(dir, "postgres", "server.log")}
}

func wantCleanStop(t *testing.T, dir string) {
	t.Helper()
	c := clusterIn(dir)
	log, err := os.ReadFile(c.log)
	must(t, err)
	if c.running() || !missing(c.file("postmaster.pid")) || !strings.Contains(string(log), "database system is shut down") {
		t.Fatalf("the server did not stop cleanly:\n%s", log)
	}
}

func TestPostgresIsPrivateAndDurable(t *testing.T) {
	t.Parallel()
	parent := filepath.Join(t.TempDir(), "closed")
	must(t, os.Mkdir(parent, 0o700))
	dir := filepath.Join(parent, strings.Repeat("long ", 40), "it's $数据 [1]")
	server, err := Postgres(t.Context(), dir)
	must(t, err)
	defer server.Close()

	for setting, want := range map[string]string{"fsync": "on", "server_encoding": "UTF8", "listen_addresses": loopback} {
		expect(t, server.URL, "show "+setting, want)
	}
	wrong, err := url.Parse(server.URL)
	must(t, err)
	wrong.User = url.UserPassword(wrong.User.Username(), "wrong")
	_, err = query(wrong.String(), "select 1")
	wantError(t, err, "password authentication failed")
	for _, path := range []string{parent, filepath.Join(dir, "postgres", "url")} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is open to others: %v, %v", path, info, err)
		}
	}
	must(t, server.Close())
	wantCleanStop(t, dir)
}

func TestPostgresRunsForAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "sluice-test-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	c := newCommand("postgres", dir)
	if os.Geteuid() == 0 {
		program, err := os.ReadFile(c.Path)
		must(t, err)
		c.Path, c.Dir = filepath.Join(dir, "program"), dir
		syscall.ForkLock.RLock() // a child that held the file open would make it busy
		err = os.WriteFile(c.Path, program, 0o755)
		syscall.ForkLock.RUnlock()
		must(t, err)
		c.SysProcAttr.Credential, err = handOver(dir)
		must(t, err)
	}
	expect(t, c.hold(t).url, "select 1", "1")
	c.exit(t)
	wantCleanStop(t, dir)
}

func TestTheLastCommandOutStopsPostgres(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var commands errgroup.Group
	for range 6 {
		commands.Go(func() error {
			for range 3 {
				server, err := ScratchPostgres(t.Context(), dir)
				if err != nil {
					return err
				}
				t.Cleanup(func() { _ = server.Close() })
				if _, err := query(server.URL, "select pg_sleep(random() / 20)"); err != nil {
					return err
				}
				if err := server.Close(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	must(t, commands.Wait())
	wantCleanStop(t, dir)
}

// The faults share one cluster, since making one takes a second.
func TestPostgresKeepsItsDataThroughFaults(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := open(t, "postgres", dir)
	expect(t, first.URL, "create table t as select 7", "")
	must(t, first.Close())
	const started = "select pg_postmaster_start_time()"

	faults := map[string]func(t *testing.T) *Server{
		"the command that started it exits": func(t *testing.T) *Server {
			other := newCommand("postgres", dir).hold(t)
			server := open(t, "postgres", dir)
			before, _ := query(server.URL, started)
			other.exit(t)
			expect(t, server.URL, started, before)
			return server
		},
		"Ctrl-C reaches the command's process group": func(t *testing.T) *Server {
			other := newCommand("postgres", dir).hold(t)
			before, _ := query(other.url, started)
			must(t, syscall.Kill(-other.Process.Pid, syscall.SIGINT))
			expect(t, other.url, started, before)
			other.exit(t)
			return open(t, "postgres", dir)
		},
		"the command is killed": func(t *testing.T) *Server {
			newCommand("postgres", dir).hold(t).kill(t)
			return open(t, "postgres", dir)
		},
		"the server is killed under a command": func(t *testing.T) *Server {
			server := open(t, "postgres", dir)
			killPostgres(t, dir)
			eventually(t, func() error { _, err := query(server.URL, "select 1"); return err })
			return server
		},
		"both are killed, and the process id is reused": func(t *testing.T) *Server {
			newCommand("postgres", dir).hold(t).kill(t)
			killPostgres(t, dir)
			must(t, os.WriteFile(clusterIn(dir).file("postmaster.pid"), []byte("1\n"), 0o600))
			return open(t, "postgres", dir)
		},
		"its port is taken": func(t *testing.T) *Server {
			server := open(t, "postgres", dir)
			must(t, server.Close())
			occupy(t, server.URL)
			return open(t, "postgres", dir)
		},
		"a start is cancelled": func(t *testing.T) *Server {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			defer cancel()
			if server, err := ScratchPostgres(ctx, dir); err == nil {
				must(t, server.Close())
			}
			if clusterIn(dir).running() {
				t.Fatal("the server was left running")
			}
			return open(t, "postgres", dir)
		},
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			server := fault(t)
			expect(t, server.URL, "table t", "7")
			must(t, server.Close())
			wantCleanStop(t, dir)
		})
	}
}

func killPostgres(t *testing.T, dir string) {
	t.Helper()
	pid, ok := clusterIn(dir).postmaster()
	if !ok {
		t.Fatal("no server runs")
	}
	must(t, syscall.Kill(pid, syscall.SIGKILL))
}

func occupy(t *testing.T, address string) {
	t.Helper()
	parsed, err := url.Parse(address)
	must(t, err)
	listener, err := net.Listen("tcp", parsed.Host)
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
}

func TestPostgresSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, open(t, "postgres", dir).Close())

	must(t, os.WriteFile(clusterIn(dir).file("postgresql.auto.conf"), []byte("no_such_setting = 1\n"), 0o600))
	_, err := Postgres(t.Context(), dir)
	wantError(t, err, "no_such_setting")

	must(t, os.WriteFile(clusterIn(dir).file("PG_VERSION"), []byte("7\n"), 0o600))
	_, err = Postgres(t.Context(), dir)
	wantError(t, err, "PostgreSQL 7 made the data folder")
}

func TestMissingBinariesGiveAnInstallHint(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	defer func(places []string) { packaged = places }(packaged)
	packaged = nil
	_, err := Postgres(t.Context(), t.TempDir())
	wantError(t, err, "apt-get install postgresql")
}
