package table

import (
	"cmp"
	"slices"
	"strings"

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

// KeyNames returns the key as the user knows it.
func (t *Table) KeyNames() []string {
	if !t.Exists {
		return t.newKey()
	}
	names, _ := t.keyDefinition()
	return names
}
