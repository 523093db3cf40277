package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// settings suit bulk loads on a laptop.
var settings = []string{
	"listen_addresses=" + loopback,
	"unix_socket_directories=", // a socket's path cannot pass about 100 bytes
	"max_connections=200",
	"shared_buffers=256MB",
	"work_mem=16MB",
	"maintenance_work_mem=256MB",
	"wal_buffers=16MB",
	"max_wal_size=4GB",
	"checkpoint_timeout=15min",
	"random_page_cost=1.1",
	"jit=off",
	"timezone=UTC",
	"search_path=public", // by default the user's name comes first, and that is the name of Sluice's own schema
	"logging_collector=off",
	"log_min_error_statement=fatal", // rejected records would fill the log
}

// cluster is a folder that holds PostgreSQL's data directory, and the server on it.
//
// Every process of the server inherits a lock on the folder. So the lock is
// free exactly when all of them are gone, which a process id cannot tell: ids
// are reused, and backends outlive a killed postmaster.
type cluster struct {
	dir     string
	log     string
	durable bool
}

func (c cluster) file(name string) string { return filepath.Join(c.dir, "data", name) }

// create runs initdb in a draft folder, so that a kill leaves no half-made cluster.
func (c cluster) create(ctx context.Context, owner *url.Userinfo) error {
	bin, err := findBinaries("")
	if err != nil {
		return err
	}
	draft, err := c.newDraft()
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(draft) }()
	password, _ := owner.Password()
	if err := os.WriteFile(filepath.Join(draft, "password"), []byte(password), 0o600); err != nil {
		return err
	}
	site, err := openSite(draft)
	if err != nil {
		return err
	}
	defer site.close()
	initdb := site.command(ctx, filepath.Join(bin, "initdb"), "--pgdata", site.path("data"), "--pwfile", site.path("password"),
		"--username", owner.Username(), "--auth", "scram-sha-256", "--encoding", "UTF8", "--no-locale")
	if !c.durable {
		initdb.Args = append(initdb.Args, "--no-sync")
	}
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("run %s: %w: %s", initdb.Path, err, lastLines(output))
	}
	if err := os.Remove(filepath.Join(draft, "password")); err != nil {
		return err
	}
	return os.Rename(draft, c.dir)
}

// newDraft makes a folder with a new name, since the initdb of a killed
// command may still be writing to its own.
func (c cluster) newDraft() (string, error) {
	parent, prefix := filepath.Dir(c.dir), "draft-"
	entries, err := os.ReadDir(parent)
	if err != nil {
		return "", err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			_ = os.RemoveAll(filepath.Join(parent, entry.Name()))
		}
	}
	return os.MkdirTemp(parent, prefix)
}

// running reports whether any process of the server is alive. Call it in turn.
func (c cluster) running() bool {
	folder, err := os.Open(c.dir)
	if err != nil {
		return false
	}
	probe := lock{folder}
	defer probe.release()
	free, err := probe.try()
	return !free && err == nil
}

// start launches a server that is not running, and does not wait for it.
func (c cluster) start(port string) error {
	major, err := os.ReadFile(c.file("PG_VERSION"))
	if err != nil {
		return err
	}
	bin, err := findBinaries(string(bytes.TrimSpace(major)))
	if err != nil {
		return err
	}
	site, err := openSite(c.dir)
	if err != nil {
		return err
	}
	defer site.close()
	if err := (lock{site.folder}).share(); err != nil {
		return err
	}
	// The server would refuse to start if a stale file named a reused process id.
	if err := os.Remove(c.file("postmaster.pid")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	log, err := os.OpenFile(c.log, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	server := site.command(context.Background(), filepath.Join(bin, "postgres"),
		"-D", site.path("data"), "-p", port, "--fsync="+strconv.FormatBool(c.durable))
	for _, setting := range settings {
		server.Args = append(server.Args, "--"+setting)
	}
	server.Stdout, server.Stderr = log, log
	if err := server.Start(); err != nil {
		return err
	}
	go func() { _ = server.Wait() }()
	return nil
}

// failure says why a server that was started is not running.
func (c cluster) failure() error {
	log, _ := os.ReadFile(c.log)
	return fmt.Errorf("the server stopped: %s. See %s", lastLines(log), c.log)
}

// stop asks for a fast shutdown, which writes a checkpoint, and waits for it.
func (c cluster) stop() error {
	ctx, cancel := context.WithTimeoutCause(context.Background(), patience, fmt.Errorf("it is still running. See %s", c.log))
	defer cancel()
	asked := false
	return poll(ctx, func() (bool, error) {
		if !c.running() {
			return true, nil
		}
		if pid, ok := c.postmaster(); ok && !asked {
			asked = true
			if err := syscall.Kill(pid, syscall.SIGINT); !errors.Is(err, syscall.ESRCH) {
				return false, err
			}
		}
		return false, nil
	})
}

// postmaster returns the id of the server's first process, once that has written it down.
func (c cluster) postmaster() (pid int, ok bool) {
	text, _ := os.ReadFile(c.file("postmaster.pid"))
	line, _, whole := strings.Cut(string(text), "\n")
	pid, err := strconv.Atoi(line)
	return pid, whole && err == nil && pid > 1
}

func lastLines(output []byte) string {
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return strings.Join(lines[max(0, len(lines)-4):], "; ")
}
