package shape

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/proto/sluicev1"
)

// pageOf returns a page whose shape is given in protobuf's text format.
func pageOf(t testing.TB, settings, body string) *sluicev1.Page {
	t.Helper()
	shape := new(sluicev1.Shape)
	if err := prototext.Unmarshal([]byte(settings), shape); err != nil {
		t.Fatal(err)
	}
	return &sluicev1.Page{
		Task:  &sluicev1.Task{Name: "t", Shape: shape},
		Place: &sluicev1.Place{Run: 7, Attempt: 1},
		Origin: &sluicev1.Origin{FetchedAt: 1, Values: map[string]string{
			"each": "70", "from": `"a \"{to}\""`, "to": "null", "start": `"2020"`, "now": `"2025"`,
		}},
		Body: []byte(body),
	}
}

func only(t testing.TB, page *sluicev1.Page) *sluicev1.Batch {
	t.Helper()
	batches := Batches(page)
	if len(batches) != 1 || batches[0].GetError() != "" {
		t.Fatalf("got %d batches, and the error %q", len(batches), batches[0].GetError())
	}
	return batches[0]
}

// label is a field's path, or a declared column's name after @.
func label(f *sluicev1.Field) string {
	if f.GetColumn() != "" {
		return "@" + f.GetColumn()
	}
	return strings.Join(f.GetPath(), "/")
}

// show spells a row's cells. A string is in single quotes, and an Object is left as {…}.
func show(fields []*sluicev1.Field, row *sluicev1.Row) string {
	var cells []string
	for i, v := range cell.All(row) {
		text := string(v.Text)
		switch v.Kind {
		case cell.String:
			text = "'" + text + "'"
		case cell.Object:
			text = "{…}"
		}
		cells = append(cells, label(fields[i])+"="+text)
	}
	return strings.Join(cells, " ")
}

func showAll(fields []*sluicev1.Field, rows []*sluicev1.Row) string {
	var shown []string
	for _, row := range rows {
		shown = append(shown, show(fields, row))
	}
	return strings.Join(shown, " | ")
}

func labels(fields []*sluicev1.Field) string {
	var all []string
	for _, f := range fields {
		all = append(all, label(f))
	}
	return strings.Join(all, " ")
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

type example struct{ name, settings, body, want string }

func checkExamples(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		batch := only(t, pageOf(t, e.settings, e.body))
		same(t, e.name, showAll(batch.GetFields(), batch.GetRows()), e.want)
	}
}

func list(n int, element func(i int) string) string {
	elements := make([]string, n)
	for i := range n {
		elements[i] = element(i)
	}
	return strings.Join(elements, ",")
}

func zeros(n int) string { return "[" + strings.Repeat("0,", n-1) + "0]" }

func TestEveryPageYieldsABatchThatNamesIt(t *testing.T) {
	for _, c := range []struct{ settings, body, wantError string }{
		{`records: "data"`, `{"data":[]}`, ""},
		{`records: "data?"`, `{}`, ""},
		{`records: "data"`, `{"total":4}`, `no "data"`},
		{``, `<html>`, "HTML"},
		{``, `[{"id":3},{"id"`, "cut off"},
		{`columns {name: "a" replace {pattern: "("}}`, `[{}]`, "column a: read replace"},
		{`columns {name: "a" divide: "0"}`, `[{}]`, "cannot divide"},
		{`columns {name: "a" clean: 9}`, `[{}]`, "upgrade"},
		{`columns {name: "a" value: "{"}`, `[{}]`, "read value"},
		{`explodes {path: "x" columns {name: "a" min: "low"}}`, `[{}]`, "explode x: column a"},
	} {
		page := pageOf(t, c.settings, c.body)
		page.Mode = sluicev1.Mode_MODE_REPLAY
		batches := Batches(page)
		got := batches[0].GetError()
		if !strings.Contains(got, c.wantError) || (got == "") != (c.wantError == "") {
			t.Errorf("%s: got the error %q, want %q", c.body, got, c.wantError)
		}
		want := &sluicev1.Batch{Task: page.Task, Place: page.Place, Mode: page.Mode, Origin: page.Origin, Count: 1, Error: got}
		if len(batches) != 1 || !proto.Equal(batches[0], want) {
			t.Errorf("%s: got %v", c.body, batches)
		}
	}
}

func TestALargePageIsSplitTheSameWayEachTime(t *testing.T) {
	for _, c := range []struct {
		settings, filling string
		records           int
		want              []int
	}{
		{``, `0`, 10_000, []int{5000, 5000}},
		{``, `0`, 10_001, []int{5000, 5000, 1}},
		{``, `"` + strings.Repeat("x", 1<<20) + `"`, 5, []int{2, 2, 1}},
		{`explodes {path: "v"}`, zeros(2499), 3, []int{2, 1}},
	} {
		page := pageOf(t, c.settings, "["+list(c.records, func(i int) string { return fmt.Sprintf(`{"id":%d,"v":%s}`, i, c.filling) })+"]")
		batches, again := Batches(page), Batches(page)
		var sizes []int
		position := 0
		for i, batch := range batches {
			same(t, "number and count", [2]int32{batch.GetNumber(), batch.GetCount()}, [2]int32{int32(i), int32(len(c.want))})
			same(t, "equal to a second delivery", proto.Equal(batch, again[i]), true)
			for _, row := range batch.GetRows() {
				id, _, _ := strings.Cut(show(batch.GetFields(), row), " ")
				same(t, "position and id", fmt.Sprint(row.GetPosition(), " ", id), fmt.Sprintf("%d id=%[1]d", position))
				position++
			}
			sizes = append(sizes, len(batch.GetRows()))
		}
		if !slices.Equal(sizes, c.want) {
			t.Errorf("batches have %v rows, want %v", sizes, c.want)
		}
	}
}

