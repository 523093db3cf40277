package system

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice/sluice/internal/shape"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/proto/sluicev1"
)

var histories = flag.Int("histories", 8, "how many seeded histories the model test plays")

// The kinds of table that take their own way through the loader. The value "bad" breaks a constraint.
var modelTables = []string{
	`create table t (id bigint primary key, v text check (v <> 'bad'), payload jsonb, content_hash text, fetched_at timestamptz, is_delete int)`,
	`create table t (id int primary key, v text check (v <> 'bad'), is_delete boolean)`,
	`create table t (id bigint, v text check (v <> 'bad'), content_hash text, fetched_at timestamptz, is_delete int, primary key (id, content_hash))`,
	`create table t (id text, v text check (v <> 'bad'), payload json, fetched_at timestamp, is_delete smallint) partition by hash (id);
	 create table t0 partition of t for values with (modulus 2, remainder 0); create table t1 partition of t for values with (modulus 2, remainder 1)`,
}

// record is a record of the model's source. Its lines are exploded.
type record struct {
	id    int
	v     string
	lines int
}

func (r record) String() string {
	return fmt.Sprintf(`{"id": %d, "v": %q, "lines": [%s]}`, r.id, r.v, strings.TrimSuffix(strings.Repeat(`{"w": "`+r.v+`"},`, r.lines), ","))
}

// history is a source that changes at random, and all that Sluice has been told
// of it. What the table must hold follows from that set alone, in any order.
type history struct {
	*world
	random *rand.Rand
	ddl    string
	source []record
	// sightings are in the order served, so an index is a version.
	sightings []record
	// runs holds the range of sightings that each run was served.
	runs      map[int64][2]int
	committed map[int]bool
	// swept is the first sighting of the last run that swept.
	swept int
}

func TestGuarantee2_AnyHistoryInAnyOrderGivesTheModel(t *testing.T) {
	for seed := range *histories {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := &history{world: bareWorld(t), random: rand.New(rand.NewPCG(uint64(seed), 1)), ddl: modelTables[seed%len(modelTables)],
				runs: map[int64][2]int{}, committed: map[int]bool{}}
			h.deliverBadly(uint64(seed))
			for range 3 {
				h.addLoader()
			}
			h.sql(h.ddl)
			h.task("paging: {page: page, size: {limit: 3}}, deletes: {all: true, max: 100%}, explode: lines")
			for range 12 {
				h.change()
			}
			h.sync(3, true)
			steps := []func(){h.changeAndSync, h.changeAndSync, h.changeAndSync, h.syncIntoBrokenTable, h.replayOne, h.replayOne, h.rebuild}
			for range 16 {
				steps[h.random.IntN(len(steps))]()
				h.check()
			}
			h.source = slices.DeleteFunc(h.source, func(r record) bool { return r.v == "bad" })
			h.sync(3, false)
			h.check()
			h.checkAgainstSource()
		})
	}
}

// change inserts, edits, deletes or brings back a record. There are so few values that they often return.
func (h *history) change() {
	changed := record{h.random.IntN(14), []string{"A", "A", "A", "B", "B", "C", "bad"}[h.random.IntN(7)], h.random.IntN(3)}
	switch i := slices.IndexFunc(h.source, func(r record) bool { return r.id == changed.id }); {
	case i < 0:
		h.source = append(h.source, changed)
	case h.random.IntN(3) == 0:
		h.source = slices.Delete(h.source, i, i+1)
	case h.random.IntN(2) == 0:
		h.source[i] = changed
	default: // as in a list sorted by time of change, so that one read can see it twice
		h.source = append(slices.Delete(h.source, i, i+1), changed)
	}
}

func (h *history) read(pageSize int, changing bool) (run result, first int) {
	first = len(h.sightings)
	h.answers(func(r *http.Request) string {
		n, _ := strconv.Atoi(r.FormValue("page"))
		for changing && n > 1 && n < 8 && h.random.IntN(3) > 0 {
			h.change()
		}
		var records []string
		for _, r := range h.source[min(len(h.source), (n-1)*pageSize):min(len(h.source), n*pageSize)] {
			h.sightings, records = append(h.sightings, r), append(records, r.String())
		}
		return `{"data": [` + strings.Join(records, ",") + `]}`
	})
	run = h.run()
	h.answers(nil) // and so wait for a request that a failed run has left behind
	h.runs[run.ID] = [2]int{first, len(h.sightings)}
	return run, first
}

