package shape

import (
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/proto/sluicev1"
)

func TestFlatten(t *testing.T) {
	checkExamples(t, []example{
		{"each kind", ``, `{"id":18446744073709551615,"p":1e3,"ok":false,"s":"","l":[1, {"a":2}],"n":null}`,
			`id=18446744073709551615 p=1e3 ok=false s='' l=[1, {"a":2}]`},
		{"nesting", ``, `{"a":{"b":{"c":1},"e":{}},"a.b":2}`, `a={…} a/b={…} a/b/c=1 a/e={…} a.b=2`},
		{"escapes", ``, `{"\u4e00":"a\"\n\u4e00"}`, "一='a\"\n一'"},
		{"a repeated key", ``, `{"a":{"x":1},"b":2,"\u0061":{"y":3}}`, `b=2 a={…} a/y=3`},
		{"keys and types that change", ``, `[{"a":1,"b":2},{"b":3,"a":{"c":4}},{},{"a":5,"b":6}]`, `a=1 b=2 | b=3 a={…} a/c=4 |  | a=5 b=6`},
		{"nulls", `nulls: ["N/A", "0"]`, `{"a":"N\/A","b":0,"c":"0","d":["N/A"],"e":" N/A"}`, `b=0 d=["N/A"] e=' N/A'`},
	})
}

func TestANullIsListedWithoutACell(t *testing.T) {
	batch := only(t, pageOf(t, `columns {name: "absent"}`, `{"a":null,"b":{"c":null}}`))
	same(t, "fields", labels(batch.GetFields()), "@absent a b b/c")
	same(t, "cells", showAll(batch.GetFields(), batch.GetRows()), "b={…}")
}

func TestADeepObjectLandsWhole(t *testing.T) {
	batch := only(t, pageOf(t, ``, strings.Repeat(`{"k":`, 9)+"1"+strings.Repeat("}", 9)))
	same(t, "fields", len(batch.GetFields()), 8)
	cells := strings.Fields(showAll(batch.GetFields(), batch.GetRows()))
	same(t, "the last cell", cells[len(cells)-1], `k/k/k/k/k/k/k/k={"k":1}`)
}

func TestTextThatPostgreSQLRefuses(t *testing.T) {
	batch := only(t, pageOf(t, ``, `[ {"a":"x\u0000y", "b":"cut \uD83D","c":"\\u0000 \ud83d\ude00 \uFFFD","k\u0000":1,"k\udc00":["\u0000"]} ]`))
	same(t, "payload", string(cell.Payload(batch.GetRows()[0])),
		`{"a":"x\ufffdy", "b":"cut \ufffd","c":"\\u0000 \ud83d\ude00 \uFFFD","k\ufffd":1,"k\ufffd":["\ufffd"]}`)
	same(t, "cells", showAll(batch.GetFields(), batch.GetRows()),
		"a='x\ufffdy' b='cut \ufffd' c='\\u0000 😀 \ufffd' k\ufffd=[\"\\ufffd\"]")
}

func TestUnwrap(t *testing.T) {
	checkExamples(t, []example{
		{"the outer field wins", `unwrap: "w"`, `{"w":{"a":1,"b":2,"c":3},"a":4,"c":null}`, `a=4 b=2`},
		{"in order", `unwrap: ["data", "list"]`, `[{"data":{"list":{"a":1,"b":2},"b":3}},{"list":{"a":4}},{"a":5}]`, `b=3 a=1 | a=4 | a=5`},
		{"no object", `unwrap: "w"`, `[{"w":[{"a":1}]},{"w":"x"}]`, `w=[{"a":1}] | w='x'`},
		{"a field named as its wrapper", `unwrap: "w"`, `{"w":{"w":1}}`, `w=1`},
		{"a dotted path", `unwrap: "a.w"`, `{"a":{"w":{"x":1},"y":2}}`, `a={…} a/y=2 x=1`},
		{"from is read afterwards", `unwrap: "w" columns {name: "c" from: ["w.a", "b.x", "a"]}`, `{"b":0,"w":{"a":1,"b":{"x":2}}}`, `b=0 a=1 @c=1`},
	})
}

