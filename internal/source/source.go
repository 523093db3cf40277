// Package source is what every kind of source has in common: given a segment,
// it yields pages and says how complete they were.
package source

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/sluice/sluice/proto/sluicev1"
)

// Segment is the slice of a run that a source is asked to read.
type Segment struct {
	// From and To are the window [From, To), already rounded to the task's time
	// format. Both are zero when the task has no range. With sync: new, From is
	// the time at which reading may stop, or zero to read everything.
	From, To time.Time
	// Now is the run's start.
	Now time.Time
	// Each holds the for_each values, as JSON text.
	Each []string
	// Lot names the segment in lot_name. The default is its window, or its number.
	Lot string
	// Data is the source's own account of what to read, from its Plan.
	Data json.RawMessage
}

// A page that a source cuts itself ends with the record that brings it to either size, and so is about one batch.
const (
	PageRecords = 5000
	PageBytes   = 1 << 20
)

// Page is one response that holds records, or that says there are none.
type Page struct {
	// Body has been scrubbed of secrets. The sink does not keep it after Publish.
	Body []byte
	// FetchedAt is the stamp taken before the request that was answered.
	FetchedAt time.Time
	// Endpoint is the request's path.
	Endpoint string
	// Values are the run-time values (each, from, to, start, now) as JSON text.
	Values map[string]string
	// File is the page's source_file, and FirstIndex its first record_index.
	File       string
	FirstIndex int64
	// Remarks may be nil. The sink does not keep them either.
	Remarks *sluicev1.Remarks
}

// Sink takes the pages of one attempt. An error from either function ends the
// read at once, and is returned wrapped.
type Sink struct {
	// Stamp is called just before each request leaves, retries too. It is safe
	// for concurrent use.
	Stamp func(context.Context) (time.Time, error)
	// Publish is called for one page at a time. It blocks while the task has
	// used up its allowance. A page may be stamped earlier than one before it
	// only if they are fewer pages apart than the task's concurrency.
	Publish func(context.Context, Page) error
}

// Outcome is what a source knows about a read that ended without an error.
type Outcome struct {
	// Paged reports that one list took several requests, so that a row may have
	// slipped between two of them.
	Paged bool
	// Incomplete says why records are known to be missing. The segment is read
	// again; if that does not help, the run neither sweeps nor moves the cursor.
	Incomplete string
	// Partial says why the read is no snapshot although it did what it was told
	// to, as when a rule skipped a request. The run does not sweep.
	Partial string
	// Newest is the latest time.field that sync: new saw, leaving out times
	// after the run's start.
	Newest time.Time
	// Rows is how many a lot of a SQL table had, and nil for any other segment.
	Rows *int64
	// Stated is nil if the source stated no total.
	Stated *Total
	// Warnings are sentences for the run's report.
	Warnings []string
	// Reached is kept once the read's pages are committed, even if it ended in an error.
	Reached Memos
}

// Add makes o the outcome of both reads.
func (o *Outcome) Add(other Outcome) {
	o.Paged = o.Paged || other.Paged
	o.Stated = o.Stated.Plus(other.Stated)
	o.Incomplete, o.Partial = cmp.Or(o.Incomplete, other.Incomplete), cmp.Or(o.Partial, other.Partial)
	if other.Newest.After(o.Newest) {
		o.Newest = other.Newest
	}
	for _, warning := range other.Warnings {
		if !slices.Contains(o.Warnings, warning) {
			o.Warnings = append(o.Warnings, warning)
		}
	}
}
