package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/pflag"

	"github.com/sluice/sluice/internal/pipeline"
)

// What the services need, alone or in one process.
const (
	FetcherWorkers     = 16
	FetcherConnections = 6
	// LoaderSpares is how many connections a loader needs besides one for each worker.
	LoaderSpares = 3
)

// cores is how many the process may use.
var cores = runtime.GOMAXPROCS(0)

// NormalizerWorkers is two for each core, as each also waits for NATS's disk, and four at most.
func NormalizerWorkers() int { return min(2*cores, 4) }

// Service is a program that runs one service.
type Service struct {
	Name, About string
	// Files says that it takes pipeline files, and Database that it takes --db.
	Files, Database bool
	// Workers is the default of --workers, and Work what one does, as in "pages are shaped".
	Workers int
	Work    string
	// Run works until ctx ends.
	Run func(ctx context.Context, h *Host, workers int, files []string) error
}

// Main runs the program and exits.
func (s Service) Main() {
	Main(func(ctx context.Context, args []string) int { return s.execute(ctx, args, os.Stdout, os.Stderr) })
}

func (s Service) execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	h := new(Host)
	flags := pflag.NewFlagSet(s.Name, pflag.ContinueOnError)
	h.Flags(flags)
	h.ListenFlag(flags, "")
	if s.Database {
		h.DBFlag(flags)
	}
	WorkersFlag(flags, &s.Workers, s.Workers, s.Work)
	version := flags.Bool("version", false, "print the version")
	flags.Usage = func() {
		fmt.Fprintf(stdout, "%s\n\nUsage:\n  %s [flags]\n\nFlags:\n%s", s.About, s.synopsis(), flags.FlagUsages())
	}

	err := flags.Parse(args)
	switch {
	case errors.Is(err, pflag.ErrHelp):
		return 0
	case *version:
		fmt.Fprintln(stdout, s.Name, Version())
		return 0
	case err == nil && s.Files != (flags.NArg() > 0):
		err = fmt.Errorf("usage: %s [flags]", s.synopsis())
	case err == nil:
		err = h.Configure(flags, stderr)
	}
	if err != nil {
		fmt.Fprintf(stderr, "%s: %v. See: %[1]s --help\n", s.Name, err)
		return ExitUsage
	}

	h.Log.Info("starting", "service", s.Name, "version", Version(), "workers", s.Workers)
	err = h.Serve(ctx, func(ctx context.Context) error { return s.Run(ctx, h, s.Workers, flags.Args()) })
	if err = errors.Join(err, h.Close()); err != nil {
		h.Log.Error("cannot go on", "error", err)
	}
	return ExitStatus(err)
}

func (s Service) synopsis() string {
	if s.Files {
		return s.Name + " FILE..."
	}
	return s.Name
}

// Pipelines loads pipeline files, and reports the problems of all of them as bad usage.
func Pipelines(files ...string) ([]*pipeline.Pipeline, error) {
	var pipelines []*pipeline.Pipeline
	var problems error
	fileOf := map[string]string{}
	for _, file := range files {
		p, err := pipeline.Load(file)
		if err != nil {
			problems = errors.Join(problems, err)
			continue
		}
		if other, taken := fileOf[p.Name]; taken {
			problems = errors.Join(problems, fmt.Errorf("%s and %s are both the pipeline %q. Give one another `name`", other, file, p.Name))
		}
		fileOf[p.Name], pipelines = file, append(pipelines, p)
	}
	return pipelines, Usage(problems)
}

// Version is the module's version as the build recorded it, which for a checkout names the commit.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
