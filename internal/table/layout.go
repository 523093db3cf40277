package table

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/internal/timefmt"
	"github.com/sluice/sluice/proto/sluicev1"
)

// Slot is a column that a batch writes.
type Slot struct {
	*Column
	Reading column.Reading
	// Metadata reports that Sluice supplies the value, by the column's name.
	Metadata bool
	Required bool
	// Volatile reports that a change of its value is no change of the record.
	Volatile bool
}

// Layout says which column each of a batch's fields goes to.
type Layout struct {
	// Slots are the key's columns, and then every other mapped column: an update
	// writes them all, so that a field that has gone leaves NULL.
	Slots []Slot
	// Homeless names, by field, the columns that could not be added.
	Homeless map[int]string

	routes []route // by field
	// vital counts the routes that are.
	vital int
}

type route struct {
	slot int // -1 for none
	rank rank
	// vital reports that it leads to the key, a required column or is_delete.
	vital bool
}

// rank orders the fields that match one column; the lowest that has a value wins.
type rank uint8

const (
	rankExact rank = iota + 1
	rankNatural
	rankLoose
	rankOther
)

func rankOf(path []string, name string) rank {
	switch natural := column.Name(path); {
	case strings.Join(path, "__") == name:
		return rankExact
	case natural == name:
		return rankNatural
	case column.Loose(natural) == column.Loose(name) || column.Loose(strings.Join(path, "")) == column.Loose(name):
		return rankLoose
	default:
		return rankOther
	}
}

// Layout lays out a batch's fields, once the table has what Needs asked for.
// refused holds the changes that could not be made.
func (t *Table) Layout(fields []*sluicev1.Field, refused Refused) (*Layout, error) {
	l := &Layout{routes: make([]route, len(fields)), Homeless: map[int]string{}}
	declared := t.declarations()
	slots := map[*Column]int{}
	for _, c := range t.mapped(declared) {
		// A batch leaves out a column whose run-time value it does not know, and the stored value stays.
		if d := declared[c]; d != nil && !slices.Contains(t.Key, c) && !isMetadata(c, declared) &&
			!slices.ContainsFunc(fields, func(f *sluicev1.Field) bool { return f.GetColumn() == d.GetName() }) {
			continue
		}
		slot := Slot{Column: c, Reading: column.Reading{Zone: t.Zone}, Metadata: isMetadata(c, declared), Required: declared[c].GetRequired()}
		if spec := declared[c].GetFormat(); spec != "" {
			format, err := timefmt.New(spec)
			if err != nil {
				return nil, err
			}
			slot.Reading.Format = &format
		}
		slots[c] = len(l.Slots)
		l.Slots = append(l.Slots, slot)
	}
	for i, f := range fields {
		l.routes[i] = route{slot: -1}
		if c := t.columnOf(f, declared); c != nil {
			slot, ok := slots[c]
			if !ok {
				continue
			}
			l.routes[i] = route{slot, rankExact, slot < len(t.Key) || l.Slots[slot].Required || c.Name == IsDelete}
			if l.routes[i].vital {
				l.vital++
			}
			if f.GetColumn() == "" {
				l.routes[i].rank = rankOf(f.GetPath(), c.Name)
			}
			l.Slots[slot].Reading.Spelling = max(l.Slots[slot].Reading.Spelling, column.SpellingOf(f.GetType()))
			l.Slots[slot].Volatile = l.Slots[slot].Volatile || f.GetVolatile()
		} else if name := fieldName(f); refused[name] != "" {
			l.Homeless[i] = name
		}
	}
	return l, nil
}

// fieldName names a field for the user.
func fieldName(f *sluicev1.Field) string { return f.GetColumn() + strings.Join(f.GetPath(), ".") }

// declarations returns the settings of each declared column that the table has.
func (t *Table) declarations() map[*Column]*sluicev1.Column {
	declared := map[*Column]*sluicev1.Column{}
	for _, d := range t.Task.GetShape().GetColumns() {
		if c := t.find(d.GetName()); c != nil {
			declared[c] = d
		}
	}
	return declared
}

func (t *Table) declared(c *Column) *sluicev1.Column { return t.declarations()[c] }

// isMetadata lets a declared column take the place of the metadata that only describes the source.
func isMetadata(c *Column, declared map[*Column]*sluicev1.Column) bool {
	switch c.Name {
	case Payload, ContentHash, FetchedAt, IsDelete:
		return true
	default:
		return metadata[c.Name] != "" && declared[c] == nil
	}
}

// mapped returns the key's columns, and then the others that Sluice fills.
func (t *Table) mapped(declared map[*Column]*sluicev1.Column) []*Column {
	taken := t.taken()
	columns := slices.Clone(t.Key)
	for _, c := range t.Columns {
		if !c.generated && !slices.Contains(t.Key, c) && (taken[c.Name] || declared[c] != nil || metadata[c.Name] != "") {
			columns = append(columns, c)
		}
	}
	return columns
}

// columnOf returns the column that a field has already, or nil.
func (t *Table) columnOf(f *sluicev1.Field, declared map[*Column]*sluicev1.Column) *Column {
	if f.GetColumn() != "" {
		return t.find(f.GetColumn())
	}
	c := t.Column(t.fields[pathKey(f.GetPath())].Column)
	if isFlag(f) && t.Column(IsDelete) != nil {
		c = t.Column(IsDelete)
	}
	if declared[c] != nil {
		return nil
	}
	return c
}

// isFlag reports whether a field is the record's own word on whether it is deleted.
func isFlag(f *sluicev1.Field) bool {
	return len(f.GetPath()) == 1 && column.Loose(f.GetPath()[0]) == column.Loose(IsDelete)
}

// Values holds one row's value for each slot.
type Values struct {
	Cells []cell.Value
	ranks []rank
}

// Gather puts a row's values into their slots, reusing v's memory.
func (l *Layout) Gather(row *sluicev1.Row, v *Values) { l.gather(row, v, len(l.routes)+1) }

// Glance is Gather for the key, the required columns and is_delete. It may leave out others.
func (l *Layout) Glance(row *sluicev1.Row, v *Values) { l.gather(row, v, l.vital) }

// gather stops once it has met so many vital fields.
func (l *Layout) gather(row *sluicev1.Row, v *Values, vital int) {
	if len(v.Cells) != len(l.Slots) {
		*v = Values{make([]cell.Value, len(l.Slots)), make([]rank, len(l.Slots))}
	}
	clear(v.Cells)
	for field, value := range cell.All(row) {
		if vital == 0 {
			return
		}
		r := l.routes[field]
		if r.vital {
			vital--
		}
		if r.slot < 0 || value.Kind == cell.Object && !l.Slots[r.slot].holdsObjects() {
			continue
		}
		if v.Cells[r.slot].Kind == cell.Null || r.rank < v.ranks[r.slot] {
			v.Cells[r.slot], v.ranks[r.slot] = value, r.rank
		}
	}
}

// holdsObjects is false for the columns in which an object is no misfit, as its fields have columns of their own.
func (c *Column) holdsObjects() bool { return c.Type.IsJSON() || c.Type.IsText() }
