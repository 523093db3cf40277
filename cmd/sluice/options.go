package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/timefmt"
)

// wish is what the flags of run, replay and trigger ask for.
type wish struct {
	from, to, conflict string
	restart, noDeletes bool

	replay, all, fromPayload bool
	run                      int64

	fetchOnly, json bool
}

func (w *wish) sharedFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&w.from, "from", "", "the `time` at which the range starts; a date is midnight in the pipeline's zone")
	flags.StringVar(&w.to, "to", "", "the `time` before which the range ends")
	flags.StringVar(&w.conflict, "conflict", "", "the `mode` for rows that exist, in place of the file's: update, backfill or nothing")
	flags.BoolVar(&w.json, "json", false, "print the runs as one JSON document")
	// It fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("conflict", cobra.FixedCompletions([]string{"update", "backfill", "nothing"}, cobra.ShellCompDirectiveNoFileComp))
}

func (w *wish) runFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&w.restart, "restart", false, "drop an unfinished run instead of resuming it")
	cmd.Flags().BoolVar(&w.noDeletes, "no-deletes", false, "mark no rows as deleted")
}

func (w *wish) replayFlags(cmd *cobra.Command) {
	cmd.Flags().Int64Var(&w.run, "run", 0, "replay the pages of the run with this `id`")
	cmd.Flags().BoolVar(&w.all, "all", false, "replay every kept page")
	cmd.Flags().BoolVar(&w.fromPayload, "from-payload", false, "reshape the table's own payload column, for pages no longer kept")
}

// options checks the wish, and reads its times in the pipeline's zone.
func (w wish) options(zone *time.Location) (o store.Options, err error) {
	o = store.Options{Restart: w.restart, NoDeletes: w.noDeletes, Replay: w.replay, Run: w.run, FromPayload: w.fromPayload}
	if err := w.check(); err != nil {
		return o, host.Usage(err)
	}
	if o.From, err = readTime("--from", w.from, zone); err != nil {
		return o, err
	}
	if o.To, err = readTime("--to", w.to, zone); err != nil {
		return o, err
	}
	if w.from != "" && w.to != "" && !o.From.Before(o.To) {
		return o, host.Usage(fmt.Errorf("--from %s is not before --to %s. The range leaves out its end, so one day runs to the next", w.from, w.to))
	}
	if w.conflict != "" {
		mode, err := pipeline.ParseConflict(w.conflict)
		if err != nil {
			return o, host.Usage(fmt.Errorf("--conflict: %w", err))
		}
		o.Conflict = &mode
	}
	return o, nil
}

func (w wish) check() error {
	choices := 0
	for _, chosen := range []bool{w.from != "" || w.to != "", w.run != 0, w.all, w.fromPayload} {
		if chosen {
			choices++
		}
	}
	switch {
	case !w.replay && (w.run != 0 || w.all || w.fromPayload):
		return errors.New("--run, --all and --from-payload choose what to replay. Add --replay")
	case w.replay && (w.restart || w.noDeletes):
		return errors.New("a replay neither resumes nor sweeps. Leave out --restart and --no-deletes")
	case w.replay && choices != 1:
		return errors.New("say what to replay with exactly one of --from and --to, --run ID, --all or --from-payload")
	}
	return nil
}

// words spells the flags that ask for the same run again. It leaves out
// --restart, which would drop what a failed run has read.
func (w wish) words() (words []string) {
	for _, flag := range [][2]string{{"--from", w.from}, {"--to", w.to}, {"--conflict", w.conflict}} {
		if flag[1] != "" {
			words = append(words, flag[:]...)
		}
	}
	add := func(set bool, flag ...string) {
		if set {
			words = append(words, flag...)
		}
	}
	add(w.noDeletes, "--no-deletes")
	add(w.run != 0, "--run", fmt.Sprint(w.run))
	add(w.all, "--all")
	add(w.fromPayload, "--from-payload")
	add(w.fetchOnly, "--fetch-only")
	return words
}

// readTime reads a flag's date or time. An empty one is the zero time.
func readTime(flag, text string, zone *time.Location) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	at, err := timefmt.ReadISO([]byte(text), zone)
	if err != nil || at.IsZero() {
		return at, host.Usage(fmt.Errorf("%s: %q is not a time. Write it as 2025-01-31, '2025-01-31 08:00:00' or 2025-01-31T08:00:00Z", flag, text))
	}
	return at, nil
}
