package system

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

// A loader guesses from a run's earlier batches how to write its next. Whatever
// the keys look like and wherever the surprise comes, the result is the same.
func TestAWrongGuessAboutABatchChangesNothing(t *testing.T) {
	const records, pageSize = 120, 10
	for name, c := range map[string]struct {
		key string
		id  func(n int) string
	}{
		"close":     {"id", strconv.Itoa},
		"scattered": {"id", func(n int) string { return strconv.Itoa(n%pageSize*1000 + n/pageSize) }},
		"negative":  {"id", func(n int) string { return strconv.Itoa(n - 55) }},
		"decimal":   {"id", func(n int) string { return fmt.Sprint(n, ".50") }},
		"text":      {"id", func(n int) string { return strconv.Quote(fmt.Sprint("k", n)) }},
		"composite": {"[shop, id]", strconv.Itoa},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			record := func(n int, v string) string {
				return fmt.Sprintf(`{"id": %s, "shop": %d, "n": %d, "v": %q}`, c.id(n), n%2, n, v)
			}
			var source []string
			for n := range records {
				source = append(source, record(n, "A"))
			}
			w.answers(func(r *http.Request) string {
				n, _ := strconv.Atoi(r.FormValue("page"))
				return `{"data": [` + strings.Join(source[min(len(source), (n-1)*pageSize):min(len(source), n*pageSize)], ",") + `]}`
			})
			w.task("paging: {page: page, size: {limit: 10}}, deletes: all, key: " + c.key)
			w.run().did("inserted=120")
			w.run().did("unchanged=120")

			w.sql("delete from t where n = 45; update t set is_delete = 1 where n = 56")
			source[67] = record(67, "B")
			source = slices.Insert(source, 95, record(records, "C"))
			w.run().did("inserted=2 updated=2 unchanged=117")
			w.expect("select n, v from t where v <> 'A' or is_delete = 1 order by n", "67|B", "120|C")

			gone := source[78]
			source = slices.Delete(source, 78, 79)
			w.run().did("unchanged=240 deleted=1")
			source = slices.Insert(source, 78, gone)
			w.run().did("updated=1 unchanged=120")
			w.expect("select count(*) from t where is_delete = 0", "121")

			// The ledger has never heard of the one row, and the other stands in for it in a count.
			w.sql("update t set id = '999999' where n = 3")
			w.run().did("inserted=1 unchanged=241 deleted=1")
			w.sql("truncate t")
			w.replayAll().succeeds()
			w.expect("select count(*), count(*) filter (where v = 'B') from t where is_delete = 0", "121|1")
		})
	}
}

// Batches that share their statements read all their rows before they write any. A record that
// changes and changes back between two of them must still end as it was last seen.
func TestAKeyInTwoBatchesOfATransactionEndsAsLastSeen(t *testing.T) {
	const pages, steady = 120, 80
	for name, respelt := range map[string]string{"spelt alike": "%d.5", "spelt another way": "%d.50"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			var wavering atomic.Bool
			w.answers(func(r *http.Request) string {
				switch n, _ := strconv.Atoi(r.FormValue("page")); {
				case n > pages:
					return `{"data": []}`
				case n > steady && n < pages && wavering.Load(): // each page has its own record as it was, and the next page's changed
					return fmt.Sprintf(`{"data": [{"id": %d.5, "v": "A"}, {"id": `+respelt+`, "v": "B"}]}`, n, n+1)
				default:
					return fmt.Sprintf(`{"data": [{"id": %d.5, "v": "A"}]}`, n)
				}
			})
			w.task("paging: {page: page}")
			w.run().did(fmt.Sprint("inserted=", pages))
			wavering.Store(true)
			w.run().succeeds()
			w.expect("select v, count(*) from t group by v", fmt.Sprint("A|", pages))
		})
	}
}
