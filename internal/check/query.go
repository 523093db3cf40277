package check

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// maxHashed is how many offenders without a key one finding remembers, and so how many one approval accepts.
const maxHashed = 100_000

// Model makes the checks of a model that has been built in tx. rebuilt is true
// of the rows t that were written, and is empty if all were.
func Model(ctx context.Context, tx pgx.Tx, m *store.Model, t *table.Table, rebuilt string) (Outcome, error) {
	in := &inspection{tx: tx, owner: store.Owner{Pipeline: m.Pipeline, Name: m.GetName()}, table: t, live: "true", everyRow: rebuilt == ""}
	findings, err := in.each(ctx, m.GetChecks(), func(ctx context.Context, c *sluicev1.Check, f *store.Finding) error {
		switch c.GetKind().(type) {
		case *sluicev1.Check_NoGaps_:
			return in.noGaps(ctx, c, f)
		case *sluicev1.Check_Sql:
			return in.query(ctx, c, f)
		}
		return in.modelValues(ctx, c, f, rebuilt)
	})
	return Outcome{findings, in.hashed}, err
}

func (in *inspection) modelValues(ctx context.Context, c *sluicev1.Check, f *store.Finding, rebuilt string) error {
	looked := in.table.Ident() + " t where true"
	if rebuilt != "" {
		looked += " and (" + rebuilt + ")"
	}
	r, err := in.rule(c, looked, "now()", "now()")
	if err == nil && r.planning != "" {
		_, err = in.tx.Exec(ctx, r.planning)
	}
	if err != nil {
		return err
	}
	var total int64
	if err := in.tx.QueryRow(ctx, "select count(*) from "+looked).Scan(&total); err != nil {
		return err
	}
	h, err := in.offenders(ctx, c, f, looked+" and "+r.bad, union(telling(in.table), r.columns))
	found := r.found(f.Rows, total)
	if float64(f.Rows) <= r.share*float64(total) {
		f.Rows, h.Standing = 0, nil
	}
	f.Expected, h.Everywhere = r.expected, in.everyRow
	return in.conclude(f, h, found, err)
}

// offenders counts the rows t that follow FROM, less those that were approved.
// Equal rows get different hashes, so approving three does not approve a fourth.
func (in *inspection) offenders(ctx context.Context, c *sluicev1.Check, f *store.Finding, from string, columns []string) (store.Hashed, error) {
	h := store.Hashed{Check: c.GetName(), Everywhere: true}
	approved, err := store.ApprovedHashes(ctx, in.tx, in.owner, c.GetName())
	if err != nil {
		return h, err
	}
	var sample string
	f.Columns, sample = shown(columns)
	err = in.tx.QueryRow(ctx, fmt.Sprintf(`
		with found as (select row(t.*)::text content, %s shown from %s),
		hashed as (select hashtextextended(content, row_number() over (partition by content)) hash, shown from found),
		judged as materialized (select *, hash = any ($1::bigint[]) approved from hashed)
		select (select count(*) from judged where not approved),
			array(select hash from judged where not approved order by hash limit %d), array(select hash from judged where approved),
			(select json_agg(shown) from (select shown from judged where not approved order by shown limit %d) s)`, sample, from, maxHashed, sampleRows),
		approved).Scan(&f.Rows, &h.Standing, &h.Approved, &f.Sample)
	return h, err
}

func (in *inspection) conclude(f *store.Finding, h store.Hashed, found string, err error) error {
	if err != nil {
		return err
	}
	if len(h.Approved) > 0 {
		found += fmt.Sprintf(", besides %d approved", len(h.Approved))
	}
	judge(f, found)
	in.hashed = append(in.hashed, h)
	return nil
}

// query makes the check sql. Whatever the query's functions write is undone.
func (in *inspection) query(ctx context.Context, c *sluicev1.Check, f *store.Finding) error {
	trial, err := in.tx.Begin(ctx)
	if err != nil {
		return err
	}
	defer trial.Rollback(ctx) //nolint:errcheck // The transaction fails if this does.

	// The columns are numbered, since two may have one name.
	query := table.Subquery(c.GetSql())
	rows, _ := trial.Query(ctx, "select * from "+query+" q limit 0")
	var names, numbered []string
	for i, field := range rows.FieldDescriptions() {
		names, numbered = append(names, field.Name), append(numbered, fmt.Sprint("c", i))
	}
	if rows.Close(); rows.Err() != nil {
		return rows.Err()
	}
	from := query + " t"
	if len(numbered) > 0 {
		from += " (" + strings.Join(numbered, ", ") + ")"
	}
	h, err := in.offenders(ctx, c, f, from, numbered)
	f.Expected, f.Columns = "no row", names[:len(f.Columns)]
	return in.conclude(f, h, screen.Count(f.Rows, "row"), err)
}

// noGaps looks for a row in each period that is over. The values of by are those that have a row in some period.
func (in *inspection) noGaps(ctx context.Context, c *sluicev1.Check, f *store.Finding) error {
	t, gaps := in.table, c.GetNoGaps()
	every, last := table.Literal(gaps.GetEvery()), microseconds(gaps.GetLast())
	// Whole days are counted on the calendar, whatever the clocks have done.
	first := fmt.Sprintf("date_trunc(%s, now() - justify_hours(interval '%d microseconds'))", every, gaps.GetLast())
	period := "interval " + table.Literal("1 "+gaps.GetEvery())
	present, by := "select null::timestamptz period where false", ""
	columns := []string{gaps.GetEvery()}
	if t.Exists {
		column, err := t.NeedTimes(gaps.GetColumn(), "no_gaps")
		if err != nil {
			return err
		}
		names, _, err := needAll(t, gaps.GetBy(), "no_gaps")
		if err != nil {
			return err
		}
		values := ""
		for i, name := range names {
			by, values = by+fmt.Sprint(", b", i), values+fmt.Sprintf(", t.%s b%d", t.Column(name).Ident(), i)
		}
		columns = append(columns, names...)
		present = fmt.Sprintf("select distinct date_trunc(%s, %s) period%s from %s t where %s and %s",
			every, t.Instant(column), values, t.Ident(), in.live, t.During(column, first, "now()"))
	}
	label := "period::date"
	if gaps.GetEvery() == "hour" {
		label = "period"
	}
	missing := fmt.Sprintf(`(
		with present as (%[1]s)
		select %[2]s period%[3]s from (
			select p.period%[3]s from generate_series(%[4]s, date_trunc(%[5]s, now()) - %[6]s, %[6]s) p (period)
				left join (select distinct true%[3]s from present) b on true
			except select * from present) m) t`, present, label, by, first, every, period)
	h, err := in.offenders(ctx, c, f, missing, strings.Split("period"+by, ", "))
	f.Columns, f.Expected = columns[:len(f.Columns)], fmt.Sprintf("a row for every %s of the last %s", gaps.GetEvery(), span(last))
	if len(gaps.GetBy()) > 0 {
		f.Expected += ", for each " + strings.Join(gaps.GetBy(), " and ")
	}
	return in.conclude(f, h, screen.Count(f.Rows, "gap"), err)
}
