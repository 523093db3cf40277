package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/api"
	"github.com/sluice/sluice/internal/control"
	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/internal/host"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/shape"
	"github.com/sluice/sluice/internal/source"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

type previewFlags struct {
	from, to, each string
	rows           int
}

func newPreview(a *app) *cobra.Command {
	var f previewFlags
	cmd := &cobra.Command{
		Use:   "preview FILE TASK",
		Short: "Fetch one page and show how it would load",
		Long: `Fetches a task's first page. It shows the request, the columns with their types, a few rows,
and what would not load. Given a database, it matches the page against the table that is there.

It loads nothing and makes no table of yours. All that it stores is a refresh token that the source replaces.`,
		Example: `  sluice preview shop.yaml orders
  sluice preview shop.yaml orders --from 2025-01-01 --to 2025-01-02
  sluice preview shop.yaml receipts --each 1042`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: completeFileAndTasks,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.preview(cmd.Context(), args[0], args[1], f) },
	}
	cmd.Flags().StringVar(&f.from, "from", "", "the window's start, as a `time`; by default one step before its end")
	cmd.Flags().StringVar(&f.to, "to", "", "the window's end, as a `time`; by default now")
	cmd.Flags().StringVar(&f.each, "each", "", "the `value` of for_each to ask for; by default its first")
	cmd.Flags().IntVar(&f.rows, "rows", 3, "how many rows to show")
	return cmd
}

func (a *app) preview(ctx context.Context, file, name string, f previewFlags) error {
	p, tasks, err := loadTasks(file, []string{name})
	if err != nil {
		return err
	}
	if len(tasks) > 1 {
		return host.Usage(fmt.Errorf("%q matches %s. Name one, such as %s", name, count(len(tasks), "task"), tasks[0].Name))
	}
	task := tasks[0]
	segment, err := f.segment(task, time.Now())
	if err != nil {
		return err
	}
	if segment.Each, err = a.previewValue(ctx, task, f.each); err != nil {
		return err
	}
	batches, err := a.fetchFirst(ctx, p, task, segment)
	if err != nil {
		return fmt.Errorf("%s: %w", task.Name, err)
	}
	if len(batches[0].GetRows()) == 0 {
		a.stdout.Sayf("The page has no records.%s", emptyAdvice(task))
		return nil
	}
	var forecast *table.Forecast
	if err := a.reading(ctx, func(tx pgx.Tx) (err error) {
		forecast, err = table.Foresee(ctx, tx, batches[0])
		return err
	}); err != nil {
		return fmt.Errorf("%s: %w", task.Name, err)
	}
	return a.printForecast(forecast, batches, f.rows)
}

// segment returns what to ask for: of a task that reads windows, one step.
func (f previewFlags) segment(task *pipeline.Task, now time.Time) (source.Segment, error) {
	o, err := control.Wish{From: f.from, To: f.to}.Options(task.Zone, flagName)
	switch {
	case err != nil:
		return source.Segment{}, err
	case f.rows < 0:
		return source.Segment{}, host.Usage(errors.New("--rows cannot be negative"))
	case task.Sync != pipeline.SyncWindow && o.Ranged():
		return source.Segment{}, host.Usage(fmt.Errorf("%s has no sync: window, so its first page is the same for any range. Leave out --from and --to", task.Name))
	case task.Sync != pipeline.SyncWindow:
		return source.Segment{Now: now}, nil
	}
	from, to := cmp.Or(o.From, task.Time.Start), cmp.Or(o.To, now)
	if step := task.Time.Step; step > 0 && from.Add(step).Before(to) {
		if o.From.IsZero() {
			from = to.Add(-step)
		} else if o.To.IsZero() {
			to = from.Add(step)
		}
	}
	from, to = task.Time.Format.Floor(from, task.Zone), task.Time.Format.Floor(to, task.Zone)
	if !from.Before(to) {
		return source.Segment{}, host.Usage(fmt.Errorf("%s has no window between %s and %s. Give --from and --to",
			task.Name, from.In(task.Zone).Format(time.DateTime), to.In(task.Zone).Format(time.DateTime)))
	}
	return source.Segment{From: from, To: to, Now: now}, nil
}

