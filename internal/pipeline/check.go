package pipeline

import (
	"regexp"
	"slices"
	"strings"
)

// leaf is a scalar and the form that it must have.
type leaf struct {
	*node
	form *form
}

var runTimeValue = regexp.MustCompile(`\{(each|from|to|start|now)\}`)

// check expands the file's values and holds it to the grammar. Values are
// checked last, when it is known which of them a message may show.
func (l *loader) check(root *node) {
	l.conform(root, fileForm)
	l.findSecrets()
	for _, leaf := range l.leaves {
		l.checkValue(leaf.node, leaf.form)
	}
}

func (l *loader) conform(n *node, f *form) {
	switch {
	case n.broken:
	case unquotedValue(n, f):
		l.reject(n, `YAML reads {%s} as a mapping; quote it: "{%[1]s}"`, n.children[0].name)
	case !f.takes(n):
		l.reject(n, "must be %s", f.describe())
	case f.options != nil:
		l.conform(n, f.options[slices.IndexFunc(f.options, func(option *form) bool { return option.takes(n) })])
	case f.keys != nil:
		l.conformKeys(n, f)
	case f.entry != nil:
		l.conformEntries(n, f)
	case f.item != nil:
		for _, item := range n.children {
			l.conform(item, f.item)
		}
	case n.scalar():
		if l.expand(n); !n.broken {
			l.leaves = append(l.leaves, leaf{n, f})
		}
	default:
		for _, child := range n.children {
			l.conform(child, f)
		}
	}
}

// unquotedValue spots a run-time value that YAML took for a mapping with one bare key.
func unquotedValue(n *node, f *form) bool {
	if f.scalar == 0 || len(n.members()) != 1 {
		return false
	}
	only := n.children[0]
	return only.is(kindNull) && only.text == "" && (only.name == "token" || runTimeValue.MatchString("{"+only.name+"}"))
}

func (l *loader) conformKeys(n *node, f *form) {
	names := f.keyNames()
	for _, member := range n.children {
		switch i := slices.Index(names, member.name); {
		case i < 0:
			l.rejectKey(member, f)
			n.misspelt = true
		case !member.is(kindNull):
			l.conform(member, f.keys[i].form)
		}
	}
	for _, k := range f.keys {
		if k.required && n.get(k.name) == nil {
			l.lacks(n, "needs the key %s", k.name)
		}
	}
}

func (l *loader) rejectKey(member *node, f *form) {
	switch {
	case f == fileForm && slices.Contains(taskForm.keyNames(), member.name):
		l.reject(member, "this is a task's key; put it in a task, or under defaults")
	case f == taskForm && slices.Contains(fileForm.keyNames(), member.name):
		l.reject(member, "this key belongs at the top of the file")
	default:
		l.reject(member, "unknown key%s", suggest(member.name, f.keyNames()))
	}
}

func (l *loader) conformEntries(n *node, f *form) {
	for _, member := range n.children {
		if f.validKey != nil {
			if err := f.validKey(member.name); err != nil {
				l.reject(member, "%v", err)
			}
		}
		if !member.is(kindNull) {
			l.conform(member, f.entry)
		}
	}
}

func (l *loader) checkValue(n *node, f *form) {
	switch {
	case n.broken:
	case strings.ContainsRune(n.text, 0):
		l.reject(n, "must not hold a NUL character")
	case n.text == "" && !f.empty && len(n.variables) > 0:
		l.reject(n, "must not be empty, but ${%s} is", n.variables[0].name)
	case n.text == "" && !f.empty:
		l.reject(n, "must not be empty")
	case f.choices != nil && !slices.Contains(f.choices, n.text):
		l.reject(n, "unknown value %q%s", n.shown, suggest(n.shown, f.choices))
	case f.valid != nil:
		if err := f.valid(n.text); err != nil {
			l.reject(n, "%v", err)
		}
	}
}
