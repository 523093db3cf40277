package alert

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/store"
)

var predicates = map[pipeline.Event]string{
	pipeline.EventFailed: "failed", pipeline.EventHeld: "is held", pipeline.EventQuiet: "has gone quiet",
	pipeline.EventRecovered: "has recovered", pipeline.EventSucceeded: "succeeded", eventTrial: "can reach you",
}

// headline always begins with Sluice, which a robot's keyword filter can look for.
func headline(a store.Alert) string {
	subject := a.Pipeline
	if a.Task != "" {
		subject += "/" + a.Task
	} else if a.Model != "" {
		subject = "the model " + subject + "/" + a.Model
	}
	text := "Sluice: " + subject + " " + predicates[a.Event]
	if a.Run != 0 {
		text += fmt.Sprintf(" (run %d)", a.Run)
	}
	return screen.Safe(text)
}

const (
	// digestFrom is how many alerts must be waiting for them to share a message.
	digestFrom = 6
	// digestCause is the most bytes of each cause there.
	digestCause = 200
)

// compose returns the text of one message, of at most size bytes, and how many
// of the alerts are in it. A cause is cut short to leave room for the command.
func compose(alerts []store.Alert, size int, escape func(string) string) (text string, used int) {
	if len(alerts) < digestFrom {
		return describe(alerts[0], size, size, escape), 1
	}
	text = describe(alerts[0], size, digestCause, escape)
	for used = 1; used < len(alerts); used++ {
		more := "\n\n" + describe(alerts[used], size, digestCause, escape)
		if len(text)+len(more) > size {
			break
		}
		text += more
	}
	return text, used
}

// describe keeps the cause on one line, so that a source cannot forge the line after it.
func describe(a store.Alert, size, causeSize int, escape func(string) string) string {
	text, next := cut(escape(headline(a)), size/3), ""
	if a.Command != "" {
		next = cut("\nNext: "+escape(screen.Safe(a.Command)), size/3)
	}
	if cause := screen.Safe(strings.Join(strings.Fields(a.Cause), " ")); cause != "" {
		const label = "\nCause: "
		text += cut(label+escape(cause), min(len(label)+causeSize, size-len(text)-len(next)))
	}
	return text + next
}

// cut shortens text to size bytes, between two characters.
func cut(text string, size int) string {
	const ellipsis = "…"
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size-len(ellipsis)], "") + ellipsis
}

func verbatim(text string) string { return text }

// escapeSlack leaves no way to write a mention or a link.
var escapeSlack = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace

var (
	tagOpening = regexp.MustCompile(`<(\s*at\b|[A-Za-z/@!])`)
	mentionAll = regexp.MustCompile(`@(_?all\b|所有人)`)
)

// defuse is for the robots that have no escapes, yet obey <at>, <@id>, <a> and
// [text](url) in plain text. Comparisons such as a < b stay as they are.
func defuse(text string) string {
	text = mentionAll.ReplaceAllString(tagOpening.ReplaceAllString(text, "＜$1"), "＠$1")
	return strings.ReplaceAll(text, "](", "] (")
}
