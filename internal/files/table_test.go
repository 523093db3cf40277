package files

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/source"
)

const (
	anyTable  = `files: "**", settle: 0`
	snapshots = anyTable + ", deletes: all"
)

func TestAFileIsReadAgainOnlyWhenItsContentChanges(t *testing.T) {
	f := newFolder(t, anyTable)
	f.write("b.csv", "id\n1\n")
	f.backdate("b.csv", time.Hour)
	f.write("a.csv", "id\n2\n")
	f.run().gives(`{"id":"1"}`, `{"id":"2"}`)
	f.backdate("b.csv", time.Minute)
	f.run().gives()

	was, err := os.Stat(f.path("b.csv"))
	f.must(err)
	f.write("draft", "id\n3\n")
	for made := changedAt(f, "b.csv"); changedAt(f, "draft") == made; { // the clock of files is coarse
		f.must(os.Chmod(f.path("draft"), 0o600))
	}
	f.must(os.Chtimes(f.path("draft"), time.Time{}, was.ModTime()))
	f.rename("draft", "b.csv")
	f.run().gives(`{"id":"3"}`)

	f.task(anyTable + ", key: id")
	f.run().gives(`{"id":"3"}`, `{"id":"2"}`)
}

func TestAFileThatGoesBackAfterAFailedReadIsReadAgain(t *testing.T) {
	f := newFolder(t, anyTable)
	f.write("a.csv", "id\n1\n")
	f.run()
	f.write("a.csv", "id\n"+strings.Repeat("2\n", source.PageRecords)+"\xff\n")
	f.run().says("not UTF-8")
	f.write("a.csv", "id\n1\n")
	f.run().gives(`{"id":"1"}`)
}

func changedAt(f *folder, name string) int64 {
	file, err := os.Open(f.path(name))
	f.must(err)
	defer file.Close()
	now, err := statOf(file)
	f.must(err)
	return now.Changed
}

func TestASnapshotIsAllTheFiles(t *testing.T) {
	f := newFolder(t, snapshots)
	f.facts.Sweeps = true
	f.write("a.csv", "id\n1\n")
	f.write("b.csv", "id\n2\n")
	f.run().sweeps(true)
	f.run().gives().sweeps(false)
	f.write("b.csv", "id\n30\n")
	f.run().gives(`{"id":"1"}`, `{"id":"30"}`).sweeps(true)

	f.remove("b.csv")
	f.facts.Sweeps = false
	f.run().gives()
	f.facts.Sweeps = true
	f.run().gives(`{"id":"1"}`).sweeps(true)
	f.remove("a.csv")
	f.run().says("no file matches **").sweeps(false)
}

func TestAFileThatIsNotWholeIsNoSnapshot(t *testing.T) {
	for name, c := range map[string][2]string{
		"empty.csv":  {"", "is empty"},
		"blank.csv":  {"\r\n,\r\n", "has no header"},
		"row.csv":    {"id,a,b\n1,2,3\n2,3", "ends in the middle of a record"},
		"quote.csv":  {"id,a\n1,2\n2,\"thr", "ends in the middle of a record"},
		"line.jsonl": {`{"id":1}` + "\n" + `{"id":`, "ends in the middle of a record"},
		"list.json":  {`[{"id":1},`, "it is cut off"},
		"zip.csv.gz": {zipped("id\n1\n2\n")[:25], "it is cut off"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t, snapshots)
			f.facts.Sweeps = true
			f.write(name, c[0])
			f.run().says(name).says(c[1]).sweeps(false)
		})
	}
}

func TestAFileWaitsUntilItHasSettled(t *testing.T) {
	f := newFolder(t, `files: "*", settle: 1h, deletes: all`)
	f.facts.Sweeps = true
	f.write("a.csv", "id\n1\n")
	f.backdate("a.csv", 2*time.Hour)
	f.write("b.csv", "id\n2\n")
	f.run().gives(`{"id":"1"}`).says("b.csv is still being written").sweeps(false)
	f.backdate("b.csv", 90*time.Minute)
	f.run().gives(`{"id":"1"}`, `{"id":"2"}`).sweeps(true)
}

func TestAFileThatGrowsDuringItsPlanOrItsReadIsLeft(t *testing.T) {
	f := newFolder(t, snapshots)
	f.facts.Sweeps = true
	f.write("a.csv", "id\n"+strings.Repeat("1\n", 3*source.PageRecords))
	found, err := f.source.list()
	f.must(err)
	f.append("a.csv", "2\n")
	if p, err := f.source.plan(context.Background(), found, f.facts); err != nil || len(p.Segments) > 0 || !p.NoSnapshot {
		t.Errorf("planned %+v, %v", p, err)
	}

	f.planned = func() { f.append("a.csv", "3\n") }
	f.run().gives().says("a.csv changed while it was read").sweeps(false)
	f.planned, f.published = func() {}, f.planned
	if r := f.run().sweeps(false); len(r.records) != source.PageRecords {
		t.Errorf("%d records were published", len(r.records))
	}
	f.published = func() {}
	f.run().sweeps(true)
}

