package source

import (
	"cmp"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/internal/pipeline"
)

// TimeValues returns a segment's times in the task's format, as JSON text. Without
// a range, {from} and {to} are {start} and {now}. A time that is not set is null.
func TimeValues(task *pipeline.Task, seg Segment) map[string]string {
	render := func(t time.Time) string {
		switch format := task.Time.Format; {
		case t.IsZero():
			return "null"
		case format.Numeric():
			return format.Render(t, task.Zone)
		default:
			quoted, _ := jsontext.AppendQuote(nil, format.Render(t, task.Zone)) // it mends invalid UTF-8
			return string(quoted)
		}
	}
	return map[string]string{
		"start": render(task.Time.Start),
		"now":   render(seg.Now),
		"from":  render(cmp.Or(seg.From, task.Time.Start)),
		"to":    render(cmp.Or(seg.To, seg.Now)),
	}
}
