package table

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/proto/sluicev1"
)

// HoldsTimes reports whether the column is of a time type, or of numbers that can stand for Unix times.
func (c *Column) HoldsTimes() bool {
	return c.Type.IsTime() || slices.Contains([]uint32{pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID, pgtype.Float8OID}, c.Type.OID)
}

// NeedTimes is Need for a column that HoldsTimes.
func (t *Table) NeedTimes(name, setting string) (*Column, error) {
	c, err := t.need(name, setting)
	if err == nil && !c.HoldsTimes() {
		return nil, fmt.Errorf("%s needs a column of times, and %s of %s is %s. Give it a time type, and a format under columns", setting, c.Name, t, c.SQL)
	}
	return c, err
}

// Instant is Time for any value of a column that HoldsTimes. A number that is no time is infinity.
func (t *Table) Instant(c *Column) string {
	if c.Type.IsTime() {
		return t.Time(c)
	}
	return fmt.Sprintf("(case when t.%s not between -6e10 and 1e15 then 'infinity' else %s end)", c.Ident(), t.Time(c))
}

// Day is the date, in the table's zone, of a column of the row t. It is infinity if the row has none.
func (t *Table) Day(c *Column) string {
	return fmt.Sprintf("coalesce((%s at time zone %s)::date, 'infinity')", t.Instant(c), Literal(t.Zone.String()))
}

// During is true when a column of the row t is in [from, to), which are
// timestamptz expressions. The column stays bare, for its index.
func (t *Table) During(c *Column, from, to string) string {
	const margin = "interval '2 days'" // which covers a date's rounding
	return fmt.Sprintf("%s and %s >= %s and %[2]s < %[4]s", t.between(c, "("+from+" - "+margin+")", "("+to+" + "+margin+")"), t.Instant(c), from, to)
}

// Implausible is true when a column of the row t is further than a check allows
// from the span between two timestamptz expressions.
func (t *Table) Implausible(c *Column, check *sluicev1.Check_PlausibleTime, from, to string) string {
	within := fmt.Sprintf("interval '%d microseconds'", check.GetWithin())
	earliest := "(" + from + " - " + within + ")"
	if check.Since != nil {
		earliest = "least(" + earliest + ", " + TimeLiteral(time.UnixMicro(check.GetSince())) + ")"
	}
	if c.Type.OID == pgtype.DateOID {
		earliest = "date_trunc('day', " + earliest + ", " + Literal(t.Zone.String()) + ")"
	}
	return fmt.Sprintf("%s not between %s and %s + %s", t.Instant(c), earliest, to, within)
}

// Violates is true when the row t makes a user's condition false. The condition knows the row by its table's name.
func (t *Table) Violates(condition string) string {
	return fmt.Sprintf("(select (\n%s\n) is false from (select t.*) %s)", condition, pgx.Identifier{t.target().GetTable()}.Sanitize())
}

// NeverLoaded counts the keys that have been seen since a time, and whose every record was rejected.
func (t *Table) NeverLoaded(ctx context.Context, tx pgx.Tx, since time.Time) (count int64, err error) {
	inScope := ""
	for name, text := range t.scope() {
		if i := slices.Index(t.Key, t.find(name)); i >= 0 {
			inScope += fmt.Sprintf(" and l.k%d = %s::%s", i, Literal(text), t.Key[i].SQL)
		}
	}
	err = tx.QueryRow(ctx, fmt.Sprintf(`select count(*) from %s l where l.version = '-infinity' and l.seen >= %s%s and not exists (select from %s t where %s)`,
		t.Ledger(), TimeLiteral(since), inScope, t.Ident(), t.Entry())).Scan(&count)
	return count, err
}

// UserSettings returns the statement after which a user's SQL finds a schema's
// tables by their bare names, and its days begin in a zone, until the transaction ends.
func UserSettings(schema, zone string) string {
	return fmt.Sprintf(`select set_config('search_path', quote_ident(%s) || ', ' || current_setting('search_path'), true), set_config('timezone', %s, true)`,
		Literal(schema), Literal(zone))
}
