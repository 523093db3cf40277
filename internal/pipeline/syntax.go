package pipeline

import (
	"errors"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// document returns the file's one YAML document, or nil after reporting why it has none.
func (t tree) document(source string) ast.Node {
	tokens := lexer.Tokenize(source)
	if !t.withinLimits(tokens) {
		return nil
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		t.failSyntax(source, err)
		return nil
	}
	var bodies []ast.Node
	for _, doc := range file.Docs {
		if doc.Body != nil && doc.Body.Type() != ast.DirectiveType {
			bodies = append(bodies, doc.Body)
		}
	}
	switch len(bodies) {
	case 0:
		t.failAt(1, "the file is empty; a pipeline needs url and tasks")
	case 1:
		return bodies[0]
	default:
		t.failAt(lineOf(bodies[1]), "a second YAML document starts here; give each pipeline a file of its own")
	}
	return nil
}

// withinLimits runs before the parser, which copies the keys above a value into
// it, and whose time grows with the square of a mapping's size.
func (t tree) withinLimits(tokens token.Tokens) bool {
	var depth nesting
	keys := 0
	for _, tk := range tokens {
		isKey := tk.NextType() == token.MappingValueType || tk.PreviousType() == token.MappingKeyType
		if isKey {
			keys++
		}
		switch {
		case depth.after(tk, isKey) > maxDepth:
			t.failAt(tk.Position.Line, "values nest more than %d deep", maxDepth)
		case keys > maxKeys:
			t.failAt(tk.Position.Line, "the file has more than %d keys; split it", maxKeys)
		case isKey && len(tk.Value) > maxKeySize:
			t.failAt(tk.Position.Line, "a key is longer than the limit of %d bytes", maxKeySize)
		default:
			continue
		}
		return false
	}
	return true
}

// nesting follows the depth of a stream of tokens.
type nesting struct {
	brackets int
	// indents are the columns of the open keys and dashes.
	indents []int
}

func (n *nesting) after(tk *token.Token, isKey bool) int {
	switch {
	case tk.Type == token.SequenceStartType, tk.Type == token.MappingStartType:
		n.brackets++
	case tk.Type == token.SequenceEndType, tk.Type == token.MappingEndType:
		n.brackets = max(0, n.brackets-1)
	case n.brackets == 0 && (isKey || tk.Type == token.SequenceEntryType):
		for len(n.indents) > 0 && n.indents[len(n.indents)-1] >= tk.Position.Column {
			n.indents = n.indents[:len(n.indents)-1]
		}
		n.indents = append(n.indents, tk.Position.Column)
	}
	return n.brackets + len(n.indents)
}

// syntaxHints name the usual causes of a line that does not parse.
var syntaxHints = []struct {
	line *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`[\x{a0}\x{3000}：]`), "retype the line's no-break or full-width spaces and colons"},
	{regexp.MustCompile(`^\s*//`), "a comment starts with #"},
	{regexp.MustCompile("^```"), "remove the Markdown fence"},
	{
		regexp.MustCompile(`[:,\[-]\s*[^\s"',]*(\$\{[\w:./-]+\}|\{(?:each|from|to|start|now|token)\})`),
		"quote the value that holds $1",
	},
}

// failSyntax leaves out the library's excerpt of the file, which may hold a secret.
func (t tree) failSyntax(source string, err error) {
	syntax, ok := errors.AsType[yaml.Error](err)
	if !ok || syntax.GetToken() == nil {
		t.failAt(1, "not valid YAML")
		return
	}
	lines := strings.Split(source, "\n")
	line := min(max(syntax.GetToken().Position.Line, 1), len(lines))
	t.failAt(line, "not valid YAML: %s%s", syntax.GetMessage(), syntaxHint(lines[line-1]))
}

func syntaxHint(line string) string {
	for _, h := range syntaxHints {
		if match := h.line.FindStringSubmatchIndex(line); match != nil {
			return "; " + string(h.line.ExpandString(nil, h.hint, line, match))
		}
	}
	return ""
}
