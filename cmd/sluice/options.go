package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/control"
	"github.com/sluice/sluice/internal/store"
)

// wish is what the flags of run, replay and trigger ask for.
type wish struct {
	control.Wish
	fetchOnly, json bool
}

func (w *wish) sharedFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&w.From, "from", "", "the `time` at which the range starts; a date is midnight in the pipeline's zone")
	flags.StringVar(&w.To, "to", "", "the `time` before which the range ends")
	flags.StringVar(&w.Conflict, "conflict", "", "the `mode` for rows that exist, in place of the file's: update, backfill or nothing")
	flags.BoolVar(&w.json, "json", false, "print the runs as one JSON document")
	// It fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("conflict", cobra.FixedCompletions([]string{"update", "backfill", "nothing"}, cobra.ShellCompDirectiveNoFileComp))
}

func (w *wish) runFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&w.Date, "date", "", "the business `day` whose history the run adds to, in place of today")
	cmd.Flags().BoolVar(&w.Restart, "restart", false, "drop an unfinished run instead of resuming it")
	cmd.Flags().BoolVar(&w.NoDeletes, "no-deletes", false, "mark no rows as deleted")
}

func (w *wish) replayFlags(cmd *cobra.Command) {
	cmd.Flags().Int64Var(&w.Run, "run", 0, "replay the pages of the run with this `id`")
	cmd.Flags().BoolVar(&w.All, "all", false, "replay every kept page")
	cmd.Flags().BoolVar(&w.FromPayload, "from-payload", false, "reshape the table's own payload column, for pages no longer kept")
}

// options checks the wish, and reads its times in the pipeline's zone.
func (w wish) options(zone *time.Location) (store.Options, error) { return w.Options(zone, flagName) }

func flagName(key string) string { return "--" + strings.ReplaceAll(key, "_", "-") }

// words spells the flags that ask for the same run again. It leaves out
// --restart, which would drop what a failed run has read.
func (w wish) words() (words []string) {
	for _, flag := range [][2]string{{"--from", w.From}, {"--to", w.To}, {"--date", w.Date}, {"--conflict", w.Conflict}} {
		if flag[1] != "" {
			words = append(words, flag[:]...)
		}
	}
	add := func(set bool, flag ...string) {
		if set {
			words = append(words, flag...)
		}
	}
	add(w.NoDeletes, "--no-deletes")
	add(w.Run != 0, "--run", fmt.Sprint(w.Run))
	add(w.All, "--all")
	add(w.FromPayload, "--from-payload")
	add(w.fetchOnly, "--fetch-only")
	return words
}
