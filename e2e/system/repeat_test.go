package system

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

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
	registry := prometheus.NewRegistry()
	w.metrics = registry
	run := w.run().did("updated=1 unchanged=7 deleted=1").published(2)
	w.metrics = nil
	scraped := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(scraped, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	if want := `sluice_pages_repeated_total{pipeline="p",task="t"} 2`; !strings.Contains(scraped.Body.String(), want) {
		t.Errorf("the metrics lack %s", want)
	}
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
	w.task("for_each: [1, 2], query: {shop: '{each}'}, deletes: all, concurrency: 2")
	w.hasInTurn("1A 9A", "2A")
	w.run()
	w.answers(func(r *http.Request) string { return `{"data": [{"id": ` + r.FormValue("shop") + `, "v": "A"}]}` })
	w.run().did("unchanged=4 deleted=1").published(4)
}

func TestAConfirmingReadOfASharedTableIsLoadedWhole(t *testing.T) {
	w := newWorld(t)
	w.pipeline("tasks:\n  t: {" + paged + ", deletes: all}\n  other: {table: t}")
	w.hasInTurn("1A 2A 9A", "1A 2A", "", "1A 2A", "")
	w.run("other")
	w.run("t").did("unchanged=4 deleted=1").published(2)
}

func TestGuarantee2_ARepeatIsLoadedIfItMayBeNewerThanAPageThatDiffers(t *testing.T) {
	for concurrency := 2; concurrency <= 4; concurrency++ {
		t.Run(fmt.Sprint("concurrency ", concurrency), func(t *testing.T) {
			w := newWorld(t)
			w.task(fmt.Sprint("paging: {page: page, size: {limit: 2}, total: total}, deletes: all, retry: {attempts: 20, delay: 10ms}, concurrency: ", concurrency))
			w.has(ids(0, 16)...)
			w.run()

			// The second read's page 4 is refused until its key 7 has shown, changed, on the last page in flight.
			last, shown := fmt.Sprint(concurrency+3), false
			changed, asked := slices.Replace(ids(1, 16), 2*(concurrency+2), 2*(concurrency+2)+1, `{"id": 7, "v": "B"}`), map[string]int{}
			w.answers(func(r *http.Request) string {
				n := r.FormValue("page")
				switch asked[n]++; {
				case asked[n] == 1:
					return page(r, ids(1, 16))
				case n == "4" && !shown:
					shown = asked[last] == 2
					return "503"
				default:
					return page(r, changed)
				}
			})
			w.run().succeeds().published(8 + 5)
			w.expect("select payload from t where id = 7", `{"id": 7}`)
		})
	}
}

func TestAConfirmingReadTriesARejectedRecordAgain(t *testing.T) {
	w := newWorld(t)
	w.sql("create table t (id int primary key, boss int references t, is_delete int default 0); insert into t values (9)")
	w.task(paged + ", deletes: all")
	w.answers(func(r *http.Request) string {
		if r.FormValue("page") == "2" {
			w.await("select from sluice.rejects")
		}
		return page(r, []string{`{"id": 1, "boss": 3}`, `{"id": 2}`, `{"id": 3}`})
	})
	w.run().did("inserted=3 unchanged=2 rejected=1 deleted=1")
}

func TestRepeatedPagesCountForChecks(t *testing.T) {
	w := newWorld(t)
	w.task("paging: {page: page, size: {limit: 2}, total: total}, deletes: all, checks: [{source_total: 0%}, {volume: {change: 50%}}]")
	w.has(ids(1, 4)...)
	w.run().succeeds()
	w.has(ids(1, 3)...)
	w.run().did("unchanged=6 deleted=1").published(2)
}

func TestRepeatedPagesAreCommittedOnceOneDiffers(t *testing.T) {
	w := lackingNine(t)
	answer := inTurn("1A 2A", "3A 4A", "", "1A 2A", "3B 4A", "")
	w.answers(func(r *http.Request) string {
		if len(w.requests) == 6 {
			w.await("select from sluice.receipts where attempt = 2 and page = 0")
		}
		return answer(r)
	})
	w.run().did("updated=1 unchanged=7 deleted=1").published(3)
}

func TestAKeyOfARepeatedPageCanBeADuplicate(t *testing.T) {
	w := lackingNine(t)
	w.task(paged + ", deletes: all, checks: [{duplicates: {max: 0%}}]")
	w.hasInTurn("1A 2A", "3A 4A", "", "1A 2A", "2A 3A", "4A", "")
	w.run().is(store.StatusHeld).says("duplicates").published(4)
}

func TestGuarantee1_ATableLostBetweenTwoReadsIsFilledByThatRun(t *testing.T) {
	for name, loss := range map[string]string{
		"emptied": "truncate t",
		"dropped": "drop table t",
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
