package dataset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
)

// Dataset is a declaration fitted to its table at one moment: all that a front end needs to draw it.
type Dataset struct {
	Pipeline    string   `json:"pipeline"`
	Name        string   `json:"name"`
	Label       string   `json:"label"`
	Description string   `json:"description"`
	Timezone    string   `json:"timezone"`
	Columns     []Column `json:"columns"`
	Filters     []Filter `json:"filters"`
	// Sorts are the values that the parameter sort takes, the default first.
	Sorts  []string `json:"sorts"`
	Totals []Total  `json:"totals"`
	Groups []Group  `json:"groups"`

	declared *pipeline.Dataset
	catalog  *Catalog
	relation *relation
	scope    []choice
	key      []*attribute
	// orders are one for each of Sorts or, if there are none, the key's.
	orders []order
}

// unlisted are the metadata columns that show only when they are named.
var unlisted = []string{table.Payload, table.ContentHash, table.IsDelete, table.SourcePosition}

// fitter builds a Dataset, and notes where the declaration does not fit the table.
type fitter struct {
	*Dataset
	problems []string
}

func describe(ctx context.Context, q store.Querier, declared *pipeline.Dataset) (*Dataset, error) {
	r, err := readRelation(ctx, q, declared)
	if err != nil {
		return nil, err
	}
	f := &fitter{Dataset: &Dataset{
		Pipeline: declared.Pipeline, Name: declared.Name, Label: declared.Label, Description: declared.Description,
		Timezone: declared.Zone.String(), Filters: []Filter{}, Sorts: []string{}, Groups: []Group{}, declared: declared, relation: r,
	}}
	for _, fit := range []func(){f.fitKey, f.fitFields, f.fitScope, f.fitFilters, f.fitSorts, f.fitTotals, f.fitGroups} {
		fit()
	}
	if len(f.problems) > 0 {
		return nil, Errorf(ErrUnavailable, "%s does not fit %s: %s", declared.Name, r.Name, strings.Join(f.problems, "; "))
	}
	return f.Dataset, nil
}

func (f *fitter) fail(format string, args ...any) {
	f.problems = append(f.problems, fmt.Sprintf(format, args...))
}

// need returns the column that a setting names, or nil.
func (f *fitter) need(name, setting string) *attribute {
	a := f.relation.find(name)
	if a == nil {
		f.fail("%s names %s, and there is no such column", setting, name)
	}
	return a
}

// needOrdered is need for a setting that compares the column's values.
func (f *fitter) needOrdered(name, setting string) *attribute {
	a := f.need(name, setting)
	if a != nil && a.natural() == JSON {
		f.fail("%s names %s, which holds JSON; load the part that you need into a column", setting, name)
		return nil
	}
	return a
}

func (f *fitter) fitKey() {
	for _, name := range f.declared.Key {
		if a := f.needOrdered(name, "key"); a != nil {
			a.clipped, f.key = false, append(f.key, a)
		}
	}
	if len(f.declared.Key) == 0 {
		if f.key = f.relation.key(); f.key == nil && !f.relation.stored() {
			f.fail("a view has no primary key, so set key to the columns that identify a row")
		}
	}
}

func (f *fitter) fitFields() {
	var listed []*attribute
	for _, name := range f.declared.Hidden {
		listed = append(listed, f.need(name, "hide"))
	}
	others := -1
	for _, field := range f.declared.Fields {
		if field.Column == pipeline.OtherFields {
			others = len(f.Columns)
		} else if a := f.need(field.Column, "fields"); a != nil && !slices.Contains(listed, a) {
			listed, f.Columns = append(listed, a), append(f.Columns, f.column(a))
		}
	}
	for _, a := range f.relation.Attributes {
		if others >= 0 && !slices.Contains(listed, a) && !slices.Contains(unlisted, a.Name) {
			f.Columns = slices.Insert(f.Columns, others, f.column(a))
			others++
		}
	}
	for _, c := range f.Columns {
		if c.sql == "" {
			f.fail("%s cannot be shown as %s, since its type is %s", c.Name, c.Type, f.relation.named(c.Name).natural())
		}
	}
	if len(f.Columns) == 0 {
		f.fail("no column is left to show")
	}
}

// column describes a column, with the label and type of its field if it has one.
func (f *fitter) column(a *attribute) Column {
	c := Column{Name: a.Name, Label: a.Name, Type: a.natural()}
	if c.Type.Numeric() && (a.Name == "id" || strings.HasSuffix(a.Name, "_id") || slices.Contains(f.key, a)) {
		c.Type = ID
	}
	for _, field := range f.declared.Fields {
		if field.Column == a.Name || f.relation.named(field.Column) == nil && f.relation.find(field.Column) == a {
			c.Label, c.Type = cmp.Or(field.Label, c.Label), cmp.Or(Type(field.Type), c.Type)
		}
	}
	c.sql = a.as(c.Type)
	return c
}
