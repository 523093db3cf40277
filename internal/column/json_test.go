package column

import (
	"encoding/json"
	"testing"

	"pgregory.net/rapid"
)

func TestTheServerTakesAnyJSONString(t *testing.T) {
	s := connect(t)
	jsonb, texts := s.lookUp("jsonb"), s.lookUp("text[]")
	content := rapid.StringMatching(`(\\u(0000|d83d|DE00|fffd|4e00)|\\[\\"n]|u0000|1e999999|[{}, 台])*`)
	rapid.Check(t, func(t *rapid.T) {
		v := value(`["` + content.Draw(t, "content") + `"]`)
		var decoded []string
		if err := json.Unmarshal(v.Text, &decoded); err != nil {
			t.Fatal(err)
		}
		want := []rune(decoded[0])
		for i, r := range want {
			if r == 0 {
				want[i] = '\uFFFD'
			}
		}
		var fromJSON, fromArray string
		row := s.QueryRow(t.Context(), "select $1::text::jsonb->>0, ($2::text::text[])[1]",
			jsonb.Format(must(jsonb.Append(nil, v, Reading{}))), must(texts.Append(nil, v, Reading{})))
		if err := row.Scan(&fromJSON, &fromArray); err != nil || fromJSON != string(want) || fromArray != string(want) {
			t.Fatalf("%s arrives as %q in jsonb and %q in text[] (%v)", v.Text, fromJSON, fromArray, err)
		}
	})
}
