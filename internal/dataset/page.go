package dataset

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/table"
)

// Page is some rows that follow one another.
type Page struct {
	Columns []Column
	Rows    [][]Value
	// Next and Previous are values for the parameters after and before, or "" at that end.
	Next, Previous string
}

// MarshalJSON gives each row as an object.
func (p Page) MarshalJSON() ([]byte, error) {
	orNull := func(cursor string) *string {
		if cursor == "" {
			return nil
		}
		return &cursor
	}
	return json.Marshal(struct {
		Columns  []Column `json:"columns"`
		Rows     objects  `json:"rows"`
		Next     *string  `json:"next"`
		Previous *string  `json:"previous"`
	}{p.Columns, objects{p.Columns, p.Rows}, orNull(p.Next), orNull(p.Previous)})
}

// Page returns the rows at the query's cursor. Its cost does not grow with the depth.
func (q *Query) Page(ctx context.Context) (*Page, error) {
	d := q.Dataset
	page, r := &Page{Columns: d.Columns}, respeller{columns: d.Columns}
	var positions []position
	err := d.read(ctx, d.queryAccess(), q.pageStatement(), func(row [][]byte) error {
		all := values(r.respell(row))
		page.Rows, positions = append(page.Rows, all[:len(d.Columns):len(d.Columns)]), append(positions, all[len(d.Columns):])
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(positions) > q.limit {
		if slices.Equal(positions[q.limit-1], positions[q.limit]) {
			return nil, Errorf(ErrUnavailable, "%s: two rows have the same key, so paging would skip one. Set key to columns that identify a row", d.Name)
		}
		page.Rows, page.Next = page.Rows[:q.limit], q.order.cursor(positions[q.limit-1])
	}
	if q.from != nil && len(positions) > 0 {
		page.Previous = q.order.cursor(positions[0])
	}
	if q.backwards {
		slices.Reverse(page.Rows)
		page.Next, page.Previous = page.Previous, page.Next
	}
	return page, nil
}

// pageStatement merges the first rows of some ranges of an index. It asks for
// one row more than the page, and gives each row's position after its columns.
func (q *Query) pageStatement() *Statement {
	s, o, outputs := &Statement{}, q.order, slices.Clone(q.Dataset.Columns)
	if q.backwards {
		o = o.reversed()
	}
	for _, t := range o {
		outputs = append(outputs, Column{Name: "position", sql: t.term()})
	}
	ranges := [][]string{nil}
	if q.from != nil {
		ranges = o.beyond(q.from, s)
	}
	var parts []string
	for _, choices := range q.spread() {
		source := q.Dataset.source(s, choices)
		for _, conditions := range ranges {
			parts = append(parts, fmt.Sprintf("(select %s%s order by %s limit %d)",
				selectList(outputs), strings.Join(append([]string{source}, conditions...), " and "), o.sql(), q.limit+1))
		}
	}
	s.SQL = fmt.Sprintf("select * from (%s) ranges order by %s limit %d", strings.Join(parts, " union all "),
		table.Join(o, ", ", func(i int, t term) string { return fmt.Sprint(len(q.Dataset.Columns)+i+1, t.direction()) }), q.limit+1)
	return s
}

// maxSpread bounds the time spent planning a page.
const maxSpread = 16

// spread splits a one_of filter into a query for each value, if an index then
// gives each in order. PostgreSQL would sort all the rows of all the values.
func (q *Query) spread() [][]choice {
	d := q.Dataset
	pinned := d.pinned(pipeline.FilterEqual, pipeline.FilterOneOf)
	for i, c := range q.choices {
		// In other types, two spellings can be one value, whose rows would come twice.
		distinct := c.natural() == Integer || c.OID == pgtype.TextOID || c.OID == pgtype.VarcharOID
		if len(c.values) < 2 || len(c.values) > maxSpread || !distinct || !d.relation.has(newIndex(with(pinned, c.attribute), q.order)) {
			continue
		}
		var queries [][]choice
		for _, value := range c.values {
			choices := slices.Clone(q.choices)
			choices[i].values = []string{value}
			queries = append(queries, choices)
		}
		return queries
	}
	return [][]choice{q.choices}
}