func (h *history) sync(pageSize int, changing bool) {
	run, first := h.read(pageSize, changing)
	if got, want := run.succeeds().Counts.Fetched, int64(len(h.sightings)-first); got != want {
		h.Fatalf("%d records were served, but the receipts add up to %d", want, got)
	}
	h.commit(run.ID)
	h.swept = first
}

func (h *history) commit(run int64) {
	for i := h.runs[run][0]; i < h.runs[run][1]; i++ {
		h.committed[i] = true
	}
}

func (h *history) changeAndSync() {
	for range h.random.IntN(6) {
		h.change()
	}
	h.sync(3, true)
}

// syncIntoBrokenTable leaves one page kept but not committed.
func (h *history) syncIntoBrokenTable() {
	h.change()
	h.source = append(h.source, record{100 + len(h.runs), "A", 1})
	defer h.breakTable("t")()
	run, _ := h.read(1000, false)
	run.is(store.StatusFailed)
	h.source = h.source[:len(h.source)-h.random.IntN(2)]
}

func (h *history) replayOne() {
	runs := slices.Sorted(maps.Keys(h.runs))
	run := runs[h.random.IntN(len(runs))]
	h.runWith(store.Options{Replay: true, Run: run}).succeeds()
	h.commit(run)
}

func (h *history) rebuild() {
	h.sql([]string{"truncate t, t__lines", "delete from t", "drop table t, t__lines; " + h.ddl}[h.random.IntN(3)])
	h.replayAll().succeeds()
	for run := range h.runs {
		h.commit(run)
	}
}

func (h *history) current() string {
	order := ""
	if strings.Contains(h.ddl, "fetched_at") {
		order = ", fetched_at desc"
	}
	return "(select distinct on (id) id::int, v, is_delete::int from t order by id" + order + ") t"
}

func (h *history) check() {
	h.Helper()
	content, seen := map[int]record{}, map[int]int{}
	for i, r := range h.sightings {
		if h.committed[i] {
			if seen[r.id] = i; r.v != "bad" {
				content[r.id] = r
			}
		}
	}
	var rows, lines []string
	for _, id := range slices.Sorted(maps.Keys(content)) {
		r, deleted := content[id], 0
		if seen[id] < h.swept {
			deleted = 1
		}
		rows = append(rows, fmt.Sprintf("%d|%s|%d", id, r.v, deleted))
		for position := range r.lines * (1 - deleted) {
			lines = append(lines, fmt.Sprintf("%d|%d|%s", id, position, r.v))
		}
	}
	h.expect("select * from "+h.current()+" order by id", rows...)
	// There is no column w until a record has had a line.
	h.expect("select parent_id::int, position, to_jsonb(l)->>'w' from t__lines l where is_delete = 0 order by 1, 2", lines...)
}

func (h *history) checkAgainstSource() {
	var rows []string
	for _, r := range slices.SortedFunc(slices.Values(h.source), func(a, b record) int { return a.id - b.id }) {
		rows = append(rows, fmt.Sprintf("%d|%s", r.id, r.v))
	}
	h.expect("select id, v from "+h.current()+" where is_delete = 0 order by id", rows...)
}

// deliverBadly stands in for the normalizer. It holds each page back for a
// while, so that pages overtake each other, and sends batches again: some at
// once, and some so late that their run has closed.
func (w *world) deliverBadly(seed uint64) {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 2))
	upTo := func(most time.Duration) time.Duration {
		mu.Lock()
		defer mu.Unlock()
		return time.Duration(random.Int64N(int64(most)))
	}
	w.serve(func(ctx context.Context) error {
		return w.queue.ConsumePages(ctx, 16, func(ctx context.Context, page *sluicev1.Page) error {
			time.Sleep(upTo(40 * time.Millisecond))
			if page.GetMode() == sluicev1.Mode_MODE_REPLAY {
				kept, err := w.queue.Page(ctx, page.GetKept())
				if err != nil {
					return err
				}
				page.Origin, page.Body, page.Received = kept.GetOrigin(), kept.GetBody(), kept.GetReceived()
			}
			return w.queue.PublishBatches(ctx, page, shape.Batches(page))
		})
	})
	conn, err := nats.Connect(w.nats.URL, nats.NoEcho())
	w.must(err)
	w.Cleanup(conn.Close)
	_, err = conn.Subscribe("sluice.rows.>", func(m *nats.Msg) {
		again := &nats.Msg{Subject: m.Subject, Header: m.Header, Data: m.Data}
		again.Header.Del(nats.MsgIdHdr)
		time.AfterFunc(upTo(time.Millisecond+upTo(200*time.Millisecond)), func() { _ = conn.PublishMsg(again) })
	})
	w.must(err)
	w.must(conn.Flush())
}
