package console

import (
	"cmp"
	"errors"
	"math/big"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/dataset"
	"github.com/sluice/sluice/internal/export"
	"github.com/sluice/sluice/internal/pipeline"
)

// exploring is where a reader is in a dataset. It makes the links that lead on from there.
type exploring struct {
	*dataset.Dataset
	// Params leaves out the empty ones that a form sends.
	Params url.Values
}

func explore(d *dataset.Dataset, r *http.Request) exploring {
	params := url.Values{}
	for name, values := range r.URL.Query() {
		if values = slices.DeleteFunc(values, func(v string) bool { return v == "" }); len(values) > 0 {
			params[name] = values
		}
	}
	return exploring{d, params}
}

// Path is that of the dataset's page.
func (e exploring) Path() string { return datasetPath(e.Pipeline, e.Name) }

func datasetPath(pipeline, name string) string {
	return "/datasets/" + url.PathEscape(pipeline) + "/" + url.PathEscape(name)
}

// Link leads to the first page with another value of a parameter. A cursor leads to its own.
func (e exploring) Link(name, value string) string {
	params := without(e.Params, "after", "before")
	params.Set(name, value)
	return linkTo(e.Path(), params)
}

// Chosen are the parameters that choose and order the rows, whatever the page.
func (e exploring) Chosen() url.Values { return without(e.Params, "after", "before", "limit", "group") }

// Filtered reports whether any filter is given.
func (e exploring) Filtered() bool { return len(without(e.Chosen(), "sort")) > 0 }

// SummaryLink leads to the totals and the chart. They read every row that matches, so the rows do not wait for them.
func (e exploring) SummaryLink() string {
	return linkTo(e.Path()+"/summary", without(e.Params, "after", "before"))
}

type datasetPage struct {
	exploring
	// Page is nil while a required filter is missing, or if Problem says what is wrong with one.
	Page    *dataset.Page
	Problem string
	Sort    string
	Formats []export.Format
}

func (c *Console) datasetPage(w http.ResponseWriter, r *http.Request) error {
	d, err := c.dataset(r)
	if err != nil {
		return err
	}
	p, status := datasetPage{exploring: explore(d, r), Formats: export.Formats}, http.StatusOK
	q, err := d.Query(without(p.Params, "group"))
	if err == nil {
		p.Sort = q.Sort()
		p.Page, err = q.Page(r.Context())
	}
	switch {
	case errors.Is(err, dataset.ErrRequired):
	case err != nil: // the form stays, so that the query can be mended or narrowed
		problem := c.problem(r, err)
		p.Problem, status = problem.Message, problem.Status
	}
	c.render(w, r, status, "dataset", p)
	return nil
}

// field is the inputs of one filter.
type field struct {
	dataset.Filter
	Inputs []input
}

type input struct{ Name, Type, Value, Hint string }

// Fields are the form's. A one_of filter has an input for each value, and one for the next.
func (p datasetPage) Fields() (fields []field) {
	for _, f := range p.Filters {
		var inputs []input
		add := func(name, value, hint string) {
			inputs = append(inputs, input{name, inputType(f.Type, value), value, hint})
		}
		switch name := f.Params[0]; f.Kind {
		case pipeline.FilterRange:
			add(name, p.Params.Get(name), "from")
			add(f.Params[1], p.Params.Get(f.Params[1]), "to")
			if below := p.Params.Get(f.Params[2]); below != "" {
				add(f.Params[2], below, "below")
			}
		case pipeline.FilterOneOf:
			hint := ""
			for _, value := range p.Params[name] {
				add(name, value, hint)
				hint = "or"
			}
			add(name, "", hint)
		case pipeline.FilterPrefix:
			add(name, p.Params.Get(name), "starts with")
		default:
			add(name, p.Params.Get(name), "")
		}
		fields = append(fields, field{f, inputs})
	}
	return fields
}

// inputType is text for a value that a stricter input would drop.
func inputType(t dataset.Type, value string) string {
	_, err := time.Parse(time.DateOnly, value)
	switch {
	case (t == dataset.Date || t == dataset.Time) && (value == "" || err == nil):
		return "date"
	case t == dataset.Boolean && (value == "" || value == "true" || value == "false"):
		return "select"
	}
	return "text"
}

// heading is a column's. Link is empty if the rows cannot be sorted by it, and Order is a value of aria-sort.
type heading struct {
	dataset.Column
	Link, Order string
}

// Headings lead to the first sort that begins with their column, or to the reverse of the one in force.
func (p datasetPage) Headings() (headings []heading) {
	lead := func(sort string) (column string, descending bool) {
		first, _, _ := strings.Cut(sort, ",")
		return strings.CutPrefix(first, "-")
	}
	sorted, descending := lead(p.Sort)
	for _, c := range p.Columns {
		h := heading{Column: c}
		if c.Name == sorted {
			h.Order = map[bool]string{false: "ascending", true: "descending"}[descending]
		}
		for _, sort := range p.Sorts {
			if column, down := lead(sort); column == c.Name && (column != sorted || down != descending) {
				h.Link = cmp.Or(h.Link, p.Link("sort", sort))
			}
		}
		headings = append(headings, h)
	}
	return headings
}

// SortLabel spells one of the dataset's sorts for people.
func (p datasetPage) SortLabel(sort string) string {
	terms := strings.Split(sort, ",")
	for i, term := range terms {
		name, descending := strings.CutPrefix(term, "-")
		if at := slices.IndexFunc(p.Columns, func(c dataset.Column) bool { return c.Name == name }); at >= 0 {
			name = p.Columns[at].Label
		}
		if terms[i] = name + " ↑"; descending {
			terms[i] = name + " ↓"
		}
	}
	return strings.Join(terms, ", ")
}

type summaryPage struct {
	exploring
	Sums *dataset.Result
	// Group is the grouping that is shown, if the dataset has any.
	Group   dataset.Group
	Grouped *dataset.Result
	Chart   *chart
}

func summarize(r *http.Request, q *dataset.Query) (p summaryPage, err error) {
	p.exploring = explore(q.Dataset, r)
	if p.Sums, err = q.Totals(r.Context()); err != nil {
		return p, err
	}
	if roundAverages(p.Totals, p.Sums); len(p.Groups) == 0 {
		return p, nil
	}
	name := cmp.Or(p.Params.Get("group"), p.Groups[0].Name)
	if p.Grouped, err = q.Group(r.Context(), name); err != nil {
		return p, err
	}
	p.Group = p.Groups[slices.IndexFunc(p.Groups, func(g dataset.Group) bool { return g.Name == name })]
	roundAverages(p.Totals, p.Grouped)
	p.Chart = draw(p.Group, p.Grouped)
	return p, nil
}

// roundAverages gives an average of money in cents. The totals are a result's last columns.
func roundAverages(totals []dataset.Total, result *dataset.Result) {
	for _, row := range result.Rows {
		for i, value := range row[len(row)-len(totals):] {
			if exact, ok := new(big.Rat).SetString(value.Text); ok && totals[i].Function == "avg" && totals[i].Type == dataset.Money {
				row[len(row)-len(totals)+i].Text = exact.FloatString(2)
			}
		}
	}
}
