package console

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/store"
)

const (
	// maxShown is how much of a page's body is drawn. All of it can be downloaded.
	maxShown = 1 << 20
	// maxIndent bounds how deep a body is laid out, or a small one nested deeply would grow by the square.
	maxIndent = 32
)

// KeptPage is one response of a source, as it was received.
type KeptPage struct {
	FetchedAt time.Time     `json:"fetched_at"`
	Run       int64         `json:"run"`
	Segment   int32         `json:"segment"`
	Attempt   int32         `json:"attempt"`
	Page      int32         `json:"page"`
	Window    *store.Window `json:"window"`
	Endpoint  string        `json:"endpoint"`
	File      string        `json:"file" jsonschema:"What its rows have in source_file."`
	Body      string        `json:"body" jsonschema:"JSON text, with the source's secrets scrubbed."`
}

func (c *Console) keptPage(r *http.Request, task store.Task) (KeptPage, error) {
	at, err := time.Parse(time.RFC3339Nano, r.PathValue("fetched_at"))
	if err != nil {
		return KeptPage{}, refuse(http.StatusBadRequest, "a page is named by its fetched_at, such as 2025-01-31T08:00:00.123456Z")
	}
	page, err := c.queue.PageAt(r.Context(), task.Pipeline, task.Name, at)
	if errors.Is(err, queue.ErrGone) {
		err = refuse(http.StatusNotFound, "no page of %s from that time is kept. The oldest go first, by --keep and --keep-bytes", task.Name)
	}
	if err != nil {
		return KeptPage{}, err
	}
	place, origin := page.GetPlace(), page.GetOrigin()
	kept := KeptPage{
		FetchedAt: at.UTC(), Run: place.GetRun(), Segment: place.GetSegment() + 1, Attempt: place.GetAttempt(), Page: place.GetPage() + 1,
		Endpoint: origin.GetEndpoint(), File: origin.GetFile(), Body: string(page.GetBody()),
	}
	if origin.GetWindowTo() != 0 {
		kept.Window = &store.Window{From: store.Time{Time: time.UnixMicro(origin.GetWindowFrom())}, To: store.Time{Time: time.UnixMicro(origin.GetWindowTo())}}
	}
	return kept, nil
}

func (c *Console) downloadPage(w http.ResponseWriter, r *http.Request) error {
	page, err := within(ofTask(c, c.keptPage))(r)
	if err == nil {
		attach(w, "application/json", fmt.Sprintf("%s-run-%d-segment-%d-page-%d.json", r.PathValue("task"), page.Run, page.Segment, page.Page))
		fmt.Fprint(w, page.Body)
	}
	return err
}

// passage is a piece of a body. Found marks a line whose value was looked for.
type passage struct {
	Text  string
	Found bool
}

// layOut indents a body, and finds the lines that have a key's value. cut reports that the end is missing.
func layOut(body, key string) (passages []passage, cut bool) {
	var indented bytes.Buffer
	if len(body) <= maxShown && depth(body) <= maxIndent && json.Indent(&indented, []byte(body), "", "  ") == nil {
		body = indented.String()
	}
	if cut = len(body) > maxShown; cut {
		body = body[:maxShown]
	}
	body = strings.ToValidUTF8(body, "\uFFFD")
	start, end := 0, 0
	for line := range strings.Lines(body) {
		_, value, _ := strings.Cut(strings.TrimRight(line, ",\n"), `": `)
		if key != "" && (value == key || value == strconv.Quote(key)) {
			passages = append(passages, passage{Text: body[start:end]}, passage{line, true})
			start = end + len(line)
		}
		end += len(line)
	}
	return append(passages, passage{Text: body[start:]}), cut
}

// depth is how deeply a JSON text is nested, as far as it can be read.
func depth(body string) (deepest int) {
	tokens, open := json.NewDecoder(strings.NewReader(body)), 0
	tokens.UseNumber()
	for {
		switch token, err := tokens.Token(); {
		case err != nil:
			return deepest
		case token == json.Delim('['), token == json.Delim('{'):
			open++
			deepest = max(deepest, open)
		case token == json.Delim(']'), token == json.Delim('}'):
			open--
		}
	}
}
