package control

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/timefmt"
)

// Wish is a run or a replay, as a user asks for it. Each field is also a flag of trigger.
type Wish struct {
	From      string `json:"from,omitempty" jsonschema:"The time at which the range starts. Without an offset it is in the pipeline's zone."`
	To        string `json:"to,omitempty" jsonschema:"The time before which the range ends."`
	Conflict  string `json:"conflict,omitempty" jsonschema:"In place of the file's: update, backfill or nothing."`
	Date      string `json:"date,omitempty" jsonschema:"The business date, whose period the history goes to. Default: the start of the run."`
	Restart   bool   `json:"restart,omitempty" jsonschema:"Drop an unfinished run instead of resuming it."`
	NoDeletes bool   `json:"no_deletes,omitempty" jsonschema:"Mark no rows as deleted."`

	Replay      bool  `json:"replay,omitempty" jsonschema:"Load kept pages again. It needs one of a range, run, all and from_payload."`
	Run         int64 `json:"run,omitempty" jsonschema:"Replay the pages of this run."`
	All         bool  `json:"all,omitempty" jsonschema:"Replay every kept page."`
	FromPayload bool  `json:"from_payload,omitempty" jsonschema:"Reshape the table's own payload column."`
}

// Spelling gives the name by which a user knows the field of a Wish with that JSON key.
type Spelling func(key string) string

// Invalid is the error for a wish that cannot be met as it stands.
type Invalid string

func (i Invalid) Error() string { return string(i) }

func invalid(format string, args ...any) error { return Invalid(fmt.Sprintf(format, args...)) }

// Check refuses fields that do not go together.
func (w Wish) Check(name Spelling) error {
	choices := 0
	for _, chosen := range []bool{w.From != "" || w.To != "", w.Run != 0, w.All, w.FromPayload} {
		if chosen {
			choices++
		}
	}
	run, all, fromPayload := name("run"), name("all"), name("from_payload")
	switch {
	case !w.Replay && (w.Run != 0 || w.All || w.FromPayload):
		return invalid("%s, %s and %s choose what to replay. Add %s", run, all, fromPayload, name("replay"))
	case w.Replay && (w.Restart || w.NoDeletes):
		return invalid("a replay neither resumes nor sweeps. Leave out %s and %s", name("restart"), name("no_deletes"))
	case w.Replay && w.Date != "":
		return invalid("a replay never rewrites history. Leave out %s", name("date"))
	case w.Replay && choices != 1:
		return invalid("say what to replay with exactly one of %s and %s, %s, %s or %s", name("from"), name("to"), run, all, fromPayload)
	}
	return nil
}

// Options checks the wish, and reads its times in the pipeline's zone.
func (w Wish) Options(zone *time.Location, name Spelling) (o store.Options, err error) {
	o = store.Options{Restart: w.Restart, NoDeletes: w.NoDeletes, Replay: w.Replay, Run: w.Run, FromPayload: w.FromPayload}
	if err := w.Check(name); err != nil {
		return o, err
	}
	if o.From, err = ReadTime(name("from"), w.From, zone); err != nil {
		return o, err
	}
	if o.To, err = ReadTime(name("to"), w.To, zone); err != nil {
		return o, err
	}
	if o.Date, err = ReadTime(name("date"), w.Date, zone); err != nil {
		return o, err
	}
	if w.From != "" && w.To != "" && !o.From.Before(o.To) {
		return o, invalid("%s %s is not before %s %s. The range leaves out its end, so one day runs to the next", name("from"), w.From, name("to"), w.To)
	}
	if w.Conflict != "" {
		mode, err := pipeline.ParseConflict(w.Conflict)
		if err != nil {
			return o, invalid("%s: %v", name("conflict"), err)
		}
		o.Conflict = &mode
	}
	return o, nil
}

// ReadTime reads the date or time that a user gave under a name. An empty one is the zero time.
func ReadTime(name, text string, zone *time.Location) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	at, err := timefmt.ReadISO([]byte(text), zone)
	if err != nil || at.IsZero() {
		return at, invalid("%s: %q is not a time. Write it as 2025-01-31, '2025-01-31 08:00:00' or 2025-01-31T08:00:00Z", name, text)
	}
	return at, nil
}
