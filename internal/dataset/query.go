package dataset

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/table"
)

const (
	defaultLimit = 50
	maxLimit     = 1000
)

// Query is some of a dataset's rows, in an order.
type Query struct {
	Dataset *Dataset

	choices []choice
	sort    string
	order   order
	limit   int
	// from is nil for the first page. The page lies before it if backwards.
	from      position
	backwards bool
}

// Query reads a request's parameters. One that the dataset does not declare is an error.
func (d *Dataset) Query(params url.Values) (*Query, error) {
	if err := d.checkNames(params); err != nil {
		return nil, err
	}
	q := &Query{Dataset: d, choices: slices.Clone(d.scope), order: d.orders[0], limit: defaultLimit}
	for _, f := range d.Filters {
		choices, err := f.choose(params, d.declared.Zone)
		if err != nil {
			return nil, err
		}
		if f.Required && len(choices) == 0 {
			return nil, Errorf(ErrRequired, "%s needs the filter %s", d.Name, strings.Join(f.Params, " or "))
		}
		q.choices = append(q.choices, choices...)
	}
	if err := q.readSort(params.Get("sort")); err != nil {
		return nil, err
	}
	if err := q.readPaging(params); err != nil {
		return nil, err
	}
	return q, nil
}

func (d *Dataset) checkNames(params url.Values) error {
	var filters []string
	for _, f := range d.Filters {
		filters = append(filters, f.Params...)
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		switch own := slices.Contains([]string{"sort", "limit", "after", "before"}, name); {
		case own && len(params[name]) > 1:
			return Errorf(ErrBadQuery, "%s takes one value, and has %d", name, len(params[name]))
		case !own && !slices.Contains(filters, name):
			return Errorf(ErrBadQuery, "%s has no filter %.70q. It has: %s", d.Name, name, listed(filters))
		}
	}
	return nil
}

func listed(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }

func (q *Query) readSort(sort string) error {
	sorts := q.Dataset.Sorts
	switch i := slices.Index(sorts, sort); {
	case i >= 0:
		q.sort, q.order = sort, q.Dataset.orders[i]
	case sort != "":
		return Errorf(ErrBadQuery, "%s has no sort %.70q. It has: %s", q.Dataset.Name, sort, listed(sorts))
	case len(sorts) > 0:
		q.sort = sorts[0]
	}
	return nil
}

func (q *Query) readPaging(params url.Values) (err error) {
	if limit := params.Get("limit"); limit != "" {
		if q.limit, err = strconv.Atoi(limit); err != nil || q.limit < 1 || q.limit > maxLimit {
			return Errorf(ErrBadQuery, "limit must be a whole number from 1 to %d", maxLimit)
		}
	}
	switch after, before := params.Get("after"), params.Get("before"); {
	case after != "" && before != "":
		return Errorf(ErrBadQuery, "give after or before, not both")
	case after != "" || before != "":
		q.backwards = before != ""
		q.from, err = q.order.parseCursor(after + before)
	}
	return err
}

// Sort returns the one of the dataset's Sorts that is in force, or "" if it has none.
func (q *Query) Sort() string { return q.sort }

// Each gives every row to visit, in order and from one snapshot, whatever the
// query's limit and cursor. Values are spelled as in Value, nil is NULL, and a
// row lasts until visit returns. The table is locked against changes to its
// columns meanwhile, so visit should not wait for a slow reader.
func (q *Query) Each(ctx context.Context, visit func(row [][]byte) error) error {
	d, r := q.Dataset, respeller{columns: q.Dataset.Columns}
	return d.read(ctx, d.catalog.exportAccess(), q.whole(), func(row [][]byte) error { return visit(r.respell(row)) })
}

// Snapshot is Each for a reader that wants PostgreSQL's own types. It may run the statement more than once.
func (q *Query) Snapshot(ctx context.Context, read func(context.Context, pgx.Tx, *Statement) error) error {
	return q.Dataset.transact(ctx, q.Dataset.catalog.exportAccess(), func(ctx context.Context, tx pgx.Tx) error { return read(ctx, tx, q.whole()) })
}

func (q *Query) whole() *Statement {
	s := &Statement{}
	s.SQL = "select " + selectList(q.Dataset.Columns) + q.source(s) + " order by " + q.order.sql()
	return s
}

// Statement is SQL and its parameters, as text whose types the server infers.
type Statement struct {
	SQL    string
	Params [][]byte
}

func (s *Statement) bind(value string) string {
	s.Params = append(s.Params, []byte(value))
	return "$" + strconv.Itoa(len(s.Params))
}

func selectList(columns []Column) string {
	return table.Join(columns, ", ", func(_ int, c Column) string { return c.sql + " as " + pgx.Identifier{c.Name}.Sanitize() })
}

// source returns the FROM and WHERE clauses that give the query's rows.
func (q *Query) source(s *Statement) string { return q.Dataset.source(s, q.choices) }

func (d *Dataset) source(s *Statement, choices []choice) string {
	conditions := append(d.relation.live(), "true")
	for _, c := range choices {
		conditions = append(conditions, c.sql(s))
	}
	return " from " + d.relation.Name + " t where " + strings.Join(conditions, " and ")
}
