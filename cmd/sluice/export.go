package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/dataset"
	"github.com/sluice/sluice/internal/export"
	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/object"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/screen"
)

// toStdout is the --output that means standard output.
const toStdout = "-"

// exportOptions are the flags of export.
type exportOptions struct{ output, format, sort, timeout string }

func newExport(a *app) *cobra.Command {
	var o exportOptions
	cmd := &cobra.Command{
		Use:   "export FILE DATASET [FILTER=VALUE...]",
		Short: "Write a dataset's rows as CSV, xlsx, JSON Lines or Parquet",
		Long: `Writes the rows that the filters match, from one snapshot. A file appears only once it is whole.
'sluice datasets FILE' lists the filters. csv is for spreadsheets; raw-csv leaves every value as it is.`,
		Example: `  sluice export bills.yaml ad_bills owner_id=7 -o ads.xlsx
  sluice export bills.yaml ad_bills owner_id=7 billed_at.min=2025-01-01 -o s3://reports/ads.parquet
  sluice export bills.yaml ad_bills owner_id=7 status=open status=late --format jsonl`,
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: completeFileAndDataset,
		RunE: func(cmd *cobra.Command, args []string) error {
			err := a.export(cmd.Context(), args[0], args[1], args[2:], o)
			if errors.Is(err, dataset.ErrBadQuery) {
				return host.Usage(err)
			}
			return err
		},
	}
	cmd.Flags().StringVarP(&o.output, "output", "o", toStdout, "a `path`, s3://bucket/key, or - for standard output")
	cmd.Flags().StringVar(&o.format, "format", "", "`name`: csv, xlsx, jsonl, parquet or raw-csv (default by the output's extension, else csv)")
	cmd.Flags().StringVar(&o.sort, "sort", "", "one of the dataset's `order`s (default its first)")
	cmd.Flags().StringVar(&o.timeout, "timeout", "1h", "the `time` allowed for reading the table")
	return cmd
}

func (o exportOptions) chosenFormat() (export.Format, error) {
	switch {
	case o.format != "":
		return export.ParseFormat(o.format)
	case o.output == toStdout:
		return export.CSV, nil
	}
	format, err := export.ParseFormat(strings.ToLower(strings.TrimPrefix(path.Ext(o.output), ".")))
	if err != nil {
		return "", fmt.Errorf("%s does not end in .csv, .xlsx, .jsonl or .parquet. Give --format", o.output)
	}
	return format, nil
}

func (o exportOptions) limit() (time.Duration, error) {
	limit, err := pipeline.ParseDuration(o.timeout)
	if err != nil || limit <= 0 {
		return 0, errors.New("--timeout must be a time such as 90s or 2h")
	}
	return limit, nil
}

func (o exportOptions) params(filters []string) (url.Values, error) {
	params := url.Values{}
	for _, filter := range filters {
		name, value, _ := strings.Cut(filter, "=")
		switch {
		case value == "": // a variable that was not set must not export every row
			return nil, fmt.Errorf("the filter %s has no value. Write it as NAME=VALUE", name)
		case name == "limit", name == "after", name == "before":
			return nil, fmt.Errorf("an export has every row that matches, so it takes no %s", name)
		}
		params.Add(name, value)
	}
	if o.sort != "" {
		params.Add("sort", o.sort)
	}
	return params, nil
}

func (a *app) export(ctx context.Context, file, name string, filters []string, o exportOptions) error {
	format, badFormat := o.chosenFormat()
	limit, badLimit := o.limit()
	params, badFilter := o.params(filters)
	if err := errors.Join(badFormat, badLimit, badFilter, object.Check(o.output)); err != nil {
		return host.Usage(err)
	}
	if o.output == toStdout && a.stdout.Terminal() && (format == export.XLSX || format == export.Parquet) {
		return host.Usage(fmt.Errorf("%s is not for a terminal. Give --output", format))
	}
	p, catalog, err := a.openDatasets(ctx, file)
	if err != nil {
		return err
	}
	defer catalog.Close()
	catalog.ExportLimit = limit
	d, err := catalog.Describe(ctx, p.Name, name)
	if errors.Is(err, dataset.ErrUnknown) {
		return host.Usage(fmt.Errorf("%w. It has: %s", err, strings.Join(datasetNames(p), ", ")))
	} else if err != nil {
		return err
	}
	q, err := d.Query(params)
	if err != nil {
		return err
	}
	return a.writeExport(ctx, q, format, o.output)
}

func (a *app) writeExport(ctx context.Context, q *dataset.Query, format export.Format, output string) error {
	if output == toStdout {
		_, err := export.Stream(ctx, a.stdout, q, format)
		return err
	}
	write, began := export.Write, time.Now()
	if object.Remote(output) {
		write = export.Stream
	}
	var rows int64
	err := object.Write(ctx, output, func(w io.Writer) (err error) {
		rows, err = write(ctx, w, q, format)
		return err
	})
	if err == nil {
		a.stderr.Sayf("Wrote %s to %s in %s.", count(rows, "row"), output, screen.Span(time.Since(began)))
	}
	return err
}
