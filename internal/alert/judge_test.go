package alert

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
)

type hourly struct{}

func (hourly) Next(t time.Time) time.Time { return t.Truncate(time.Hour).Add(time.Hour) }

// story tells a watcher of something each half hour, and returns the events of each look.
// A step is a status, "held:CHECK,CHECK", "replay", "idle" for a success that changes no row, or "-" for nothing.
func story(quiet pipeline.Quiet, steps string) string {
	task := &pipeline.Task{Name: "t", Zone: time.UTC, Quiet: quiet, Schedule: hourly{}}
	w := watch{Pipeline: &pipeline.Pipeline{Name: "p", Tasks: []*pipeline.Task{task}}, service: true, age: time.Hour}
	s := store.Standing{Name: "t", Now: time.Date(2025, 1, 1, 0, 1, 0, 0, time.UTC)}
	var told []string
	for step := range strings.FieldsSeq(steps) {
		status, checks, _ := strings.Cut(step, ":")
		if step != "-" {
			s.Status, s.At.Time, s.Replay, s.Checks = store.Status(status), s.Now, step == "replay", nil
		}
		switch step {
		case "succeeded":
			s.SucceededAt, s.ChangedAt = s.At, s.At
		case "idle":
			s.Status, s.SucceededAt = store.StatusSucceeded, s.At
		case "replay":
			s.Status = store.StatusSucceeded
		}
		for name := range strings.FieldsFuncSeq(checks, func(r rune) bool { return r == ',' }) {
			s.Checks = append(s.Checks, store.Finding{Check: name})
		}
		var alerts []store.Alert
		s.Told, alerts = w.judge(s, task)
		event := "-"
		if len(alerts) > 0 && alerts[0].Event != pipeline.EventSucceeded {
			event = string(alerts[0].Event)
		}
		told, s.Now = append(told, event), s.Now.Add(30*time.Minute)
	}
	return strings.Join(told, " ")
}

func TestOneAlertForOneTrouble(t *testing.T) {
	for _, c := range []struct {
		quiet       pipeline.Quiet
		steps, want string
	}{
		{pipeline.Quiet{}, "failed failed - succeeded succeeded failed", "failed - - recovered - failed"},
		{pipeline.Quiet{}, "failed replay succeeded", "failed - recovered"},
		{pipeline.Quiet{}, "held:a held:a failed held:a held:a,b held:b succeeded", "held - failed - held - recovered"},
		{pipeline.Quiet{Scheduled: true}, "succeeded - - - - succeeded", "- - - quiet - recovered"},
		{pipeline.Quiet{Scheduled: true}, "failed - - - - -", "failed - - - - -"},
		{pipeline.Quiet{Success: 45 * time.Minute}, "- - - - idle", "- - quiet - recovered"},
		{pipeline.Quiet{Change: 45 * time.Minute}, "succeeded idle idle idle succeeded", "- - quiet - recovered"},
	} {
		if got := story(c.quiet, c.steps); got != c.want {
			t.Errorf("%+v, %s:\n got %s\nwant %s", c.quiet, c.steps, got, c.want)
		}
	}
}
