package plan

import (
	"time"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
)

const day = 24 * time.Hour

// slice cuts [from, to) into windows whose bounds the task's format can spell.
func slice(task *pipeline.Task, from, to time.Time) (windows []store.Segment, err error) {
	// Around a clock change several steps can round to one bound, so the steps themselves are not rounded.
	for at := from.In(task.Zone); from.Before(to); {
		end := to
		if task.Time.Step > 0 || task.Time.Idle != nil {
			at = step(task.Time, at)
			end = earlier(task.Time.Format.Floor(at, task.Zone), to)
		}
		if end.After(from) {
			windows = append(windows, store.Segment{From: store.Time{Time: from}, To: store.Time{Time: end}})
			from = end
		}
		if len(windows) > maxSegments {
			return nil, errTooMany
		}
	}
	return windows, nil
}

// step returns the end of the window that begins at a time. None crosses an edge of the idle hours.
func step(t pipeline.Time, at time.Time) time.Time {
	if t.Idle == nil {
		return add(at, t.Step)
	}
	idleFrom, idleTo := next(at, t.Idle.From), next(at, t.Idle.To)
	switch {
	case idleTo.Before(idleFrom):
		return earlier(add(at, t.Idle.Step), idleTo)
	case t.Step > 0:
		return earlier(add(at, t.Step), idleFrom)
	default:
		return idleFrom
	}
}

// add follows the calendar for whole days, so that midnight stays midnight across a clock change.
func add(at time.Time, step time.Duration) time.Time {
	if step%day == 0 {
		return at.AddDate(0, 0, int(step/day))
	}
	return at.Add(step)
}

// next returns the first time after at when the clock shows so long since midnight.
func next(at time.Time, clock time.Duration) time.Time {
	year, month, date := at.Date()
	for ; ; date++ {
		if t := time.Date(year, month, date, 0, int(clock/time.Minute), 0, 0, at.Location()); t.After(at) {
			return t
		}
	}
}
