package system

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/store"
)

// TestEveryFormTellsEveryDay plays random days of two sites that share a table.
// A site runs any number of times a day, and now and then its rows are replayed or lost.
func TestEveryFormTellsEveryDay(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			const days = 8
			w, random := newWorld(t), rand.New(rand.NewPCG(seed, 8))
			key := []string{"id", "[site, id]"}[seed%2]
			w.pipeline(fmt.Sprintf("tasks:\n  a: {path: /a, table: t, key: %s, scope: {site: a}, %s}\n  b: {path: /b, table: t, key: %[1]s, scope: {site: b}, deletes: all}", key, daily))
			// A site's rows are as valued takes them. The first of each stays, or the guard would hold.
			sites := map[string][]byte{"a": []byte("aaaaaa      "), "b": []byte("      aaaaaa")}
			first := map[string]int{"a": 0, "b": 6}
			sync := func(day int, site string) {
				for range random.IntN(4) {
					sites[site][first[site]+1+random.IntN(5)] = "ab  c"[random.IntN(5)]
				}
				records := valued(string(sites[site]))
				w.answers(func(r *http.Request) string { return page(r, records) })
				w.on(day, site).succeeds()
			}
			var want []string
			for day := 1; day <= days; day++ {
				lost := day > 1 && random.IntN(6) == 0
				if lost {
					w.sql("truncate t")
				}
				if day == 1 || lost {
					sync(day, "a")
					sync(day, "b")
				}
				for i := range 1 + random.IntN(3) {
					site := []string{"a", "b"}[random.IntN(2)]
					if sync(day, site); i == 2 {
						w.runWith(store.Options{Replay: true}, site).succeeds()
					}
				}
				var rows []string
				for i, v := range string(sites["a"][:6]) + string(sites["b"][6:]) {
					if v != ' ' {
						rows = append(rows, fmt.Sprintf("%d%c", i+1, v))
					}
				}
				want = append(want, strings.Join(rows, " "))
			}

			for _, rows := range []string{
				"select * from t_chain where start_dt <= day and end_dt > day",
				"select * from t_full where ds = day",
				"select * from (select distinct on (id) * from t_incremental where ds <= day order by id, ds desc) last where is_delete = 0",
			} {
				w.expect(fmt.Sprintf(`select (select string_agg(id || v, ' ' order by id) from (%s) r)
					from generate_series(0, %d) n, lateral (select date '2025-01-01' + n as day) d order by n`, rows, days-1), want...)
			}
			w.expect("select ds, id from t_incremental group by 1, 2 having count(*) > 1")
			// No version is empty, or is followed at once by its equal.
			w.expect("select a.id from t_chain a join t_chain b using (id) where a.start_dt >= a.end_dt or (a.end_dt, a.v) = (b.start_dt, b.v)")
		})
	}
}
