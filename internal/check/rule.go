package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// rule is a check on values, as SQL about the row t.
type rule struct {
	// bad is true of a row that offends.
	bad string
	// columns are those that it is about.
	columns  []string
	expected string
	// share is how many of the rows may offend.
	share float64
	// planning is a statement to run first.
	planning string
}

// rule takes the rows t that are looked at, as what follows FROM, and the times that one of them was read between.
func (in *inspection) rule(c *sluicev1.Check, looked, from, to string) (rule, error) {
	t := in.table
	switch kind := c.GetKind().(type) {
	case *sluicev1.Check_Row:
		return rule{bad: t.Violates(kind.Row), columns: mentioned(t, kind.Row), expected: "no row that breaks it"}, nil
	case *sluicev1.Check_NullOrZero_:
		return emptyRule(t, kind.NullOrZero), nil
	case *sluicev1.Check_Unique_:
		return in.uniqueRule(kind.Unique, looked)
	}
	plausible := c.GetPlausibleTime()
	column, err := t.NeedTimes(plausible.GetColumn(), "plausible_time")
	if err != nil {
		return rule{}, err
	}
	expected := fmt.Sprintf("%s within %s of when it was read", column.Name, span(microseconds(plausible.GetWithin())))
	if c.Ranged() {
		expected = strings.Replace(expected, "when it was read", "the range read", 1)
	}
	if plausible.Since != nil {
		expected += ", or earlier but since " + time.UnixMicro(plausible.GetSince()).In(t.Zone).Format(time.DateOnly)
	}
	return rule{bad: t.Implausible(column, plausible, from, to), columns: []string{column.Name}, expected: expected}, nil
}

// uniqueRule counts the rows with each value by an index where that spares it a scan of the table.
func (in *inspection) uniqueRule(c *sluicev1.Check_Unique, looked string) (rule, error) {
	t := in.table
	names, list, err := needAll(t, c.GetColumns(), "unique")
	r := rule{columns: names, expected: "no two rows with the same " + strings.Join(names, " and "), planning: noNestedLoops}
	shared := fmt.Sprintf("select %s from %s t where %s group by %[1]s having count(*) > 1", list, t.Ident(), in.live)
	if err == nil && !in.everyRow && t.IndexedBy(names) {
		r.planning += "; set local enable_seqscan = off"
		shared = fmt.Sprintf("select * from (select distinct %s from %s offset 0) v where (select count(*) from %s t where %s and (%[1]s) = (%[5]s)) > 1",
			list, looked, t.Ident(), in.live, table.Join(names, ", ", func(_ int, name string) string { return "v." + t.Column(name).Ident() }))
	}
	r.bad = fmt.Sprintf("(%s) in (%s)", list, shared)
	return r, err
}

// noNestedLoops keeps a join linear. The planner cannot estimate the rows that
// were just written, and takes a million of them for a handful.
const noNestedLoops = "set local enable_nestloop = off"

// emptyRule takes a missing column for one that is all null, since a column is made only when it first has a value.
func emptyRule(t *table.Table, c *sluicev1.Check_NullOrZero) rule {
	r := rule{bad: "true", share: c.GetMax(), expected: fmt.Sprintf("%s null, zero or empty in at most %s of the rows", c.GetColumn(), percent(c.GetMax()))}
	if column, err := t.Need(c.GetColumn(), "null_or_zero"); err == nil {
		r.bad, r.columns = fmt.Sprintf(`coalesce(t.%s::text ~ '^\s*(-?0+(\.0*)?)?\s*$', true)`, column.Ident()), []string{column.Name}
	} else {
		r.expected += " (the table has no such column)"
	}
	return r
}

func (r rule) found(offending, looked int64) string {
	if r.share > 0 && looked > 0 {
		return fmt.Sprintf("%s of %s (%s)", screen.Count(offending, "bad row"), screen.Count(looked, "row"), percent(float64(offending)/float64(looked)))
	}
	return fmt.Sprintf("%s among %s", screen.Count(offending, "bad row"), screen.Count(looked, "row"))
}

// needAll returns the names of columns as the table has them, and their list in the row t.
func needAll(t *table.Table, written []string, setting string) (names []string, list string, err error) {
	var idents []string
	for _, name := range written {
		c, err := t.Need(name, setting)
		if err != nil {
			return nil, "", err
		}
		names, idents = append(names, c.Name), append(idents, "t."+c.Ident())
	}
	return names, strings.Join(idents, ", "), nil
}

var words = regexp.MustCompile(`[\pL\pN_]+`)

// mentioned returns the columns that a condition seems to use.
func mentioned(t *table.Table, condition string) (names []string) {
	used := words.FindAllString(strings.ToLower(condition), -1)
	for _, c := range t.Columns {
		if slices.Contains(used, c.Name) || strings.Contains(condition, c.Ident()) {
			names = append(names, c.Name)
		}
	}
	return names
}

// telling returns the columns by which a person would know a row: its key, or
// where that is a hash or there is none, its first few as well.
func telling(t *table.Table) (names []string) {
	const few = 3
	for _, c := range t.Key {
		names = append(names, c.Name)
	}
	if len(names) > 0 && !slices.Contains(names, table.ContentHash) && !slices.Contains(names, table.SourcePosition) {
		return names
	}
	for _, c := range t.Columns {
		if len(names) < len(t.Key)+few && c.Name != table.Payload && !slices.Contains(names, c.Name) {
			names = append(names, c.Name)
		}
	}
	return names
}

// union returns the names in both lists, each once.
func union(first, second []string) []string {
	return append(slices.Clone(first), slices.DeleteFunc(slices.Clone(second), func(name string) bool { return slices.Contains(first, name) })...)
}
