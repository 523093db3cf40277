package model

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
)

// A mark is never merged with one that is there already: a build under way may
// be about to remove that one, without having seen the change.

const everyDay = "select null::date"

// Mark notes which days of the models that need a run's task are made stale by its changes.
func Mark(ctx context.Context, tx pgx.Tx, run *store.Run, t *table.Table, changes *table.Changes) error {
	models, err := store.Models(ctx, tx, run.Settings.GetPipeline())
	if err != nil {
		return err
	}
	if changes.Count > 0 || changes.Unknown {
		for column, ids := range newGraph(models).dependents(run.Settings.GetName()) {
			if err := errors.Join(mark(ctx, tx, ids, changes.Days(column)), warnOfDayless(ctx, tx, run, t, column)); err != nil {
				return err
			}
			if err := t.Analyze(ctx, tx); err != nil {
				return err
			}
		}
	}
	return changes.ForgetDays(ctx, tx)
}

// warnOfDayless tells of a column that should decide a model's days and cannot, as when it is misspelled.
func warnOfDayless(ctx context.Context, tx pgx.Tx, run *store.Run, t *table.Table, column string) error {
	if _, err := t.NeedTimes(column, "rebuild"); err != nil && column != "" && t.Exists {
		return store.Warn(ctx, tx, run.ID, "every day of its models is rebuilt, for want of the right rebuild.from: "+err.Error())
	}
	return nil
}

func mark(ctx context.Context, tx pgx.Tx, models []int32, days string) error {
	_, err := tx.Exec(ctx, `insert into sluice.stale_days select id, day from unnest($1::int[]) id, (`+days+`) d (day)`, models)
	return err
}

// mostSpans is how many separate runs of days are rebuilt, before it is simpler to rebuild all.
const mostSpans = 500

// staleness is what is out of date in a model.
type staleness struct {
	whole bool
	days  int
	// spans are the first day of each run of days, and the day after its last.
	spans [][]string
	// dayless reports that rows without a day have changed.
	dayless bool
}

func (s staleness) any() bool { return s.whole || s.dayless || s.days > 0 }

// takeStaleness removes the marks of a relation. Pipelines that extend one file may each have a model that builds it.
func takeStaleness(ctx context.Context, tx pgx.Tx, models []int32) (s staleness, err error) {
	err = tx.QueryRow(ctx, `
		with taken as (delete from sluice.stale_days where model_id = any ($1::int[]) returning day),
		days as (select day, day - row_number() over (order by day)::int span from (select distinct day from taken where isfinite(day)) d)
		select exists (select from taken where day is null), exists (select from taken where not isfinite(day)), (select count(*) from days),
			(select json_agg(span) from (select array[min(day), max(day) + 1]::text[] span from days group by days.span) s)`, models).
		Scan(&s.whole, &s.dayless, &s.days, &s.spans)
	s.whole = s.whole || len(s.spans) > mostSpans
	return s, err
}

// condition is true of the stale rows t, or empty if all are. Its constants
// take the column's type, so the planner can use them deep inside a model's query.
func (s staleness) condition(column string) string {
	if s.whole {
		return ""
	}
	var alternatives []string
	for _, span := range s.spans {
		alternatives = append(alternatives, fmt.Sprintf("t.%s >= %s and t.%[1]s < %[3]s", column, table.Literal(span[0]), table.Literal(span[1])))
	}
	if s.dayless {
		alternatives = append(alternatives, fmt.Sprintf("t.%s is null or not isfinite(t.%[1]s)", column))
	}
	return strings.Join(alternatives, " or ")
}

// digest sums up a model's rows for each day, as a query for that day.
type digest map[string]string

// digestOf goes by the days of a column. If it has none, all rows are of every day.
func digestOf(ctx context.Context, tx pgx.Tx, t *table.Table, column, rows string) (digest, error) {
	day := "null::date"
	if c, err := t.NeedTimes(column, "rebuild"); err == nil && column != "" {
		day = t.Day(c)
	}
	d := digest{}
	var query, sum string
	result, _ := tx.Query(ctx, fmt.Sprintf(`select format('select %%L::date', day), concat(n, ' ', sum)
		from (select %s, count(*), sum(hashtextextended(row(t.*)::text, 0)) from %s t%s group by 1) d (day, n, sum)`, day, t.Ident(), where(rows)))
	_, err := pgx.ForEachRow(result, []any{&query, &sum}, func() error {
		d[query] = sum
		return nil
	})
	return d, err
}

// changedDays returns a query for the days in which two digests differ, or nothing if they are the same.
func changedDays(before, after digest) string {
	both := maps.Clone(before)
	maps.Copy(both, after)
	var days []string
	for day := range both {
		if before[day] != after[day] {
			days = append(days, day)
		}
	}
	if len(days) > mostSpans {
		return everyDay
	}
	return strings.Join(days, " union all ")
}

func where(condition string) string {
	if condition == "" {
		return ""
	}
	return " where " + condition
}
