package pipeline

import (
	"slices"
	"strings"
	"time"
)

// Dataset is a table as it is offered to be queried and exported. Its names
// are as written: only the database can say whether they fit the table.
type Dataset struct {
	Pipeline, Name     string
	Label, Description string
	Schema, Table      string
	Zone               *time.Location
	// Key is empty for the table's own.
	Key   []string
	Scope []ColumnValue
	// Fields are in order. One named OtherFields stands for those not listed, less Hidden.
	Fields  []DatasetField
	Hidden  []string
	Filters []DatasetFilter
	// Sorts are the orders on offer, the default first. A column's name may have a - before it.
	Sorts   [][]string
	Totals  []DatasetTotal
	Groups  []DatasetGroup
	Timeout time.Duration
}

// OtherFields is the field that stands for every column that is not listed.
const OtherFields = "*"

// ColumnValue is a column and a value of it.
type ColumnValue struct{ Column, Text string }

// DatasetField is a column that a dataset shows. Label and Type are empty for the column's own.
type DatasetField struct{ Column, Label, Type string }

// FilterKind is how a filter chooses rows.
type FilterKind string

// The kinds of filter.
const (
	FilterEqual  FilterKind = "equal"
	FilterOneOf  FilterKind = "one_of"
	FilterRange  FilterKind = "range"
	FilterPrefix FilterKind = "prefix"
)

// DatasetFilter lets a query choose rows by a column.
type DatasetFilter struct {
	Column   string
	Kind     FilterKind
	Required bool
}

// DatasetTotal is an aggregate of a column.
type DatasetTotal struct{ Column, Function string }

// CountTotal names the total that every dataset has.
const CountTotal = "count"

// Name returns what the total is called in a reply.
func (t DatasetTotal) Name() string { return t.Column + "." + t.Function }

// DatasetGroup gives the totals for each value of a column, or each period of it.
type DatasetGroup struct {
	Name, Label, By, Every, Chart string
	// Total is the name of the total that the chart draws.
	Total string
}

const (
	defaultQueryTimeout = 30 * time.Second
	maxDatasets         = 1000
)

var (
	sortOrder = oneOrMore(checked(func(term string) error { return validIdentifier(strings.TrimPrefix(term, "-")) }))
	fieldForm = oneOf(text, object(
		optional("label", text, "The field's heading. Default: the column's name."),
		optional("type", choice("text", "id", "integer", "number", "money", "boolean", "date", "time", "json"),
			"How its values are shown and exported. Default: by the column's type."),
	))
	groupForm = object(
		required("by", identifier, "The column to group by."),
		optional("every", choice("hour", "day", "week", "month", "quarter", "year"), "The period of a date or time. Default: day."),
		optional("label", text, "The grouping's heading. Default: its name."),
		optional("chart", choice("bar", "line", "none"), "How it is drawn. Default: bar."),
		optional("total", text, "The total to draw: count, or such as amount.sum. Default: the first of totals, else count."),
	)
)

var datasetsKey = optional("datasets", mappingOf(validIdentifier, object(
	optional("like", identifier, "A dataset above this one to start from."),
	optional("table", identifier, "The table or view, in the pipeline's schema. Default: the dataset's name."),
	optional("model", identifier, "The model to offer, in place of a table."),
	optional("label", text, "The dataset's heading. Default: its name."),
	optional("description", anyText, "What it holds."),
	optional("scope", mappingOf(validIdentifier, constant), "Column values that all of its rows have."),
	optional("key", oneOrMore(identifier), "The columns that identify a row. Default: the table's primary key."),
	optional("fields", oneOf(listOf(identifier), mappingOf(validIdentifier, fieldForm)),
		"The columns to show, in order, each with its label or its label and type. \"*\" stands for the others. Default: all."),
	optional("hide", oneOrMore(identifier), "Columns to leave out, even if fields lists them."),
	optional("filters", mappingOf(validIdentifier, choice("equal", "one_of", "range", "prefix")), "The columns that a query may filter by, and how."),
	optional("required", oneOrMore(identifier), "The filters that every query must give."),
	optional("sort", oneOf(text, listOf(sortOrder)), "The orders on offer, each a column or a list of columns. A - reverses one. The first is the default."),
	optional("totals", mappingOf(validIdentifier, oneOrMore(choice("sum", "avg", "min", "max"))), "The totals of the rows that a query matches."),
	optional("groups", mappingOf(validIdentifier, groupForm), "Groupings by name. Each gives the totals for each value of a column."),
	optional("timeout", span, "The time allowed for a page, the totals or a grouping. Default: 30s."),
)), "Tables that are offered to be filtered and exported, by name.")

