package history

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/internal/period"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
)

// attribute is a column as the catalog has it.
type attribute struct {
	Name, Type, Collate, Comment string
}

func (a attribute) ident() string { return pgx.Identifier{a.Name}.Sanitize() }

// attributes returns a table's columns and its comment.
func attributes(ctx context.Context, tx pgx.Tx, ident string) (columns []attribute, comment string, err error) {
	rows, _ := tx.Query(ctx, `
		select attname, format_type(atttypid, atttypmod),
			case when attcollation <> typcollation then ' collate ' || attcollation::regcollation else '' end,
			coalesce(col_description(attrelid, attnum), '')
		from pg_attribute a join pg_type t on t.oid = atttypid
		where attrelid = to_regclass($1) and attnum > 0 and not attisdropped order by attnum`, ident)
	if columns, err = pgx.CollectRows(rows, pgx.RowToStructByPos[attribute]); err == nil {
		err = tx.QueryRow(ctx, `select coalesce(obj_description(to_regclass($1), 'pg_class'), '')`, ident).Scan(&comment)
	}
	return columns, comment, err
}

// copied is a column of a history table that is filled from the source.
type copied struct {
	attribute
	// source is its name there, and value how the row t gives it.
	source, value string
}

// A source's column is prefixed if it has the name of one that holds a period,
// or a name that prefixing gives. So no two ever get the same.
var (
	clashesWithDS    = regexp.MustCompile(`^(source_)*ds$`)
	clashesWithDates = regexp.MustCompile(`^(source_)*(start|end)_dt$`)
	clashesWithTimes = regexp.MustCompile(`^(source_)*valid_(from|to)$`)
)

// frame returns the definition of a new table, which has only its periods so far.
func (b *book) frame() (definition string, clashes *regexp.Regexp) {
	switch {
	case b.form != chain:
		return "(ds " + b.periodType() + " not null) partition by list (ds)", clashesWithDS
	case b.every == period.Run:
		return "(valid_from timestamptz not null, valid_to timestamptz)", clashesWithTimes
	default:
		return fmt.Sprintf("(start_dt %s not null, end_dt %[1]s not null)", b.periodType()), clashesWithDates
	}
}

// shape makes the history table, or gives it the columns and comments that it
// lacks. It drops no column and narrows none, since the past has their values.
func (e *entry) shape(ctx context.Context) ([]copied, error) {
	definition, clashes := e.frame()
	made, replaces := e.id == 0, false
	if made {
		err := e.exec(ctx, "create table "+e.ident()+" "+definition)
		if err == nil {
			replaces, err = e.register(ctx, e.tx)
		}
		if err != nil {
			return nil, err
		}
	}
	wanted, wantedComment, err := attributes(ctx, e.tx, e.source.Ident())
	if err != nil {
		return nil, err
	}
	had, comment, err := attributes(ctx, e.tx, e.ident())
	if err != nil {
		return nil, err
	}
	columns := make([]copied, len(wanted))
	for i, a := range wanted {
		if columns[i] = (copied{a, a.Name, "t." + a.ident()}); clashes.MatchString(a.Name) {
			columns[i].Name = "source_" + a.Name
		}
	}
	if e.form == incremental && e.source.Column(table.IsDelete) == nil {
		columns = append(columns, copied{attribute{Name: table.IsDelete, Type: "smallint"}, table.IsDelete, "0::smallint"})
	}
	change := e.compare(columns, had)
	if comment != wantedComment && wantedComment != "" {
		change.comments = append(change.comments, "comment on table "+e.ident()+" is "+table.Literal(wantedComment))
	}
	return columns, e.apply(ctx, change, made, replaces)
}

// alteration is how a history table must change.
type alteration struct {
	clauses  []string // of alter table
	retypes  bool
	comments []string
}

// compare gives each column the type that it will have in the history table, and returns how to get there.
func (b *book) compare(columns []copied, had []attribute) (change alteration) {
	for i := range columns {
		c, was := &columns[i], attribute{}
		if j := slices.IndexFunc(had, func(a attribute) bool { return a.Name == c.Name }); j < 0 {
			change.clauses = append(change.clauses, "add "+c.ident()+" "+c.Type+c.Collate)
		} else if was = had[j]; was.Type != c.Type {
			c.Type = holding(was.Type, c.Type)
			if c.value += "::" + c.Type; c.Type != was.Type {
				change.retypes = true
				change.clauses = append(change.clauses, fmt.Sprintf("alter %s type %s%s using %[1]s::%[2]s", c.ident(), c.Type, c.Collate))
			}
		}
		if c.Comment != was.Comment && c.Comment != "" {
			change.comments = append(change.comments, "comment on column "+b.ident()+"."+c.ident()+" is "+table.Literal(c.Comment))
		}
	}
	return change
}

// holding returns a type that holds the values of two different ones.
func holding(a, b string) string {
	const timestamptz = "timestamp with time zone"
	if min(a, b) == "date" && max(a, b) == timestamptz {
		return timestamptz
	}
	return cmp.Or(column.Follow(a, b), column.Follow(b, a), "text")
}

func (e *entry) apply(ctx context.Context, change alteration, made, replaces bool) error {
	var statements []string
	if len(change.clauses) > 0 {
		statements = append(statements, "alter table "+e.ident()+" "+strings.Join(change.clauses, ", "))
	}
	view, hasView := pgx.Identifier{e.name[0], e.name[1] + "_latest"}.Sanitize(), false
	if e.form == full {
		if err := e.tx.QueryRow(ctx, `select to_regclass($1) is not null`, view).Scan(&hasView); err != nil {
			return err
		}
		if made {
			statements = append(statements, "create view "+view+" as "+e.latest())
		} else if !hasView || len(change.clauses) > 0 {
			statements = append(statements, "create or replace view "+view+" as "+e.latest())
		}
	}
	if statements = append(statements, change.comments...); len(statements) == 0 {
		return nil
	}
	var err error
	if hasView && (change.retypes || replaces) {
		err = table.KeepingGrants(ctx, e.tx, "view", view, func() error { return e.exec(ctx, statements...) })
	} else {
		err = e.exec(ctx, statements...)
	}
	if err != nil && change.retypes && !store.Outage(err) {
		return fmt.Errorf("a column must be widened: %w. Drop the views that use it, run the task again, and make them anew", err)
	}
	return err
}

// latest looks its period up, so that a new one needs no lock that the view's readers hold.
func (b *book) latest() string {
	newest := "newest"
	if b.every.Dated() {
		newest = "(newest at time zone 'UTC')::date"
	}
	return fmt.Sprintf("select * from %s where ds = (select %s from sluice.histories where id = %d)", b.ident(), newest, b.id)
}
