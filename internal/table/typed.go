package table

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/proto/sluicev1"
)

// sourceKey returns the fields that are the primary key of the source's own
// table, in its order, unless the file gives a key.
func (d *draft) sourceKey() (key []*sluicev1.Field) {
	if d.target().GetKeying() != sluicev1.Target_KEYING_COLUMNS || len(d.target().GetKey()) > 0 {
		return nil
	}
	for _, f := range d.fields {
		if f.GetKeyPlace() > 0 {
			key = append(key, f)
		}
	}
	slices.SortFunc(key, func(a, b *sluicev1.Field) int { return cmp.Compare(a.GetKeyPlace(), b.GetKeyPlace()) })
	return key
}

// takeSourceKey gives a new table its source's primary key, and reports whether
// it could. The scope comes first, since two sources may use the same keys.
func (d *draft) takeSourceKey() bool {
	var fields, key []string
	for _, f := range d.sourceKey() {
		fields = append(fields, fieldName(f))
	}
	if len(fields) == 0 {
		return false
	}
	for _, s := range slices.Backward(d.target().GetScope()) {
		if !slices.Contains(fields, s.GetColumn()) {
			fields = slices.Insert(fields, 0, s.GetColumn())
		}
	}
	for _, name := range fields {
		i := slices.IndexFunc(d.change.Add, func(a Definition) bool { return a.Field == name })
		if i < 0 {
			return false
		}
		key = append(key, d.change.Add[i].Name)
	}
	d.change.Key = key
	return true
}

// needsFormat refuses to make a column for dates that could not be read into it.
// As text they would stay text, and a guess at 03/04/2025 would be wrong for half the world.
func (d *draft) needsFormat(i int, sql string) error {
	f, example := d.fields[i], d.guesses[i].Spelled()
	if declared := d.declaration(f); example == "" || sql == "text" || declared.GetType()+declared.GetFormat() != "" {
		return nil
	}
	return fmt.Errorf(`the field %s has dates such as %q. Say how they are spelled, as in columns: {%s: {format: "%%d/%%m/%%Y"}} `+
		`if the day comes first, or keep them as they are with type: text`, fieldName(f), example, cmp.Or(f.GetColumn(), column.Name(f.GetPath())))
}

// Remarks stand in for those of a SQL source when its records are read from
// payload. They give each field the type of the column that it went to.
func (t *Table) Remarks() *sluicev1.Remarks {
	types := map[string]string{}
	for c, d := range t.declarations() {
		if d.GetType() == "" {
			types[cmp.Or(append(slices.Clip(d.GetFrom()), d.GetName())...)] = c.SQL
		}
	}
	for _, f := range t.fields {
		if c := t.Column(f.Column); c != nil && len(f.Path) == 1 {
			types[f.Path[0]] = c.SQL
		}
	}
	return &sluicev1.Remarks{Types: types}
}
