package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/cell"
)

func mustParse(t testing.TB, body string) Value {
	t.Helper()
	v, err := Parse([]byte(body))
	if err != nil {
		t.Fatalf("Parse(%.80q): %v", body, err)
	}
	return v
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

var badBodies = map[string]string{
	"":                         "is empty",
	byteOrderMark + " \n":      "is empty",
	"\n<html>Back soon":        "looks like HTML",
	"<p>\xc4\xe3":              "looks like HTML",
	`{"data":[{"id":3},{"id"`:  "cut off at byte 23",
	"[\"\xe4\xb8":              "cut off at byte 4",
	"[\"\xc4\xe3\"]":           "not UTF-8: byte 2 is 0xc4",
	"\"\xed\xa0\x80\"":         "not UTF-8: byte 1 is 0xed",
	"\xff\xfe[\x00]\x00":       "not UTF-8: byte 0 is 0xff",
	"[\x00]\x00":               "looks like UTF-16",
	nested(maxDepth + 1):       "nested more than 200 levels deep at byte 200",
	"Bad Gateway":              "byte 0 is 'B', where a value",
	"[1,]":                     "byte 3 is ']', where a value",
	`{"a":1,}`:                 "byte 7 is '}', where a key",
	`{"a" 1}`:                  "byte 5 is '1', where ':'",
	"[1}":                      "byte 2 is '}', where ',' or ']'",
	"[01]":                     "byte 2 is '1'",
	"[1.]":                     "where a digit",
	"[1e+]":                    "where a digit",
	"[-]":                      "where a value",
	"[NaN]":                    "where a value",
	"[nul]":                    "the rest of null",
	"{}\n{}":                   "byte 3 is '{', where the end of the body",
	"\"a line\nand the next\"": `byte 7 is '\n'`,
	`"\x41"`:                   "one of the escapes",
	`"\u12g4"`:                 "a hexadecimal digit",
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	for body, want := range badBodies {
		if _, err := Parse([]byte(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.40q) = %v, want an error with %q", body, err, want)
		}
	}
}

func TestEveryPrefixIsCutOff(t *testing.T) {
	body := []byte(`{"data": [{"a":-1.5e+3,"b":"一\u4e00\n","c":[true,false,null]}]}`)
	for n := 1; n < len(body); n++ {
		want := fmt.Sprintf("the body is cut off at byte %d", n)
		if _, err := Parse(body[:n]); err == nil || err.Error() != want {
			t.Errorf("Parse(%q) = %v, want %q", body[:n], err, want)
		}
	}
}

func TestMemoryIsASmallMultipleOfTheBody(t *testing.T) {
	for _, element := range []string{"0,", "[],", `{"":0},`, `"[[[[[[[[[[",`, nested(100) + ","} {
		body := []byte("[" + strings.Repeat(element, 1<<20/len(element)) + "0]")
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Parse(body)
		runtime.ReadMemStats(&after)
		if times := float64(after.TotalAlloc-before.TotalAlloc) / float64(len(body)); err != nil || times > 8.5 {
			t.Errorf("a list of %.20s took %.1f times its size, with error %v", element, times, err)
		}
	}
}

// decode builds what encoding/json would.
func decode(v Value) any {
	switch v.Kind() {
	case cell.Bool:
		return v.Text() == "true"
	case cell.Number:
		return json.Number(v.Raw())
	case cell.String:
		return v.Text()
	case cell.Array:
		items := []any{}
		for item := range v.Items() {
			items = append(items, decode(item))
		}
		return items
	case cell.Object:
		members := map[string]any{}
		for key, value := range v.Members() {
			members[key] = decode(value)
		}
		return members
	default:
		return nil
	}
}

// Numbers and text are read several bytes at a time.
func TestAnyByteIsSeenWhereverItFallsInAWord(t *testing.T) {
	for _, frame := range []string{"[%s1234567890123456789]", `["%s1234567890123456789012345678901234567890"]`} {
		for place := range 40 {
			for b := range 256 {
				body := fmt.Appendf(nil, frame, append(bytes.Repeat([]byte("9"), place), byte(b)))
				if _, err := Parse(body); (err == nil) != (json.Valid(body) && utf8.Valid(body)) {
					t.Fatalf("%q: the error is %v", body, err)
				}
			}
		}
	}
}

func FuzzParseAgreesWithEncodingJSON(f *testing.F) {
	for body := range badBodies {
		f.Add([]byte(body))
	}
	for _, body := range []string{
		nested(maxDepth), "0", "-0.0E-0", byteOrderMark + "{}", " [ 1 , { \"a\" :\t[ ] } ]\r\n",
		`{"a":1,"\u0061":{"b":null},"":[true,false]}`, `[18446744073709551615,1e999999]`,
		`["\"\\\/\b\f\n\r\t\u0000","\ud83d\ude00","\ud83d","\ude00\ud83d","\ud83d\ud83d\uDE00","\ud83d\n"]`,
		"\"a string longer than a word, with 一号店, ¢, \x7f and # ! ]\"",
	} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		got, err := Parse(body)
		if err != nil && strings.Contains(err.Error(), "levels deep") {
			return
		}
		body = bytes.TrimPrefix(body, []byte(byteOrderMark))
		if valid := json.Valid(body) && utf8.Valid(body); valid != (err == nil) {
			t.Fatalf("valid is %t, but the error is %v", valid, err)
		}
		if err != nil {
			return
		}
		var want any
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.UseNumber()
		if err := decoder.Decode(&want); err != nil {
			t.Fatal(err)
		}
		if got := decode(got); !reflect.DeepEqual(got, want) {
			t.Errorf("read %#v, want %#v", got, want)
		}
		if !bytes.Equal(got.Raw(), bytes.TrimSpace(body)) {
			t.Errorf("Raw = %q", got.Raw())
		}
	})
}

func BenchmarkRecords(b *testing.B) {
	const count = 1000
	var records []string
	for n := range count {
		records = append(records, fmt.Sprintf(`{"id":%d,"siteId":2790685415443269,"orderNo":"SO-2025-%08d",`+
			`"memberName":"会员%d","payAmount":%d.50,"discount":0.85,"quantity":%d,"status":"settled","isVip":true,`+
			`"payTime":"2025-03-01 08:00:00","createTime":"2025-03-01 07:12:45","operator":"front desk",`+
			`"remark":null,"channel":"wechat","tags":["pool","evening"],"site":{"shopName":"一号店","city":"Guangzhou"},`+
			`"tableName":"A%d","note":"paid at the counter after the second frame","isDelete":0}`, n*7919, n, n, n%977, n%9, n%40))
	}
	body := []byte(`{"data":[` + strings.Join(records, ",") + `]}`)
	b.SetBytes(int64(len(body)))
	b.ReportAllocs()
	for b.Loop() {
		page, err := Parse(body)
		if err != nil {
			b.Fatal(err)
		}
		if got, err := page.Records("data"); len(got) != count {
			b.Fatal(len(got), err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/record")
}

func TestReleasedMemoryLeavesNoTraceInTheNextPage(t *testing.T) {
	for n := range 50 {
		body := []byte("[" + strings.Repeat(`{"a":["x",2]},`, n*7%20) + `{"last":true}]`)
		page, err := ParsePage(body)
		fresh, _ := Parse(body)
		if err != nil || !reflect.DeepEqual(decode(page), decode(fresh)) {
			t.Fatalf("read %s as %#v, %v", body, decode(page), err)
		}
		page.Release()
	}
}
