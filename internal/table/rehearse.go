package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/proto/sluicev1"
)

// Rehearsal is a row converted as a loader would.
type Rehearsal struct {
	// Rejection is why it would not load, if so.
	Rejection string
	// Texts has the value of each slot, or nil for NULL and for metadata.
	Texts []*string
	// Misfits say why values were left out.
	Misfits []string
}

// Rehearse converts one of the rows that the forecast was made for.
func (f *Forecast) Rehearse(row *sluicev1.Row) Rehearsal {
	if row.GetReject() != "" {
		return Rehearsal{Rejection: row.GetReject()}
	}
	var values Values
	f.Gather(row, &values)
	r := Rehearsal{Texts: make([]*string, len(f.Slots))}
	for i, slot := range f.Slots {
		if slot.Metadata {
			continue
		}
		isKey := slices.Contains(f.Key, slot.Name)
		wire, err := slot.Type.Append(nil, values.Cells[i], slot.Reading)
		if err == nil && len(wire) == 0 && isKey && len(f.Key) == 1 {
			err = column.ErrNull
		}
		if err == nil {
			r.Texts[i] = new(slot.Type.Format(wire))
			continue
		}
		why := fmt.Sprintf("%s is %s, and %.60q %v", slot.Name, slot.SQL, values.Cells[i].Text, err)
		switch isNull := errors.Is(err, column.ErrNull); {
		case (isKey || slot.Required) && isNull:
			return Rehearsal{Rejection: "it has no " + slot.Name}
		case isKey || slot.Required:
			return Rehearsal{Rejection: why}
		case !isNull:
			r.Misfits = append(r.Misfits, why)
		}
	}
	return r
}

// DataColumns returns those that records fill. volatile has those of them that come from a field that the hash ignores.
func (t *Table) DataColumns() (columns []*Column, volatile map[*Column]bool) {
	ignored := func(path string) bool {
		return slices.ContainsFunc(t.Task.GetShape().GetHashIgnore(), func(ignore string) bool {
			return strings.HasPrefix(path+".", ignore+".") || strings.HasPrefix(ignore, path+".") || strings.HasSuffix(ignore, "."+path)
		})
	}
	declared, volatile := t.declarations(), map[*Column]bool{}
	for _, f := range t.fields {
		if ignored(strings.Join(f.Path, ".")) {
			volatile[t.Column(f.Column)] = true
		}
	}
	for _, c := range t.mapped(declared) {
		if !isMetadata(c, declared) {
			columns = append(columns, c)
			volatile[c] = volatile[c] || ignored(c.Name) || slices.ContainsFunc(declared[c].GetFrom(), ignored)
		}
	}
	return columns, volatile
}
