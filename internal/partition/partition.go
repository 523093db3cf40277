// Package partition gives a table a range partition for each period of a time
// column. Rows that none takes, such as those with no time, go to a default one.
package partition

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/period"
)

// Limit is the most partitions that a table gets. A lookup by key visits, and locks, every one.
const Limit = 1000

// Range is the times [From, To). For a column without a zone they are its clock's, in UTC.
type Range struct{ From, To time.Time }

// Set is a table's partitions at one moment.
type Set struct {
	// Column is the one that the table is partitioned by.
	Column string

	table  pgx.Identifier
	every  period.Every
	zone   *time.Location
	ranges []Range // in order
	// rest is the default partition, and stored the columns that can be written. Both are SQL.
	rest, stored string
	// cast turns a value of the column into a time as Range has it.
	cast string
}

// Clause ends the statement that makes a partitioned table.
func Clause(column string) string {
	return " partition by range (" + pgx.Identifier{column}.Sanitize() + ")"
}

// Begin gives a table that has just been made with Clause its default partition.
func Begin(ctx context.Context, tx pgx.Tx, table pgx.Identifier) error {
	name, err := Name(ctx, tx, table, "_default")
	if err == nil {
		_, err = tx.Exec(ctx, "create table "+name.Sanitize()+" partition of "+table.Sanitize()+" default")
	}
	return err
}

// byRange joins a table that is partitioned by ranges of one column, named by $1, to that column.
const byRange = `pg_partitioned_table join pg_attribute on attrelid = partrelid and attnum = partattrs[0]
	where partrelid = to_regclass($1) and partstrat = 'r' and partnatts = 1`

// Column returns the one column by whose ranges a table is partitioned, or "".
func Column(ctx context.Context, tx pgx.Tx, table pgx.Identifier) (name string, err error) {
	err = tx.QueryRow(ctx, `select coalesce(max(attname::text), '') from `+byRange, table.Sanitize()).Scan(&name)
	return name, err
}

// Read takes a table that has a Column. It is an error if that cannot tell such periods apart.
func Read(ctx context.Context, tx pgx.Tx, table pgx.Identifier, every period.Every, zone *time.Location) (*Set, error) {
	s := &Set{table: table, every: every, zone: zone}
	var kind string
	err := tx.QueryRow(ctx, `
		select attname, atttypid::regtype::text, coalesce(nullif(partdefid, 0)::regclass::text, ''),
			(select string_agg(quote_ident(attname), ', ') from pg_attribute where attrelid = partrelid and attnum > 0 and not attisdropped and attgenerated = '')
		from `+byRange, table.Sanitize()).Scan(&s.Column, &kind, &s.rest, &s.stored)
	if err != nil {
		return nil, err
	}
	switch {
	case kind == "timestamp with time zone":
		s.cast = "::timestamptz"
	case kind == "timestamp without time zone" || kind == "date" && every.Dated():
		s.cast, s.zone = "::timestamp at time zone 'UTC'", time.UTC
	default:
		return nil, fmt.Errorf("partition by %s needs a column of times, and %s is %s. Give it a time type", every, s.Column, kind)
	}
	rows, _ := tx.Query(ctx, fmt.Sprintf(`select bounds[1]%s, bounds[2]%[1]s from pg_inherits join pg_class c on c.oid = inhrelid,
		regexp_match(pg_get_expr(c.relpartbound, 0), $$\('(\d[^']+)'\) TO \('(\d[^']+)'\)$$) bounds
		where inhparent = to_regclass($1) and bounds is not null order by 1`, s.cast), table.Sanitize())
	s.ranges, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Range])
	return s, err
}

// Missing returns the ranges that some times need. full reports that there are more than the Limit allows.
func (s *Set) Missing(times []time.Time) (missing []Range, full bool) {
	ranges := s.ranges
	for _, at := range times {
		i, covered := slices.BinarySearchFunc(ranges, at, Range.compare)
		if covered || at.Year() < 1000 || at.Year() > 9000 { // such a year stands for none
			continue
		}
		if len(ranges) >= Limit {
			return missing, true
		}
		label := s.every.Of(at, s.zone)
		r := Range{s.every.Start(label, s.zone), s.every.Start(s.every.Next(label), s.zone)}
		// Its neighbours may have been made for another period or zone.
		if i > 0 && r.From.Before(ranges[i-1].To) {
			r.From = ranges[i-1].To
		}
		if i < len(ranges) && r.To.After(ranges[i].From) {
			r.To = ranges[i].From
		}
		if r.compare(at) == 0 {
			ranges, missing = slices.Insert(slices.Clip(ranges), i, r), append(missing, r)
		}
	}
	return missing, false
}

func (r Range) compare(at time.Time) int {
	switch {
	case !r.To.After(at):
		return -1
	case r.From.After(at):
		return 1
	default:
		return 0
	}
}

// Add makes partitions, and moves to them the rows that the default one has of their ranges.
func (s *Set) Add(ctx context.Context, tx pgx.Tx, ranges []Range) error {
	for _, r := range ranges {
		name, err := Name(ctx, tx, s.table, s.every.Suffix(s.every.Of(r.From, s.zone), s.zone))
		if err != nil {
			return err
		}
		const literal = "'2006-01-02 15:04:05+00'"
		from, to := r.From.UTC().Format(literal), r.To.UTC().Format(literal)
		sql := fmt.Sprintf("create table %s (like %s including defaults including constraints including generated);", name.Sanitize(), s.table.Sanitize())
		if s.rest != "" {
			sql += fmt.Sprintf("with moved as (delete from %s where %s >= %s and %[2]s < %[4]s returning *) insert into %s (%s) select %[6]s from moved;",
				s.rest, pgx.Identifier{s.Column}.Sanitize(), from, to, name.Sanitize(), s.stored)
		}
		sql += fmt.Sprintf("alter table %s attach partition %s for values from (%s) to (%s)", s.table.Sanitize(), name.Sanitize(), from, to)
		if _, err := tx.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// Cover adds the partitions that the rows of another table need, up to the Limit.
func (s *Set) Cover(ctx context.Context, tx pgx.Tx, rows string) error {
	// Every zone's periods begin on a quarter of an hour.
	result, _ := tx.Query(ctx, fmt.Sprintf(`select min(at) from (select %s%s as at from %s) r where isfinite(at)
		group by floor(extract(epoch from at) / 900) order by 1`, pgx.Identifier{s.Column}.Sanitize(), s.cast, rows))
	times, err := pgx.CollectRows(result, pgx.RowTo[time.Time])
	if err != nil {
		return err
	}
	missing, _ := s.Missing(times)
	return s.Add(ctx, tx, missing)
}
