package shape

import (
	"fmt"
	"testing"
)

func TestColumnsByName(t *testing.T) {
	checkExamples(t, []example{
		{"loosely", `columns {name: "siteid"} columns {name: "a_b"}`, `{"Site ID":1,"a":{"b":2},"z":3}`, `a={…} z=3 @siteid=1 @a_b=2`},
		{"the closest wins", `columns {name: "site_id"}`, `[{"siteid":1,"site_id":2,"siteId":3},{"siteid":1,"siteId":3},{"siteid":1}]`,
			`siteid=1 siteId=3 @site_id=2 | siteid=1 @site_id=3 | @site_id=1`},
		{"a tie, in any order", `columns {name: "ab"}`, `[{"a-b":1,"a b":2},{"a b":2,"a-b":1}]`, `a-b=1 @ab=2 | a-b=1 @ab=2`},
		{"an object", `columns {name: "a"}`, `{"a":{"b":1}}`, `a/b=1 @a={…}`},
		{"a constant takes its namesake's place", `columns {name: "site_id" value: "7"}`, `{"siteId":7,"z":1}`, `z=1 @site_id=7`},
		{"an empty string", `columns {name: "a" default: "1"}`, `{"a":""}`, `@a=''`},
	})
}

func TestColumnsFromPaths(t *testing.T) {
	checkExamples(t, []example{
		{"the first that is not empty", `nulls: "-" columns {name: "c" from: ["x", "n", "e", "d", "who.name", "z"]}`,
			`{"n":null,"e":"","d":"-","who":{"name":"W\u0075"},"z":0}`, `e='' who={…} who/name='Wu' z=0 @c='Wu'`},
		{"zero and false are not empty", `columns {name: "c" from: ["a", "b"]}`, `[{"a":0,"b":1},{"a":false}]`, `a=0 b=1 @c=0 | a=false @c=false`},
		{"all empty", `columns {name: "c" from: "a"}`, `{"a":""}`, `a=''`},
		{"its namesake is not repeated", `columns {name: "pay_time" from: ["payTime", "at"]}`, `{"payTime":"","at":1}`, `at=1 @pay_time=1`},
		{"a namesake that it does not read", `columns {name: "c" from: "a"}`, `{"a":1,"c":2}`, `a=1 c=2 @c=1`},
		{"arrays and dotted keys", `columns {name: "c" from: "l"} columns {name: "d" from: "l.1"} columns {name: "e" from: "@o.x.y"}`,
			`{"l":[1,2],"@o.x":{"y":3},"@o":{"x":{"y":4}}}`, `l=[1,2] @o.x={…} @o.x/y=3 @o={…} @o/x={…} @o/x/y=4 @c=[1,2] @d=2 @e=3`},
	})
}

func TestConstantColumns(t *testing.T) {
	for json, want := range map[string]string{
		`4`:                        `@c=4`,
		`null`:                     ``,
		`""`:                       `@c=''`,
		`"{each}"`:                 `@c=70`,
		`"{to}"`:                   ``,
		`"o-{each}{to}"`:           `@c='o-70'`,
		`"{x} {{each}} {from}"`:    `@c='{x} {70} a "{to}"'`,
		`{"{each}":["{each}",""]}`: `@c={…}`,
		`[{"{each}":"{each}"},{}]`: `@c=[{"{each}":70},{}]`,
		`"\u0000"`:                 "@c='\ufffd'",
	} {
		checkExamples(t, []example{{json, fmt.Sprintf(`columns {name: "c" value: %q}`, json), `{}`, want}})
	}
}

func TestCleaning(t *testing.T) {
	checkExamples(t, []example{
		{"trim and upper", `nulls: "N/A" columns {name: "c" clean: [CLEAN_TRIM, CLEAN_UPPER]}`,
			`[{"c":"\u3000é_330 "},{"c":" N/A "},{"c":1e3},{"c":["a"]}]`, `@c='É_330' |  | @c=1e3 | @c=["a"]`},
		{"the payload's own text is left alone", `columns {name: "c" from: "a" clean: CLEAN_LOWER}`, `{"a":"AB"}`, `a='AB' @c='ab'`},
		{"replace", `columns {name: "c" replace {pattern: "(\\d+)-(\\d+)" with: "$2/$1"}}`, `{"c":"1-2 3-4"}`, `@c='2/1 4/3'`},
		{"map", `columns {name: "c" map {key: "1" value: "true"} map {key: "" value: '"none"'} map {key: "x" value: "null"}}`,
			`[{"c":1},{"c":"1"},{"c":""},{"c":"x"},{"c":2},{}]`, `@c=true | @c=true | @c='none' |  | @c=2 | `},
		{"all, in order", `columns {name: "c" clean: CLEAN_LOWER replace {pattern: "[,¥]"} map {key: "free" value: "0"}
			map {key: "?" value: "null"} divide: "100" min: "0.5" max: "50" default: "-1"}`,
			`[{"c":"¥1,250"},{"c":"FREE"},{"c":9999},{"c":"?"},{},{"c":"many"},{"c":true}]`,
			`@c=12.5 | @c=0.5 | @c=50 | @c=-1 | @c=-1 | @c='many' | @c=true`},
	})
}
