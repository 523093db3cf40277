package files

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

const plainLogs = `files: "**/*.log*"`

func numberedLines(first, last int) string {
	var text strings.Builder
	for n := first; n <= last; n++ {
		fmt.Fprintf(&text, "2025-06-01 12:00:00 event %d\n", n)
	}
	return text.String()
}

func TestALogIsReadOnceThroughAnyRotation(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		f := folderAt(r, t.TempDir(), plainLogs)
		var written, published, rotated []string
		var unfinished string
		write := func(lines ...string) {
			f.append("a.log", unfinished+strings.Join(lines, "\n")+"\n")
			written, unfinished = append(written, lines...), ""
		}
		unique := func() string { return fmt.Sprint("event ", len(written)) }
		rotate := func(move func(name string)) func(*rapid.T) {
			return func(*rapid.T) {
				write(unique())
				rotated = append(rotated, fmt.Sprint("a.log.", len(written)))
				move(rotated[len(rotated)-1])
				write("banner", unique())
			}
		}
		run := func(*rapid.T) { published = append(published, f.run().quietly().records...) }
		write("banner", unique())
		r.Repeat(map[string]func(*rapid.T){
			"run":   run,
			"write": func(*rapid.T) { write(unique()) },
			"repeat": func(r *rapid.T) {
				write(slices.Repeat([]string{"the same"}, rapid.IntRange(1, 600).Draw(r, "times"))...)
			},
			"rename":   rotate(func(name string) { f.rename("a.log", name) }),
			"truncate": rotate(func(name string) { f.write(name, f.live()); f.write("a.log", "") }),
			"zip":      rotate(func(name string) { f.write(name+".gz", zipped(f.live())); f.remove("a.log") }),
			"usb stick": func(r *rapid.T) {
				f.write(fmt.Sprintf("usb/%d.log", rapid.IntRange(0, 2).Draw(r, "name")), f.live())
			},
			"half a line": func(*rapid.T) {
				write(unique())
				f.append("a.log", "half a")
				written, unfinished = append(written, "half a line"), " line\n"
			},
		})
		write(unique())
		run(r)
		want := slices.Sorted(slices.Values(asRecords(written)))
		if slices.Sort(published); !slices.Equal(published, want) || !slices.Equal(slices.Sorted(maps.Values(f.rows)), want) {
			r.Fatalf("%d lines were written, %d published, and they made %d rows", len(written), len(published), len(f.rows))
		}
	})
}

func TestALargeLogIsKnownFromAFewWindows(t *testing.T) {
	f := newFolder(t, plainLogs)
	f.write("a.log", numberedLines(1, 200_000))
	f.run().quietly()
	f.append("a.log", "more\n")
	f.write("old.log", numberedLines(1, 150_000))
	f.run().lines("more")
	f.write("a.log.1.gz", zipped(f.live()+"last"))
	f.write("a.log", numberedLines(1, 1)+"another\n")
	if r := f.run(); len(r.records) != 3 || !slices.Contains(r.indexes, 200_001) {
		t.Errorf("got %q at %v", r.records, r.indexes)
	}
	f.hasRows(200_004)
	if r := f.run(); r.segments != 0 {
		t.Errorf("%d unchanged files were read", r.segments)
	}
}

func TestAShorterLogThatBeginsAlikeIsAnother(t *testing.T) {
	f := newFolder(t, plainLogs)
	f.write("a.log", "start\nevent 1\nevent 2\n")
	f.run()
	f.write("a.log", "start\nevent 9\n")
	f.run().lines("start", "event 9")
	f.hasRows(5)
}

func TestLostMemosRepeatNoRowAndOverwriteNone(t *testing.T) {
	f := newFolder(t, plainLogs)
	f.write("a.log", "start\none\n")
	f.run()
	f.forget()
	f.run().lines("start", "one")
	f.hasRows(2)
	f.forget()
	f.write("a.log", "start\ntwo\n")
	f.run()
	f.hasRows(3)
}

func TestALogThatIsLongGoneIsForgotten(t *testing.T) {
	f := newFolder(t, plainLogs)
	f.write("a.log", "one\n")
	f.run()
	f.remove("a.log")
	f.run().says("no file matches")
	f.write("b.log", "one\n")
	f.run().gives()
	f.remove("b.log")
	f.run()
	f.facts.Segments[0].Now = time.Now().Add(logMemory + time.Hour)
	if f.run(); len(f.facts.Memos)+len(f.facts.Reached) > 0 {
		t.Errorf("still remembered: %s %s", f.facts.Memos, f.facts.Reached)
	}
}

func TestALogThatIsReplacedUnderAReadLosesNothing(t *testing.T) {
	for _, when := range []string{"after the plan", "after a page"} {
		f := newFolder(t, plainLogs)
		f.write("a.log", numberedLines(1, 9000))
		rotate := func() {
			f.planned, f.published = func() {}, func() {}
			f.write("a.log.1", f.live())
			f.write("a.log", numberedLines(10_001, 19_000))
		}
		if f.published = rotate; when == "after the plan" {
			f.planned = rotate
		}
		f.run().says("a.log changed while it was read")
		f.run().quietly()
		f.hasRows(18_000)
	}
}

