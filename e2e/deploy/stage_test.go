//go:build servers

package deploy

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/sample"
	"github.com/sluice/sluice/internal/testbed"
)

// container is one replica, as a manifest or the compose file describes it.
type container struct {
	name, workload string
	// program is one of Sluice's, nats or postgres.
	program string
	args    []string
	env     map[string]string
	mounts  []string
	files   map[string]string // contents, by their path in the container
	probes  []probe
}

// probe is an HTTP request that must answer 200.
type probe struct{ port, path string }

// stage runs containers as processes on loopback. It changes their hosts,
// ports and mount paths, and nothing else.
type stage struct {
	t          *testing.T
	containers []container
	// hosts has the container that answers at each host:port.
	hosts map[string]string

	root      string
	nats      string               // the server, once it is built
	addresses map[[2]string]string // by container and port
	running   map[string]*rig.Process
	db        *pgx.Conn
}

func newStage(t *testing.T, containers []container, hosts map[string]string) *stage {
	s := &stage{
		t: t, containers: containers, hosts: hosts, root: t.TempDir(),
		addresses: map[[2]string]string{}, running: map[string]*rig.Process{},
	}
	s.startPostgres(s.replicas("postgres")[0])
	return s
}

// startPostgres does what the image's entry point would, except that the role
// is no superuser: it only owns the database.
func (s *stage) startPostgres(c container) {
	server := ok(url.Parse(testbed.OwnPostgres(s.t).URL))
	s.addresses[[2]string{c.name, "5432"}] = server.Host
	user, database := c.env["POSTGRES_USER"], c.env["POSTGRES_DB"]
	password := c.env["POSTGRES_PASSWORD"] + c.files[c.env["POSTGRES_PASSWORD_FILE"]]

	admin := ok(pgx.Connect(s.t.Context(), server.String()))
	defer admin.Close(s.t.Context())
	ok(admin.Exec(s.t.Context(), fmt.Sprintf("create role %s login password '%s'", user, password)))
	ok(admin.Exec(s.t.Context(), fmt.Sprintf("create database %s owner %s", database, user)))
	server.User, server.Path = url.UserPassword(user, password), database
	s.db = ok(pgx.Connect(s.t.Context(), server.String()))
	s.t.Cleanup(func() { _ = s.db.Close(s.t.Context()) })
}

func (s *stage) replicas(workloads ...string) []container {
	s.t.Helper()
	found := slices.DeleteFunc(slices.Clone(s.containers), func(c container) bool { return !slices.Contains(workloads, c.workload) })
	if len(found) < len(workloads) {
		s.t.Fatalf("one of %v is not defined", workloads)
	}
	return found
}

// up starts every replica of some workloads, and waits until their probes pass.
func (s *stage) up(workloads ...string) {
	s.t.Helper()
	for _, c := range s.replicas(workloads...) {
		s.running[c.name] = s.start(c)
	}
	for _, c := range s.replicas(workloads...) {
		for _, p := range c.probes {
			rig.Until(s.t, func() error { return s.probe(c, p) })
		}
	}
}

// down sends SIGTERM to every replica, which must then exit with 0.
func (s *stage) down(workloads ...string) {
	s.t.Helper()
	for _, c := range s.replicas(workloads...) {
		must(s.t, s.running[c.name].Stop())
	}
}

func (s *stage) start(c container) *rig.Process {
	s.t.Helper()
	command := rig.Command{Path: s.program(c.program), Dir: s.root}
	// Its root is read-only, so it has a temporary folder only if one is mounted.
	command.Env = []string{"TMPDIR=" + filepath.Join(s.root, c.name, "tmp")}
	if slices.Contains(c.mounts, "/tmp") {
		must(s.t, os.MkdirAll(filepath.Join(s.root, c.name, "tmp"), 0o700))
	}
	for path, content := range c.files {
		s.mount(c, path, content)
	}
	for _, arg := range c.args {
		command.Args = append(command.Args, s.relocate(c, arg))
	}
	for name, value := range c.env {
		command.Env = append(command.Env, name+"="+s.relocate(c, value))
	}
	return rig.Start(s.t, command)
}

// mount gives a container a file, or changes one that it has.
func (s *stage) mount(c container, path, content string) {
	write(s.t, filepath.Join(s.root, c.name, path), s.relocate(c, content))
}

func (s *stage) program(name string) string {
	if name != "nats" {
		return rig.Program(s.t, name)
	}
	if s.nats == "" {
		s.nats = filepath.Join(s.root, "nats-server")
		tool(s.t, "go", "build", "-ldflags=-w", "-o", s.nats, "github.com/nats-io/nats-server/v2")
	}
	return s.nats
}

var hostAndPort = regexp.MustCompile(`[a-z0-9.-]*:\d{4}\b`)

// relocate moves the addresses and paths in a text onto the stage.
func (s *stage) relocate(c container, text string) string {
	text = hostAndPort.ReplaceAllStringFunc(text, func(address string) string {
		if host, port, _ := strings.Cut(address, ":"); host == "" || host == "0.0.0.0" {
			return s.address(c.name, port)
		}
		return s.resolve(address)
	})
	var moves []string
	for _, mount := range c.mounts {
		moves = append(moves, mount, filepath.Join(s.root, c.name, mount))
	}
	return strings.NewReplacer(moves...).Replace(text)
}

// resolve stands in for DNS. A name that nothing defines fails the test.
func (s *stage) resolve(address string) string {
	s.t.Helper()
	name, found := s.hosts[address]
	if !found {
		s.t.Fatalf("nothing answers at %s", address)
	}
	_, port, _ := strings.Cut(address, ":")
	return s.address(name, port)
}

func (s *stage) address(container, port string) string {
	key := [2]string{container, port}
	if s.addresses[key] == "" {
		s.addresses[key] = rig.Address(s.t)
	}
	return s.addresses[key]
}

func (s *stage) probe(c container, p probe) error {
	if process := s.running[c.name]; !process.Running() {
		s.t.Fatalf("%s has exited:\n%s", c.name, process.Log())
	}
	_, err := rig.Get(s.address(c.name, p.port), p.path)
	return err
}

// expectBilliards fails unless each table has as many live rows as the sample API has records.
func (s *stage) expectBilliards() {
	s.t.Helper()
	for table, want := range sample.New(sampleSeed, time.Now()).Live() {
		var got int
		must(s.t, s.db.QueryRow(s.t.Context(), "select count(*) from billiards_ods."+table+" where is_delete = 0").Scan(&got))
		if got != want {
			s.t.Errorf("%s has %d rows, and the API %d", table, got, want)
		}
	}
}

// sampleSeed is the default of `sluice sample`.
const sampleSeed = 1
