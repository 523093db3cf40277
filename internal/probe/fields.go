package probe

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/internal/timefmt"
)

// aboutItself names the objects in which a record describes itself. The id in
// any other, such as user.id, is that of something else.
var aboutItself = strings.Fields("metadata meta sys")

// findKey returns the path of a field that is named like a key and that tells
// the records apart, or nil.
func findKey(records []document.Value, task string) []string {
	if len(records) == 0 {
		return nil
	}
	names := []string{"id", "uid", "uuid", "guid", "gid", "sid", "pk"}
	for _, noun := range singulars(task) {
		names = append(names, noun+"id", noun+"no", noun+"number")
	}
	names = append(names, "sha", "key", "slug", "code", "number")
	key, _ := named(fields(records[0]), names, func(f field) bool {
		own := len(f.path) == 1 || len(f.path) == 2 && slices.Contains(aboutItself, f.path[0])
		return own && distinct(inside(records, f.dotted()))
	})
	return key.path
}

func singulars(plural string) []string {
	return []string{strings.TrimSuffix(plural, "s"), strings.TrimSuffix(plural, "es"), strings.TrimSuffix(plural, "ies") + "y"}
}

func distinct(values []document.Value) bool {
	seen := map[string]bool{"": true}
	for _, value := range values {
		if kind := value.Kind(); kind != cell.String && kind != cell.Number || seen[value.Text()] {
			return false
		}
		seen[value.Text()] = true
	}
	return true
}

// timeField is a field that has a time in every record.
type timeField struct {
	path []string
	// format is unix or unix_ms, or empty for ISO times.
	format string
	// newestFirst reports that the page is in falling order of this field.
	newestFirst bool
}

var (
	timeName   = regexp.MustCompile(`(^|_)(at|time|timestamp|date|ts|created|updated|modified)$`)
	changeName = regexp.MustCompile(`update|modif|change|edit`)
	epochs     = map[string]*regexp.Regexp{"unix": regexp.MustCompile(`^[12]\d{9}$`), "unix_ms": regexp.MustCompile(`^[12]\d{12}$`)}
)

// findTimes returns the records' time fields, those of the last change first.
func findTimes(records []document.Value) (times []timeField) {
	if len(records) == 0 {
		return nil
	}
	for _, f := range fields(records[0]) {
		if len(f.path) > 1 && !slices.Contains(aboutItself, f.path[0]) {
			continue
		}
		spec := epochFormat(f)
		if read, ok := readTimes(inside(records, f.dotted()), spec); ok {
			falling := slices.IsSortedFunc(read, func(a, b time.Time) int { return b.Compare(a) })
			times = append(times, timeField{f.path, spec, falling && len(read) > 2 && read[0].After(read[len(read)-1])})
		}
	}
	isChange := func(t timeField) int { return score(changeName.MatchString(column.Name(t.path))) }
	slices.SortStableFunc(times, func(a, b timeField) int { return isChange(b) - isChange(a) })
	return times
}

// epochFormat returns the format of a number that is named like a time and is
// the size of a recent one.
func epochFormat(f field) string {
	for spec, digits := range epochs {
		if digits.Match(f.value.Raw()) && timeName.MatchString(column.Name(f.path)) {
			return spec
		}
	}
	return ""
}

func readTimes(values []document.Value, spec string) ([]time.Time, bool) {
	format, err := timefmt.New(spec)
	times := make([]time.Time, len(values))
	for i := 0; i < len(values) && err == nil; i++ {
		times[i], err = format.Read([]byte(values[i].Text()), time.UTC)
	}
	return times, err == nil
}
