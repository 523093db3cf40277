package system

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice/sluice/internal/store"
)

const state = "select id, v, is_delete from t order by id"

func TestGuarantee7_ReplayRebuildsATableWithItsDeletes(t *testing.T) {
	for _, empty := range []string{"truncate t", "drop table t"} {
		t.Run(empty, func(t *testing.T) {
			w := newWorld(t)
			w.task("deletes: all")
			w.has(`{"id": 1, "v": "A"}`, `{"id": 2, "v": "A"}`, `{"id": 3, "v": "A"}`)
			w.run()
			w.has(`{"id": 1, "v": "B"}`, `{"id": 2, "v": "B"}`)
			w.run()
			w.has(`{"id": 2, "v": "B"}`, `{"id": 3, "v": "A"}`)
			w.run()
			w.sql(empty)
			w.answers(nil)
			w.replayAll().succeeds()
			w.expect(state, "1|B|1", "2|B|0", "3|A|0")
		})
	}
}

func TestRebuildingFromSomePagesWarnsOfRowsLoadedAsDeleted(t *testing.T) {
	w := newWorld(t)
	w.task("deletes: all")
	w.has(`{"id": 1, "v": "A"}`)
	first := store.Options{Replay: true, Run: w.run().ID}
	w.run()
	if warnings := w.runWith(first).succeeds().Warnings; len(warnings) > 0 {
		t.Errorf("with no row missing, it warned: %q", warnings)
	}
	w.sql("drop table t")
	w.runWith(first).did("inserted=1").says("loaded as deleted").says("--all")
	w.expect(state, "1|A|1")
	w.replayAll().succeeds()
	w.expect(state, "1|A|0")
}

func TestMendingTheLastRunsRejectsByAReplayGivesNoWarning(t *testing.T) {
	w := newWorld(t)
	w.task("deletes: all, columns: {v: {required: true}}")
	w.has(`{"id": 1, "v": "A"}`, `{"id": 2}`)
	last := store.Options{Replay: true, Run: w.run().did("inserted=1 rejected=1").ID}
	w.task("deletes: all")
	if warnings := w.runWith(last).did("inserted=1 unchanged=1").Warnings; len(warnings) > 0 {
		t.Errorf("it warned: %q", warnings)
	}
}

func TestGuarantee7_ARowWhoseLaterSightingWasRejectedIsRebuiltLive(t *testing.T) {
	w := newWorld(t)
	w.task("deletes: all, columns: {v: {required: true}}")
	w.has(`{"id": 1, "v": "A"}`)
	w.run()
	w.has(`{"id": 1}`)
	w.run().did("rejected=1")
	w.sql("drop table t")
	w.replayAll().succeeds()
	w.expect(state, "1|A|0")
}

func TestGuarantee7_ReplayRevivesNothingThatWasNeverLoaded(t *testing.T) {
	w := newWorld(t)
	w.task("deletes: all")
	w.has(`{"id": 1, "v": "A"}`)
	w.run()
	mend := w.breakTable("t")
	w.has(`{"id": 1, "v": "B"}`, `{"id": 2, "v": "A"}`)
	failed := w.run().is(store.StatusFailed)
	mend()
	w.has(`{"id": 1, "v": "A"}`)
	w.run().did("unchanged=1")
	w.runWith(store.Options{Replay: true, Run: failed.ID}).did("inserted=1 skipped=1")
	w.expect(state, "1|A|0", "2|A|1")
}

func TestGuarantee7_ReplayRespectsATableThatHasLostItsLedger(t *testing.T) {
	for _, metadata := range []string{"[content_hash, fetched_at]", "[content_hash]"} {
		t.Run(metadata, func(t *testing.T) {
			w := newWorld(t)
			w.task("deletes: all, metadata: " + metadata)
			w.has(`{"id": 1, "v": "old"}`, `{"id": 2, "v": "x"}`, `{"id": 3, "v": "x"}`)
			first := w.run()
			w.has(`{"id": 1, "v": "new"}`, `{"id": 3, "v": "x"}`)
			w.run()
			w.sql("create table copy (like t including all); insert into copy select * from t; drop table t; alter table copy rename to t")
			for range 2 {
				w.runWith(store.Options{Replay: true, Run: first.ID}).succeeds()
				w.expect(state, "1|new|0", "2|x|1", "3|x|0")
			}
			w.has(`{"id": 2, "v": "x"}`, `{"id": 3, "v": "x"}`)
			w.run().did("updated=1 unchanged=1 deleted=1")
		})
	}
}

