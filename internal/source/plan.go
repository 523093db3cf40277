package source

import (
	"context"
	"encoding/json"
)

// Source is where one task's records come from: an API, files or a SQL table.
// It is safe for concurrent use. One fetcher may plan a run and others read it,
// so all that a read needs is in its segment.
type Source interface {
	// Plan slices a run into segments. An error fails the run.
	Plan(context.Context, Facts) (Plan, error)
	// Read publishes a segment's pages.
	Read(context.Context, Segment, Sink) (Outcome, error)
	// Describe says what is read, for the run's report, with secrets masked.
	Describe() Request
	// Scrub masks the secrets in a message.
	Scrub(text string) string
}

// Facts are what a source plans from.
type Facts struct {
	// Segments are the run as the task's time and for_each slice it. A task with
	// neither has one.
	Segments []Segment
	// Memos are what earlier plans noted. Reached are what earlier reads noted,
	// as far as their rows were committed and are still in the table.
	Memos, Reached Memos
	// Sweeps reports that the run is to mark deletes, and Swept that the last
	// run that read anything did.
	Sweeps, Swept bool
}

// Plan is what a run reads.
type Plan struct {
	Segments []Segment
	// Memos are kept from the moment that the run opens.
	Memos Memos
	// NoSnapshot keeps the run from sweeping, as when its segments leave out what has not changed.
	NoSnapshot bool
	Warnings   []string
}

// Memos are what a source remembers between runs, as JSON by name. Noting null forgets a name.
type Memos map[string]json.RawMessage

// Request is what a task asks for, as a run's report gives it.
type Request struct {
	// Method is an HTTP method, or a word for another kind of source.
	Method string `json:"method"`
	Path   string `json:"path"`
	// Params is an object of the task's own parameters, wherever they go.
	Params json.RawMessage `json:"params"`
}
