package shape

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/document"
)

// layout is what follows from an object's keys alone. Most records of a page
// have the same keys in the same order, so it is worked out once for them all.
type layout struct {
	// written is the keys in the order of the source, as PostgreSQL can hold them.
	written []key
	// sorted is the keys in the order of the hash.
	sorted []key
}

// key is the last use of a name in an object.
type key struct {
	name  string
	index int // among the object's values
	// label is the name as the hash spells it, with its colon. Only sorted keys have one.
	label []byte
}

// object is a JSON object whose values can be read in any order.
type object struct {
	*layout
	values []document.Value
}

// objects opens objects, and remembers each layout that it meets.
type objects struct {
	layouts map[string]*layout // by the keys as written, run together
	keys    []byte
	values  []document.Value

	// The record is read once, though both flattening and hashing open it.
	record document.Value
	opened object
}

// begin turns to another record. The objects of the last become invalid.
func (o *objects) begin(record document.Value) {
	o.values = o.values[:0]
	o.record, o.opened = record, o.read(record)
}

func (o *objects) open(v document.Value) object {
	if v == o.record {
		return o.opened
	}
	return o.read(v)
}

func (o *objects) read(v document.Value) object {
	first, keys, values := len(o.values), o.keys[:0], o.values
	for key, value := range v.Pairs() {
		keys, values = append(keys, key.Raw()...), append(values, value)
	}
	o.keys, o.values = keys, values
	known := o.layouts[string(keys)]
	if known == nil {
		known = newLayout(v)
		o.layouts[string(keys)] = known
	}
	return object{known, values[first:]}
}

func newLayout(v document.Value) *layout {
	var exact, storable []key
	for k := range v.Pairs() {
		name := k.Text()
		storable = append(storable, key{name: withoutNUL(name), index: len(exact)})
		exact = append(exact, key{name: name, index: len(exact), label: append(appendQuoted(nil, name), ':')})
	}
	l := &layout{written: lastOfEach(storable), sorted: lastOfEach(exact)}
	// In UTF-8, the order of bytes is the order of code points.
	slices.SortFunc(l.sorted, func(a, b key) int { return strings.Compare(a.name, b.name) })
	return l
}

func lastOfEach(keys []key) []key {
	last := make(map[string]int, len(keys))
	for _, k := range keys {
		last[k.name] = k.index
	}
	return slices.DeleteFunc(keys, func(k key) bool { return last[k.name] != k.index })
}
