package host

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/testbed"
)

// idler is a service that connects, and then waits to be stopped.
var idler = Service{Name: "idler", Database: true, Workers: 1, Run: func(ctx context.Context, h *Host, _ int, _ []string) error {
	if _, _, err := h.Both(ctx, 2); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}}

// startIdler returns the address that it listens on, and a function that stops it and returns its exit status.
func startIdler(t *testing.T, args ...string) (address string, stop func() int) {
	ctx, cancel := context.WithCancel(t.Context())
	log, stderr := io.Pipe()
	ended := make(chan int, 1)
	go func() {
		defer stderr.Close()
		ended <- idler.execute(ctx, append(args, "--listen", "127.0.0.1:0", "--log-format", "json"), io.Discard, stderr)
	}()
	var line struct{ Address string }
	for lines := json.NewDecoder(log); line.Address == ""; {
		check(t, lines.Decode(&line))
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return "http://" + line.Address, func() int { cancel(); return <-ended }
}

func awaitRoute(t *testing.T, url string, status int, text string) string {
	t.Helper()
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		response, err := http.Get(url)
		check(t, err)
		body, err := io.ReadAll(response.Body)
		check(t, err)
		check(t, response.Body.Close())
		if response.StatusCode == status && strings.Contains(string(body), text) {
			return string(body)
		}
		if time.Since(began) > 30*time.Second {
			t.Fatalf("%s answers %d %q, want %d %q", url, response.StatusCode, body, status, text)
		}
	}
}

func TestAServiceStartsBeforeItsServersAndReportsOutages(t *testing.T) {
	postgres, nats := testbed.OwnPostgres(t), testbed.OwnNATS(t)
	postgres.Stop(t)
	nats.Stop(t)
	address, stop := startIdler(t, "--db", postgres.URL, "--nats", nats.URL)
	awaitRoute(t, address+"/healthz", 200, "ok")
	awaitRoute(t, address+"/readyz", 503, "database")
	postgres.Start(t)
	awaitRoute(t, address+"/readyz", 503, "NATS")
	nats.Start(t)
	awaitRoute(t, address+"/readyz", 200, "ok")
	for _, metric := range []string{`sluice_backlog_messages{stage="normalizer"} 0`, `sluice_backlog_messages{stage="loader"} 0`, "sluice_kept_bytes 0"} {
		awaitRoute(t, address+"/metrics", 200, metric)
	}

	nats.Stop(t)
	awaitRoute(t, address+"/readyz", 503, "NATS")
	if body := awaitRoute(t, address+"/metrics", 200, "go_goroutines"); strings.Contains(body, "sluice_backlog") {
		t.Error("a backlog is reported while NATS is down")
	}
	postgres.Stop(t)
	awaitRoute(t, address+"/readyz", 503, "database")
	awaitRoute(t, address+"/healthz", 200, "ok")
	if status := stop(); status != 0 {
		t.Errorf("exit status %d, want 0", status)
	}
}

func TestStoppingAServiceThatStillWaitsIsNoFailure(t *testing.T) {
	nats := testbed.OwnNATS(t)
	nats.Stop(t)
	address, stop := startIdler(t, "--db", testbed.Database(t), "--nats", nats.URL)
	awaitRoute(t, address+"/readyz", 503, "NATS")
	if status := stop(); status != 0 {
		t.Errorf("exit status %d, want 0", status)
	}
}

func TestAServiceDoesNotWaitForWhatWaitingCannotMend(t *testing.T) {
	db, other, nats := testbed.Database(t), testbed.Database(t), testbed.NATS(t)
	address, stop := startIdler(t, "--db", db, "--nats", nats)
	defer stop()
	awaitRoute(t, address+"/readyz", 200, "ok")
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{"--help"}, 0, "SLUICE_WORKERS"},
		{[]string{"--version"}, 0, "idler "},
		{[]string{"--wrokers", "2"}, ExitUsage, "unknown flag"},
		{[]string{"shop.yaml"}, ExitUsage, "usage: idler"},
		{[]string{"--db", db}, ExitUsage, "Give --nats"},
		{[]string{"--nats", nats}, ExitUsage, "Give --db"},
		{[]string{"--nats", nats, "--db", strings.Replace(db, "/test_", "/none_", 1)}, ExitFailed, "does not exist"},
		{[]string{"--nats", nats, "--db", other}, ExitFailed, "--adopt-streams"},
		{[]string{"--listen", strings.TrimPrefix(address, "http://")}, ExitFailed, "Give --listen another address"},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		var out strings.Builder
		if status := idler.execute(ctx, c.args, &out, &out); status != c.status || !strings.Contains(out.String(), c.want) {
			t.Errorf("%q: status %d, want %d and %q in:\n%s", c.args, status, c.status, c.want, &out)
		}
		cancel()
	}
}
