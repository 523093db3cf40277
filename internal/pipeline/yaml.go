package pipeline

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// tree turns one file's YAML into nodes.
type tree struct {
	*loader
	file    string
	anchors map[string]*node
}

// parse returns the file's root mapping, or nil after reporting why it has none.
func (l *loader) parse(file string, content []byte) *node {
	t := tree{loader: l, file: file, anchors: map[string]*node{}}
	if !utf8.Valid(content) {
		before, _, _ := bytes.Cut(bytes.ToValidUTF8(content, []byte{0}), []byte{0})
		t.failAt(1+bytes.Count(before, []byte("\n")), "this line is not UTF-8; save the file as UTF-8")
		return nil
	}
	body := t.document(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content)))
	if body == nil {
		return nil
	}
	root := &node{file: file, line: lineOf(body)}
	t.fill(root, body, 0)
	if !root.is(kindMapping) {
		t.fail(root, "a pipeline file is a mapping with the keys url and tasks")
		return nil
	}
	return root
}

func (t tree) failAt(line int, format string, args ...any) {
	t.fail(&node{file: t.file, line: line}, format, args...)
}

func lineOf(n ast.Node) int { return n.GetToken().Position.Line }

// fill gives n the value of v.
func (t tree) fill(n *node, v ast.Node, depth int) {
	if depth > maxDepth {
		t.reject(n, "values nest more than %d deep", maxDepth)
		return
	}
	switch v := v.(type) {
	case nil:
	case *ast.MappingNode:
		t.fillMapping(n, v.Values, depth)
	case *ast.MappingValueNode:
		t.fillMapping(n, []*ast.MappingValueNode{v}, depth)
	case *ast.SequenceNode:
		n.kind = kindList
		for i, item := range v.Values {
			child := &node{parent: n, name: strconv.Itoa(i), file: t.file, line: lineOf(item)}
			t.fill(child, item, depth+1)
			n.children = append(n.children, child)
		}
	case *ast.AnchorNode:
		t.fill(n, v.Value, depth)
		t.anchors[v.Name.GetToken().Value] = n
	case *ast.AliasNode:
		t.fillAlias(n, t.anchors[v.Value.GetToken().Value], depth)
	case *ast.TagNode:
		t.reject(n, "YAML tags are not used here; quote a value that starts with !")
	case *ast.LiteralNode:
		n.kind, n.text = kindString, v.Value.Value
	default:
		n.kind, n.text = readScalar(v.GetToken())
	}
}

// readScalar types a scalar by JSON's rules, so that 010, 0x1F and NO stay text.
func readScalar(tk *token.Token) (kind, string) {
	switch {
	case tk.Type == token.SingleQuoteType || tk.Type == token.DoubleQuoteType:
		return kindString, tk.Value
	case tk.Type == token.ImplicitNullType:
		return kindNull, ""
	case tk.Type == token.NullType:
		return kindNull, tk.Value
	case jsonLiteral.MatchString(tk.Value):
		return kindLiteral, tk.Value
	}
	return kindString, tk.Value
}

func (t tree) fillAlias(n, anchor *node, depth int) {
	switch {
	case anchor == nil:
		t.reject(n, "this alias has no anchor before it; quote a value that starts with *")
	case t.spend(n, anchor):
		t.copyInto(n, anchor, depth)
	}
}

func (t tree) copyInto(n, from *node, depth int) {
	if depth > maxDepth {
		t.reject(n, "values nest more than %d deep", maxDepth)
		return
	}
	n.kind, n.text, n.broken = from.kind, from.text, from.broken
	for _, original := range from.children {
		child := &node{parent: n, name: original.name, file: original.file, line: original.line}
		t.copyInto(child, original, depth+1)
		n.children = append(n.children, child)
	}
}

func (t tree) fillMapping(n *node, pairs []*ast.MappingValueNode, depth int) {
	n.kind = kindMapping
	lines := map[string]int{}
	var merges []*node
	for _, pair := range pairs {
		child := &node{parent: n, name: pair.Key.GetToken().Value, file: t.file, line: lineOf(pair.Key)}
		t.fill(child, pair.Value, depth+1)
		switch first, repeated := lines[child.name]; {
		case pair.Key.IsMergeKey():
			merges = append(merges, child)
		case !plain(pair.Key) && pair.Key.GetToken().Indicator != token.QuotedScalarIndicator:
			t.fail(child, "a key must be plain text; quote it")
		case glued(pair):
			t.reject(n, "put a space after the colon of %s:, or quote the value that holds it", child.name)
		case repeated:
			t.fail(child, "this key is already set on line %d", first)
		default:
			lines[child.name] = child.line
			n.children = append(n.children, child)
		}
	}
	for _, merge := range merges {
		t.mergeKeys(n, merge, lines)
	}
}

func plain(n ast.Node) bool { return n.GetToken().Indicator == token.NotIndicator }

// glued spots a:b between brackets. YAML makes it one string, but the parser
// splits it, which would turn [read:org] into a mapping.
func glued(pair *ast.MappingValueNode) bool {
	colon := pair.Start
	if colon == nil || colon.Type != token.MappingValueType || colon.Next == nil || !plain(pair.Key) {
		return false
	}
	next := colon.Next
	return next.Indicator == token.NotIndicator && next.Type != token.ImplicitNullType &&
		next.Origin != "" && strings.TrimLeft(next.Origin, " \t\n") == next.Origin
}

// mergeKeys applies a << key: n gains the members that it does not have.
func (t tree) mergeKeys(n, merge *node, lines map[string]int) {
	sources := []*node{merge}
	if merge.is(kindList) {
		sources = merge.children
	}
	for _, source := range sources {
		if !source.is(kindMapping) {
			t.fail(source, "<< takes a mapping or a list of mappings")
		}
		for _, member := range source.members() {
			if _, set := lines[member.name]; !set {
				lines[member.name], member.parent = member.line, n
				n.children = append(n.children, member)
			}
		}
	}
}
