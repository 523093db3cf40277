package table

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/proto/sluicev1"
)

// newKey returns the primary key of a table that is yet to be made, as the file spells it.
// Equal records in two scopes are two rows.
func (t *Table) newKey() (names []string) {
	switch {
	case t.target().GetKeying() == sluicev1.Target_KEYING_CONTENT || t.byPosition():
		for _, s := range t.target().GetScope() {
			names = append(names, s.GetColumn())
		}
		if t.byPosition() {
			return append(names, SourcePosition)
		}
		return append(names, ContentHash)
	case len(t.target().GetKey()) > 0:
		return slices.Clone(t.target().GetKey())
	default:
		return []string{"id"}
	}
}

// found completes the definition of a new table, and reports whether the batch has its key.
func (d *draft) found() bool {
	c := &d.change
	if len(c.Add) == 0 {
		return false
	}
	if within := d.target().GetDeletes().GetWithin(); within != "" && !slices.ContainsFunc(c.Add, func(a Definition) bool { return d.sweepsBy(a.Name) }) {
		c.Add = append(c.Add, Definition{Name: column.Name(strings.Split(within, ".")), SQL: "timestamptz"})
	}
	for _, name := range d.target().GetMetadata() {
		c.Add = append(c.Add, Definition{Name: name, SQL: cmp.Or(d.declaration(&sluicev1.Field{Column: name}).GetType(), metadata[name])})
	}
	d.foundPartitions()
	if d.takeSourceKey() {
		return true
	}
	for _, name := range d.newKey() {
		i := slices.IndexFunc(c.Add, func(a Definition) bool { return a.Name == name })
		if i < 0 {
			i = slices.IndexFunc(c.Add, func(a Definition) bool { return a.Field == name || sameName(name, a.Name) })
		}
		if i < 0 {
			return false
		}
		c.Key = append(c.Key, c.Add[i].Name)
	}
	return true
}

// keyed leaves out the rows that will be rejected, since they have no value for
// part of the key. A row of units below a header is one.
func (d *draft) keyed(rows []*sluicev1.Row) []*sluicev1.Row {
	names := d.KeyNames()
	var parts [][]bool // for each of the key's columns, the fields that may fill it
	for _, name := range names {
		fills := make([]bool, len(d.fields))
		for i, f := range d.fields {
			if c := d.columns[i]; c != nil {
				fills[i] = c.Name == name
			} else {
				fills[i] = f.GetKeyPlace() > 0 || sameName(name, fieldName(f)) || sameName(name, column.Name(f.GetPath()))
			}
		}
		if metadata[name] == "" && slices.Contains(fills, true) {
			parts = append(parts, fills)
		}
	}
	return slices.DeleteFunc(slices.Clone(rows), func(row *sluicev1.Row) bool {
		return row.GetAddress() == nil && slices.ContainsFunc(parts, func(fills []bool) bool { return !hasValue(row, fills, len(names) > 1) })
	})
}

func hasValue(row *sluicev1.Row, among []bool, mayBeEmpty bool) bool {
	for field, value := range cell.All(row) {
		if among[field] && (mayBeEmpty || len(value.Text) > 0) {
			return true
		}
	}
	return false
}

// KeyNames returns the key as the user knows it.
func (t *Table) KeyNames() []string {
	if !t.Exists {
		return t.newKey()
	}
	names, _ := t.keyDefinition()
	return names
}
