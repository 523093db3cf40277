package pipeline

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// node is a value in a pipeline file, with its place. A nil node is an unset
// key, and every accessor accepts one.
type node struct {
	kind kind
	// text is a scalar as written, and later with its ${} values expanded.
	text string
	// shown is text with its secrets masked.
	shown     string
	variables []variable
	// children are a list's items or a mapping's members, in the file's order.
	children []*node

	parent *node
	// name is a member's key, or an item's index.
	name string
	file string
	line int

	// broken marks a value whose problem has been reported, so that it causes no others.
	broken bool
	// misspelt marks a mapping with an unknown key, which may be the one that it seems to lack.
	misspelt bool
}

type kind int

const (
	kindNull kind = iota
	kindString
	// kindLiteral is a number or a boolean, whose text is JSON.
	kindLiteral
	kindList
	kindMapping
)

var jsonLiteral = regexp.MustCompile(`^(true|false|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?)$`)

func (n *node) is(k kind) bool { return n != nil && n.kind == k }

func (n *node) scalar() bool { return n.is(kindString) || n.is(kindLiteral) }

// sound reports whether n is set and has passed its checks so far.
func (n *node) sound() bool { return n != nil && !n.broken }

// member returns the value of a key, even a null.
func (n *node) member(name string) *node {
	if !n.is(kindMapping) {
		return nil
	}
	for _, child := range n.children {
		if child.name == name {
			return child
		}
	}
	return nil
}

// get returns the value of a key, or nil if it is absent or null.
func (n *node) get(name string) *node {
	if child := n.member(name); child != nil && (child.kind != kindNull || child.broken) {
		return child
	}
	return nil
}

// among returns the values of those keys that are set.
func (n *node) among(names ...string) []*node {
	var set []*node
	for _, name := range names {
		if child := n.get(name); child != nil {
			set = append(set, child)
		}
	}
	return set
}

// members returns a mapping's members, nulls too.
func (n *node) members() []*node {
	if !n.is(kindMapping) || n.broken {
		return nil
	}
	return n.children
}

// entries returns a mapping's members that are not null.
func (n *node) entries() []*node {
	return slices.DeleteFunc(slices.Clone(n.members()), func(m *node) bool { return m.is(kindNull) })
}

// items returns a list's items. A scalar is a list of one.
func (n *node) items() []*node {
	switch {
	case !n.sound():
		return nil
	case n.scalar():
		return []*node{n}
	case n.is(kindList):
		return n.children
	}
	return nil
}

// scalars returns the strings, numbers and booleans in n, at any depth.
func (n *node) scalars() []*node {
	if n == nil {
		return nil
	}
	if n.scalar() {
		return []*node{n}
	}
	var all []*node
	for _, child := range n.children {
		all = append(all, child.scalars()...)
	}
	return all
}

func (n *node) textOr(fallback string) string {
	if !n.scalar() || n.broken {
		return fallback
	}
	return n.text
}

func (n *node) str() string { return n.textOr("") }

func (n *node) texts() []string {
	var texts []string
	for _, item := range n.items() {
		texts = append(texts, item.text)
	}
	return texts
}

// parsed converts a scalar that the grammar has checked with the same function.
func parsed[T any](n *node, parse func(string) (T, error), fallback T) T {
	if !n.scalar() || n.broken {
		return fallback
	}
	value, err := parse(n.text)
	if err != nil {
		return fallback
	}
	return value
}

func (n *node) intOr(fallback int) int { return parsed(n, strconv.Atoi, fallback) }

// json returns n as compact JSON text, or "" if it is unset.
func (n *node) json() string {
	if n == nil {
		return ""
	}
	switch n.kind {
	case kindNull:
		return "null"
	case kindLiteral:
		return n.text
	case kindString:
		return jsonString(n.text)
	case kindList, kindMapping:
	}
	parts := make([]string, len(n.children))
	for i, child := range n.children {
		parts[i] = child.json()
		if n.kind == kindMapping {
			parts[i] = jsonString(child.name) + ":" + parts[i]
		}
	}
	if n.kind == kindMapping {
		return "{" + strings.Join(parts, ",") + "}"
	}
	return "[" + strings.Join(parts, ",") + "]"
}

func jsonString(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return strings.TrimSuffix(out.String(), "\n")
}

// key returns n's dotted place in its file, such as tasks.orders.errors[0].then.
func (n *node) key() string {
	switch {
	case n.parent == nil:
		return ""
	case n.parent.kind == kindList:
		return n.parent.key() + "[" + n.name + "]"
	case n.parent.parent == nil:
		return n.name
	}
	return n.parent.key() + "." + n.name
}

// section returns the top-level key that n was written under.
func (n *node) section() string {
	for n.parent != nil && n.parent.parent != nil {
		n = n.parent
	}
	return n.name
}

// inherited reports whether a task's value was written outside the task.
func (n *node) inherited() bool { return n.section() != "tasks" }

// weight estimates the bytes that a copy of n takes.
func (n *node) weight() int {
	if n == nil {
		return 0
	}
	const overhead = 128
	sum := overhead + len(n.name) + len(n.text)
	for _, child := range n.children {
		sum += child.weight()
	}
	return sum
}