func TestExplode(t *testing.T) {
	batch := only(t, pageOf(t, `unwrap: "w" nulls: "-" explodes {path: "lines" columns {name: "price" divide: "100"}} explodes {path: "m.tags"}`,
		`[{"id":1,"w":{"lines":[{"sku":"a","price":250},{"sku":"-","o":{"p":1}}]},"m":{"tags":["x\u0000",null,[2]]}},
		  {"id":2,"lines":{"sku":"b"},"m":{"tags":"y"}}, {"id":3,"lines":null,"m":{"tags":"-"}}, {"id":4,"lines":[]}]`))
	same(t, "the parent's fields", labels(batch.GetFields()), "id m")
	for i, want := range [][2]string{
		{"sku='a' @price=2.5 | o={…} o/p=1", "value='x\ufffd' |  | value=[2]"}, {"sku='b'", "value='y'"}, {}, {},
	} {
		for e, rows := range batch.GetRows()[i].GetExploded() {
			same(t, "elements", showAll(batch.GetExplodedFields()[e].GetFields(), rows.GetRows()), want[e])
		}
		same(t, "explodes", len(batch.GetRows()[i].GetExploded()), 2)
	}
	second := batch.GetRows()[0].GetExploded()[0].GetRows()[1]
	same(t, "position", second.GetPosition(), 1)
	same(t, "payload", string(cell.Payload(second)), `{"sku":"-","o":{"p":1}}`)
	wantHash(t, second, `{"o":{"p":1},"sku":"-"}`)
}

func volatileLabels(fields []*sluicev1.Field) string {
	return labels(slices.DeleteFunc(slices.Clone(fields), func(f *sluicev1.Field) bool { return !f.GetVolatile() }))
}

func TestVolatile(t *testing.T) {
	for _, e := range []example{
		{"under and around", `hash_ignore: ["a.b", "l.seen"]`, `{"a":{"b":{"c":1},"bb":2},"l":[],"z":1}`, "a a/b a/b/c l"},
		{"as received", `unwrap: ["d", "w"] hash_ignore: "d.w.seen"`, `{"d":{"w":{"seen":1,"id":2}}}`, "seen"},
		{"a whole wrapper", `unwrap: "w" hash_ignore: "w" columns {name: "c" from: "x"} columns {name: "y"}`, `{"id":1,"w":{"x":1,"y":2}}`, "@c @y x"},
		{"columns that read one", `hash_ignore: ["lastSeen", "l.at"] columns {name: "last_seen"} columns {name: "a" from: ["id", "lastSeen"]}
			columns {name: "b" from: "l.0.at"} columns {name: "c" from: "l.0.id"} columns {name: "id"}`, `{"id":1}`, "@last_seen @a @b"},
		{"constants", `columns {name: "a" value: '"at {now}"'} columns {name: "b" value: '"{from}"'} columns {name: "c" value: '["{to}"]'}
			columns {name: "d" value: '"{each} {start}"'}`, `{}`, "@a @b @c"},
	} {
		same(t, e.name, volatileLabels(only(t, pageOf(t, e.settings, e.body)).GetFields()), e.want)
	}
}

func TestIgnoredPathsReachExplodedRows(t *testing.T) {
	batch := only(t, pageOf(t, `unwrap: "w" hash_ignore: ["w.l.seen", "id", "m"] explodes {path: "l"} explodes {path: "m"}`,
		`{"w":{"l":[{"id":1,"seen":2}]},"m":[3]}`))
	wantHash(t, batch.GetRows()[0].GetExploded()[0].GetRows()[0], `{"id":1}`)
	same(t, "in l", volatileLabels(batch.GetExplodedFields()[0].GetFields()), "seen")
	same(t, "in m", volatileLabels(batch.GetExplodedFields()[1].GetFields()), "value")
}
