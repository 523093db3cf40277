// Package testbed gives tests real PostgreSQL and NATS servers on loopback.
// A test fails, and is never skipped, when a server cannot start.
package testbed

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// shared starts the package's PostgreSQL when a test first needs it. Main sets it.
var shared func() (*Server, error)

var databases atomic.Int64

// Main runs a package's tests and exits. Call it from TestMain; it owns the
// PostgreSQL that Database uses.
func Main(m *testing.M) {
	var server *Server
	shared = sync.OnceValues(func() (_ *Server, err error) {
		server, err = newPostgres()
		return server, err
	})
	code := m.Run()
	if server != nil {
		if err := server.discard(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// Database returns the URL of a fresh, empty database on the package's
// PostgreSQL, for a superuser. It is dropped when the test ends.
func Database(t testing.TB) string {
	t.Helper()
	if shared == nil {
		t.Fatal("testbed: call testbed.Main from this package's TestMain")
	}
	server, err := shared()
	if err != nil {
		t.Fatalf("testbed: %v", err)
	}
	address, err := url.Parse(server.URL)
	if err != nil {
		t.Fatalf("testbed: %v", err)
	}
	name := fmt.Sprintf("test_%d", databases.Add(1))
	execute(t, server.URL, "create database "+name)
	t.Cleanup(func() { execute(t, server.URL, "drop database if exists "+name+" with (force)") })
	address.Path = "/" + name
	return address.String()
}

// NATS returns the URL of a fresh JetStream server, which stops when the test ends.
func NATS(t testing.TB) string {
	t.Helper()
	return OwnNATS(t).URL
}

func execute(t testing.TB, url, statement string) {
	t.Helper()
	ctx := context.Background() // the test's own has ended by the time it cleans up
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		t.Fatalf("testbed: %v", err)
	}
	defer func() { _ = conn.Close(ctx) }()
	if err := conn.Exec(ctx, statement).Close(); err != nil {
		t.Fatalf("testbed: %s: %v", statement, err)
	}
}
