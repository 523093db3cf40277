package history

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/table"
)

// share writes the SQL for the rows that a run answers for: those that it
// changed or, if whole, all in its scope.
//
// Rows are found by lookups that "offset 0" keeps the planner from reordering.
// It has no statistics on a table that was filled a moment ago, and a join of
// its choosing could take quadratic time.
type share struct {
	source  *table.Table
	changes *table.Changes
	whole   bool

	columns, key []copied
	// inScope is true of the rows t in the task's scope, and wasInScope of such rows h.
	inScope, wasInScope string
	// scoped reports that other tasks may have shares, and movable that a key may pass between them.
	scoped, movable bool
}

func newShare(source *table.Table, columns []copied, changes *table.Changes, whole bool) *share {
	s := &share{source: source, changes: changes, whole: whole, columns: columns, inScope: "true", wasInScope: "true"}
	for _, c := range source.Key {
		s.key = append(s.key, s.column(c.Name))
	}
	return s
}

// confine leaves out the rows that are not in the task's scope.
func (s *share) confine() (err error) {
	for _, value := range s.source.Task.GetTarget().GetScope() {
		c, err := s.source.Need(value.GetColumn(), "scope")
		if err != nil {
			return err
		}
		copied := s.column(c.Name)
		s.wasInScope += fmt.Sprintf(" and h.%s = %s::%s::%s", copied.ident(), table.Literal(value.GetText()), c.SQL, copied.Type)
		s.scoped, s.movable = true, s.movable || !slices.Contains(s.source.Key, c)
	}
	s.inScope, err = s.source.Scope()
	return err
}

// column returns the zero value if the source has none of the name.
func (s *share) column(source string) (c copied) {
	if i := slices.IndexFunc(s.columns, func(c copied) bool { return c.source == source }); i >= 0 {
		c = s.columns[i]
	}
	return c
}

// idle reports that there is nothing to write.
func (s *share) idle() bool { return !s.whole && s.changes.Count == 0 }

// entire returns the share of all rows in scope.
func (s *share) entire() *share {
	whole := *s
	whole.whole = true
	return &whole
}

// list names columns under an alias that ends in a dot, or bare.
func list(alias string, columns []copied) string {
	return table.Join(columns, ", ", func(_ int, c copied) string { return alias + c.ident() })
}

// live is true of the rows t that are not marked, and keyed of those that can be followed from run to run.
func (s *share) live() string  { return "not " + s.source.Deleted("t") }
func (s *share) keyed() string { return "(" + s.source.KeyOf("t") + ") is not null" }

// rows is a query for the share's rows that meet a condition, with the history table's names and types.
func (s *share) rows(condition string) string {
	values := table.Join(s.columns, ", ", func(_ int, c copied) string { return c.value + " as " + c.ident() })
	condition += " and " + s.inScope + " and " + s.source.Current()
	if s.whole {
		return fmt.Sprintf("select %s from %s t where %s", values, s.source.Ident(), condition)
	}
	lookup := " offset 0"
	if !s.source.Indexed {
		lookup = ""
	}
	return fmt.Sprintf("select %s from (%s) k, lateral (select * from %s t where %s and %s%s) t",
		values, s.changes.Keys(), s.source.Ident(), s.changed(), condition, lookup)
}

// changed is true when the row t has the changed key k.
func (s *share) changed() string {
	return "(" + s.source.KeyOf("t") + ") = (" + s.source.LedgerKeyOf("k") + ")"
}

// keys is a query for the share's keys. One whose row has since moved to another scope is left to that one's task.
func (s *share) keys() string {
	if s.whole {
		return s.rows("true")
	}
	query := fmt.Sprintf("select %s from (%s) k",
		table.Join(s.key, ", ", func(i int, c copied) string { return fmt.Sprintf("k.k%d::%s as %s", i, c.Type, c.ident()) }), s.changes.Keys())
	if s.movable {
		query += fmt.Sprintf(" where not exists (select from %s t where %s and %s and (%s) is not true)",
			s.source.Ident(), s.changed(), s.source.Current(), s.inScope)
	}
	return query
}

// matching is a query for the ctids of the rows h of a table that have the key
// of a row r of another query, and meet a condition.
func (s *share) matching(ident, query, condition string) string {
	return fmt.Sprintf("select h.ctid from (%s) r, lateral (select h.ctid from %s h where %s and %s offset 0) h", query, ident, s.sameKey(), condition)
}

// touched is a query for the ctids of the share's rows h in a table, of those that meet a condition.
func (s *share) touched(ident, condition string) string {
	byKey := s.matching(ident, s.keys(), condition)
	byScope := fmt.Sprintf("select h.ctid from %s h where %s and %s", ident, s.wasInScope, condition)
	switch {
	case !s.whole:
		return byKey
	case s.movable:
		return byKey + " union all " + byScope
	default:
		return byScope
	}
}

// among is true of the rows whose ctids a query returns.
func among(ctids string) string { return "ctid = any (array(" + ctids + "))" }

func (s *share) sameKey() string { return "(" + list("h.", s.key) + ") = (" + list("r.", s.key) + ")" }

// sameContent is true when the rows h and r differ only in when and where they
// were fetched. It compares text, since not every type has an exact equality.
func (s *share) sameContent() string {
	ignored := []string{table.FetchedAt}
	if s.column(table.ContentHash).source != "" {
		ignored = append(ignored, table.Payload, table.SourceEndpoint, table.SourceFile, table.RecordIndex, table.LotName)
	}
	compared := slices.DeleteFunc(slices.Clone(s.columns), func(c copied) bool { return slices.Contains(ignored, c.source) })
	return fmt.Sprintf("row(%s)::text = row(%s)::text", list("h.", compared), list("r.", compared))
}

// index gives a table an index on the key and then more columns, unless it has one that begins so.
func (s *share) index(ctx context.Context, tx pgx.Tx, ident string, more ...copied) error {
	columns := slices.Concat(s.key, more)
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	var has bool
	err := tx.QueryRow(ctx, `select exists (select from pg_index i where indrelid = to_regclass($1) and indisvalid and indpred is null and $2::text[] = array(
		select attname::text from unnest(i.indkey[:cardinality($2::text[]) - 1]) with ordinality k (attnum, n)
		join pg_attribute a on a.attrelid = i.indrelid and a.attnum = k.attnum order by n))`, ident, names).Scan(&has)
	if err == nil && !has {
		_, err = tx.Exec(ctx, "create index on "+ident+" ("+list("", columns)+")")
	}
	return err
}
