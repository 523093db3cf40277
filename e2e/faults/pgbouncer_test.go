//go:build servers

package faults

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/testbed"
)

// The pool is small, so that clients do share server connections.
const bouncerSettings = `[databases]
shop = host=%s port=%s
[pgbouncer]
listen_addr = %s
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
pool_mode = transaction
default_pool_size = 8
max_client_conn = 200
server_round_robin = 1
server_login_retry = 1
log_connections = 0
log_disconnections = 0
`

func TestGuarantee6_HoldsBehindPgBouncerWithoutASuperuser(t *testing.T) {
	t.Parallel()
	postgres := testbed.OwnPostgres(t)
	s := newStorm(t, postgres, startBouncer(t, postgres.URL))
	must(t, s.holds(`current_setting('is_superuser') = 'off'`))
	s.blow(*rounds)

	s.sync() // the faults may have wiped the kept pages of a whole read
	const content = "select id, rev from members where is_delete = 0 order by id"
	before := fmt.Sprint(s.rows(content))
	s.exec("drop table members")
	s.sync("members", "--replay", "--all")
	if after := fmt.Sprint(s.rows(content)); after != before {
		t.Errorf("guarantee 7: a replay rebuilt\n%s\nin place of\n%s", after, before)
	}
}

// startBouncer makes a database that a plain role may add schemas and tables
// to, and returns that role's URL for it through PgBouncer.
func startBouncer(t *testing.T, superuser string) string {
	admin, err := pgx.Connect(t.Context(), superuser)
	must(t, err)
	defer admin.Close(t.Context())
	for _, statement := range []string{"create role clerk login password 'till'", "create database shop owner clerk"} {
		_, err := admin.Exec(t.Context(), statement)
		must(t, err)
	}

	server, err := url.Parse(superuser)
	must(t, err)
	address := rig.Address(t)
	host, port, err := net.SplitHostPort(address)
	must(t, err)
	bouncer := rig.Command{Path: "pgbouncer", Args: []string{"pgbouncer.ini"}, Dir: t.TempDir()}
	if os.Geteuid() == 0 {
		bouncer.Args = append(bouncer.Args, "--user", "nobody") // it refuses to run as root
	}
	for name, text := range map[string]string{
		"pgbouncer.ini": fmt.Sprintf(bouncerSettings, server.Hostname(), server.Port(), host, port),
		"users.txt":     `"clerk" "till"` + "\n",
	} {
		must(t, os.WriteFile(filepath.Join(bouncer.Dir, name), []byte(text), 0o644))
	}
	rig.Start(t, bouncer)
	return "postgres://clerk:till@" + address + "/shop?sslmode=disable"
}
