package dataset

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/table"
)

// Total is an aggregate of the rows that a query matches.
type Total struct {
	Column
	// Field is empty for the count of rows.
	Field    string `json:"field"`
	Function string `json:"function"`
}

// Group gives the totals for each value of a column, or each period of it.
type Group struct {
	Name  string `json:"name"`
	Label string `json:"label"`
	By    Column `json:"by"`
	Every string `json:"every"`
	Chart string `json:"chart"`
	// Total is the name of the total to draw.
	Total string `json:"total"`
}

// Result is the totals, or a grouping.
type Result struct {
	Columns []Column
	Rows    [][]Value
	// Truncated reports that the smallest or oldest groups are left out.
	Truncated bool
}

// MarshalJSON gives each row as an object.
func (r Result) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Columns   []Column `json:"columns"`
		Rows      objects  `json:"rows"`
		Truncated bool     `json:"truncated"`
	}{r.Columns, objects{r.Columns, r.Rows}, r.Truncated})
}

const maxGroups = 1000

var functionLabels = map[string]string{"sum": "total", "avg": "average", "min": "lowest", "max": "highest"}

func (f *fitter) fitTotals() {
	f.Totals = []Total{{Column: Column{pipeline.CountTotal, "Rows", Integer, "count(*)"}, Function: "count"}}
	for _, declared := range f.declared.Totals {
		a := f.need(declared.Column, "totals")
		if a == nil {
			continue
		}
		c, function := f.column(a), declared.Function
		c.Name, c.Label, c.sql = declared.Name(), c.Label+", "+functionLabels[function], function+"("+c.sql+")"
		if !c.Type.Numeric() && (!c.Type.temporal() || function == "sum" || function == "avg") {
			f.fail("%s has no %s, since its type is %s", a.Name, function, c.Type)
		}
		if function == "avg" {
			if c.sql = "trim_scale(round(" + c.sql + "::numeric, 6))"; c.Type == Integer {
				c.Type = Number
			}
		}
		f.Totals = append(f.Totals, Total{c, a.Name, function})
	}
}

func (f *fitter) fitGroups() {
	for _, declared := range f.declared.Groups {
		a := f.needOrdered(declared.By, "groups")
		if a == nil {
			continue
		}
		g := Group{declared.Name, declared.Label, f.column(a), declared.Every, declared.Chart, declared.Total}
		if g.By.Name == pipeline.CountTotal {
			g.By.Name += ".by"
		}
		if a.natural().temporal() {
			g.Every = cmp.Or(g.Every, "day")
			g.By.Type, g.By.sql = Time, fmt.Sprintf("date_trunc(%s, %s::timestamptz)", table.Literal(g.Every), a.Ident)
			if g.Every != "hour" {
				g.By.Type, g.By.sql = Date, g.By.sql+"::date"
			}
		} else if g.Every != "" {
			f.fail("the group %s has every, but %s is no date or time", g.Name, a.Name)
		}
		f.Groups = append(f.Groups, g)
	}
}

// Totals returns one row, with a column for each of the dataset's Totals. It reads every row that matches.
func (q *Query) Totals(ctx context.Context) (*Result, error) { return q.aggregate(ctx, nil, "") }

// Group returns a grouping's column and the totals. Periods come oldest first, and other values largest first.
func (q *Query) Group(ctx context.Context, name string) (*Result, error) {
	d := q.Dataset
	i := slices.IndexFunc(d.Groups, func(g Group) bool { return g.Name == name })
	if i < 0 {
		return nil, Errorf(ErrUnknown, "%s has no grouping %.70q", d.Name, name)
	}
	g, rank := d.Groups[i], 1
	if g.Every == "" {
		rank = 2 + slices.IndexFunc(d.Totals, func(t Total) bool { return t.Name == g.Total })
	}
	result, err := q.aggregate(ctx, []Column{g.By}, fmt.Sprintf(" group by 1 order by %d desc nulls last, 1 limit %d", rank, maxGroups+1))
	if err != nil {
		return nil, err
	}
	if result.Truncated = len(result.Rows) > maxGroups; result.Truncated {
		result.Rows = result.Rows[:maxGroups]
	}
	if g.Every != "" {
		slices.Reverse(result.Rows)
	}
	return result, nil
}

func (q *Query) aggregate(ctx context.Context, columns []Column, clauses string) (*Result, error) {
	for _, t := range q.Dataset.Totals {
		columns = append(columns, t.Column)
	}
	s, result, r := &Statement{}, &Result{Columns: columns}, respeller{columns: columns}
	s.SQL = "select " + selectList(columns) + q.source(s) + clauses
	err := q.Dataset.read(ctx, q.Dataset.queryAccess(), s, func(row [][]byte) error {
		result.Rows = append(result.Rows, values(r.respell(row)))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}
