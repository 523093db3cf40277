package api

import (
	"hash/maphash"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/internal/pipeline"
)

var digestSeed = maphash.MakeSeed()

// digest tells pages apart by their records alone, less the fields that the
// task's hash ignores. A request id or a clock in the envelope is no difference.
func digest(task *pipeline.Task, p *page) uint64 {
	var h maphash.Hash
	h.SetSeed(digestSeed)
	ignore := task.Settings.GetShape().GetHashIgnore()
	holes := make([][2]int, 0, len(ignore))
	for _, record := range p.records {
		holes = holes[:0]
		for _, path := range ignore {
			if value, ok := field(task, record, path); ok {
				start, end := value.Span()
				holes = append(holes, [2]int{start, end})
			}
		}
		slices.SortFunc(holes, func(a, b [2]int) int { return a[0] - b[0] })
		at, end := record.Span()
		for _, hole := range holes {
			_, _ = h.Write(p.body[at:max(at, hole[0])])
			at = max(at, hole[1])
		}
		_, _ = h.Write(p.body[at:end])
	}
	return h.Sum64()
}

// field returns a record's value at a path, also from inside the objects that
// the task unwraps.
func field(task *pipeline.Task, record document.Value, path string) (document.Value, bool) {
	value, ok := record.Get(path)
	inner := record
	for _, name := range task.Settings.GetShape().GetUnwrap() {
		if ok {
			break
		}
		wrapped, found := record.Get(name)
		if !found {
			wrapped, found = inner.Get(name)
		}
		if found {
			inner = wrapped
			value, ok = inner.Get(path)
		}
	}
	return value, ok
}

// ages is what sync: new learns from the times of a page's records.
type ages struct {
	// newest leaves out the times after the run's start.
	newest time.Time
	// old counts the records from before the time to stop at. One whose time
	// cannot be read is never old.
	old, unreadable int
}

func agesOf(task *pipeline.Task, records []document.Value, stop, now time.Time) ages {
	format := task.Time.FieldFormat
	if !stop.IsZero() {
		// A record dated only by its day may be from any time of that day.
		stop = format.Floor(stop, task.Zone)
	}
	var a ages
	var text []byte
	for _, record := range records {
		value, _ := field(task, record, task.Time.Field)
		text = value.AppendText(text[:0])
		at, err := format.Read(text, task.Zone)
		if err != nil {
			a.unreadable++
			continue
		}
		if at.Before(stop) {
			a.old++
		}
		if at.After(a.newest) && !at.After(now) {
			a.newest = at
		}
	}
	return a
}
