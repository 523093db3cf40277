package alert

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/store"
)

// The troubles that a task can be in, several at once. Each is told when it begins.
const (
	failed       = "failed"
	replayFailed = "replay failed"
	held         = "held"
	heldBy       = "held by " // and a check's name
	quiet        = "quiet"
	unchanging   = "unchanging"
)

// grace is how late a scheduled run may be, and how long an open one may show no life.
const grace = 30 * time.Minute

// watch is one look at a pipeline.
type watch struct {
	*pipeline.Pipeline
	// service is false in a command, which keeps no schedule.
	service bool
	// age is the watcher's.
	age time.Duration
}

// judge returns the news about a task, or about a model if task is nil, and what has then been told.
func (w watch) judge(s store.Standing, task *pipeline.Task) (told store.Told, alerts []store.Alert) {
	told = store.Told{Since: s.Since, Troubles: map[string]time.Time{}, Success: s.Success}
	if told.Since.IsZero() {
		told.Since.Time, told.Success.Time = s.Now, s.Now.Add(-w.age)
	}
	maps.Copy(told.Troubles, s.Troubles)
	current := troubles(s)
	maps.DeleteFunc(told.Troubles, func(trouble string, began time.Time) bool {
		return !slices.Contains(current, trouble) && over(trouble, began, s)
	})

	if begin(told, s.At.Time, current...) {
		alerts = append(alerts, w.alert(s, pipeline.Event(s.Status), s.At.Time, s.Cause))
	}
	if len(told.Troubles) == 0 && task != nil {
		if trouble, cause := w.silence(s, told.Since.Time, task); trouble != "" && begin(told, s.Now, trouble) {
			alerts = append(alerts, w.alert(s, pipeline.EventQuiet, s.Now, cause))
		}
	}
	if len(told.Troubles) == 0 && len(s.Troubles) > 0 {
		began := slices.MinFunc(slices.Collect(maps.Values(s.Troubles)), time.Time.Compare)
		were := strings.Join(slices.Sorted(maps.Keys(s.Troubles)), ", ")
		alerts = append(alerts, w.alert(s, pipeline.EventRecovered, s.Now, "the trouble that began at "+w.clock(began)+" is over: "+were))
	}
	if s.Status == store.StatusSucceeded && s.SucceededAt.After(told.Success.Time) {
		told.Success = s.SucceededAt
		alerts = append(alerts, w.alert(s, pipeline.EventSucceeded, s.SucceededAt.Time, ""))
	}
	return told, alerts
}

func same(a, b store.Told) bool {
	return a.Since.Equal(b.Since.Time) && a.Success.Equal(b.Success.Time) && maps.EqualFunc(a.Troubles, b.Troubles, time.Time.Equal)
}

// troubles returns those of the last run. They leave out its cause, which differs from run to run.
func troubles(s store.Standing) (list []string) {
	switch {
	case s.Status == store.StatusFailed && s.Replay:
		return []string{replayFailed}
	case s.Status == store.StatusFailed:
		return []string{failed}
	case s.Status != store.StatusHeld:
		return nil
	case len(s.Checks) == 0:
		return []string{held}
	}
	for _, check := range s.Checks.Names() {
		list = append(list, heldBy+check)
	}
	return list
}

// begin notes troubles, and reports whether any is new.
func begin(told store.Told, at time.Time, troubles ...string) (news bool) {
	for _, trouble := range troubles {
		if _, known := told.Troubles[trouble]; !known {
			told.Troubles[trouble], news = at, true
		}
	}
	return news
}

// over reports whether there is proof that a trouble has ended. That it no
// longer shows is not enough: another process may have another version of the
// file, and a run that is resumed uncovers the one before it.
func over(trouble string, began time.Time, s store.Standing) bool {
	loaded := (s.Status == store.StatusSucceeded || s.Status == store.StatusHeld) && !s.At.Before(began)
	switch trouble {
	case quiet:
		return s.SucceededAt.After(began)
	case unchanging:
		return s.ChangedAt.After(began)
	case failed, held:
		return loaded && !s.Replay // which did not ask the source
	default:
		return loaded
	}
}

// silence returns the way in which a task has gone quiet, if it has.
func (w watch) silence(s store.Standing, since time.Time, task *pipeline.Task) (trouble, cause string) {
	success, change := cmp.Or(s.SucceededAt.Time, since), cmp.Or(s.ChangedAt.Time, since)
	cause = "no run has succeeded since " + w.clock(success)
	switch limit := task.Quiet; {
	case limit.Success > 0 && s.Now.Sub(success) > limit.Success:
		return quiet, cause
	case limit.Change > 0 && s.Now.Sub(change) > limit.Change:
		return unchanging, "no run has changed a row since " + w.clock(change)
	case !limit.Scheduled || task.Schedule == nil || !w.service || w.age < settling:
		return "", ""
	}
	due := task.Schedule.Next(later(success, since))
	if !due.IsZero() && s.Now.Sub(later(due, s.ActiveAt.Time)) > grace {
		return quiet, cause + ", though one was due at " + w.clock(due)
	}
	return "", ""
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (w watch) clock(at time.Time) string {
	return at.In(w.Tasks[0].Zone).Format("2006-01-02 15:04:05 MST")
}

func (w watch) alert(s store.Standing, event pipeline.Event, at time.Time, cause string) store.Alert {
	a := store.Alert{Event: event, Pipeline: w.Name, Task: s.Name, Run: s.Run, Cause: cause, At: at.UTC()}
	if s.Model {
		a.Task, a.Model = "", s.Name
	}
	if event == pipeline.EventQuiet {
		a.Run = 0
	}
	if words := w.next(s, event); words != nil {
		for i, word := range words {
			words[i] = screen.ShellWord(word)
		}
		a.Command = "sluice " + strings.Join(words, " ")
	}
	return a
}

// next returns the words of the command to run after an event.
func (w watch) next(s store.Standing, event pipeline.Event) []string {
	again := []string{"run", w.File}
	if w.service {
		again = []string{"trigger", w.Name}
	}
	switch {
	case event == pipeline.EventRecovered || event == pipeline.EventSucceeded:
		return nil
	case event == pipeline.EventHeld && s.Approvable:
		return []string{"approve", strconv.FormatInt(s.Run, 10), "--dry-run"}
	case s.Model:
		return again
	case event == pipeline.EventQuiet || s.Replay:
		return []string{"status", w.Name, s.Name, "--runs", "5"}
	default:
		return append(again, s.Name)
	}
}
