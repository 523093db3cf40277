package probe

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/internal/pipeline"
)

const (
	// maxDepth and maxFields bound the part of a body, or of a record, that is looked at.
	maxDepth  = 6
	maxFields = 2000
)

// layout is where a body has its records, and what they look like.
type layout struct {
	records string
	// single reports that there is no list: the object at records is the one record.
	single bool
	// count is how many records the first page had.
	count  int
	unwrap []string
	ok     []pipeline.Param
	// key is the path of the field that tells records apart, or nil.
	key   []string
	times []timeField
}

// field is a value that is reached through objects alone.
type field struct {
	path  []string
	value document.Value
}

func (f field) dotted() string { return strings.Join(f.path, ".") }

// name returns the field's own name, whatever its case and underscores.
func (f field) name() string { return column.Loose(f.path[len(f.path)-1]) }

// fields lists the fields of an object and of those inside it, outer ones first.
func fields(root document.Value) []field {
	all := []field{{value: root}}
	for i := 0; i < len(all); i++ {
		for name, value := range all[i].value.Members() {
			if len(all[i].path) < maxDepth && len(all) <= maxFields {
				all = append(all, field{append(slices.Clone(all[i].path), name), value})
			}
		}
	}
	return all[1:]
}

// named returns the field with the earliest of names whose value suits.
func named(all []field, names []string, suits func(field) bool) (field, bool) {
	for _, name := range names {
		for _, f := range all {
			if f.name() == column.Loose(name) && suits(f) {
				return f, true
			}
		}
	}
	return field{}, false
}

func layoutOf(body document.Value, task string) (layout, error) {
	var l layout
	if body.Kind() != cell.Array {
		if err := refusal(body); err != nil {
			return layout{}, err
		}
		l.records, l.single = findRecords(body, task)
	}
	if l.records != "" {
		l.ok = findOK(body)
	}
	records, err := body.Records(l.records)
	if err != nil {
		return layout{}, err
	}
	if len(records) > 0 && records[0].Kind() != cell.Object {
		return layout{}, fmt.Errorf("the list holds %s, and a record must be an object", records[0].Describe())
	}
	l.count = len(records)
	if l.unwrap = findWrapper(records); l.unwrap != nil {
		records = inside(records, l.unwrap[0])
	}
	l.key, l.times = findKey(records, task), findTimes(records)
	return l, nil
}

func (l layout) recordsOf(body document.Value) []document.Value {
	records, _ := body.Records(l.records)
	return records
}

// identity returns what tells a record from the others.
func (l layout) identity(record document.Value) string {
	value, ok := record.Get(strings.Join(slices.Concat(l.unwrap, l.key), "."))
	if !ok {
		value = record
	}
	return value.Text()
}

var (
	listNames  = strings.Fields("data items results records list rows values value nodes edges entries elements content hits result objects")
	asideNames = strings.Fields("errors warnings links included includes facets aggregations")
)

// findRecords returns the path of the likeliest list in an object: one with
// records before an empty one, then one named as lists are, then the longest.
// An object with an id of its own is a record, whatever other lists it holds.
func findRecords(body document.Value, task string) (path string, single bool) {
	usual := func(f field) bool { return slices.Contains(listNames, f.name()) || f.name() == column.Loose(task) }
	rank := func(f field) []int {
		records, _ := f.value.Records("")
		return []int{min(len(records), 1), score(usual(f)), len(records), -len(f.path)}
	}
	lists := slices.DeleteFunc(fields(body), func(f field) bool {
		first, filled := f.value.Get("0")
		owner, _ := body.Get(strings.Join(f.path[:len(f.path)-1], "."))
		_, owned := owner.Get("id")
		return f.value.Kind() != cell.Array || filled && first.Kind() != cell.Object ||
			slices.Contains(asideNames, f.name()) || owned && !usual(f)
	})
	if len(lists) > 0 {
		return slices.MaxFunc(lists, func(a, b field) int { return slices.Compare(rank(a), rank(b)) }).dotted(), false
	}
	if data, _ := body.Get("data"); data.Kind() == cell.Object {
		return "data", true
	}
	return "", true
}

func score(good bool) int {
	if good {
		return 1
	}
	return 0
}

// successes are the values by which bodies say that all went well.
var successes = map[string][]string{
	"code": {"0", "200"}, "errcode": {"0"}, "errno": {"0"}, "success": {"true"}, "ok": {"true"}, "status": {"ok", "OK", "success"},
}

func findOK(body document.Value) (ok []pipeline.Param) {
	for name, value := range body.Members() {
		if slices.Contains(successes[name], value.Text()) {
			ok = append(ok, pipeline.Param{Name: name, JSON: string(value.Raw())})
		}
	}
	return ok
}

// refusal returns an error for a body that has a message and no data, as sources
// that answer 200 to everything send for a bad token. An empty list is no data
// in a body that says that it failed.
func refusal(body document.Value) error {
	var message string
	for _, path := range []string{"errors.0.message", "error.message", "error", "errmsg", "message", "msg"} {
		if value, _ := body.Get(path); value.Kind() == cell.String {
			message = cmp.Or(message, value.Text())
		}
	}
	failed := saysFailed(body)
	hasData := slices.ContainsFunc(fields(body), func(f field) bool {
		if failed {
			first, _ := f.value.Get("0")
			return f.value.Kind() == cell.Array && first.Kind() == cell.Object && f.path[0] != "errors" || f.dotted() == "id"
		}
		return f.value.Kind() == cell.Array && f.path[0] != "errors" || f.dotted() == "id" || len(f.path) > 1 && f.path[0] == "data"
	})
	if message == "" || hasData || findOK(body) != nil {
		return nil
	}
	return fmt.Errorf("the body has no records, and says %.200q. Check the URL and the credentials", message)
}

// saysFailed reports whether a body's flag or code is plainly one of failure. A
// code such as 1 or 10000 is not, as some sources mean success by it.
func saysFailed(body document.Value) bool {
	for name, value := range body.Members() {
		if successes[name] != nil && failure.MatchString(value.Text()) {
			return true
		}
	}
	return false
}

var failure = regexp.MustCompile(`^(?i:false|error|fail(ed|ure)?|-\d+|[45]\d{2,})$`)

// findWrapper returns the object that each record is wrapped in, as GraphQL's
// edges wrap a node.
func findWrapper(records []document.Value) []string {
	if len(records) == 0 {
		return nil
	}
	var objects, others []string
	for name, value := range records[0].Members() {
		if value.Kind() == cell.Object {
			objects = append(objects, name)
		} else if name != "cursor" && name != "kind" {
			others = append(others, name)
		}
	}
	if len(objects) != 1 || len(others) > 0 || !slices.Contains([]string{"node", "data", "item", "record"}, objects[0]) {
		return nil
	}
	return objects
}

func inside(records []document.Value, path string) []document.Value {
	values := make([]document.Value, len(records))
	for i, record := range records {
		values[i], _ = record.Get(path)
	}
	return values
}
