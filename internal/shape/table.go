package shape

import (
	"bytes"
	"slices"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/proto/sluicev1"
)

// table makes one batch's rows for one table: the task's own, or an explode's.
// Once it has met a record's keys, another such record costs it no allocation.
type table struct {
	rules *rules
	root  field
	// listed is the batch's fields: the declared columns, then the others as they were met.
	listed  []*sluicev1.Field
	objects objects
	hasher  hasher

	// The row in the making.
	record  record
	start   int // of the record in the body
	text    []byte
	cells   cell.Cells
	claimed []member // those that a column may take by name
	taken   []choice // for each declared column

	rowSlab  slab[sluicev1.Row]
	byteSlab slab[byte]
}

// span is a value in the text of the row in the making. The zero span is a null.
type span struct {
	kind       cell.Kind
	start, end int
}

func newTable(r *rules) *table {
	t := &table{rules: r, objects: objects{layouts: map[string]*layout{}}, taken: make([]choice, len(r.columns))}
	t.hasher = hasher{objects: &t.objects, ignore: r.ignore}
	for _, c := range r.columns {
		t.listed = append(t.listed, &sluicev1.Field{Column: c.name, Volatile: c.volatile, Type: c.sourceType, KeyPlace: c.keyPlace})
	}
	return t
}

func (t *table) reject(text []byte, reason string) *sluicev1.Row {
	row := &t.rowSlab.take(1)[0]
	row.Text, row.PayloadSize, row.Reject = t.byteSlab.clone(text), uint32(len(text)), reason
	return row
}

// row returns the open record's row.
func (t *table) row() *sluicev1.Row {
	t.start, _ = t.record.Span()
	t.text, t.cells, t.claimed = appendStorableJSON(t.text[:0], t.record.Value), cell.Cells{Encoded: t.cells.Encoded[:0]}, t.claimed[:0]
	payloadSize := len(t.text)
	for _, m := range t.record.top {
		t.flatten(m)
	}
	t.fillColumns()
	hash := t.hasher.sum(t.record.Value, t.record.wrappers)

	row := &t.rowSlab.take(1)[0]
	row.Hash, row.Cells = t.byteSlab.clone(hash[:]), t.byteSlab.clone(t.cells.Encoded)
	if row.Text, row.PayloadSize = t.record.Raw(), uint32(payloadSize); bytes.HasPrefix(t.text, row.GetText()) {
		row.Quotes = uint32(t.start) + 1
	}
	if row.GetQuotes() == 0 || len(t.text) > payloadSize {
		row.Text = t.byteSlab.clone(t.text)
	}
	return row
}

// flatten gives a member its cell, and so on for each member inside it.
func (t *table) flatten(m member) {
	switch {
	case slices.Contains(t.record.hidden, m.value):
		return
	case len(m.field.claims) > 0:
		t.claimed = append(t.claimed, m)
	case !m.field.replaced:
		t.emit(m)
	}
	if m.value.Kind() != cell.Object || m.field.whole {
		return
	}
	object := t.objects.open(m.value)
	for i, f := range m.field.children(object.layout, t.rules) {
		t.flatten(member{f, object.values[object.written[i].index], m.volatile})
	}
}

// emit lists a member's field, and gives it a cell unless it is null.
func (t *table) emit(m member) {
	f := m.field
	if f.index == unlisted {
		f.index = len(t.listed)
		t.listed = append(t.listed, &sluicev1.Field{Path: f.path, Volatile: f.volatile})
	}
	if m.volatile {
		t.listed[f.index].Volatile = true
	}
	s := t.read(m.value)
	if f.whole && s.kind == cell.Object {
		s.kind = cell.Array // which the loader stores as jsonb without being asked
	}
	t.put(f.index, s)
}

// read locates a part of the open record, and decodes it if it has escapes.
func (t *table) read(part document.Value) span {
	start, end := part.Span()
	s := span{part.Kind(), start - t.start, end - t.start}
	if s.kind != cell.String {
		return s
	}
	s.start, s.end = s.start+1, s.end-1
	if part.Escaped() {
		s.start, t.text = len(t.text), appendStorableText(t.text, part)
		s.end = len(t.text)
	}
	if t.rules.nulls.has(t.text[s.start:s.end]) {
		return span{}
	}
	return s
}

// write adds a value that the record does not spell out to the row's text.
func (t *table) write(v cell.Value) span {
	t.text = append(t.text, v.Text...)
	return span{v.Kind, len(t.text) - len(v.Text), len(t.text)}
}

func (t *table) put(field int, s span) {
	if s.kind != cell.Null {
		t.cells.Add(field, s.kind, s.start, s.end-s.start)
	}
}
