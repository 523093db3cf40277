package column

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func TestMembersComeInTheOrderOfJSONB(t *testing.T) {
	var s Sorter
	for _, c := range []struct{ text, want string }{
		{`{"name":"a,\"}\\","id":12,"at":{"z":[1,{}],"y":"]"}}`, `{"at":{"z":[1,{}],"y":"]"},"id":12,"name":"a,\"}\\"}`},
		{`{"name":"","id":null}`, `{"id":null,"name":""}`},
		{`{"name":"","id":7,"at":8,"":9}`, `{"":9,"at":8,"id":7,"name":""}`},
		{`{ "b" : 1 , "a":2 }`, `{ "a":2 , "b" : 1 }`},
		{`{"b":1,"a":2,"b":3}`, `{"a":2,"b":1,"b":3}`},
		{`{"\u0062":1,"b":2}`, `{"\u0062":1,"b":2}`},
		{`{ }`, `{ }`},
		{`["b","a"]`, `["b","a"]`},
		{`7`, `7`},
	} {
		if got := string(s.Append([]byte("x"), []byte(c.text))); got != "x\x01"+c.want {
			t.Errorf("%s: got %q, want %s", c.text, got, c.want)
		}
	}
}

func TestSortingKeepsAnObjectAndItsLength(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	var s Sorter
	for range 20_000 {
		members := make([]string, random.IntN(5))
		for i := range members {
			members[i] = pick("", "", " ") + pick(`"a"`, `"b"`, `"ab"`, `""`, `"\u0061"`, `"a\""`, `"a\\"`, `","`, `"店"`) + pick(":", ":", " :\n") +
				pick(`1`, `20.5e1`, `-3`, `null`, `""`, `"\\"`, `"\\\","`, `"}"`, `[]`, `[1,[2,"]"]]`, `{"a":1,"b":{}}`) + pick("", "", "\t")
		}
		text := []byte("{" + strings.Join(members, ",") + "}")
		sorted := s.Append(nil, text)[1:]
		var got, want any
		if json.Unmarshal(sorted, &got) != nil || json.Unmarshal(text, &want) != nil || !reflect.DeepEqual(got, want) || len(sorted) != len(text) {
			t.Fatalf("%s became %s", text, sorted)
		}
	}
}