func TestABadRecordStopsNoOther(t *testing.T) {
	huge := `{"s":"` + strings.Repeat("x", maxRecord) + `"}`
	long := `{"v":` + zeros(maxElements+1) + `}`
	batch := only(t, pageOf(t, `explodes {path: "v"}`, `[7,null,"a\u0000",[{}],`+huge+`,`+long+`,{"id":1}]`))
	for i, want := range []struct{ text, reason string }{
		{`7`, "is a number"}, {`null`, "is null"}, {`"a\u0000"`, "is a string"}, {`[{}]`, "is a list"},
		{huge[:recordHead], "64 MiB"}, {long, "more than 100000 elements"},
	} {
		row := batch.GetRows()[i]
		if string(row.GetText()) != want.text || !strings.Contains(row.GetReject(), want.reason) || len(row.GetCells()) > 0 {
			t.Errorf("row %d is %.40q, rejected with %q", i, row.GetText(), row.GetReject())
		}
	}
	same(t, "the good record", showAll(batch.GetFields(), batch.GetRows()[6:]), "id=1")
}

func TestPayloadsKeepTheirAddressesAndRunTimeColumns(t *testing.T) {
	page := pageOf(t, `records: "data" columns {name: "o" value: '"{each}"'} columns {name: "site" value: "4"}`, `[{"id":1},2]`)
	page.Mode = sluicev1.Mode_MODE_PAYLOAD
	page.Addresses = []*sluicev1.Address{{Columns: []string{"1"}}, {Columns: []string{"2"}}}
	batch := only(t, page)
	same(t, "fields", labels(batch.GetFields()), "@site id")
	for i, row := range batch.GetRows() {
		same(t, "address", row.GetAddress(), page.GetAddresses()[i])
	}
	page.Addresses = page.Addresses[:1]
	same(t, "error", Batches(page)[0].GetError(), "the page has 2 payloads for 1 rows")
}

func TestMemoryGrowsNoFasterThanThePage(t *testing.T) {
	member := func(i int) string { return fmt.Sprintf(`"k%d":0`, i) }
	for name, body := range map[string]func(n int) string{
		"one wide record":       func(n int) string { return "{" + list(n, member) + "}" },
		"new keys in each":      func(n int) string { return "[" + list(n, func(i int) string { return "{" + member(i) + "}" }) + "]" },
		"many under a long key": func(n int) string { return `{"` + strings.Repeat("k", n) + `":{` + list(n, member) + "}}" },
	} {
		cost := func(n int) uint64 {
			page := pageOf(t, `columns {name: "k1"} hash_ignore: "k2" unwrap: "k3"`, body(n))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			same(t, "error", Batches(page)[0].GetError(), "")
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if small, large := cost(4000), cost(32_000); large > 16*small {
			t.Errorf("%s: eight times the keys took %d bytes, against %d", name, large, small)
		}
	}
}

func orders(n int) string {
	return "[" + list(n, func(i int) string {
		return fmt.Sprintf(`{"id":%d,"siteId":2790685415443269,"orderNo":"SO-2025-%08d",`+
			`"memberName":"会员%d","payAmount":%d.50,"discount":0.85,"quantity":%d,"status":"settled","isVip":true,`+
			`"payTime":"2025-03-01 08:00:00","createTime":"2025-03-01 07:12:45","operator":"front desk",`+
			`"remark":null,"channel":"wechat","tags":["pool","evening"],"site":{"shopName":"一号店","city":"Guangzhou"},`+
			`"tableName":"A%d","note":"paid at the counter after the second frame","isDelete":0}`, i*7919, i, i, i%977, i%9, i%40)
	}) + "]"
}

func TestRecordsAreNotAllocatedOneByOne(t *testing.T) {
	page := pageOf(t, `hash_ignore: "site.city" columns {name: "pay_amount" divide: "100"}`, orders(batchRows))
	if allocations := testing.AllocsPerRun(1, func() { Batches(page) }); allocations > batchRows/2 {
		t.Errorf("%d records took %.0f allocations", batchRows, allocations)
	}
}

func BenchmarkBatches(b *testing.B) {
	const count = 1000
	for name, settings := range map[string]string{
		"plain":    ``,
		"declared": `hash_ignore: "note" nulls: "N/A" columns {name: "pay_amount" divide: "100"} columns {name: "shop" from: "site.shopName"}`,
	} {
		b.Run(name, func(b *testing.B) {
			page := pageOf(b, settings, orders(count))
			b.SetBytes(int64(len(page.GetBody())))
			b.ReportAllocs()
			for b.Loop() {
				only(b, page)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/record")
		})
	}
}
