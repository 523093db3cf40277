// Package plan decides what a run reads, and slices it into segments. It does no input or output.
package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
)

// maxSegments is far above real use: a century in steps of an hour.
const maxSegments = 1_000_000

var errTooMany = fmt.Errorf("the run would have more than %d segments. Use a longer time.step, or a shorter range", maxSegments)

// Facts are what a plan depends on, besides the task.
type Facts struct {
	Options store.Options
	// Start is the run's, and Cursor the task's, or zero.
	Start, Cursor time.Time
	// Values are those of for_each, as JSON text.
	Values []string
}

// Sync plans a read of the source.
func Sync(task *pipeline.Task, f Facts) (p store.Plan, err error) {
	p.Options, p.StartedAt = f.Options, f.Start
	windows := []store.Segment{{}}
	switch task.Sync {
	case pipeline.SyncWindow:
		floor := func(t time.Time) store.Time { return store.Time{Time: task.Time.Format.Floor(t, task.Zone)} }
		p.From, p.To = floor(from(task, f)), floor(cmp.Or(f.Options.To, f.Start))
		if p.From.After(p.To.Time) {
			p.From = p.To
		}
		if windows, err = slice(task, p.From.Time, p.To.Time); err != nil {
			return p, err
		}
		for _, w := range windows {
			p.Windows = append(p.Windows, w.From.Time)
		}
		p.CursorRule = store.CursorToRange
	case pipeline.SyncNew:
		windows[0].From.Time, p.CursorRule = from(task, f), store.CursorToNewest
		p.From, p.To.Time = windows[0].From, f.Start
	default:
		if task.SweepLast > 0 {
			p.To.Time = cmp.Or(f.Options.To, f.Start)
			p.From.Time = cmp.Or(f.Options.From, p.To.Add(-task.SweepLast))
		}
	}
	if f.Options.Ranged() {
		p.CursorRule, p.Warnings = store.CursorStays, unheeded(task, f.Options)
	}
	if task.ForEach == nil {
		p.Segments = windows
		return p, nil
	}
	p.Segments, err = forEach(windows, f.Values, task.Concurrency)
	return p, err
}

// unheeded warns of a range that a task cannot keep to.
func unheeded(task *pipeline.Task, o store.Options) []string {
	switch {
	case task.Sync == pipeline.SyncNew && !o.To.IsZero():
		return []string{"sync: new reads up to the newest record, so the end of the range was not used"}
	case task.Sync != pipeline.SyncNew && task.Sync != pipeline.SyncWindow && task.SweepLast == 0:
		return []string{"the task does not read by time, so the range did not narrow what it read"}
	}
	return nil
}

// from returns where reading begins: the cursor less the lookback, but not before the task's start.
func from(task *pipeline.Task, f Facts) time.Time {
	if f.Options.Ranged() || f.Cursor.IsZero() {
		return cmp.Or(f.Options.From, task.Time.Start)
	}
	at := f.Cursor.Add(-task.Time.Lookback)
	if rescan := task.Time.Rescan; f.Options.Rescan && rescan != nil {
		at = earlier(at, f.Start.Add(-rescan.Last))
	}
	if at.Before(task.Time.Start) {
		return task.Time.Start
	}
	return at
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// forEach gives each window all the values, in groups that are small enough to
// keep every worker busy and large enough that bookkeeping costs little.
func forEach(windows []store.Segment, values []string, concurrency int) (segments []store.Segment, err error) {
	const groupsPerWorker, largestGroup = 4, 100
	size := min(largestGroup, max(1, len(values)/(groupsPerWorker*concurrency)))
	if len(windows)*(len(values)/size) > maxSegments {
		return nil, errTooMany
	}
	for _, segment := range windows {
		for segment.Work.Each = range slices.Chunk(values, size) {
			segments = append(segments, segment)
		}
	}
	return segments, nil
}
