package probe

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/internal/pipeline"
)

// file is a pipeline file in the making.
type file struct {
	*target
	// top and task are the lines of the file's own keys, and of its task's.
	top, task []string
	variables []Variable
	secrets   []pipeline.Secret
	guesses   []Guess
}

func write(t *target, l layout, way paging) Result {
	f := &file{target: t}
	f.request(way.Paging)
	f.records(l)
	if !l.single {
		f.guess(Guess{"paging", pagingText(way.Paging, t.api.ParamsIn), way.why, way.checked})
	}
	f.key(l)
	f.times(l, way.Kind != pipeline.PagingNone)
	f.note("To mark the rows that the source no longer has:", "deletes: all")
	name := scalar(t.file)
	head := []string{"# Try it: sluice preview " + name + " " + t.name, "# Run it: sluice run " + name}
	for _, v := range f.variables {
		head = append(head, fmt.Sprintf("# Export %s: %s.", v.Name, v.Holds))
	}
	text := strings.Join(slices.Concat(head, []string{""}, f.top, []string{"", "tasks:", "  " + scalar(t.name) + ":"}), "\n") +
		"\n    " + strings.Join(f.task, "\n    ") + "\n"
	return Result{Text: text, File: t.file, Task: t.name, Variables: f.variables, Guesses: f.guesses}
}

// request writes the user's request, less the parameters that paging sets.
func (f *file) request(way pipeline.Paging) {
	f.top = append(f.top, "url: "+scalar(f.api.URL))
	headers, query := f.auth()
	if f.tlsFiles != nil {
		f.top = append(f.top, "tls: "+mapping(f.tlsFiles, plainValue))
	}
	f.set("path", scalar(f.api.Path))
	if f.api.Method != http.MethodGet {
		f.set("method", f.api.Method)
	}
	if len(headers) > 0 {
		f.set("headers", mapping(headers, plainValue))
	}
	params := map[pipeline.Location][]pipeline.Param{pipeline.InQuery: query, pipeline.InBody: f.api.Body, pipeline.InForm: f.api.Form}
	params[way.In] = without(params[way.In], way.Param, way.SizeParam)
	for _, in := range []pipeline.Location{pipeline.InQuery, pipeline.InBody, pipeline.InForm} {
		switch usual := in == f.api.ParamsIn; {
		case usual && in == pipeline.InForm:
			// Even an empty form says how the paging parameters are sent.
			f.set("form", mapping(params[in], f.value))
		case len(params[in]) == 0:
		case usual:
			f.set("params", mapping(params[in], f.value))
		default:
			f.set(string(in), mapping(params[in], f.value))
		}
	}
}

func (f *file) records(l layout) {
	ok := l.ok
	if _, graphQL := f.graphQL(); graphQL {
		ok = append(ok, pipeline.Param{Name: "errors", JSON: "null"})
	}
	if ok != nil {
		f.guess(Guess{Key: "ok", Value: mapping(ok, plainValue), Why: "a body without these values is an error"})
	}
	switch {
	case l.single:
		why := "the body has no list, so it is read as one record"
		if l.records == "" {
			f.guesses = append(f.guesses, Guess{Key: "records", Value: "the body", Why: why})
			f.task = append(f.task, "# Guess: "+why+".")
		} else {
			f.guess(Guess{Key: "records", Value: scalar(l.records), Why: why})
		}
	case l.records != "":
		f.guess(Guess{Key: "records", Value: scalar(l.records), Why: fmt.Sprintf("the list in the body, which held %d", l.count)})
	}
	if l.unwrap != nil {
		f.set("unwrap", "["+scalar(l.unwrap[0])+"]")
	}
}

func (f *file) key(l layout) {
	switch {
	case l.key != nil:
		f.guess(Guess{Key: "key", Value: scalar(column.Name(l.key)), Why: fmt.Sprintf("named like a key, and not repeated among the %d seen", l.count)})
	case l.count == 0:
		f.guess(Guess{Key: "key", Value: "id", Why: "the list is empty, so there was no record to look at"})
	default:
		f.guess(Guess{Key: "key", Value: "content", Why: "no field looks like a key, so a record that changes will be a new row"})
	}
}

// times declares the columns of Unix times, and suggests a way to read less. It
// does not turn that on: a wrong guess there would miss changes in silence.
func (f *file) times(l layout, paged bool) {
	var columns []string
	for _, t := range l.times {
		if t.format != "" {
			columns = append(columns, fmt.Sprintf("%s: {from: [%s], type: timestamptz, format: %s}",
				scalar(column.Name(t.path)), scalar(strings.Join(t.path, ".")), t.format))
		}
	}
	if columns != nil {
		f.guess(Guess{Key: "columns", Value: "{" + strings.Join(columns, ", ") + "}", Why: "these numbers look like Unix times"})
	}
	newest := slices.IndexFunc(l.times, func(t timeField) bool { return t.newestFirst })
	switch {
	case newest >= 0 && paged:
		t := l.times[newest]
		path, format := scalar(strings.Join(t.path, ".")), ""
		if t.format != "" {
			format = ", format: " + t.format
		}
		f.note("The list looks newest first by "+path+". To read only what is new, and see no change to older rows:",
			"sync: new", "time: {field: "+path+format+", lookback: 1h}")
	case len(l.times) > 0:
		f.note("If the source can filter by "+scalar(strings.Join(l.times[0].path, "."))+", name its parameter to read only what changed:",
			"sync: window", "time: {from_param: since, start: 2000-01-01, lookback: 1h}")
	}
}

func (f *file) set(key, value string) {
	f.task = append(f.task, key+": "+value)
}

func (f *file) guess(g Guess) {
	f.guesses = append(f.guesses, g)
	word := "Guess"
	if g.Checked {
		word = "Checked"
	}
	f.task = append(f.task, "# "+word+": "+g.Why+".")
	f.set(g.Key, g.Value)
}

func (f *file) note(lines ...string) {
	for _, line := range lines {
		f.task = append(f.task, "# "+line)
	}
}

func pagingText(way pipeline.Paging, usual pipeline.Location) string {
	var parts []string
	add := func(key, value string) {
		if value != "" {
			parts = append(parts, key+": "+scalar(value))
		}
	}
	switch way.Kind {
	case pipeline.PagingNone:
		return string(way.Kind)
	case pipeline.PagingLink:
		add("link", way.Next)
	default:
		add(string(way.Kind), way.Param)
		add("next", way.Next)
	}
	if way.Kind == pipeline.PagingPage && way.First != 1 {
		parts = append(parts, "first: "+strconv.Itoa(way.First))
	}
	if way.SizeParam != "" {
		parts = append(parts, fmt.Sprintf("size: {%s: %d}", scalar(way.SizeParam), way.Size))
	}
	add("total", way.Total)
	add("pages", way.Pages)
	add("more", way.More)
	if way.In != usual {
		add("in", string(way.In))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
