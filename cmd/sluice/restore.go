package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/control"
	"github.com/sluice/sluice/internal/history"
	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/object"
	"github.com/sluice/sluice/internal/screen"
)

type restoreFlags struct {
	from          string
	release, json bool
}

func newRestore(a *app) *cobra.Command {
	var f restoreFlags
	cmd := &cobra.Command{
		Use:   "restore TABLE [DAY]",
		Short: "Bring an archived partition back",
		Long: `Brings back the archived partition of a history table that holds a day or a time.
keep then leaves it alone, until --release. Without DAY, it lists the table's archives.`,
		Example: `  sluice restore bill_full
  sluice restore bill_full 2025-11-11
  sluice restore bill_full 2025-11-11 --release`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return asUsage(a.restore(cmd.Context(), args, f)) },
	}
	cmd.Flags().StringVar(&f.from, "from", "", "the `path` or s3:// address of the file, if it has moved or another database wrote it")
	cmd.Flags().BoolVar(&f.release, "release", false, "let keep drop the restored partition again")
	cmd.Flags().BoolVar(&f.json, "json", false, "print the partitions as one JSON document")
	cmd.MarkFlagsMutuallyExclusive("from", "release")
	return cmd
}

func (a *app) restore(ctx context.Context, args []string, f restoreFlags) error {
	listing := len(args) == 1
	if listing && (f.release || f.from != "") || !listing && args[1] == "" {
		return host.Usage(errors.New("say which partition: give its day after the table"))
	}
	db, err := a.existingDB(ctx)
	if err != nil {
		return err
	}
	shelf, err := history.FindShelf(ctx, db, args[0])
	if err != nil {
		return err
	}
	if listing {
		return a.listArchives(ctx, shelf, args[0], f.json)
	}
	p, err := changeShelf(ctx, shelf, args[1], f)
	switch {
	case err != nil:
		return err
	case f.json:
		return printJSON(a, map[string][]history.Archived{"partitions": {p}})
	case f.release:
		a.stdout.Sayf("%s: keep may drop %s again.", p.Table, p.Period)
	default:
		a.stdout.Sayf("%s: restored %s, with %s.", p.Table, p.Period, count(p.Rows, "row"))
		a.stderr.Sayf("  to let it go again: %s", a.command("restore", args[0], args[1], "--release"))
	}
	return nil
}

func changeShelf(ctx context.Context, shelf *history.Shelf, day string, f restoreFlags) (p history.Archived, err error) {
	at, err := control.ReadTime("DAY", day, shelf.Zone())
	switch {
	case err != nil:
		return p, err
	case f.release:
		return shelf.Release(ctx, at)
	case f.from != "" && !object.Remote(f.from):
		if f.from, err = filepath.Abs(f.from); err != nil {
			return p, fmt.Errorf("--from: %w", err)
		}
	}
	return shelf.Restore(ctx, at, f.from)
}

func (a *app) listArchives(ctx context.Context, shelf *history.Shelf, table string, asJSON bool) error {
	archived, err := shelf.List(ctx)
	switch {
	case err != nil:
		return err
	case asJSON:
		return printJSON(a, map[string][]history.Archived{"partitions": orEmpty(archived)})
	case len(archived) == 0:
		a.stderr.Sayf("No partition of %s has been archived.", table)
		return nil
	}
	list := a.stdout.Table(screen.Column{Name: "PERIOD"}, screen.Column{Name: "ROWS", Right: true}, screen.Column{Name: "STATE"}, screen.Column{Name: "ARCHIVE"})
	for _, p := range archived {
		list.Row(p.Period, humanize.Comma(p.Rows), map[bool]string{false: "archived", true: "restored"}[p.Restored], p.Archive)
	}
	return list.Flush()
}
