package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/sluice/sluice/internal/control"
	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/local"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/store"
)

// app is what the commands share. Results go to stdout, and all else to stderr.
type app struct {
	host           *host.Host
	stdout, stderr *screen.Screen
	dataDir        string
	// shared are the flags that every command takes.
	shared *pflag.FlagSet
	// workers is the loader's, where this process has one.
	workers int
}

func newApp(stdout, stderr io.Writer) *app {
	a := &app{host: new(host.Host), stdout: screen.New(stdout), stderr: screen.New(stderr), workers: loaderWorkers}
	a.host.Private.Postgres = func(ctx context.Context) (string, io.Closer, error) {
		return serverURL(local.Postgres(ctx, a.dataDir))
	}
	a.host.Private.NATS = func(ctx context.Context, databaseID string) (string, io.Closer, error) {
		return serverURL(local.NATS(ctx, a.dataDir, databaseID))
	}
	return a
}

func serverURL(server *local.Server, err error) (string, io.Closer, error) {
	if err != nil {
		return "", nil, err
	}
	return server.URL, server, nil
}

func (a *app) bind(flags *pflag.FlagSet) {
	a.shared = flags
	a.host.DBFlag(flags)
	a.host.Flags(flags)
	flags.StringVar(&a.dataDir, "data-dir", ".sluice", "the `folder` of the private PostgreSQL and the embedded NATS")
	host.Variables(flags, "data-dir")
}

// existingDB opens the database for a command that has no use for a new one.
func (a *app) existingDB(ctx context.Context) (*store.DB, error) {
	if !a.host.HasDB() && !a.inDataDir("postgres") {
		folder, err := filepath.Abs(a.dataDir)
		if err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("there is no database in %s. Go to the folder where you ran Sluice, or give --data-dir or --db", folder)
	}
	return a.host.DB(ctx, a.connections())
}

// hasQueue reports whether there is a NATS to talk to, short of making one.
func (a *app) hasQueue() bool { return a.host.HasNATS() || a.inDataDir("nats") }

func (a *app) inDataDir(name string) bool {
	_, err := os.Stat(filepath.Join(a.dataDir, name))
	return !errors.Is(err, fs.ErrNotExist)
}

// printJSON prints the one document of a command's --json.
func printJSON[T any](a *app, document T) error {
	text, err := screen.JSON(document, "  ")
	if err == nil {
		_, err = fmt.Fprintln(a.stdout, text)
	}
	return err
}

// orEmpty keeps a list from being null in JSON.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// loadTasks loads a pipeline file and picks tasks by names or globs.
func loadTasks(file string, patterns []string) (*pipeline.Pipeline, []*pipeline.Task, error) {
	p, err := pipeline.Load(file)
	if err != nil {
		return nil, nil, host.Usage(err)
	}
	tasks, err := p.Select(patterns)
	return p, tasks, host.Usage(err)
}

// knownTasks picks among the tasks that the database knows, by the arguments
// [PIPELINE [TASK...]]. PIPELINE is a name or, failing that, a file.
func knownTasks(ctx context.Context, db *store.DB, args []string) ([]store.Task, error) {
	all, err := db.Tasks(ctx, "")
	if err != nil || len(args) == 0 {
		return all, err
	}
	name, pipelines := args[0], slices.Compact(each(all, func(t store.Task) string { return t.Pipeline }))
	if !slices.Contains(pipelines, name) && isFile(name) {
		p, _, err := loadTasks(name, nil)
		if err != nil {
			return nil, err
		}
		name = p.Name
	}
	tasks := slices.DeleteFunc(all, func(t store.Task) bool { return t.Pipeline != name })
	if len(tasks) == 0 {
		return nil, unknownPipeline(name, pipelines)
	}
	names, err := pipeline.MatchNames(control.Names(tasks), args[1:])
	return slices.DeleteFunc(tasks, func(t store.Task) bool { return !slices.Contains(names, t.Name) }), host.Usage(err)
}

var errUnknownPipeline = errors.New("the database knows no pipeline")

func unknownPipeline(name string, known []string) error {
	if len(known) == 0 {
		return host.Usage(fmt.Errorf("%w %q, nor any other. Run or serve its file first", errUnknownPipeline, name))
	}
	return host.Usage(fmt.Errorf("%w %q. It has: %s", errUnknownPipeline, name, strings.Join(known, ", ")))
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

// findRun returns the run that an argument names.
func (a *app) findRun(ctx context.Context, arg string) (*store.DB, store.Report, error) {
	id, err := strconv.ParseInt(arg, 10, 64)
	if err != nil || id < 1 {
		return nil, store.Report{}, host.Usage(fmt.Errorf("%q is not the number of a run. Find it with: %s", arg, a.command("status")))
	}
	db, err := a.existingDB(ctx)
	if err != nil {
		return nil, store.Report{}, err
	}
	run, err := control.ReadRun(ctx, db, id)
	if errors.As(err, new(control.Missing)) {
		err = fmt.Errorf("%w. List them with: %s", err, a.command("status", "--runs", "10"))
	}
	return db, run, err
}
