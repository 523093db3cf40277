package system

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/store"
)

func (w *world) hasInTurn(pages ...string) { w.answers(inTurn(pages...)) }

// inTurn gives these answers in order, and then 404. Each is a page of records such as "1A 2B".
func inTurn(pages ...string) func(*http.Request) string {
	return func(*http.Request) string {
		if len(pages) == 0 {
			return "404"
		}
		var records []string
		for r := range strings.FieldsSeq(pages[0]) {
			records = append(records, fmt.Sprintf(`{"id": %c, "v": "%c"}`, r[0], r[1]))
		}
		pages = pages[1:]
		return `{"data": [` + strings.Join(records, ",") + `]}`
	}
}

// published checks how many pages the run put in RAW.
func (r result) published(want int) result {
	r.w.Helper()
	got := 0
	for page, err := range r.w.queue.Kept(r.w.Context(), "p", "t", time.Time{}) {
		if r.w.must(err); page.Place.GetRun() == r.ID {
			got++
		}
	}
	if got != want {
		r.w.Fatalf("it published %d pages, want %d", got, want)
	}
	return r
}

// lackingNine is a world whose table has the rows 1 to 4, and a row 9 that the source will lack.
func lackingNine(t *testing.T) *world {
	w := newWorld(t)
	w.task(paged + ", deletes: all")
	w.hasInTurn("1A 2A", "3A 4A", "9A", "")
	w.run().did("inserted=5")
	return w
}

func TestAConfirmingReadLoadsNoPageThatItRepeats(t *testing.T) {
	w := lackingNine(t)
	read := []string{"1B 2A", "3A 4A", ""}
	w.hasInTurn(slices.Concat(read, read)...)
	run := w.run().did("updated=1 unchanged=7 deleted=1").published(2)
	rows := []string{"1|B|0", "2|A|0", "3|A|0", "4|A|0", "9|A|1"}
	w.expect(state, rows...)

	if warnings := w.runWith(store.Options{Replay: true, Run: run.ID}).did("unchanged=4").Warnings; len(warnings) > 0 {
		t.Errorf("all its pages are kept, yet the replay warned: %q", warnings)
	}
	w.sql("drop table t")
	w.replayAll().succeeds()
	w.expect(state, rows...)
}

func TestGuarantee2_APageIsLoadedAgainIfAnotherSightingMayLieBetween(t *testing.T) {
	for name, c := range map[string]struct {
		first, second []string
		published     int
	}{
		"after a page that differs":       {[]string{"1A 2A", "3A 4A", "5A 6A", ""}, []string{"1A 2A", "3A 5B", "5A 6A", ""}, 5},
		"when a read had a key twice":     {[]string{"5A 2A", "3A 4A", "5B 6A", ""}, []string{"5A 2A", "3A 4A", "1A 6A", ""}, 6},
		"where it has taken a new number": {[]string{"1A 2A", "5A 6A", ""}, []string{"1A 2A", "3A 5B", "5A 6A", ""}, 4},
	} {
		t.Run(name, func(t *testing.T) {
			w := lackingNine(t)
			w.hasInTurn(slices.Concat(c.first, c.second)...)
			w.run().succeeds().published(c.published)
			w.expect("select id, v, is_delete from t where id in (5, 9) order by id", "5|A|0", "9|A|1")
		})
	}
}

func TestAConfirmingReadOfSeveralSegmentsIsLoadedWhole(t *testing.T) {
	w := newWorld(t)
	w.task("for_each: [a, b], query: {shop: '{each}'}, deletes: all")
	w.hasInTurn("1A 9A", "2A", "1A", "2A", "1A", "2A")
	w.run()
	w.run().did("unchanged=4 deleted=1").published(4)
}

func TestAConfirmingReadOfASharedTableIsLoadedWhole(t *testing.T) {
	w := newWorld(t)
	w.pipeline("tasks:\n  t: {" + paged + ", deletes: all}\n  other: {table: t}")
	w.hasInTurn("1A 2A 9A", "1A 2A", "", "1A 2A", "")
	w.run("other")
	w.run("t").did("unchanged=4 deleted=1").published(2)
}

func TestRepeatedPagesCountForChecksAndKeepTheirRejects(t *testing.T) {
	w := newWorld(t)
	w.task("paging: {page: page, size: {limit: 2}, total: total}, deletes: all, columns: {v: {required: true}}, " +
		"checks: [{source_total: 0%}, {duplicates: {max: 0%}}, {volume: {change: 50%}}]")
	records := []string{`{"id": 1, "v": 1}`, `{"id": 2}`, `{"id": 3, "v": 1}`, `{"id": 4, "v": 1}`}
	w.has(records...)
	w.run().succeeds()
	w.has(records[:3]...)
	w.run().did("unchanged=4 rejected=2 deleted=1").published(2)
}

func TestAKeyOfARepeatedPageCanBeADuplicate(t *testing.T) {
	w := lackingNine(t)
	w.task(paged + ", deletes: all, checks: [{duplicates: {max: 0%}}]")
	w.hasInTurn("1A 2A", "3A 4A", "", "1A 2A", "2A 3A", "4A", "")
	w.run().is(store.StatusHeld).says("duplicates").published(4)
}

func TestGuarantee1_ATableLostBetweenTwoReadsIsFilledByThatRun(t *testing.T) {
	for name, loss := range map[string]string{
		"emptied":                         "truncate t",
		"dropped":                         "drop table t",
		"noticed before the second began": `delete from t where id < 9; update sluice.tasks set witness = null;
			update sluice.tables set emptied_at = (select max(attempt_at) - interval '1 microsecond' from sluice.segments)`,
	} {
		t.Run(name, func(t *testing.T) {
			w := lackingNine(t)
			answer := inTurn(slices.Repeat([]string{"1A 2A", "3A 4A", ""}, 3)...)
			w.answers(func(r *http.Request) string {
				if len(w.requests) == 4 {
					if _, err := w.db.Exec(w.Context(), loss); err != nil {
						w.Error(err)
					}
				}
				return answer(r)
			})
			w.run().succeeds()
			w.live("1 2 3 4")
		})
	}
}

func TestASlowConfirmingReadShowsItsProgressAndMayFail(t *testing.T) {
	w := lackingNine(t)
	answer := inTurn("1A 2A", "3A 4A", "", "1A 2A", "3A 4A")
	w.answers(func(r *http.Request) string {
		switch len(w.requests) {
		case 4:
			time.Sleep(1100 * time.Millisecond)
		case 5:
			w.await("select from sluice.receipts where attempt = 2")
		}
		return answer(r)
	})
	if run := w.run().is(store.StatusFailed); run.Counts.Fetched != 8 {
		t.Errorf("8 records were served: %s", run)
	}
	w.live("1 2 3 4 9")
}
