package console

import (
	"cmp"
	"encoding/json"
	"html/template"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/internal/export"
	"github.com/sluice/sluice/internal/screen"
	"github.com/sluice/sluice/internal/store"
)

// words are the functions of the templates. None returns HTML, so all that they say is escaped.
var words = template.FuncMap{
	"ago":         ago,
	"bytes":       func(text string) string { return humanize.IBytes(uint64(len(text))) },
	"clock":       func(zone *time.Location, at time.Time) string { return at.In(zone).Format(time.DateTime) },
	"comma":       humanize.Comma,
	"count":       screen.Count,
	"counts":      counts,
	"request":     request,
	"cut":         cut,
	"cells":       cells,
	"datasetPath": datasetPath,
	"formatName":  func(f export.Format) string { return cmp.Or(formatNames[f], string(f)) },
	"percent":     func(n float64) string { return decimal(n) + "%" },
	"join":        strings.Join,
	"pagePath":    pagePath,
	"plural":      func(noun string) string { return english.PluralWord(2, noun, "") },
	"rate":        func(perSecond float64) string { return humanize.CommafWithDigits(perSecond, 1) },
	"runChart":    runChart,
	"seconds":     func(n float64) string { return screen.Span(time.Duration(n * float64(time.Second))) },
	"sentence":    sentence,
	"sparkline":   sparkline,
	"statusText":  http.StatusText,
	"step":        url.PathEscape,
	"taskPath":    taskPath,
	"took":        took,
	"wide":        func(n int) int64 { return int64(n) },
}

var formatNames = map[export.Format]string{export.CSV: "CSV", export.XLSX: "Excel", export.JSONLines: "JSON Lines", export.Parquet: "Parquet"}

// cut shortens a text to so many characters.
func cut(length int, text string) string {
	for i := range text {
		if length--; length < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

func taskPath(pipeline, task string) string {
	return "/tasks/" + url.PathEscape(pipeline) + "/" + url.PathEscape(task)
}

// pagePath leads to a kept page, and in it to the last value of a key.
func pagePath(task store.Task, fetchedAt time.Time, key string) string {
	last := key[strings.LastIndex(", "+key, ", "):]
	return linkTo(taskPath(task.Pipeline, task.Name)+"/pages/"+fetchedAt.UTC().Format(time.RFC3339Nano), url.Values{"key": {last}}) + "#found"
}

// figure is a number with its name.
type figure struct {
	Name string
	N    int64
}

func counts(c store.Counts) []figure {
	return []figure{
		{"fetched", c.Fetched}, {"inserted", c.Inserted}, {"updated", c.Updated}, {"unchanged", c.Unchanged},
		{"skipped", c.Skipped}, {"rejected", c.Rejected}, {"deleted", c.Deleted},
	}
}

// request spells what a run asked of its source.
func request(described json.RawMessage) string {
	var r struct {
		Method, Path string
		Params       json.RawMessage
	}
	if json.Unmarshal(described, &r) != nil {
		return string(described)
	}
	if params := string(r.Params); params != "{}" && params != "null" {
		r.Path += " " + params
	}
	return strings.TrimSpace(r.Method + " " + r.Path)
}

// ago is "3 minutes ago" or "in 3 minutes".
func ago(at time.Time) string {
	switch left := time.Until(at); {
	case left.Abs() < time.Second:
		return "now"
	case left > 0:
		return "in " + strings.TrimSpace(humanize.RelTime(at, time.Now(), "", ""))
	}
	return humanize.Time(at)
}

// took is how long a run took, or has taken so far.
func took(run store.Report) string {
	if run.Status == store.StatusOpen {
		return max(time.Since(run.StartedAt.Time), 0).Round(time.Second).String()
	}
	return screen.Span(max(run.ClosedAt.Sub(run.StartedAt.Time), 0))
}

// plainStart matches a first word that is surely no name, whose case would matter.
var plainStart = regexp.MustCompile(`^(an?|all|cancelled|interrupted|no|page|run|some|something|that|the|there|this|window|without)([ .]|$)`)

// sentence makes one of an error or a warning.
func sentence(message string) string {
	message, _ = screen.CutHint(message)
	if plainStart.MatchString(message) {
		message = strings.ToUpper(message[:1]) + message[1:]
	}
	return strings.TrimSuffix(message, ".") + "."
}

// decimal spells a coordinate.
func decimal(n float64) string { return strconv.FormatFloat(n, 'f', 2, 64) }
