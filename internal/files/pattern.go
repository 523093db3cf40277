package files

import (
	"bytes"
	"regexp"
	"regexp/syntax"
)

// linePattern matches a log's lines. Most patterns end in a group that takes
// the rest of the line, and that rest is most of the work. So it is left unread.
type linePattern struct {
	whole *regexp.Regexp
	// head stops where the group numbered rest is sure to match. It is nil if there is no such group.
	head *regexp.Regexp
	rest int
}

func newLinePattern(whole *regexp.Regexp) linePattern {
	p := linePattern{whole: whole}
	tree, err := syntax.Parse(whole.String(), syntax.Perl)
	if err != nil {
		return p
	}
	if tree.Op != syntax.OpConcat {
		tree = &syntax.Regexp{Op: syntax.OpConcat, Sub: []*syntax.Regexp{tree}}
	}
	if last := len(tree.Sub) - 1; last > 0 && tree.Sub[last].Op == syntax.OpEndText {
		tree.Sub = tree.Sub[:last]
	}
	group := tree.Sub[len(tree.Sub)-1]
	if group.Op != syntax.OpCapture || !takesAll(group.Sub[0]) {
		return p
	}
	if repeat := group.Sub[0]; repeat.Op == syntax.OpPlus {
		group.Sub[0] = repeat.Sub[0]
	} else {
		group.Sub[0] = &syntax.Regexp{Op: syntax.OpEmptyMatch}
	}
	p.head, _ = regexp.Compile(tree.String())
	p.rest = group.Cap
	return p
}

// takesAll is true of .* and .+
func takesAll(re *syntax.Regexp) bool {
	return (re.Op == syntax.OpStar || re.Op == syntax.OpPlus) && re.Flags&syntax.NonGreedy == 0 &&
		(re.Sub[0].Op == syntax.OpAnyCharNotNL || re.Sub[0].Op == syntax.OpAnyChar)
}

// match is [regexp.Regexp.FindSubmatchIndex].
func (p linePattern) match(line []byte) []int {
	if p.head == nil || bytes.IndexByte(line, '\n') >= 0 {
		return p.whole.FindSubmatchIndex(line)
	}
	groups := p.head.FindSubmatchIndex(line)
	if groups != nil {
		groups[1], groups[2*p.rest+1] = len(line), len(line)
	}
	return groups
}
