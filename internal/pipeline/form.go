package pipeline

import (
	"slices"
	"strings"
)

// form is what a place in the file accepts. Load checks files against forms,
// and Schema is generated from the same ones. Exactly one of scalar, keys,
// entry, item and options is set.
type form struct {
	scalar scalarType
	// choices, if any, are the only texts allowed.
	choices []string
	// valid, if set, checks a scalar's text. For a form that may hold a secret,
	// its error must not show the text.
	valid   func(string) error
	secrecy secrecy
	// empty allows "" and, in a list, null as a spelling.
	empty bool

	// keys make it a mapping with fixed keys.
	keys []key
	// entry makes it a mapping with the user's keys, which validKey checks if set.
	entry    *form
	validKey func(string) error
	// item makes it a list.
	item *form
	// options are alternatives, of which a value's kind picks one.
	options []*form

	// definition names a form that the schema states once and refers to.
	definition string
}

type scalarType int

const (
	typeText scalarType = iota + 1
	typeInteger
	typeBoolean
	// typeConstant is a string, number or boolean that keeps its type.
	typeConstant
	// typeJSON is a constant, or a list or mapping of them.
	typeJSON
)

// key is a fixed key of a mapping.
type key struct {
	name     string
	form     *form
	doc      string
	required bool
}

func optional(name string, f *form, doc string) key { return key{name: name, form: f, doc: doc} }

func required(name string, f *form, doc string) key {
	return key{name: name, form: f, doc: doc, required: true}
}

func object(keys ...key) *form       { return &form{keys: keys} }
func listOf(item *form) *form        { return &form{item: item} }
func oneOf(options ...*form) *form   { return &form{options: options} }
func oneOrMore(item *form) *form     { return oneOf(item, listOf(item)) }
func choice(choices ...string) *form { return &form{scalar: typeText, choices: choices} }

func mappingOf(validKey func(string) error, entry *form) *form {
	return &form{validKey: validKey, entry: entry}
}

func checked(valid func(string) error) *form { return &form{scalar: typeText, valid: valid} }

// parsedBy is text that parse accepts.
func parsedBy[T any](parse func(string) (T, error)) *form {
	return checked(func(text string) error {
		_, err := parse(text)
		return err
	})
}

func (f *form) as(s secrecy) *form {
	changed := *f
	changed.secrecy = s
	return &changed
}

func (f *form) defined(name string) *form {
	f.definition = name
	return f
}

func (f *form) takes(n *node) bool {
	switch {
	case f.scalar == typeJSON:
		return true
	case f.scalar != 0:
		return n.scalar() || f.empty && n.is(kindNull)
	case f.item != nil:
		return n.is(kindList)
	case f.options != nil:
		return slices.ContainsFunc(f.options, func(option *form) bool { return option.takes(n) })
	}
	return n.is(kindMapping)
}

func (f *form) keyNames() []string {
	names := make([]string, len(f.keys))
	for i, k := range f.keys {
		names[i] = k.name
	}
	return names
}

// describe completes "must be".
func (f *form) describe() string {
	switch {
	case f.choices != nil:
		return either(f.choices)
	case f.scalar == typeInteger:
		return "a whole number"
	case f.scalar != 0:
		return "a single value"
	case f.item != nil:
		return "a list"
	case f.keys != nil:
		return "a mapping, with keys such as " + strings.Join(f.keyNames()[:min(3, len(f.keys))], ", ")
	case f.entry != nil:
		return "a mapping of names to values"
	}
	options := make([]string, len(f.options))
	for i, option := range f.options {
		options[i] = option.describe()
	}
	return strings.Join(options, ", or ")
}