func TestGuarantee7_AWindowedSweepIsRebuiltInsideItsRange(t *testing.T) {
	w := newWorld(t)
	w.task(windowed(7, "3d") + ", deletes: {within: at}")
	w.hasDated(dated(1, 6), dated(2, 1), dated(3, 1))
	w.run()
	w.hasDated(dated(3, 1))
	w.run().succeeds()
	w.sql("drop table t")
	w.replayAll().succeeds()
	w.live("1 3")
}

func TestReplayingAnOldWindowFillsANewColumn(t *testing.T) {
	w := newWorld(t)
	w.task(windowed(4, "9d") + ", hash: {ignore: [seen]}")
	record := func(id int, seen string) string {
		return dated(id, id)[:1] + `"cents": 150, "seen": "` + seen + `", ` + dated(id, id)[1:]
	}
	w.hasDated(record(1, "first"), record(2, "first"))
	first := w.run()
	w.hasDated(record(1, "second"), record(2, "second"))
	w.run().did("unchanged=2")

	w.task(windowed(4, "9d") + ", hash: {ignore: [seen]}, columns: {yuan: {from: [cents], divide: 100}}")
	w.runWith(store.Options{Replay: true, Run: first.ID, From: daysAgo(2), To: daysAgo(1)}).did("updated=1")
	w.expect("select id, yuan, seen from t order by id", "1|NULL|first", "2|1.5|first")
	w.replayAll().succeeds()
	w.expect("select id, yuan, seen from t order by id", "1|1.5|first", "2|1.5|first")
}

func TestReplaySaysWhatIsNoLongerKeptAndThePayloadMakesUpForIt(t *testing.T) {
	w := newWorld(t)
	const keys = `for_each: [7], params: {shop: "{each}"}, deletes: all, key: [shop, id], columns: {shop: {value: "{each}"}, asked: {value: "shop {each}"}`
	w.task(keys + "}")
	w.has(ids(1, 1200)...)
	w.run()
	w.has(ids(2, 1200)...)
	w.run()

	conn, err := nats.Connect(w.nats.URL)
	w.must(err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	w.must(err)
	raw, err := js.Stream(t.Context(), "SLUICE_RAW")
	w.must(err)
	w.must(raw.Purge(t.Context()))

	w.task(keys + ", half: {from: [id], divide: 2}}")
	w.replayAll().did("").says("2 pages, from ").says("no longer kept")
	w.runWith(store.Options{Replay: true, FromPayload: true}).did("updated=1200")
	w.expect("select id, half, asked, is_delete from t where id < 3 order by id", "1|0.5|shop 7|1", "2|1|shop 7|0")
	w.runWith(store.Options{Replay: true, FromPayload: true}).did("unchanged=1200")
}

func TestGuarantee7_ReplayPutsNoEarlierRepeatOverALaterOne(t *testing.T) {
	const repeats, paging = 10, "paging: {page: page}"
	var records []string
	for id := range repeats {
		for other := range 8 { // so that the loader has fallen into its habit
			records = append(records, fmt.Sprintf(`{"id": %d, "sku": "a"}`, 10*id+other))
		}
		records = append(records, fmt.Sprintf(`{"id": %d, "v": "old", "sku": "a"}`, 10*id+9), fmt.Sprintf(`{"id": %d, "v": "new"}`, 10*id+9))
	}
	for name, runs := range map[string]int{"after a first load": 1, "after a re-sync": 2} { // which take different short cuts
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.has(records...)
			w.task(paging)
			for range runs {
				w.run().succeeds()
			}
			w.task(paging + ", columns: {sku: {required: true}}")
			w.replayAll()
			w.expect("select v, count(*) from t where v is not null group by v", fmt.Sprint("new|", repeats))
		})
	}
}
