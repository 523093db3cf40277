package shape

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/document"
)

// scalarKey names the one field of an exploded element that is no object.
const scalarKey = "value"

// record is the record in hand, as it looks after unwrapping.
type record struct {
	document.Value
	// serial counts a table's records from 1.
	serial int
	// top is its own members, then those lifted out of wrappers.
	top      []member
	wrappers []document.Value
	// hidden is the wrappers and exploded arrays, which are no fields.
	hidden []document.Value
}

// member is a field's value in one record.
type member struct {
	field *field
	value document.Value
	// volatile is set when it came out of a wrapper that the hash ignores.
	volatile bool
}

// open takes a record in hand and unwraps it.
func (t *table) open(v document.Value) {
	r := &t.record
	*r = record{Value: v, serial: r.serial + 1, top: r.top[:0], wrappers: r.wrappers[:0], hidden: r.hidden[:0]}
	t.objects.begin(v)
	if v.Kind() != cell.Object {
		r.top = append(r.top, member{field: t.root.child(scalarKey, t.rules), value: v})
		return
	}
	t.lift(v, false)
	for _, path := range t.rules.unwrap {
		t.unwrap(path)
	}
}

// lift adds an object's members to the top, less those whose keys are taken.
func (t *table) lift(v document.Value, volatile bool) {
	r, object := &t.record, t.objects.open(v)
	for i, f := range t.root.children(object.layout, t.rules) {
		if f.topOf != r.serial {
			f.topOf = r.serial
			r.top = append(r.top, member{f, object.values[object.written[i].index], volatile})
		}
	}
}

func (t *table) unwrap(path string) {
	r := &t.record
	wrapper, i := r.find(path)
	if wrapper.Kind() != cell.Object {
		return
	}
	holder := r.top[i]
	if holder.value == wrapper {
		holder.field.topOf = 0
		r.top = slices.Delete(r.top, i, i+1)
	} else {
		r.hidden = append(r.hidden, wrapper)
	}
	r.wrappers = append(r.wrappers, wrapper)
	t.lift(wrapper, holder.volatile || t.rules.volatile.covers(path))
}

// find is [document.Value.Get] on the unwrapped record. It also returns which
// member of top holds the value, or -1.
func (r *record) find(path string) (found document.Value, holder int) {
	holder = -1
	for i := range r.top {
		key := r.top[i].field.dotted
		if key == path {
			return r.top[i].value, i
		}
		rest, ok := below(path, key)
		if !ok || holder >= 0 && len(key) < len(r.top[holder].field.dotted) {
			continue
		}
		if v, ok := r.top[i].value.Get(rest); ok {
			found, holder = v, i
		}
	}
	return found, holder
}

// takeLists returns the elements for each explode, and hides what held them.
func (t *table) takeLists() (lists [][]document.Value, err error) {
	for _, explode := range t.rules.explodes {
		list, holder := t.record.find(explode.path)
		if holder >= 0 {
			t.record.hidden = append(t.record.hidden, list)
		}
		elements, ok := t.elements(list)
		if !ok {
			return nil, fmt.Errorf("%s has more than %d elements, the most that explode takes", explode.path, maxElements)
		}
		lists = append(lists, elements)
	}
	return lists, nil
}

// elements takes any other value than an array as a list of one, or of none if it is empty.
func (t *table) elements(list document.Value) (elements []document.Value, ok bool) {
	if list.Kind() != cell.Array {
		if list.Kind() == cell.Null || list.Kind() == cell.String && (list.Text() == "" || t.rules.nulls[list.Text()]) {
			return nil, true
		}
		return []document.Value{list}, true
	}
	for element := range list.Items() {
		if len(elements) == maxElements {
			return nil, false
		}
		elements = append(elements, element)
	}
	return elements, true
}
