package files

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/source"
)

// reporter is a test, or a case of a property test.
type reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

// folder is some files, a task that reads them, and what it remembers between runs.
type folder struct {
	reporter
	dir    string
	source *Source
	facts  source.Facts
	// rows holds each record by its position, as a table would.
	rows map[position]string
	// planned is called between a plan and its reads, and published after each page.
	planned, published func()
}

func newFolder(t *testing.T, keys string) *folder { return folderAt(t, t.TempDir(), keys) }

func folderAt(t reporter, dir, keys string) *folder {
	f := &folder{reporter: t, dir: dir, rows: map[position]string{}, planned: func() {}, published: func() {}}
	f.forget()
	f.task(keys)
	return f
}

func (f *folder) forget() {
	f.facts = source.Facts{Segments: []source.Segment{{Now: time.Now()}}, Memos: source.Memos{}, Reached: source.Memos{}}
}

func (f *folder) task(keys string) {
	f.Helper()
	f.write(".p.yaml", "tasks: {t: {"+keys+"}}")
	p, err := pipeline.Load(f.path(".p.yaml"))
	f.must(err)
	f.source = New(p.Tasks[0])
}

func (f *folder) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatalf("%v", err)
	}
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) write(name, text string) {
	f.must(os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
	f.must(os.WriteFile(f.path(name), []byte(text), 0o600))
}

func (f *folder) append(name, text string) {
	file, err := os.OpenFile(f.path(name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	f.must(err)
	_, err = file.WriteString(text)
	f.must(errors.Join(err, file.Close()))
}

// live returns the text of a.log.
func (f *folder) live() string {
	text, err := os.ReadFile(f.path("a.log"))
	f.must(err)
	return string(text)
}

func (f *folder) rename(from, to string) { f.must(os.Rename(f.path(from), f.path(to))) }
func (f *folder) remove(name string)     { f.must(os.Remove(f.path(name))) }

func (f *folder) backdate(name string, by time.Duration) {
	f.must(os.Chtimes(f.path(name), time.Time{}, time.Now().Add(-by)))
}

func zipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

// result is what a run published, and all that it said.
type result struct {
	f *folder
	// records has a reject as its reason.
	records  []string
	indexes  []int64
	segments int
	snapshot bool
	said     string
}

func (f *folder) run() *result {
	f.Helper()
	plan, err := f.source.Plan(context.Background(), f.facts)
	f.must(err)
	r := &result{f: f, segments: len(plan.Segments), snapshot: !plan.NoSnapshot, said: strings.Join(plan.Warnings, "\n")}
	for name, memo := range plan.Memos {
		if f.facts.Memos[name] = memo; string(memo) == "null" {
			delete(f.facts.Memos, name)
			delete(f.facts.Reached, name)
		}
	}
	f.planned()
	for _, segment := range plan.Segments {
		outcome, err := f.source.Read(context.Background(), segment, source.Sink{
			Stamp: func(context.Context) (time.Time, error) { return time.Now(), nil }, Publish: r.take})
		if r.said += strings.Join(outcome.Warnings, "\n"); err != nil {
			r.said += err.Error()
		}
		r.snapshot = r.snapshot && err == nil && outcome.Partial == ""
		maps.Copy(f.facts.Reached, outcome.Reached)
	}
	if r.segments > 0 {
		f.facts.Swept = f.facts.Sweeps && r.snapshot
	}
	return r
}

func (r *result) take(_ context.Context, page source.Page) error {
	body, err := document.Parse(page.Body)
	r.f.must(err)
	for i, record := range slices.Collect(body.Items()) {
		text, rejected := page.Remarks.GetRejects()[int32(i)]
		if !rejected {
			text = string(record.Raw())
		}
		r.records, r.indexes = append(r.records, text), append(r.indexes, page.FirstIndex+int64(i))
		if positions := page.Remarks.GetPositions(); len(positions) > 0 {
			r.f.rows[position(positions[16*i:])] = text
		}
	}
	r.f.published()
	return nil
}

func (r *result) gives(records ...string) *result {
	r.f.Helper()
	if !slices.Equal(r.records, records) {
		r.f.Fatalf("got  %.200q\nwant %.200q\nsaid %s", r.records, records, r.said)
	}
	return r
}

// lines is gives for a log with no pattern.
func (r *result) lines(lines ...string) *result {
	r.f.Helper()
	return r.gives(asRecords(lines)...)
}

func asRecords(lines []string) (records []string) {
	for _, line := range lines {
		quoted, _ := json.Marshal(line)
		records = append(records, fmt.Sprintf(`{"line":%s}`, quoted))
	}
	return records
}

func (r *result) says(words string) *result {
	r.f.Helper()
	if !strings.Contains(r.said, words) {
		r.f.Fatalf("want a run that says %q, got %q", words, r.said)
	}
	return r
}

func (r *result) quietly() *result {
	r.f.Helper()
	if r.said != "" {
		r.f.Fatalf("the run said %s", r.said)
	}
	return r
}

func (r *result) sweeps(want bool) *result {
	r.f.Helper()
	if r.snapshot != want {
		r.f.Fatalf("the run is a snapshot: %v; it said %q", r.snapshot, r.said)
	}
	return r
}

func (f *folder) hasRows(want int) {
	f.Helper()
	if len(f.rows) != want {
		f.Fatalf("want %d rows, got %d", want, len(f.rows))
	}
}
