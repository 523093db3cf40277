package table

import (
	"slices"

	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/proto/sluicev1"
)

// childTask returns the settings under which an explode's lines are written.
// Their key is their parent's, each column named parent_<name>, and then position.
func (t *Table) childTask(explode *sluicev1.Explode) *sluicev1.Task {
	var columns []*sluicev1.Column
	var key []string
	for _, c := range t.Key {
		name := column.Distinct([]string{"parent_" + c.Name}, func(name string) bool { return slices.Contains(key, name) })
		columns = append(columns, &sluicev1.Column{Name: name, Type: c.SQL, Format: t.declared(c).GetFormat()})
		key = append(key, name)
	}
	columns, key = append(columns, &sluicev1.Column{Name: "position", Type: "integer"}), append(key, "position")

	parent := t.target()
	names := parent.GetMetadata()
	if !slices.Contains(names, IsDelete) {
		names = append(slices.Clone(names), IsDelete)
	}
	return &sluicev1.Task{
		Pipeline: t.Task.GetPipeline(), Name: t.Task.GetName(), Timezone: t.Task.GetTimezone(),
		Shape: &sluicev1.Shape{Columns: append(columns, explode.GetColumns()...)},
		Target: &sluicev1.Target{
			Schema: parent.GetSchema(), Table: explode.GetTable(), Key: key,
			Conflict: parent.GetConflict(), NewColumns: parent.GetNewColumns(), Metadata: names,
		},
	}
}

// ParentKeyOf lists the columns of a child table that hold its parent's key.
func (t *Table) ParentKeyOf(alias string) string {
	return Join(t.Key[:len(t.Key)-1], ", ", func(_ int, c *Column) string { return qualify(alias, c.Ident()) })
}
