package shape

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/proto/sluicev1"
)

// declared is a column that the pipeline file names. Its value is a constant,
// or comes from paths, or else from the field of its name.
type declared struct {
	name, loose string
	constant    *cell.Value
	from        []string
	steps       []step
	volatile    bool
	// sourceType and keyPlace are from the page's remarks.
	sourceType string
	keyPlace   int32
}

func (r *rules) newDeclared(settings *sluicev1.Column, values map[string]string) (*declared, error) {
	steps, err := newSteps(settings, r.nulls)
	if err != nil {
		return nil, err
	}
	c := &declared{name: settings.GetName(), loose: column.Loose(settings.GetName()), from: settings.GetFrom(), steps: steps}
	switch json := settings.GetValue(); {
	case json != "":
		constant, err := fillConstant(json, values)
		if err != nil {
			return nil, fmt.Errorf("read value: %w", err)
		}
		c.constant, c.volatile = &constant, usesClock(json)
	case len(c.from) > 0:
		c.volatile = slices.ContainsFunc(c.from, r.volatile.reaches)
	default:
		c.volatile = r.volatile.names(c)
	}
	return c, nil
}

func (c *declared) byName() bool { return c.constant == nil && len(c.from) == 0 }

// choice is the member of a record that best fits a column's name.
type choice struct {
	member
	match match
}

// beats breaks a tie by path, so that the order of a record's keys cannot matter.
func (c choice) beats(other choice) bool {
	if c.match != other.match {
		return c.match > other.match
	}
	return slices.Compare(c.field.path, other.field.path) < 0
}

// fillColumns gives each declared column its cell in the open record's row.
func (t *table) fillColumns() {
	t.settleClaims()
	for i, c := range t.rules.columns {
		s, volatile := t.source(c, t.taken[i])
		if volatile {
			t.listed[i].Volatile = true
		}
		t.put(i, t.refine(s, c.steps))
	}
}

// settleClaims chooses a member for each column that goes by name. Those that
// no column takes load as themselves.
func (t *table) settleClaims() {
	clear(t.taken)
	for _, m := range t.claimed {
		for _, claim := range m.field.claims {
			if candidate := (choice{m, claim.match}); candidate.beats(t.taken[claim.column]) {
				t.taken[claim.column] = candidate
			}
		}
	}
	for _, m := range t.claimed {
		taken := slices.ContainsFunc(m.field.claims, func(c claim) bool { return t.taken[c.column].field == m.field })
		if !taken && !m.field.replaced {
			t.emit(m)
		}
	}
}

// source returns a column's value before cleaning.
func (t *table) source(c *declared, named choice) (s span, volatile bool) {
	switch {
	case c.constant != nil:
		return t.write(*c.constant), false
	case named.match != noMatch:
		return t.read(named.value), named.volatile || named.field.volatile
	}
	for _, path := range c.from {
		part, holder := t.record.find(path)
		if holder < 0 {
			continue
		}
		volatile = volatile || t.record.top[holder].volatile
		if s := t.read(part); s.kind != cell.Null && s.start < s.end {
			return s, volatile
		}
	}
	return span{}, volatile
}

// refine applies steps to a value. One that they leave alone is not copied.
func (t *table) refine(s span, steps []step) span {
	text := t.text[s.start:s.end:s.end]
	v := apply(steps, cell.Value{Kind: s.kind, Text: text})
	if v.Kind == s.kind && bytes.Equal(v.Text, text) {
		return s
	}
	return t.write(v)
}
