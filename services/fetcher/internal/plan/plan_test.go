package plan

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/proto/sluicev1"
)

const layout = "01-02 15:04"

// task loads a task in Berlin, whose clocks went forward on 30 March 2025 and back on 26 October.
func task(t *testing.T, keys string) *pipeline.Task {
	t.Helper()
	file := filepath.Join(t.TempDir(), "p.yaml")
	if err := os.WriteFile(file, []byte("url: http://127.0.0.1\ntimezone: Europe/Berlin\ntasks:\n  t: {path: /t, "+keys+"}"), 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := pipeline.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	return p.Tasks[0]
}

func at(text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	berlin, _ := time.LoadLocation("Europe/Berlin")
	t, _ := time.ParseInLocation("2006 "+layout, "2025 "+text, berlin)
	return t
}

func TestWindows(t *testing.T) {
	for name, c := range map[string]struct {
		time, cursor, now string
		options           store.Options
		want              string
	}{
		"from the start":         {time: "step: 1d", now: "03-03 06:00", want: "03-01 00:00, 03-02 00:00, 03-03 00:00, 03-03 06:00"},
		"without a step":         {time: "lookback: 1h", now: "03-03 06:00", want: "03-01 00:00, 03-03 06:00"},
		"less the lookback":      {time: "lookback: 2h", cursor: "03-05 10:00", now: "03-05 11:00", want: "03-05 08:00, 03-05 11:00"},
		"never before the start": {time: "lookback: 9d", cursor: "03-02 00:00", now: "03-03 00:00", want: "03-01 00:00, 03-03 00:00"},
		"rounded to the format":  {time: "format: date, lookback: 1h", cursor: "03-05 00:00", now: "03-06 11:00", want: "03-04 00:00, 03-06 00:00"},
		"a cursor ahead of now":  {time: "step: 1d", cursor: "03-09 00:00", now: "03-08 00:00", want: ""},
		"a short day":            {time: "step: 1d", cursor: "03-30 00:00", now: "03-31 12:00", want: "03-30 00:00, 03-31 00:00, 03-31 12:00"},
		"no bound in an hour that repeats": {time: "step: 1h, format: datetime", cursor: "10-26 00:00", now: "10-26 04:00",
			want: "10-26 00:00, 10-26 01:00, 10-26 01:59, 10-26 03:00, 10-26 04:00"},
		"idle hours": {time: `step: 1h, idle: {hours: "04:00-10:00", step: 4h}`, cursor: "03-05 02:30", now: "03-05 11:30",
			want: "03-05 02:30, 03-05 03:30, 03-05 04:00, 03-05 08:00, 03-05 10:00, 03-05 11:00, 03-05 11:30"},
		"a rescan": {time: `rescan: {last: 3d, schedule: "0 4 * * *"}`, cursor: "03-09 00:00", now: "03-09 04:00",
			options: store.Options{Rescan: true}, want: "03-06 04:00, 03-09 04:00"},
		"a range": {time: "lookback: 1d", cursor: "03-20 00:00", now: "03-21 00:00",
			options: store.Options{From: at("03-02 00:00"), To: at("03-04 00:00")}, want: "03-02 00:00, 03-04 00:00"},
	} {
		t.Run(name, func(t *testing.T) {
			task := task(t, "sync: window, time: {from_param: a, to_param: b, start: 2025-03-01, "+c.time+"}")
			p, err := Sync(task, Facts{Options: c.options, Start: at(c.now), Cursor: at(c.cursor)})
			if err != nil {
				t.Fatal(err)
			}
			var bounds []string
			for i, s := range p.Segments {
				if i == 0 {
					bounds = append(bounds, s.From.In(task.Zone).Format(layout))
				} else if !s.From.Equal(p.Segments[i-1].To.Time) {
					t.Errorf("window %d does not begin where the last ended", i)
				}
				bounds = append(bounds, s.To.In(task.Zone).Format(layout))
			}
			if got := strings.Join(bounds, ", "); got != c.want {
				t.Errorf("got %s\nwant %s", got, c.want)
			}
			if moves := p.CursorRule != store.CursorStays; moves == c.options.Ranged() {
				t.Errorf("the cursor's rule is %q", p.CursorRule)
			}
		})
	}
}

func TestARangeThatCannotBeKeptToIsSaid(t *testing.T) {
	for keys, want := range map[string]string{
		"sync: full": "did not narrow",
		"sync: new, paging: {page: p}, time: {field: created}":                "end of the range was not used",
		"sync: window, time: {from_param: a, to_param: b, start: 2025-01-01}": "",
	} {
		p, err := Sync(task(t, keys), Facts{Options: store.Options{From: at("03-01 00:00"), To: at("03-02 00:00")}, Start: at("12-01 00:00")})
		if got := strings.Join(p.Warnings, ""); err != nil || !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: warned %q, %v", keys, got, err)
		}
	}
}

