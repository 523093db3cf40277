// Command vending runs the example against a sample fleet, in a database that it removes afterwards.
// Run it from the repository's root, as make vending does.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sluice/sluice/examples/vending/fleet"
)

const (
	file    = "examples/vending/vending.yaml"
	revenue = "select sum(orders) as orders, sum(revenue) as revenue, sum(discount) as discount from vending.dws_daily_sales"
)

func main() {
	program := flag.String("sluice", "bin/sluice", "the `path` of the sluice program")
	stay := flag.Bool("stay", false, "keep the fleet and the database afterwards, until Ctrl-C")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := show(ctx, *program, *stay)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func show(ctx context.Context, program string, stay bool) error {
	dir, err := os.MkdirTemp("", "sluice-vending-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.Chmod(dir, 0o711); err != nil { // under root, PostgreSQL runs as another user
		return err
	}
	now := time.Now()
	machines := fleet.New(1, now)
	api := httptest.NewServer(machines)
	defer api.Close()
	t := &tour{program: program, env: append(machines.Variables(api.URL, dir), "SLUICE_DATA_DIR="+filepath.Join(dir, "data"))}

	machines.Show(now.Add(-6 * time.Hour))
	t.err = machines.WriteFiles(dir)
	t.step(ctx, "Six hours ago: the first load. The machine whose clock says 2019 has its sales set aside.", 0, "run", file)
	machines.Show(now)
	t.err = errors.Join(t.err, machines.WriteFiles(dir))
	t.step(ctx, "Now: new sales, some uploaded hours late. Only their days are rebuilt.", 0, "run", file)
	t.step(ctx, "Best sellers.", 0, "sql", "select * from vending.ads_best_sellers order by place limit 3")
	t.step(ctx, "Peak hours.", 0, "sql", "select * from vending.ads_peak_hours order by orders desc limit 3")
	t.step(ctx, "Slots that jam.", 0, "sql", "select * from vending.ads_jamming_slots order by jams desc limit 3")
	t.step(ctx, "The totals.", 0, "sql", revenue)
	machines.Glitch()
	t.step(ctx, "A machine reports a negative amount. The row loads, and the run is held.", 3, "run", file, "sales")
	t.step(ctx, "The totals are as they were.", 0, "sql", revenue)
	if t.err == nil && stay {
		fmt.Printf("\nThe fleet stays until Ctrl-C. In another shell:\n  unset SLUICE_DB SLUICE_NATS; export %s\n  %s status\n", strings.Join(t.env, " "), program)
		<-ctx.Done()
	}
	return t.err
}

// tour runs commands until one ends otherwise than it should.
type tour struct {
	program string
	env     []string
	err     error
}

func (t *tour) step(ctx context.Context, title string, status int, args ...string) {
	if t.err != nil {
		return
	}
	fmt.Printf("\n# %s\n$ sluice %s\n", title, strings.Join(args, " "))
	cmd := exec.CommandContext(ctx, t.program, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SLUICE_") }), t.env...)
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.err = fmt.Errorf("%w. Build it with: make build", err)
	} else if got := cmd.ProcessState.ExitCode(); got != status {
		t.err = fmt.Errorf("sluice %s exited with %d, not %d", args[0], got, status)
	}
}