func (r *resolver) datasets(n *node) (list []*Dataset) {
	if len(n.members()) > maxDatasets {
		r.reject(n, "has %d datasets, and the limit is %d; split the file", len(n.members()), maxDatasets)
	}
	keys, above := map[string]*node{}, []string{}
	for _, own := range n.members() {
		if own.is(kindNull) {
			r.reject(own, "the dataset is empty; write {} to offer the whole table of that name")
		}
		merged, table := own, own.name
		if like := own.get("like"); like.sound() {
			if i := slices.Index(above, like.text); i < 0 {
				r.fail(like, "no dataset above this one is named %q%s", like.text, suggest(like.text, above))
			} else if r.spend(own, keys[like.text]) {
				merged, table = mergeDataset(keys[like.text], own), list[i].Table
			}
		}
		keys[own.name], above = merged, append(above, own.name)
		list = append(list, r.dataset(own, merged, table))
	}
	return list
}

// mergeDataset lays a dataset over the one that it is like, or over itself in an extended file.
func mergeDataset(base, over *node) *node {
	if over.is(kindMapping) && len(over.among("table", "model")) > 0 {
		rest := *base
		rest.children = slices.DeleteFunc(slices.Clone(base.children), func(m *node) bool { return m.name == "table" || m.name == "model" })
		base = &rest
	}
	return overlay(base, over, func(base, over *node) *node { return overlay(base, over, replace) })
}

// mergeDatasets merges the datasets of two files by name, and drops those that over sets to null.
func mergeDatasets(base, over *node) *node {
	merged := overlay(base, over, mergeDataset)
	merged.children = slices.DeleteFunc(merged.children, func(d *node) bool { return d.is(kindNull) && base.get(d.name) != nil })
	return merged
}

// dataset takes its label and description from its own keys, and the rest from n, which has those inherited too.
func (r *resolver) dataset(own, n *node, table string) *Dataset {
	d := &Dataset{
		Pipeline: r.name, Name: own.name, Label: own.get("label").textOr(own.name), Description: own.get("description").str(),
		Schema: r.root.get("schema").textOr("public"), Table: n.get("table").textOr(n.get("model").textOr(table)), Zone: r.zone,
		Fields: r.datasetFields(n.get("fields")), Hidden: n.get("hide").texts(), Filters: r.datasetFilters(n),
		Timeout: n.get("timeout").durationOr(defaultQueryTimeout),
	}
	if models := r.root.get("models").names(); n.get("model") != nil {
		if model := r.exactlyOne(n, "table", "model"); model != nil && !slices.Contains(models, d.Table) {
			r.fail(model, "unknown model %q%s", d.Table, suggest(d.Table, models))
		}
	}
	if key := n.get("key"); key.sound() {
		d.Key = r.columnList(key)
	}
	for _, value := range scopeValues(n) {
		d.Scope = append(d.Scope, ColumnValue{value.name, value.text})
	}
	for _, order := range n.get("sort").items() {
		d.Sorts = append(d.Sorts, r.columnList(order))
	}
	for _, column := range n.get("totals").entries() {
		for _, function := range column.texts() {
			if total := (DatasetTotal{column.name, function}); !slices.Contains(d.Totals, total) {
				d.Totals = append(d.Totals, total)
			}
		}
	}
	for _, group := range n.get("groups").entries() {
		d.Groups = append(d.Groups, r.datasetGroup(group, d.Totals))
	}
	return d
}

func (r *resolver) datasetFields(n *node) (fields []DatasetField) {
	if n == nil {
		return []DatasetField{{Column: OtherFields}}
	}
	for _, name := range n.texts() {
		fields = append(fields, DatasetField{Column: name})
	}
	for _, field := range n.members() {
		fields = append(fields, DatasetField{field.name, field.textOr(field.get("label").str()), field.get("type").str()})
	}
	if len(fields) == 0 {
		r.fail(n, "needs at least one field; leave it out to show all")
	}
	return fields
}

func (r *resolver) datasetFilters(n *node) (filters []DatasetFilter) {
	required := n.get("required")
	for _, filter := range n.get("filters").entries() {
		filters = append(filters, DatasetFilter{filter.name, FilterKind(filter.str()), slices.Contains(required.texts(), filter.name)})
	}
	for _, name := range required.items() {
		if n.get("filters").get(name.text) == nil && !n.misspelt {
			r.fail(name, "%q is not among the dataset's filters%s", name.text, suggest(name.text, n.get("filters").names()))
		}
	}
	return filters
}

func (r *resolver) datasetGroup(n *node, totals []DatasetTotal) DatasetGroup {
	var names []string
	for _, total := range totals {
		names = append(names, total.Name())
	}
	names = append(names, CountTotal)
	g := DatasetGroup{
		Name: n.name, Label: n.get("label").textOr(n.name), By: n.get("by").str(), Every: n.get("every").str(),
		Chart: n.get("chart").textOr("bar"), Total: n.get("total").textOr(names[0]),
	}
	if !slices.Contains(names, g.Total) {
		r.fail(n.get("total"), "%q is not among the dataset's totals%s", g.Total, suggest(g.Total, names))
	}
	return g
}

// LoadDatasets is Load for work that only reads tables. It needs none of the
// sources' ${} values, so its tasks must not be run.
func LoadDatasets(path string) (*Pipeline, error) {
	return (&loader{onlyDatasets: true}).load(path)
}

// datasetSections are the keys of a file that bear on its datasets.
var datasetSections = []string{"name", "schema", "timezone", "datasets"}
