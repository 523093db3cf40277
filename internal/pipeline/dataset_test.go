package pipeline

import (
	"strings"
	"testing"
)

// withDatasets is a file whose datasets begin at line 5.
func withDatasets(lines ...string) string {
	return oneTask("path: /t") + "datasets:\n  " + strings.Join(lines, "\n  ") + "\n"
}

func TestADatasetStartsFromTheOneThatItIsLike(t *testing.T) {
	inFolder(t)
	d := load(t, withDatasets(
		"bills: {label: All, fields: {id, amount: Sum}, filters: {owner: equal, at: range}, required: owner, sort: [-at, [a, -b]], totals: {amount: sum}}",
		"ads: {like: bills, scope: {type: ads}, fields: {amount: {type: money}, clicks: Clicks}, filters: {at: null}, groups: {daily: {by: at}}}",
	)).Datasets[1]
	same(t, []string{d.Label, d.Table}, []string{"ads", "bills"})
	same(t, d.Scope, []ColumnValue{{"type", "ads"}})
	same(t, d.Fields, []DatasetField{{Column: "id"}, {Column: "amount", Type: "money"}, {Column: "clicks", Label: "Clicks"}})
	same(t, d.Filters, []DatasetFilter{{"owner", FilterEqual, true}})
	same(t, d.Sorts, [][]string{{"-at"}, {"a", "-b"}})
	same(t, d.Groups, []DatasetGroup{{Name: "daily", Label: "daily", By: "at", Chart: "bar", Total: "amount.sum"}})
}

func TestAnExtendingFileMergesAndDropsDatasets(t *testing.T) {
	inFolder(t)
	write(t, "base.yaml", withDatasets("a: {table: x, scope: {type: ads}}", "b: {}"))
	datasets := load(t, "extends: base.yaml\ndatasets: {a: {scope: {store: 2}}, b: null}").Datasets
	same(t, len(datasets), 1)
	same(t, datasets[0].Table, "x")
	same(t, datasets[0].Scope, []ColumnValue{{"store", "2"}, {"type", "ads"}})
}

func TestADatasetsMistakesAreNamed(t *testing.T) {
	inFolder(t)
	for keys, want := range map[string]string{
		"":                                       ": the dataset is empty",
		"{like: d}":                              `.like: no dataset above this one is named "d"`,
		"{model: m}":                             `.model: unknown model "m"`,
		"{table: t, model: m}":                   ".model: cannot go with table",
		"{fields: []}":                           ".fields: needs at least one field",
		"{filters: {a: oneof}}":                  `.filters.a: unknown value "oneof"; did you mean "one_of"?`,
		"{filters: {own: equal}, required: owm}": `.required: "owm" is not among the dataset's filters; did you mean "own"?`,
		"{sort: ['-']}":                          ".sort[0]: ",
		"{groups: {g: {by: a, total: a.sum}}}":   `.groups.g.total: "a.sum" is not among`,
		"{totals: [a], groups: {g: {by: a}}}":    ".totals: must be a mapping",
		"[a]":                                    ": must be a mapping",
	} {
		refuse(t, withDatasets("d: "+keys), "p.yaml:5: datasets.d"+want)
	}
}

func TestDatasetsLoadWithoutTheSourcesVariables(t *testing.T) {
	inFolder(t)
	const file = "url: ${NO_URL}\nauth: {bearer: '${NO_TOKEN}'}\ntasks: {t: {path: /t, scope: {store: '${NO_STORE:int}'}}}\ndatasets: {t: {}}\n"
	if p, err := LoadDatasets(write(t, "p.yaml", file)); err != nil || len(p.Datasets) != 1 {
		t.Errorf("got %v", err)
	}
	if _, err := LoadDatasets(write(t, "p.yaml", file+"schema: ${NO_SCHEMA}")); err == nil || !strings.Contains(err.Error(), "NO_SCHEMA") {
		t.Errorf("without its schema: %v", err)
	}
}
