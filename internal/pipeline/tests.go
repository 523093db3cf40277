package pipeline

import (
	"slices"
)

// Test is a saved page, and the rows that it must give.
type Test struct {
	// Page and Rows are the paths of files, which need not exist yet.
	Page, Rows string
	// Values are the run-time values that the page was fetched with, as JSON text.
	Values map[string]string
}

var testsKey = optional("tests", listOf(object(
	required("page", text, "A file that holds one saved page."),
	required("rows", text, "A JSON file of the rows that the page must give."),
	optional("values", object(
		optional("each", anyJSON, "The value of {each}."),
		optional("from", constant, "The value of {from}."),
		optional("to", constant, "The value of {to}."),
		optional("start", constant, "The value of {start}."),
		optional("now", constant, "The value of {now}."),
	), "The run-time values that columns use."),
)), "What sluice test checks.")

func tests(n *node) (list []Test) {
	for _, item := range n.items() {
		test := Test{Page: beside(item, item.get("page").str()), Rows: beside(item, item.get("rows").str()), Values: map[string]string{}}
		for _, value := range item.get("values").entries() {
			test.Values[value.name] = value.json()
		}
		list = append(list, test)
	}
	return list
}

// LoadOffline is Load for work that reaches neither source nor database. It
// needs only the ${} values that shape rows, and leaves out the settings that
// lack theirs. So its tasks must not be run.
func LoadOffline(path string) (*Pipeline, error) { return (&loader{offline: true}).load(path) }

// shapelessKeys are those, of a file or a task, that have no bearing on the rows that a page gives.
var shapelessKeys = []string{
	"name", "schema", "alerts", "datasets", "models", "url", "auth", "tls", "rate", "schedule", "path", "headers", "params", "query", "body", "form",
	"ok", "errors", "retry", "timeout", "concurrency", "paging", "time", "for_each", "deletes", "description", "checks", "history",
	"quiet_after", "datasets", "naming", "files", "database", "source_table", "chunk", "where",
}

// dispensable reports whether this load can do without a value.
func (l *loader) dispensable(n *node) bool {
	return l.offline && slices.Contains(shapelessKeys, n.setting()) || l.onlyDatasets && !slices.Contains(datasetSections, n.section())
}

// setting returns the key, of the file or of a task, that n was written under.
func (n *node) setting() string {
	var path []string
	for ; n.parent != nil; n = n.parent {
		path = append(path, n.name)
	}
	slices.Reverse(path)
	return path[min(len(path)-1, map[string]int{"defaults": 1, "tasks": 2}[path[0]])]
}
