package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/dataset"
	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/pipeline"
)

func newDatasets(a *app) *cobra.Command {
	var indexes bool
	cmd := &cobra.Command{
		Use:   "datasets FILE",
		Short: "Check datasets against their tables, and list their filters and missing indexes",
		Long: `Lists each dataset's fields, filters and sorts, and the indexes that its table lacks.
Sluice makes those on its own tables. On yours, it leaves them to you.`,
		Example: `  sluice datasets bills.yaml
  sluice datasets bills.yaml --indexes | psql "$SLUICE_DB"`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeFiles,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.datasets(cmd.Context(), args[0], indexes) },
	}
	cmd.Flags().BoolVar(&indexes, "indexes", false, "print only the SQL that makes the indexes which your own tables lack")
	return cmd
}

// openDatasets needs none of the sources' variables.
func (a *app) openDatasets(ctx context.Context, file string) (*pipeline.Pipeline, *dataset.Catalog, error) {
	p, err := pipeline.LoadDatasets(file)
	if err != nil {
		return nil, nil, host.Usage(err)
	}
	if len(p.Datasets) == 0 {
		return nil, nil, host.Usage(fmt.Errorf("%s has no datasets. To offer a whole table, add: datasets: {TABLE: {}}", file))
	}
	db, err := a.existingDB(ctx)
	if err != nil {
		return nil, nil, err
	}
	catalog, err := dataset.Open(ctx, db)
	if err == nil {
		catalog.Declare([]*pipeline.Pipeline{p})
	}
	return p, catalog, err
}

func (a *app) datasets(ctx context.Context, file string, onlyIndexes bool) error {
	p, catalog, err := a.openDatasets(ctx, file)
	if err != nil {
		return err
	}
	defer catalog.Close()
	var problems error
	var statements []string
	for _, name := range datasetNames(p) {
		d, err := catalog.Describe(ctx, p.Name, name)
		switch {
		case err != nil:
			problems = errors.Join(problems, err)
		case !onlyIndexes:
			a.printDataset(d)
		case !d.OwnTable():
			for _, statement := range d.MissingIndexes() {
				if !slices.Contains(statements, statement) { // datasets may share a table
					statements = append(statements, statement)
					fmt.Fprintln(a.stdout, statement)
				}
			}
		}
	}
	return problems
}

func (a *app) printDataset(d *dataset.Dataset) {
	line := func(title string, items []string) {
		a.stdout.Sayf("  %-8s %s", title, cmp.Or(strings.Join(items, ", "), none))
	}
	a.stdout.Sayf("%s", d.Name)
	line("fields", each(d.Columns, func(c dataset.Column) string { return c.Name }))
	line("filters", each(d.Filters, func(f dataset.Filter) string {
		text := strings.Join(f.Params, " ")
		if f.Kind == pipeline.FilterOneOf {
			text += "..."
		}
		if f.Required {
			text += " (required)"
		}
		return text
	}))
	line("sorts", []string{strings.Join(d.Sorts, "  ")})
	switch missing := d.MissingIndexes(); {
	case len(missing) == 0:
		line("indexes", []string{"none is missing"})
	case d.OwnTable():
		line("indexes", []string{fmt.Sprintf("%d missing, which the next run or a running fetcher makes", len(missing))})
	default:
		line("indexes", []string{"the table is yours, so make these:"})
		for _, statement := range missing {
			a.stdout.Sayf("    %s", statement)
		}
	}
}

func datasetNames(p *pipeline.Pipeline) []string {
	return each(p.Datasets, func(d *pipeline.Dataset) string { return d.Name })
}

func completeFileAndDataset(cmd *cobra.Command, args []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		return completeFiles(cmd, args, typed)
	}
	if p, err := pipeline.LoadDatasets(args[0]); err == nil && len(args) == 1 {
		names = datasetNames(p)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
