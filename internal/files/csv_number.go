package files

import (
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

// findNumbers works out which columns hold numbers, and whether 1,234 is a little over one or a thousand.
func (s *Source) findNumbers(l *layout, rows []row) error {
	fits := map[*notation][]bool{pointed: make([]bool, len(l.names)), commaed: make([]bool, len(l.names))}
	shown, example := map[*notation]bool{}, ""
	for i, name := range l.names {
		if s.takesAsWritten(name) {
			continue
		}
		asPointed, asCommaed, withComma := s.scanNumbers(rows, i)
		fits[pointed][i], fits[commaed][i] = asPointed, asCommaed
		shown[pointed] = shown[pointed] || asPointed && !asCommaed
		shown[commaed] = shown[commaed] || asCommaed && !asPointed && withComma != nil
		if (asPointed || asCommaed) && withComma != nil && (example == "" || asPointed && asCommaed) {
			example = fmt.Sprintf("line %d has %q under %s", withComma.line, withComma.cells[i], name)
		}
	}
	switch l.notation = notations[s.DecimalMark]; {
	case l.notation != nil:
	case example == "":
		l.numeric = fits[pointed]
		return nil
	case shown[pointed]:
		l.notation = pointed
	case shown[commaed]:
		l.notation = commaed
	default:
		return fmt.Errorf(`%s, where the comma may mark decimals or thousands. Set decimal_mark to comma or point, or give that column type: text`, example)
	}
	l.numeric = fits[l.notation]
	return nil
}

// scanNumbers reports in which notations all of a column's cells are numbers, and the first row in which it has a comma.
func (s *Source) scanNumbers(rows []row, i int) (asPointed, asCommaed bool, withComma *row) {
	asPointed, asCommaed = true, true
	filled := false
	for at, r := range rows {
		if i >= len(r.cells) {
			continue
		}
		cell := strings.TrimSpace(r.cells[i])
		if filled = filled || cell != ""; strings.Trim(cell, "0123456789") == "" || slices.Contains(s.task.Settings.GetShape().GetNulls(), cell) {
			continue
		}
		asPointed, asCommaed = asPointed && pointed.number.MatchString(cell), asCommaed && commaed.number.MatchString(cell)
		if !asPointed && !asCommaed {
			break
		}
		if withComma == nil && strings.Contains(cell, ",") {
			withComma = &rows[at]
		}
	}
	return asPointed && filled, asCommaed && filled, withComma
}

// takesAsWritten reports whether the task says that a field is text, or respells it itself.
func (s *Source) takesAsWritten(name string) bool {
	return slices.ContainsFunc(s.task.Settings.GetShape().GetColumns(), func(c *sluicev1.Column) bool {
		takes := slices.Contains(c.GetFrom(), name) || len(c.GetFrom()) == 0 && column.Loose(c.GetName()) == column.Loose(column.Name([]string{name}))
		return takes && (c.GetType() == "text" || strings.Contains(c.GetType(), "char") || c.GetReplace() != nil || c.GetFormat() != "")
	})
}
