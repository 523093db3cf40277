// Bench measures Sluice against what PostgreSQL itself can take, and prints
// medians and ratios beside their targets. Every run's counts are checked.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"time"
)

// settings are the command line's.
type settings struct {
	rounds, records int
	delay           time.Duration
	keep            bool
}

type measure struct {
	name string
	take func(*bench, context.Context) ([]figure, error)
}

var measures = []measure{
	{"sync", (*bench).sync},
	{"scale", (*bench).scale},
	{"window", (*bench).window},
	{"small", (*bench).small},
	{"loaders", (*bench).loaders},
	{"concurrency", (*bench).concurrency},
	{"table", (*bench).table},
	{"csv", (*bench).csv},
	{"log", (*bench).log},
	{"sources-scale", (*bench).sourcesAtScale},
	{"unchanged", (*bench).unchanged},
	{"export", (*bench).export},
	{"pages", (*bench).pages},
	{"checks", (*bench).checks},
	{"history", (*bench).history},
	{"copy", (*bench).copy},
	{"archive", (*bench).archive},
}

// firstLoad is the start of sync, for when the re-syncs are not wanted.
var firstLoad = measure{"load", (*bench).load}

func main() {
	log.SetFlags(0)
	var s settings
	names := flag.String("measure", "", "some of load, sync, scale, window, small, loaders, concurrency, table, csv, log, sources-scale, unchanged, export, pages, checks, history, copy, archive, with commas (default all)")
	flag.IntVar(&s.rounds, "rounds", 3, "how many times to take each measure")
	flag.IntVar(&s.records, "records", 500_000, "records in a load; scale and window use ten times and a tenth of this")
	flag.DurationVar(&s.delay, "delay", 50*time.Millisecond, "added to each round trip to the database, for loaders")
	flag.BoolVar(&s.keep, "keep", false, "keep the work folder, with its databases and logs")
	flag.Parse()
	if err := run(s, *names); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(s settings, names string) (err error) {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if s.rounds < 1 || s.records < 10*pageSize {
		return fmt.Errorf("it takes at least 1 round and %d records", 10*pageSize)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	b, err := newBench(ctx, s)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()

	var figures []figure
	defer func() {
		fmt.Printf("\n%d records, medians of %d, %d cores, %s/%s\n\n", s.records, s.rounds, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
		printFigures(os.Stdout, figures)
	}()
	for _, m := range chosen {
		taken, err := m.take(b, ctx)
		if err != nil {
			return fmt.Errorf("measure %s: %w", m.name, err)
		}
		figures = append(figures, taken...)
	}
	return nil
}

func choose(names string) (chosen []measure, err error) {
	if names == "" {
		return measures, nil
	}
	known := append([]measure{firstLoad}, measures...)
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(known, func(m measure) bool { return m.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no measure %q. See -help", name)
		}
		chosen = append(chosen, known[i])
	}
	return chosen, nil
}
