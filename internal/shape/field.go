package shape

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/column"
)

const (
	// An object is kept whole where its path has this many keys,
	maxDepth = 8
	// or this many bytes: each of its fields would repeat them.
	maxPathSize = 512

	unlisted = -1
)

// field is a place in a table's records, after unwrapping. Fields form a tree,
// which grows as keys are met.
type field struct {
	path   []string
	dotted string
	// index is its place among the batch's fields, or unlisted.
	index int
	// whole is set where an object is not flattened.
	whole    bool
	volatile bool
	// claims is the declared columns that may take it by name.
	claims []claim
	// replaced is set when a declared column of its name reads it through from, or has a constant.
	replaced bool
	// topOf is the serial number of the last record that had it at the top.
	topOf int

	byKey    map[string]*field
	byLayout map[*layout][]*field
}

type claim struct {
	column int
	match  match
}

// match is how well a field's name fits a column's. Greater is better.
type match int

const (
	noMatch match = iota
	looseMatch
	naturalMatch
	exactMatch
)

// children returns the field for each of a layout's written keys.
func (f *field) children(l *layout, r *rules) []*field {
	children, ok := f.byLayout[l]
	if ok {
		return children
	}
	children = make([]*field, len(l.written))
	for i, key := range l.written {
		children[i] = f.child(key.name, r)
	}
	if f.byLayout == nil {
		f.byLayout = map[*layout][]*field{}
	}
	f.byLayout[l] = children
	return children
}

func (f *field) child(key string, r *rules) *field {
	if f.byKey == nil {
		f.byKey = map[string]*field{}
	}
	if f.byKey[key] == nil {
		f.byKey[key] = newField(append(slices.Clip(f.path), key), r)
	}
	return f.byKey[key]
}

func newField(path []string, r *rules) *field {
	f := &field{path: path, dotted: strings.Join(path, "."), index: unlisted}
	f.whole = len(path) >= maxDepth || len(f.dotted) >= maxPathSize || column.SpellingOf(r.remarks.GetTypes()[path[0]]) == column.LiteralJSON
	f.volatile = r.volatile.touches(f.dotted)
	if len(r.columns) == 0 {
		return f
	}
	names := namesOf(path)
	for i, c := range r.columns {
		switch match := names.match(c); {
		case match == noMatch:
		case c.byName():
			f.claims = append(f.claims, claim{i, match})
		case c.constant != nil, slices.Contains(c.from, f.dotted):
			f.replaced = true
		}
	}
	return f
}

// names is the ways to spell a field as a column.
type names struct {
	exact, natural string
	loose          []string
}

func namesOf(path []string) names {
	exact, natural := strings.Join(path, "__"), column.Name(path)
	return names{exact, natural, []string{column.Loose(exact), column.Loose(natural)}}
}

func (n names) match(c *declared) match {
	switch {
	case c.name == n.exact:
		return exactMatch
	case c.name == n.natural:
		return naturalMatch
	case slices.Contains(n.loose, c.loose):
		return looseMatch
	}
	return noMatch
}