func TestALastLineWaitsForItsEnd(t *testing.T) {
	f := newFolder(t, plainLogs)
	f.write("a.log", "on")
	f.run().quietly().gives()
	f.append("a.log", "e\r\ntwo")
	f.run().quietly().lines("one")
	f.backdate("a.log", 2*time.Hour)
	f.run().gives().says("the last line of a.log has no line break")

	f.task(plainLogs + ", settle: 1h")
	f.run().lines("one", "two")
	f.run().gives()
	f.append("a.log", "\nthree\n")
	f.run().lines("two", "three")
	f.hasRows(3)
}

func TestALineThatDoesNotMatchIsRejectedWithItsNumber(t *testing.T) {
	f := newFolder(t, plainLogs+`, pattern: '^(?P<n>\d+)(?: (?P<text>.*))?$'`)
	f.write("a.log", "1 \"one\"\n\nnoise\n")
	f.run().gives(`{"n":"1","text":"\"one\""}`, "a.log:3: the line does not match pattern")
	f.append("a.log", strings.Repeat("1", maxRecord+1)+"\n2\n")
	f.run().gives("a.log:4: the line is longer than the limit of 16 MiB", `{"n":"2"}`)
}

func TestContinuationLinesJoinTheirRecordWheneverTheyCome(t *testing.T) {
	const keys = plainLogs + `, pattern: '^(?P<level>[A-Z]+) (?P<text>.*)', multiline: `
	f := newFolder(t, keys+"true")
	f.write("a.log", "  stray\nERROR boom\n  at a\n")
	f.run().gives("a.log:1: the line does not match pattern", `{"level":"ERROR","text":"boom\n  at a"}`)
	f.append("a.log", "\nCaused by b\nINFO fine\n")
	f.run().gives(`{"level":"ERROR","text":"boom\n  at a\n\nCaused by b"}`, `{"level":"INFO","text":"fine"}`)
	f.append("a.log", "INFO next\n")
	if r := f.run().gives(`{"level":"INFO","text":"next"}`); r.indexes[0] != 3 {
		t.Errorf("the fourth record has the index %d", r.indexes[0])
	}
	f.hasRows(4)

	f = newFolder(t, keys+`'^\s'`)
	f.write("a.log", "ERROR boom\n  at a\nnoise\n  more\n")
	f.run().gives(`{"level":"ERROR","text":"boom\n  at a"}`, "a.log:3: the line does not match pattern")
}

func TestALogsEncoding(t *testing.T) {
	gbk, _ := simplifiedchinese.GBK.NewEncoder().String("卡货\n")
	f := newFolder(t, plainLogs)
	f.write("a.log", gbk)
	f.run().says("a.log:1 is not UTF-8").says("encoding: gbk")
	f.task(plainLogs + ", encoding: gbk")
	f.run().quietly().lines("卡货")
	f.hasRows(1)

	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("上\r\n卡货\r\n")
	f = newFolder(t, plainLogs)
	f.write("a.log", wide[:11])
	f.run().lines("上")
	f.write("a.log", wide)
	f.run().lines("卡货")
	f.write("b.log", byteOrderMark+"marked\n")
	f.run().lines("marked")
}

func TestALogsLinesMayEndInAnyWay(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r", "\r\r\n"} {
		f := newFolder(t, plainLogs)
		var got []string
		for _, b := range []byte("one" + end + end + "two" + end + "three" + end) {
			f.append("a.log", string(b))
			got = append(got, f.run().quietly().records...)
		}
		(&result{f: f, records: got}).lines("one", "two", "three")

		f.append("a.log", strings.ReplaceAll(numberedLines(1, 50_000), "\n", end))
		f.run().quietly()
		f.write("a.log.1.gz", zipped(f.live()+"last"+end))
		f.run().lines("last")
		f.hasRows(50_004)
	}

	f := newFolder(t, plainLogs)
	f.write("a.log", "start\n50%\r100%\n")
	f.run().lines("start", "50%\r100%")
}

func TestTheHoleThatTruncationLeavesIsNoLine(t *testing.T) {
	f := newFolder(t, plainLogs)
	f.write("a.log", "")
	f.must(os.Truncate(f.path("a.log"), 300_000))
	f.append("a.log", "one\n")
	f.run().lines("one")
	f.append("a.log", "two\n")
	f.run().lines("two")
}

func TestAnArchiveIsReadOnlyWhenWhole(t *testing.T) {
	f := newFolder(t, plainLogs)
	f.write("a.log.gz", zipped(numberedLines(1, 500))[:300])
	f.run().gives().says("a.log.gz is still being written")
	f.backdate("a.log.gz", 2*time.Hour)
	f.write("b.log.xz", "\xfd7zXZ\x00")
	f.write("c.log", "one\n")
	f.run().lines("one").says("read a.log.gz: it is cut off").says("read b.log.xz: it is compressed, but not with gzip")
}