// previewValue returns the one value of for_each to ask for, as JSON text.
func (a *app) previewValue(ctx context.Context, task *pipeline.Task, given string) (values []string, err error) {
	switch forEach := task.ForEach; {
	case forEach == nil && given != "":
		return nil, host.Usage(fmt.Errorf("%s has no for_each. Leave out --each", task.Name))
	case forEach == nil:
		return nil, nil
	case given != "":
		if _, err := document.Parse([]byte(given)); err != nil {
			given = jsonString(given)
		}
		return []string{given}, nil
	case len(forEach.Values) > 0:
		return forEach.Values[:1], nil
	}
	err = a.reading(ctx, func(tx pgx.Tx) (err error) {
		if tx != nil {
			values, err = firstValue(ctx, tx, task)
		}
		return err
	})
	if err == nil && len(values) == 0 {
		err = host.Usage(fmt.Errorf("%s takes its values from the database, which has none yet. Give one with --each", task.Name))
	}
	return values, err
}

// firstValue returns at most one value of a for_each that reads the database.
func firstValue(ctx context.Context, tx pgx.Tx, task *pipeline.Task) ([]string, error) {
	query := task.ForEach.SQL
	if parent := task.ForEach.Task; parent != nil {
		t, err := table.Describe(ctx, tx, parent.Settings)
		if err != nil || !t.Exists {
			return nil, err
		}
		if query, err = t.ValuesQuery(task.ForEach.Column); err != nil {
			return nil, err
		}
	}
	schema := task.Settings.GetTarget().GetSchema()
	if _, err := tx.Exec(ctx, `select set_config('search_path', quote_ident($1) || ', ' || current_setting('search_path'), true)`, schema); err != nil {
		return nil, err
	}
	rows, _ := tx.Query(ctx, "select to_jsonb(v)::text from "+table.Subquery(query)+" q (v) where v is not null limit 1") // CollectRows reports the error
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// fetchFirst prints the request, whatever becomes of it, and shapes the answer.
func (a *app) fetchFirst(ctx context.Context, p *pipeline.Pipeline, task *pipeline.Task, segment source.Segment) ([]*sluicev1.Batch, error) {
	if task.Kind != pipeline.KindAPI {
		return a.readFirst(ctx, task, segment)
	}
	var shared api.Shared
	if auth := task.API.Auth; auth != nil && auth.OAuth2 != nil && auth.OAuth2.RefreshToken != "" {
		// The source may take each refresh token only once, so its successor must be kept.
		db, err := a.host.DB(ctx, a.connections())
		if err != nil {
			return nil, err
		}
		shared.Rotate = db.Rotate
	}
	client, err := api.New(p, shared)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	page, shown, err := client.First(ctx, task, segment)
	a.printRequest(shown)
	if err != nil {
		return nil, err
	}
	batches := shape.Batches(&sluicev1.Page{Task: task.Settings, Body: page.Body, Origin: &sluicev1.Origin{Endpoint: page.Endpoint, Values: page.Values}})
	if reason := batches[0].GetError(); reason != "" {
		return nil, errors.New(reason)
	}
	return batches, nil
}

// reading calls do in a transaction that can only read, or with nil if no database is at hand.
func (a *app) reading(ctx context.Context, do func(pgx.Tx) error) error {
	if !a.host.HasDB() && !a.inDataDir("postgres") {
		return do(nil)
	}
	db, err := a.existingDB(ctx)
	if err != nil {
		return err
	}
	return pgx.BeginTxFunc(ctx, db, pgx.TxOptions{BeginQuery: store.Begin + "; set transaction read only"}, do)
}

func emptyAdvice(task *pipeline.Task) string {
	switch {
	case task.Sync == pipeline.SyncWindow:
		return " Try another window, with --from and --to."
	case task.ForEach != nil:
		return " Try another value, with --each."
	}
	return ""
}
