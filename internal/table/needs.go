package table

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/internal/partition"
	"github.com/sluice/sluice/proto/sluicev1"
)

// Definition is a column to add, or the type to give one.
type Definition struct {
	Name, SQL string
	// Field is where its values come from; empty for a metadata column.
	Field string
}

// Change is what a table needs before a batch can be written to it.
type Change struct {
	// Key is set when the table itself is to be made, from Add.
	Key    []string
	Add    []Definition
	Retype []Definition
	// Overflow names the fields that there is no room for. They stay in payload.
	Overflow []string

	remember []field
	// ranges are the partitions to add, and unpartitionable is why some cannot be.
	ranges          []partition.Range
	unpartitionable string
}

// Empty reports that there is nothing to do.
func (c Change) Empty() bool {
	return len(c.Add)+len(c.Retype)+len(c.remember)+len(c.ranges)+len(c.unpartitionable) == 0
}

// Refused holds why changes could not be made, by their Definition.Field.
type Refused map[string]string

// Needs works out how the table must change for a batch, leaving out what has
// been refused. A table that does not exist needs nothing until a row has a key.
func (t *Table) Needs(fields []*sluicev1.Field, rows []*sluicev1.Row, refused Refused) (Change, error) {
	d := &draft{Table: t, fields: fields, declared: t.declarations(), taken: t.claimed(), refused: refused}
	d.match()
	if keyed := d.keyed(rows); t.Exists || len(keyed) > 0 { // else a preview still shows what could be the key
		rows = keyed
	}
	d.look(rows)
	if err := d.grow(); err != nil {
		return Change{}, err
	}
	if !t.Exists && !d.found() {
		return Change{}, nil
	}
	return d.change, nil
}

// draft is a Change in the making.
type draft struct {
	*Table
	fields   []*sluicev1.Field
	declared map[*Column]*sluicev1.Column
	taken    map[string]bool // by the task's own fields
	refused  Refused

	columns []*Column      // by field; nil while it has none
	guesses []column.Guess // by field
	change  Change
}

func (t *Table) policy() sluicev1.Target_NewColumns {
	switch policy := t.target().GetNewColumns(); {
	case !t.Exists:
		return sluicev1.Target_NEW_COLUMNS_ADD
	case policy != sluicev1.Target_NEW_COLUMNS_UNSPECIFIED:
		return policy
	case t.made:
		return sluicev1.Target_NEW_COLUMNS_ADD
	default:
		return sluicev1.Target_NEW_COLUMNS_IGNORE
	}
}

// byClaim returns the indexes of the fields that have no column, those with
// the best claim to their name first.
func (d *draft) byClaim() (order []int) {
	claims := make([]rank, len(d.fields))
	for i, f := range d.fields {
		if d.columns[i] != nil {
			continue
		}
		if order = append(order, i); f.GetColumn() == "" {
			claims[i] = rankOf(f.GetPath(), column.Name(f.GetPath()))
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(claims[a], claims[b]) })
	return order
}

// match finds each field a column among those that exist. Where columns are
// added, each has one field of a task. Elsewhere the spellings of a name share one.
func (d *draft) match() {
	d.columns = make([]*Column, len(d.fields))
	for i, f := range d.fields {
		d.columns[i] = d.claim(f)
	}
	alike := map[string][]*Column{}
	for _, c := range d.Columns {
		if d.declared[c] == nil && !isMetadata(c, d.declared) && (!c.generated || slices.Contains(d.Key, c)) {
			alike[column.Loose(c.Name)] = append(alike[column.Loose(c.Name)], c)
		}
	}
	exclusive := d.made || d.policy() == sluicev1.Target_NEW_COLUMNS_ADD
	for _, i := range d.byClaim() {
		path := d.fields[i].GetPath()
		if len(path) == 0 {
			continue
		}
		candidates := slices.Concat(alike[column.Loose(strings.Join(path, ""))], alike[column.Loose(column.Name(path))])
		candidates = slices.DeleteFunc(candidates, func(c *Column) bool {
			if d.fields[i].GetTextual() { // the next file may spell its header another way
				return exclusive && slices.Contains(d.columns, c)
			}
			return exclusive && d.taken[c.Name]
		})
		if len(candidates) > 0 {
			c := slices.MinFunc(candidates, func(a, b *Column) int { return cmp.Compare(rankOf(path, a.Name), rankOf(path, b.Name)) })
			d.columns[i], d.taken[c.Name] = c, true
			d.change.remember = append(d.change.remember, field{Path: path, Column: c.Name})
		}
	}
}

// look goes through the values, for the types of new columns and for those that need a wider one.
func (d *draft) look(rows []*sluicev1.Row) {
	const skip, guess, widen, widenKey, guessAgain = 0, 1, 2, 3, 4
	d.guesses = make([]column.Guess, len(d.fields))
	asks := make([]uint8, len(d.fields))
	for i, c := range d.columns {
		switch {
		case d.fields[i].GetType() != "":
			asks[i] = skip
		case c == nil:
			asks[i] = guess
		case !d.chose(c, d.fields[i]) || d.refused[fieldName(d.fields[i])] != "":
			asks[i] = skip
		case slices.Contains(d.Key, c):
			asks[i] = widenKey
		case d.fields[i].GetTextual() && !d.sweepsBy(c.Name) && !d.partitionsBy(c.Name):
			if resumed, ok := column.Resume(c.SQL); ok {
				asks[i], d.guesses[i] = guessAgain, resumed
			}
		case c.SQL == "bigint":
			asks[i] = widen
		}
	}
	wider := make([]string, len(d.fields))
	for _, row := range rows {
		for i, value := range cell.All(row) {
			switch asks[i] {
			case guess, guessAgain:
				if d.fields[i].GetTextual() {
					d.guesses[i].SeeText(value)
				} else {
					d.guesses[i].See(value)
				}
			case widen, widenKey:
				if sql := d.columns[i].Type.Widen(value, asks[i] == widenKey); sql != "" {
					wider[i] = max(wider[i], sql) // numeric < text
				}
			}
		}
	}
	for i, c := range d.columns {
		if f := d.fields[i]; c != nil && f.GetType() != "" && d.chose(c, f) && d.refused[fieldName(f)] == "" {
			wider[i] = column.Follow(c.SQL, f.GetType())
		}
		if d.parent != nil && d.made && slices.Contains(d.Key, c) && d.declared[c].GetType() != c.SQL {
			wider[i] = d.declared[c].GetType() // the parent's key has widened
		}
		if asks[i] == guessAgain {
			if was, _ := column.Resume(c.SQL); d.guesses[i].SQL() != was.SQL() {
				wider[i] = d.guesses[i].SQL()
			}
		}
		if wider[i] != "" && wider[i] != c.SQL {
			d.change.Retype = append(d.change.Retype, Definition{c.Name, wider[i], fieldName(d.fields[i])})
		}
	}
}

// chose reports whether a column's type was Sluice's own guess.
func (d *draft) chose(c *Column, f *sluicev1.Field) bool {
	declared := d.declared[c]
	return (d.made || d.Table.fields[pathKey(f.GetPath())].Added) && !isMetadata(c, d.declared) &&
		declared.GetType() == "" && declared.GetFormat() == ""
}
