package export

import (
	"bytes"
	"encoding/csv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/internal/dataset"
)

func readCSV(content []byte) ([][]string, error) {
	return csv.NewReader(bytes.NewReader(bytes.TrimPrefix(content, []byte(byteOrderMark)))).ReadAll()
}

func TestCSVGuardsWhatASpreadsheetWouldChange(t *testing.T) {
	for kind, cases := range map[dataset.Type]map[string]string{
		dataset.Text: {
			"广告, \"a\"\nb": "广告, \"a\"\nb", "42": "42", "3 days": "3 days",
			"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@A1": "'@A1", " =1": "' =1", "\tx": "'\tx", "＝1": "'＝1",
			"007": "007\t", "1E5": "1E5\t", "3-4": "3-4\t", "1.10": "1.10\t",
		},
		dataset.ID:      {"2790000000000000001": "2790000000000000001\t", "123456789012": "123456789012\t", "7": "7"},
		dataset.Integer: {"-5": "-5", "123456789012345": "123456789012345", "1234567890123456": "1234567890123456\t"},
		dataset.Number: {
			"-1.50": "-1.50", "1e-07": "1e-07", "0.33333333333333333333": "0.33333333333333333333",
			"12345678901234.56": "12345678901234.56\t", "-Infinity": "'-Infinity",
		},
		dataset.Date: {"2025-01-31": "2025-01-31", "-infinity": "'-infinity"},
		dataset.Time: {"2025-01-31T08:00:00.5-03:30": "2025-01-31 08:00:00.5", "infinity": "infinity"},
	} {
		for text, want := range cases {
			var out bytes.Buffer
			e := newCSV(&out, []dataset.Column{{Label: "=label", Type: kind}}, true)
			check(t, e.row([][]byte{[]byte(text)}))
			check(t, e.finish())
			rows, err := readCSV(out.Bytes())
			if check(t, err); !strings.HasPrefix(out.String(), byteOrderMark+"'=label\r\n") || rows[1][0] != want {
				t.Errorf("the %s %q gives %q, want the cell %q", kind, text, out.String(), want)
			}
		}
	}
}

func TestRawCSVKeepsEveryText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("=0a广,;\"\n\t '"))).Draw(t, "text")
		var out bytes.Buffer
		e := newCSV(&out, []dataset.Column{{Name: "a"}, {Name: "b"}}, false)
		_, _ = e.row([][]byte{[]byte(text), nil}), e.finish() // a buffer does not fail
		if rows, err := readCSV(out.Bytes()); err != nil || rows[1][0] != text || strings.HasSuffix(out.String(), "\n,\r\n") {
			t.Fatalf("%q reads as %q, %v", out.String(), rows, err)
		}
	})
}
