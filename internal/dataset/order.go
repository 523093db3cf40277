package dataset

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/table"
)

// order is a sort's terms, then the key's, so that no two rows tie. As in an
// index, NULL is greater than any value.
type order []term

type term struct {
	*attribute
	descending bool
}

// A table with no key is ordered by where its rows lie.
var (
	partitionOfRow = &attribute{Name: "tableoid", Ident: "tableoid", NotNull: true}
	placeOfRow     = &attribute{Name: "ctid", Ident: "ctid", NotNull: true}
)

func (f *fitter) fitSorts() {
	for _, names := range f.declared.Sorts {
		var sort order
		for _, name := range names {
			name, descending := strings.CutPrefix(name, "-")
			if a := f.needOrdered(name, "sort"); a != nil {
				sort = append(sort, term{a, descending})
			}
		}
		for _, o := range []order{sort, sort.reversed()} {
			if len(o) > 0 && !slices.Contains(f.Sorts, o.String()) {
				f.Sorts, f.orders = append(f.Sorts, o.String()), append(f.orders, f.untied(o))
			}
		}
	}
	if len(f.orders) == 0 {
		f.orders = []order{f.untied(nil)}
	}
}

// untied adds the key to a sort, and drops the columns that have one value in any query.
func (d *Dataset) untied(sort order) order {
	key := d.key
	if key == nil && d.relation.partitioned() {
		key = []*attribute{partitionOfRow, placeOfRow}
	} else if key == nil {
		key = []*attribute{placeOfRow}
	}
	o, descending := slices.Clone(sort), len(sort) > 0 && sort[len(sort)-1].descending
	for _, a := range key {
		if !slices.ContainsFunc(o, func(t term) bool { return t.attribute == a }) {
			o = append(o, term{a, descending})
		}
	}
	if rest := o.without(d.pinned(pipeline.FilterEqual)); len(rest) > 0 {
		return rest
	}
	return o
}

// pinned returns the columns of the scope, and of the required filters of some kinds.
func (d *Dataset) pinned(kinds ...pipeline.FilterKind) (columns []*attribute) {
	for _, f := range d.Filters {
		if f.Required && slices.Contains(kinds, f.Kind) {
			columns = append(columns, f.attribute)
		}
	}
	for _, c := range d.scope {
		if !slices.Contains(columns, c.attribute) {
			columns = append(columns, c.attribute)
		}
	}
	return columns
}

func (o order) without(columns []*attribute) order {
	return slices.DeleteFunc(slices.Clone(o), func(t term) bool { return slices.Contains(columns, t.attribute) })
}

func (o order) reversed() order {
	o = slices.Clone(o)
	for i := range o {
		o[i].descending = !o[i].descending
	}
	return o
}

// String spells the order as the parameter sort does.
func (o order) String() string {
	return table.Join(o, ",", func(_ int, t term) string {
		if t.descending {
			return "-" + t.Name
		}
		return t.Name
	})
}

func (t term) direction() string {
	if t.descending {
		return " desc"
	}
	return ""
}

func (o order) sql() string {
	return table.Join(o, ", ", func(_ int, t term) string {
		if t.clipped {
			return t.term() + t.direction()
		}
		return "t." + t.Ident + t.direction() // a bare name would mean the output of that name
	})
}

// position is a row's values of an order's terms.
type position []Value

// beyond returns sets of conditions, which between them pass each row after p
// once. Each set is one range of the order's index. A single condition with ORs
// would be none, and a comparison of rows takes neither NULLs nor mixed directions.
func (o order) beyond(p position, s *Statement) (ranges [][]string) {
	var tied []string
	add := func(condition string) { ranges = append(ranges, append(slices.Clone(tied), condition)) }
	for i, t := range o {
		subject := t.term()
		if p[i].Null {
			if t.descending {
				add(subject + " is not null")
			}
			tied = append(tied, subject+" is null")
			continue
		}
		value := s.bind(p[i].Text)
		if t.descending {
			add(subject + " < " + value)
		} else if add(subject + " > " + value); !t.NotNull {
			add(subject + " is null")
		}
		tied = append(tied, subject+" = "+value)
	}
	if ranges == nil {
		return [][]string{{"false"}}
	}
	return ranges
}

// cursor spells a position for a URL: the order, so that no other takes it, and the values.
func (o order) cursor(p position) string {
	parts := []*string{new(o.String())}
	for _, v := range p {
		if parts = append(parts, &v.Text); v.Null {
			parts[len(parts)-1] = nil
		}
	}
	text, _ := json.Marshal(parts) // strings always encode
	return base64.RawURLEncoding.EncodeToString(text)
}

func (o order) parseCursor(cursor string) (p position, err error) {
	var parts []*string
	text, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || json.Unmarshal(text, &parts) != nil || len(parts) != 1+len(o) || parts[0] == nil || *parts[0] != o.String() {
		return nil, Errorf(ErrBadQuery, "the cursor is not one that this dataset gave for this sort. Start again from the first page")
	}
	for _, part := range parts[1:] {
		if part == nil {
			p = append(p, Value{Null: true})
		} else {
			p = append(p, Value{Text: *part})
		}
	}
	return p, nil
}