func TestTooManyWindowsAreRefused(t *testing.T) {
	task := task(t, "sync: window, time: {from_param: a, to_param: b, start: 2025-01-01, step: 1s}")
	if _, err := Sync(task, Facts{Start: at("12-01 00:00")}); !errors.Is(err, errTooMany) {
		t.Fatal(err)
	}
}

func TestEveryValueIsReadOnce(t *testing.T) {
	for _, count := range []int{0, 1, 17, 5000} {
		var values, planned []string
		for i := range count {
			values = append(values, strconv.Itoa(i))
		}
		segments, err := forEach([]store.Segment{{}}, values, 4)
		for _, s := range segments {
			planned = append(planned, s.Work.Each...)
		}
		if err != nil || !slices.Equal(planned, values) || len(segments) < min(count, 16) {
			t.Errorf("%d values gave %d in %d segments, %v", count, len(planned), len(segments), err)
		}
	}
}

func TestReplayChoosesPagesAndNamesThoseThatAreGone(t *testing.T) {
	// Run n read the window of n March, in one page. That of run 1 has expired.
	var kept []queue.Kept
	var published []store.Published
	for run := range int64(3) {
		from := at("03-01 00:00").AddDate(0, 0, int(run))
		to := from.AddDate(0, 0, 1)
		published = append(published, store.Published{Run: run + 1, StartedAt: to, From: store.Time{Time: from}, To: store.Time{Time: to}, Pages: 1})
		kept = append(kept, queue.Kept{Place: &sluicev1.Place{Run: run + 1, RunStart: to.UnixMicro()},
			Reference: &sluicev1.Reference{Sequence: uint64(run + 1)}, WindowFrom: from, WindowTo: to})
	}
	kept = append(kept, kept[2]) // NATS may store a page twice
	// Before its database was restored, another run had the id 3.
	kept = append(kept, queue.Kept{Place: &sluicev1.Place{Run: 3, RunStart: 1}, Reference: &sluicev1.Reference{Sequence: 4, FetchedAt: at("03-09 00:00").UnixMicro()}})
	for name, c := range map[string]struct {
		options store.Options
		pages   []uint64
		warning string
	}{
		"all":        {store.Options{}, []uint64{2, 3, 4}, "1 page, from 2025-03-01 00:00:00 to 2025-03-02 00:00:00, is no longer kept"},
		"a run":      {store.Options{Run: 3}, []uint64{3}, ""},
		"an overlap": {store.Options{From: at("03-02 12:00"), To: at("03-03 00:00")}, []uint64{2}, ""},
		"nothing":    {store.Options{From: at("04-01 00:00")}, nil, "no kept page matches"},
	} {
		p := Replay(c.options, kept[1:], published, at("03-01 00:00").Location())
		var pages []uint64
		for _, s := range p.Segments {
			for _, page := range s.Work.Kept {
				pages = append(pages, page.Sequence)
			}
		}
		said := strings.Join(p.Warnings, "")
		if !slices.Equal(pages, c.pages) || !strings.HasPrefix(said, c.warning) || c.warning == "" && said != "" {
			t.Errorf("%s: got the pages %v and %q", name, pages, said)
		}
	}
}

func TestReplayLooksForARepeatedPageInTheAttemptBefore(t *testing.T) {
	start := at("03-01 00:00")
	published := []store.Published{{Run: 1, StartedAt: start, Attempt: 2, ReadAt: start, Pages: 3, Repeated: 2}}
	var kept []queue.Kept
	for _, p := range [][2]int32{{1, 0}, {1, 1}, {1, 2}, {2, 2}} {
		kept = append(kept, queue.Kept{Place: &sluicev1.Place{Run: 1, RunStart: start.UnixMicro(), Attempt: p[0], Page: p[1]}})
	}
	if said := Replay(store.Options{}, kept, published, time.UTC).Warnings; len(said) > 0 {
		t.Errorf("with all pages kept, it said %q", said)
	}
	if said := Replay(store.Options{}, kept[1:], published, time.UTC).Warnings; !strings.HasPrefix(strings.Join(said, ""), "1 page, from") {
		t.Errorf("with the first page gone, it said %q", said)
	}
}

func TestReplayOfPagesWithoutWindowsWarnsOnlyBeforeTheOldest(t *testing.T) {
	var kept []queue.Kept
	for run, fetched := range []string{"03-01 04:00", "03-02 04:00"} {
		kept = append(kept, queue.Kept{Place: &sluicev1.Place{Run: int64(run)}, Reference: &sluicev1.Reference{FetchedAt: at(fetched).UnixMicro()}})
	}
	for from, want := range map[string]string{"03-02 00:00": "", "03-01 00:00": "no page from before 2025-03-01 04:00:00 is kept"} {
		if said := strings.Join(Replay(store.Options{From: at(from)}, kept, nil, at(from).Location()).Warnings, ""); said != want {
			t.Errorf("from %s: got %q, want %q", from, said, want)
		}
	}
}
