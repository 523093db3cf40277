package system

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/store"
)

// save puts a file beside the pipeline's.
func (w *world) save(name, text string) {
	w.must(os.WriteFile(filepath.Join(filepath.Dir(w.file), name), []byte(text), 0o600))
}

const (
	deviceLog = `files: "a.log*", pattern: '^(?P<at>\S+ \S+) event (?P<n>\d+)$'`
	dropped   = `files: "*.csv", settle: 0`
)

func events(numbers ...int) (text string) {
	for _, n := range numbers {
		text += fmt.Sprintf("2025-06-01 12:00:00 event %d\n", n)
	}
	return text
}

func TestALogIsFollowedThroughRotationAndReplayed(t *testing.T) {
	w := newWorld(t)
	w.task(deviceLog)
	w.save("a.log", events(1, 1)+events(2)[:14])
	w.run().did("inserted=2")
	w.save("a.log.1", events(1, 1, 2)+"noise\n")
	w.save("a.log", events(3))
	w.run().did("inserted=2 rejected=1")
	w.run().did("")
	w.expect("select reason, encode(content, 'escape') from sluice.rejects", "a.log.1:4: the line does not match pattern|noise")

	const rows = "select n, pg_typeof(n), pg_typeof(at), source_file, record_index from t order by n, source_position"
	const types = "|bigint|timestamp with time zone|"
	want := []string{"1" + types + "a.log|0", "1" + types + "a.log|1", "2" + types + "a.log.1|2", "3" + types + "a.log|0"}
	w.expect(rows, want...)
	w.sql("drop table t")
	w.replayAll().did("inserted=4 rejected=1")
	w.expect(rows, want...)
	w.runWith(store.Options{Replay: true, FromPayload: true}).did("unchanged=4")
}

func TestGuarantee5_APlaceInALogNeverPassesUncommittedLines(t *testing.T) {
	w := newWorld(t)
	w.task(deviceLog)
	w.save("a.log", events(1))
	w.run().did("inserted=1")
	mend := w.breakTable("t")
	w.save("a.log", events(1, 2))
	w.run().is(store.StatusFailed)
	mend()
	w.run().did("inserted=1")

	w.sql("truncate t")
	w.run().did("inserted=2").says("vanished")
	w.run().did("")
	w.runWith(store.Options{Restart: true}).did("unchanged=2")
}

func TestALogLoadsIntoATableOfTheUsers(t *testing.T) {
	w := newWorld(t)
	w.sql("create table t (serial bigint primary key generated always as identity, n int, source_position uuid unique)")
	w.task(deviceLog)
	w.save("a.log", events(1, 1))
	w.run().did("inserted=2")
	w.sql("drop table t; create table t (n int)")
	w.run().is(store.StatusFailed).says("no column source_position")
}

func TestASpreadsheetKeepsItsZerosAndItsColumns(t *testing.T) {
	w := newWorld(t)
	w.task(dropped + ", key: ticket_no")
	w.save("a.csv", "\ufeffRefills, June;;\r\n;;\r\nTicket No;Units;Day\r\n007;5;2025/6/1\r\n\r\n008;;2025/6/2\r\n")
	w.run().did("inserted=2")
	w.save("b.csv", "TICKET_NO,units,DAY\n9,1.5,2025-06-03\n007,6,2025-06-01\n")
	w.run().did("inserted=1 updated=1")
	w.expect("select ticket_no, units, day, source_file, record_index from t order by 1",
		"007|6|2025-06-01|b.csv|1", "008|NULL|2025-06-02|a.csv|1", "9|1.5|2025-06-03|b.csv|0")
}

func TestAnAmbiguousDateIsNeverGuessed(t *testing.T) {
	w := newWorld(t)
	w.task(dropped)
	w.save("a.csv", "id,Paid On\n1,03/04/2025\n")
	w.run().is(store.StatusFailed).says("03/04/2025").says("columns: {paid_on: {format:")
	w.task(dropped + `, columns: {paid_on: {format: "%d/%m/%Y", type: date}}`)
	w.run().did("inserted=1")
	w.expect("select paid_on from t", "2025-04-03")

	w.task(dropped + ", table: u")
	w.save("a.csv", "id,day\n1,2025-04-03\n")
	w.run().did("inserted=1")
	w.save("a.csv", "id,day\n2,03/04/2025\n")
	w.run().did("inserted=1").says("did not fit day")
	w.expect("select reason like '%give the column a `format`%' from sluice.rejects", "t")
	w.expect("select day, pg_typeof(day) from u order by id", "2025-04-03|date", "NULL|date")
}

func TestGuarantee4_OnlyWholeFilesDelete(t *testing.T) {
	w := newWorld(t)
	w.task(dropped + ", deletes: all")
	w.save("a.csv", "id,n\n1,a\n2,b\n3,c\n")
	w.save("b.csv", "id,n\n4,d\n")
	w.run().did("inserted=4")
	w.run().did("")
	w.save("a.csv", "id,n\n1,a\n2")
	w.run().succeeds().says("nothing was marked as deleted, because a.csv ends in the middle of a record")
	w.live("1 2 3 4")
	w.save("a.csv", "id,n\n1,a\n2,b\n")
	w.run().succeeds()
	w.live("1 2 4")
	w.must(os.Remove(filepath.Join(filepath.Dir(w.file), "b.csv")))
	w.run().did("unchanged=2 deleted=1")
	w.run().did("")
}

func TestGuarantee8_BadFilesHoldUpNoOthers(t *testing.T) {
	w := newWorld(t)
	w.task(dropped)
	for _, name := range strings.Fields("a b c d") {
		w.save(name+".csv", "id\n\xff\n")
	}
	w.save("e.csv", "id\n1\n")
	w.run().is(store.StatusFailed).says("read a.csv: line 2 is not UTF-8")
	w.live("1")
	for i, name := range strings.Fields("a b c d") {
		w.save(name+".csv", fmt.Sprintln("id\n", i+2))
	}
	w.run().did("inserted=4")
}

func TestARowWithNoKeyHasNoSayInTypes(t *testing.T) {
	w := newWorld(t)
	w.task(dropped + ", key: Ticket No")
	w.save("a.csv", "Ticket No,Weight,Day\n,kg,(local)\n1,2.5,2025-06-01\n")
	w.run().did("inserted=1 rejected=1")
	w.save("b.csv", "Weight,Day,Ticket No\nkg,(local),\n3,2025-06-02,2\n")
	w.run().did("inserted=1 rejected=1")
	w.expect("select pg_typeof(weight)::text, pg_typeof(day)::text, sum(weight)::text from t group by 1, 2", "numeric|date|5.5")
}

func TestARecordWithAnEmptyKeyHasNoSayInTypes(t *testing.T) {
	w := newWorld(t)
	w.task("")
	w.has(`{"id": "", "weight": "kg"}`, `{"id": 1, "weight": 5}`)
	w.run().did("inserted=1 rejected=1")
	w.expect("select pg_typeof(id)::text, pg_typeof(weight)::text from t", "bigint|bigint")
}