func TestWhatIsNotMeantIsNotRead(t *testing.T) {
	f := newFolder(t, `files: ["drop/*", "drop/*.csv", "drop/**/b.csv"], settle: 0`)
	for _, name := range []string{".a.csv", "~$a.csv", "a.csv.part", "folder.csv/a.csv", ".trash/b.csv"} {
		f.write("drop/"+name, "id\n1\n")
	}
	f.must(syscall.Mkfifo(f.path("drop/pipe.csv"), 0o600))
	f.must(os.Symlink("nowhere", f.path("drop/link.csv")))
	f.write("drop/A.CSV", "id\n2\n")
	f.run().quietly().gives(`{"id":"2"}`)

	f.write("drop/book.xlsx", "PK\x03\x04")
	f.write("drop/notes.txt", "hello")
	f.run().says("read drop/book.xlsx: it is a workbook").says("read drop/notes.txt: its extension does not say what it holds. Set format")

	f.task(`files: "dorp/*.csv"`)
	if _, err := f.source.Plan(context.Background(), f.facts); !strings.Contains(fmt.Sprint(err), "dorp: no such file or directory. Check files") {
		t.Errorf("got %v", err)
	}
}

func TestASinksErrorIsNotTheEndOfTheFile(t *testing.T) {
	f := newFolder(t, anyTable)
	f.write("a.csv", "id\n"+strings.Repeat("1\n", source.PageRecords+1))
	segment, err := f.source.Sample(t.Context(), source.Segment{})
	f.must(err)
	outcome, err := f.source.Read(t.Context(), segment, source.Sink{
		Stamp:   func(context.Context) (time.Time, error) { return time.Now(), nil },
		Publish: func(context.Context, source.Page) error { return io.EOF },
	})
	if err == nil || outcome.Reached != nil {
		t.Errorf("got %+v, %v", outcome, err)
	}
}

func TestJSON(t *testing.T) {
	const one, two = `{"id":1}`, `{"id":2.50}`
	deep := `{"a":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "}"
	for _, c := range []struct {
		name, keys, text, says string
		want                   []string
	}{
		{name: "a.jsonl", text: byteOrderMark + one + "\r\n\r\n" + two, want: []string{one, two}},
		{name: "a.ndjson.gz", text: zipped(one + "\n{oops\n7\n" + deep + "\n"), want: []string{one,
			"a.ndjson.gz:2: the line is not JSON", "a.ndjson.gz:3: the line is not a JSON object", "a.ndjson.gz:4: " + nestedTooDeep}},
		{name: "a.json", text: "[\n" + one + ",\n7,\n" + two + "]\n", want: []string{one, "a.json:3: the record is not a JSON object; check records", two}},
		{name: "a.jsonl", text: one + "\r" + two + "\r", want: []string{one, two}},
		{name: "a.jsonl", text: "[\n" + one + ",\n" + two + "\n]", want: []string{one, two}},
		{name: "a.json", text: one + "\n" + two, want: []string{one, two}},
		{name: "a.json", keys: ", records: data.list", text: `{"list":[7],"data":{"x":{"list":1},"list":[` + one + "," + two + `]},"n":2}`, want: []string{one, two}},
		{name: "a.json", keys: ", records: 1.list", text: `[0,{"list":` + one + `}]`, want: []string{one}},
		{name: "a.json", keys: ", records: data", text: `{"data":null}`},
		{name: "a.json", keys: `, records: "data?"`, text: `{}`},
		{name: "a.json", keys: ", records: data", text: `{}`, says: "it has nothing at data. Check records"},
		{name: "a.json", text: "[\n" + one + "\n" + two + "]", says: "read a.json: line 3 is not JSON"},
		{name: "a.json", text: `{"data":"` + strings.Repeat("x", maxRecord+bufferSize) + `"}`, says: "give their path in records"},
		{name: "a.jsonl", text: one + "\n{\"a\":\"\xff\"}\n", says: "line 2 is not UTF-8. Set encoding"},
	} {
		f := newFolder(t, anyTable+c.keys)
		f.write(c.name, c.text)
		if r := f.run().gives(c.want...).says(c.says); c.says == "" {
			r.quietly()
		}
	}
}

func TestPositionIsAFilesNameAndARecordsIndex(t *testing.T) {
	f := newFolder(t, anyTable+", key: position")
	f.write("a.csv", "n\n1\n1\n")
	f.write("b.csv", "n\n1\n")
	f.run()
	f.write("a.csv", "n\n2\n1\n3\n")
	f.run()
	f.hasRows(4)
}
