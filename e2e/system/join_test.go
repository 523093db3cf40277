package system

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// backlogged runs a task of so many pages, and starts the loader only once all their batches wait for it.
func (w *world) backlogged(pages int64) result {
	w.addNormalizer()
	w.workers.Go(func() {
		for ; w.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			if b, err := w.queue.Backlog(w.Context()); err == nil && b.Batches >= pages {
				w.addLoader()
				return
			}
		}
	})
	return w.run()
}

// The records are in pages of two. Each surprise lies well into the run, where its pages share transactions.
func TestPagesThatShareATransactionLoadAsTheyWouldAlone(t *testing.T) {
	const table = `create table t (id bigint primary key, v text check (v <> 'bad'), content_hash text, fetched_at timestamptz, is_delete int)`
	for name, c := range map[string]struct {
		ddl, keys string
		records   map[int]string // by place, from 0
		counts    string
		query     string
		want      string
	}{
		"none": {counts: "inserted=48", query: "select count(distinct xmin::text) < 24 from t", want: "t"},
		"a key on three pages": {
			records: map[int]string{30: `{"id": 99, "v": "A"}`, 32: `{"id": 99, "v": "B"}`, 34: `{"id": 99, "v": "C"}`},
			query:   "select count(*), max(v) from t", want: "46|C",
		},
		"a new field, and a wider one": {
			records: map[int]string{20: `{"id": 21, "n": 1}`, 31: `{"id": 32, "v": "A"}`, 33: `{"id": 34, "n": 1.5}`},
			counts:  "inserted=48", query: "select sum(n), max(v) from t", want: "2.5|A",
		},
		"a refused record": {
			ddl: table, records: map[int]string{32: `{"id": 33, "v": "bad"}`},
			counts: "inserted=47 rejected=1", query: "select key from sluice.rejects", want: "33",
		},
		"a refused record with much still to be sent": {
			ddl: table, records: map[int]string{32: `{"id": 33, "v": "bad"}`, 33: `{"id": 34, "v": "` + strings.Repeat("x", 20<<20) + `"}`},
			counts: "inserted=47 rejected=1", query: "select length(v) from t where id = 34", want: "20971520",
		},
		"lines": {
			keys: ", explode: lines", records: map[int]string{0: `{"id": 1, "lines": [{"n": 1}]}`, 30: `{"id": 31, "lines": [{"n": 2}]}`, 32: `{"id": 33, "lines": [{"n": 3}, {"n": 4}]}`},
			counts: "inserted=48", query: "select count(*), sum(n) from t__lines where is_delete = 0", want: "4|10",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := bareWorld(t)
			w.sql(c.ddl)
			records := ids(1, 48)
			for place, record := range c.records {
				records[place] = record
			}
			w.has(records...)
			w.task(paged + c.keys)
			if run := w.backlogged(24).succeeds(); c.counts != "" {
				run.did(c.counts)
			}
			w.expect(c.query, c.want)
		})
	}
}

// Each page has the two keys of an earlier one, in an order that turns with
// every eight pages. Slow writes make sure that the groups meet.
func TestGroupsThatLockKeysInOppositeOrdersGiveWay(t *testing.T) {
	w := bareWorld(t)
	w.sql(`create table t (id bigint primary key, page int, content_hash text);
		create function dawdle() returns trigger language plpgsql as $$ begin perform pg_sleep(0.01); return new; end $$;
		create trigger dawdle before insert or update on t for each row execute function dawdle()`)
	var records []string
	for page, pair := range strings.Fields("9" + strings.Repeat("  1 2 3 4 5 6 7 8  8 7 6 5 4 3 2 1", 2)) {
		records = append(records, fmt.Sprintf(`{"id": %s0, "page": %d}`, pair, page), fmt.Sprintf(`{"id": %s1, "page": %d}`, pair, page))
	}
	w.has(records...)
	w.task(paged)
	if got := w.backlogged(33).succeeds().Counts; got.Fetched != 66 || got.Inserted != 18 {
		t.Fatalf("%+v", got)
	}
	w.expect("select string_agg(page::text, ' ' order by id) from t", "32 32 31 31 30 30 29 29 28 28 27 27 26 26 25 25 0 0")
}
