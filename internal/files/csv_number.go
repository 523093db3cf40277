package files

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/proto/sluicev1"
)

// notation is a way to write numbers with a decimal mark and groups of thousands.
type notation struct {
	number *regexp.Regexp
	// marks are the characters that a plain number would not have.
	marks    string
	respells *strings.Replacer
}

func newNotation(decimal, thousands, marks string) *notation {
	const spaces = "\u00a0\u202f'"
	pairs := []string{decimal, "."}
	for _, mark := range thousands + spaces {
		pairs = append(pairs, string(mark), "")
	}
	number := `^-?(0|[1-9]\d*|[1-9]\d{0,2}([` + thousands + spaces + `]\d{3})+)([` + decimal + `]\d+)?$`
	return &notation{regexp.MustCompile(number), marks + spaces, strings.NewReplacer(pairs...)}
}

var (
	pointed   = newNotation(".", ",", ",")
	commaed   = newNotation(",", ". ", ",. ")
	notations = map[string]*notation{"point": pointed, "comma": commaed}
)

// plain respells a number as JSON would, and leaves any other text alone.
func (n *notation) plain(cell string) string {
	if !strings.ContainsAny(cell, n.marks) || !n.number.MatchString(cell) {
		return cell
	}
	return n.respells.Replace(cell)
}

// numbers is what the sample shows of a column.
type numbers struct {
	// fits has the notations in which all its cells are numbers.
	fits  map[*notation]bool
	empty bool
	// withComma and withPoint are the first rows in which it has that mark.
	withComma, withPoint *row
}

// findNumbers works out which columns hold numbers, and whether 1,234 is a little over one or a thousand.
func (s *Source) findNumbers(l *layout, rows []row) error {
	columns := make([]numbers, len(l.names))
	shown, doubt, hasComma := map[*notation]bool{}, "", false
	for i, name := range l.names {
		declared := s.declared(name)
		if slices.ContainsFunc(declared, takesAsWritten) {
			continue
		}
		n := s.scanNumbers(rows, i, slices.ContainsFunc(declared, isNumeric))
		asPointed, asCommaed := n.fits[pointed], n.fits[commaed]
		shown[pointed] = shown[pointed] || asPointed && !asCommaed
		shown[commaed] = shown[commaed] || asCommaed && !asPointed && n.withComma != nil
		columns[i], hasComma = n, hasComma || (asPointed || asCommaed) && n.withComma != nil
		switch {
		case !asPointed || !asCommaed:
		case n.withComma != nil:
			doubt = fmt.Sprintf("line %d has %q under %s, where the comma", n.withComma.line, n.withComma.cells[i], name)
		case n.withPoint != nil && l.separator == ';': // which spreadsheets use where the comma marks decimals
			doubt = fmt.Sprintf("line %d has %q under %s, where the point", n.withPoint.line, n.withPoint.cells[i], name)
		}
	}
	switch l.notation = notations[s.DecimalMark]; {
	case l.notation != nil:
	case doubt != "" && shown[pointed] == shown[commaed]:
		return fmt.Errorf(`%s may mark decimals or thousands. Set decimal_mark to comma or point, or give that column type: text`, doubt)
	case hasComma && shown[pointed]:
		l.notation = pointed
	case shown[commaed]:
		l.notation = commaed
	}
	l.numeric = make([]bool, len(columns))
	for i, n := range columns {
		l.numeric[i] = n.fits[cmp.Or(l.notation, pointed)] && (!n.empty || l.notation != nil)
	}
	return nil
}

// scanNumbers looks at a column's cells. In one that is declared to hold numbers, other text has no say.
func (s *Source) scanNumbers(rows []row, i int, declared bool) (n numbers) {
	asPointed, asCommaed := true, true
	n.empty = true
	for at, r := range rows {
		if i >= len(r.cells) {
			continue
		}
		cell := strings.TrimSpace(r.cells[i])
		if n.empty = n.empty && cell == ""; strings.Trim(cell, "0123456789") == "" || slices.Contains(s.task.Settings.GetShape().GetNulls(), cell) {
			continue
		}
		isPointed, isCommaed := pointed.number.MatchString(cell), commaed.number.MatchString(cell)
		if declared && !isPointed && !isCommaed {
			continue
		}
		if asPointed, asCommaed = asPointed && isPointed, asCommaed && isCommaed; !asPointed && !asCommaed {
			break
		}
		if n.withComma == nil && strings.Contains(cell, ",") {
			n.withComma = &rows[at]
		}
		if n.withPoint == nil && strings.Contains(cell, ".") {
			n.withPoint = &rows[at]
		}
	}
	n.fits = map[*notation]bool{pointed: asPointed, commaed: asCommaed}
	return n
}

// declared returns the task's columns that take a field.
func (s *Source) declared(name string) []*sluicev1.Column {
	return slices.DeleteFunc(slices.Clone(s.task.Settings.GetShape().GetColumns()), func(c *sluicev1.Column) bool {
		if len(c.GetFrom()) > 0 {
			return !slices.Contains(c.GetFrom(), name)
		}
		return column.Loose(c.GetName()) != column.Loose(column.Name([]string{name}))
	})
}

// takesAsWritten reports whether a column is text, or respells its field itself.
func takesAsWritten(c *sluicev1.Column) bool {
	return c.GetType() == "text" || strings.Contains(c.GetType(), "char") || c.GetReplace() != nil || c.GetFormat() != ""
}

var numberType = regexp.MustCompile(`^(numeric|decimal|real|double|float|(small|big)?int(eger|\d)?$)`)

func isNumeric(c *sluicev1.Column) bool { return numberType.MatchString(c.GetType()) }
