package shape

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/proto/sluicev1"
)

func wantHash(t *testing.T, row *sluicev1.Row, canonical string) {
	t.Helper()
	if want := sha256.Sum256([]byte(canonical)); !bytes.Equal(row.GetHash(), want[:]) {
		t.Errorf("the hash of %s is not that of %s", cell.Payload(row), canonical)
	}
}

var hashExamples = []example{
	{"the manual's rules", `hash_ignore: "seen"`, `{"z":1.50, "id":1, "seen":"x", "a":{"y":"\u4e00<","b":[2,null]}}`,
		`{"a":{"b":[2,null],"y":"一<"},"id":1,"z":1.50}`},
	{"code points, not UTF-16", ``, `{"😀":1,"\uff5e":2,"a b":3,"a":4,"\"":5,"#":6,"":7}`, `{"":7,"\"":5,"#":6,"a":4,"a b":3,"～":2,"😀":1}`},
	{"escapes", ``, `{"s":"\/\u0008\t\u000A\f\r\u001F\u0000\u007f\u2028\ud83d\\"}`, "{\"s\":\"/\\b\\t\\n\\f\\r\\u001f\\u0000\x7f\u2028\ufffd\\\\\"}"},
	{"a repeated key", ``, `{"a":1,"b":[ ],"\u0061":{ },"k\u0000":1,"k\ufffd":2}`, "{\"a\":{},\"b\":[],\"k\\u0000\":1,\"k\ufffd\":2}"},
	{"shaping changes nothing", `unwrap: "w" nulls: "-" columns {name: "a" divide: "2"} explodes {path: "l"}`,
		`{"w":{"a":4,"b":"-"},"l":[1]}`, `{"l":[1],"w":{"a":4,"b":"-"}}`},
	{"only at its own place", `hash_ignore: ["a.x", "y"]`, `{"a":{"x":1,"y":2},"x":3,"y":4}`, `{"a":{"y":2},"x":3}`},
	{"through arrays", `hash_ignore: "l.x"`, `{"l":[{"x":1},[{"x":2,"y":3}],4]}`, `{"l":[{},[{"y":3}],4]}`},
	{"dotted keys", `hash_ignore: ["@odata.etag", "a.b.c"]`, `{"@odata.etag":1,"a.b":{"c":1}}`, `{"a.b":{}}`},
	{"as received or unwrapped", `unwrap: ["d", "w"] hash_ignore: ["d.w.a", "w.b", "c"]`, `{"d":{"w":{"a":1,"b":2,"c":3,"e":{"c":4}}}}`,
		`{"d":{"w":{"e":{"c":4}}}}`},
	{"an array is no wrapper", `unwrap: "w" hash_ignore: "c"`, `{"w":[{"c":1}]}`, `{"w":[{"c":1}]}`},
}

func TestTheHashCanBeRecomputed(t *testing.T) {
	for _, e := range hashExamples {
		t.Run(e.name, func(t *testing.T) {
			rows := only(t, pageOf(t, e.settings, "["+e.body+","+e.body+"]")).GetRows()
			wantHash(t, rows[0], e.want)
			wantHash(t, rows[1], e.want)
		})
	}
}

// canonical spells the hash's input by another road: encoding/json reads, and jsontext quotes.
func canonical(v any) string {
	var parts []string
	switch v := v.(type) {
	case string:
		quoted, _ := jsontext.AppendQuote(nil, v)
		return string(quoted)
	case []any:
		for _, item := range v {
			parts = append(parts, canonical(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, canonical(key)+":"+canonical(v[key]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	text, _ := json.Marshal(v)
	return string(text)
}

func FuzzRowsAreStorableAndHashedAsStated(f *testing.F) {
	for _, e := range hashExamples {
		f.Add(e.body)
	}
	f.Add(orders(1))
	const settings = `unwrap: ["w", "a.w"] nulls: "-" explodes {path: "l" columns {name: "value" clean: CLEAN_UPPER}}
		columns {name: "a" divide: "7" max: "9"} columns {name: "s" from: ["s", "l.0"] clean: CLEAN_TRIM replace {pattern: "^." with: "$0$0"}}`
	f.Fuzz(func(t *testing.T, records string) {
		body := "[" + records + "," + records + "]"
		var want []any
		decoder := json.NewDecoder(strings.NewReader(body))
		decoder.UseNumber()
		_ = decoder.Decode(&want) // a body that it refuses has no rows
		for _, batch := range Batches(pageOf(t, settings, body)) {
			if _, err := proto.Marshal(batch); err != nil {
				t.Fatal(err)
			}
			for _, row := range batch.GetRows() {
				if !cell.Sound(row, len(batch.GetFields())) {
					t.Fatalf("a loader would refuse %v", row)
				}
				if row.GetReject() != "" {
					continue
				}
				wantHash(t, row, canonical(want[row.GetPosition()]))
				wantStorable(t, row)
				for _, element := range row.GetExploded()[0].GetRows() {
					wantStorable(t, element)
				}
			}
		}
	})
}

func wantStorable(t *testing.T, row *sluicev1.Row) {
	t.Helper()
	jsonb := func(text []byte) bool {
		return jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) &&
			!strings.Contains(strings.ReplaceAll(string(text), `\\`, "__"), `\u0000`)
	}
	if !jsonb(cell.Payload(row)) {
		t.Errorf("jsonb refuses the payload %s", cell.Payload(row))
	}
	seen := map[int]bool{}
	for field, v := range cell.All(row) {
		if seen[field] || !utf8.Valid(v.Text) || bytes.IndexByte(v.Text, 0) >= 0 || v.Kind != cell.String && !jsonb(v.Text) {
			t.Errorf("field %d of %s has the cell %q", field, cell.Payload(row), v.Text)
		}
		seen[field] = true
	}
}
