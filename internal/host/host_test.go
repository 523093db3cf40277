package host

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/sluice/sluice/internal/testbed"
)

const stubborn = "HOST_TEST_STUBBORN"

func TestMain(m *testing.M) {
	if os.Getenv(stubborn) != "" {
		Main(func(ctx context.Context, _ []string) int {
			fmt.Println("started")
			<-ctx.Done()
			fmt.Println("stopping")
			time.Sleep(time.Minute)
			return 0
		})
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "SLUICE_") {
			_ = os.Unsetenv(name)
		}
	}
	testbed.Main(m)
}

func TestTheFirstSignalEndsTheContextAndTheSecondTheProcess(t *testing.T) {
	program := exec.CommandContext(t.Context(), os.Args[0])
	program.Env = append(os.Environ(), stubborn+"=1")
	stdout, err := program.StdoutPipe()
	check(t, err)
	check(t, program.Start())
	lines := bufio.NewScanner(stdout)
	for i, signal := range []os.Signal{syscall.SIGTERM, os.Interrupt} {
		if want := []string{"started", "stopping"}[i]; !lines.Scan() || lines.Text() != want {
			t.Fatalf("the program said %q, want %q", lines.Text(), want)
		}
		check(t, program.Process.Signal(signal))
	}
	if err := program.Wait(); program.ProcessState.ExitCode() != ExitFailed {
		t.Errorf("it ended with %v, want status 1", err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func configured(t *testing.T, args ...string) (*Host, error) {
	h, flags := new(Host), pflag.NewFlagSet("", pflag.ContinueOnError)
	h.Flags(flags)
	h.DBFlag(flags)
	check(t, flags.Parse(args))
	t.Cleanup(func() { check(t, h.Close()) })
	return h, h.Configure(flags, io.Discard)
}

func TestFlagsOutrankVariables(t *testing.T) {
	file := filepath.Join(t.TempDir(), "url")
	check(t, os.WriteFile(file, []byte("postgres://from/file\n"), 0o600))
	t.Setenv("SLUICE_DB_FILE", file)
	t.Setenv("SLUICE_NAMESPACE", "variable")
	t.Setenv("SLUICE_KEEP", "2w")
	t.Setenv("SLUICE_KEEP_BYTES", "4GiB")
	t.Setenv("SLUICE_NATS_REPLICAS", "3")
	h, err := configured(t, "--namespace", "flag")
	check(t, err)
	if q := h.settings.queue; h.settings.db != "postgres://from/file" || q.Namespace != "flag" || q.Keep != 14*24*time.Hour || q.KeepBytes != 4<<30 || q.Replicas != 3 {
		t.Errorf("settings are %+v", h.settings)
	}
}

func TestBadVariablesAreNamed(t *testing.T) {
	for variables, want := range map[string]string{
		"SLUICE_KEEP=soon":                            "SLUICE_KEEP cannot be",
		"SLUICE_KEEP=0s":                              "a second or more",
		"SLUICE_KEEP_BYTES=12":                        "1MiB or more",
		"SLUICE_LOG_LEVEL=loud":                       "--log-level is",
		"SLUICE_NATS_FILE=missing":                    "read SLUICE_NATS_FILE",
		"SLUICE_DB_FILE=" + os.DevNull:                "is empty",
		"SLUICE_DB_FILE=postgres://u:hunter2@db":      "holds a URL",
		"SLUICE_DB_FILE=f SLUICE_DB=password=hunter2": "both SLUICE_DB and SLUICE_DB_FILE",
	} {
		t.Run(want, func(t *testing.T) {
			for _, variable := range strings.Fields(variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			_, err := configured(t)
			if ExitStatus(err) != ExitUsage || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestADatabaseThatCannotBeOpenedGivesOneLineAndNoPassword(t *testing.T) {
	server := testbed.OwnPostgres(t)
	h, err := configured(t, "--db", server.URL)
	check(t, err)
	admin, err := h.DB(t.Context(), 1)
	check(t, err)
	_, err = admin.Exec(t.Context(), `drop schema sluice cascade; create role guest login password 'hunter2'`)
	check(t, err)
	check(t, h.Close())
	parsed, err := url.Parse(server.URL)
	check(t, err)
	at := "@" + parsed.Host + parsed.Path

	refuses := func(url string, status int, want string) {
		t.Helper()
		h, err := configured(t, "--db", url)
		check(t, err)
		_, err = h.DB(t.Context(), 1)
		if ExitStatus(err) != status || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want %q and status %d", url, err, want, status)
		}
	}
	refuses("postgres://guest:hunter3"+at, ExitFailed, `refused the password of the user "guest"`)
	refuses("postgres://guest:hunter2"+at+"x", ExitFailed, "does not exist. Check its name in --db")
	refuses("postgres://guest:hunter2"+at, ExitFailed, "Grant it CREATE")
	refuses("postgres://guest:hunter%zz"+at, ExitUsage, "not a PostgreSQL URL")
	refuses("postgres://"+parsed.Host+"/hunter2"+at, ExitUsage, "Percent-encode")
	server.Stop(t)
	refuses("postgres://guest:hunter2"+at, ExitFailed, "unreachable at "+parsed.Host+": connection refused. Check --db")
}

type closerFunc func() error

func (f closerFunc) Close() error { return f() }

func TestPrivateServersStartOnDemandAndOutliveTheirClients(t *testing.T) {
	dbURL, natsURL := testbed.Database(t), testbed.NATS(t)
	h, err := configured(t)
	check(t, err)
	var events []string
	start := func(name string, inUse func() bool) io.Closer {
		events = append(events, "start "+name)
		return closerFunc(func() error {
			events = append(events, fmt.Sprint("stop ", name, " ", inUse()))
			return nil
		})
	}
	h.Private.Postgres = func(ctx context.Context) (string, io.Closer, error) {
		return dbURL, start("postgres", func() bool { return h.db.Load().Ping(ctx) == nil }), nil
	}
	h.Private.NATS = func(_ context.Context, id string) (string, io.Closer, error) {
		if id != h.db.Load().ID {
			t.Errorf("NATS was started for the database %q", id)
		}
		return natsURL, start("nats", func() bool { return h.queue.Load().Healthy() == nil }), nil
	}
	for range 2 {
		_, _, err = h.Both(t.Context(), 1)
		check(t, err)
	}
	check(t, h.Close())
	if want := []string{"start postgres", "start nats", "stop nats false", "stop postgres false"}; !slices.Equal(events, want) {
		t.Errorf("got %q, want %q", events, want)
	}
}

func TestASlowStartOfTheEmbeddedNATSIsExplained(t *testing.T) {
	h, err := configured(t)
	check(t, err)
	said, log := io.Pipe()
	h.Log = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelWarn})) // all that sluice run shows
	defer time.AfterFunc(time.Minute, func() { _ = log.Close() }).Stop()
	h.Private.NATS = func(context.Context, string) (string, io.Closer, error) {
		line, _ := bufio.NewReader(said).ReadString('\n')
		return "", nil, fmt.Errorf("the log said: %s", line)
	}
	if _, err := h.Queue(t.Context()); err == nil || !strings.Contains(err.Error(), "NATS is still starting") {
		t.Error(err)
	}
}
