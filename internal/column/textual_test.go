package column

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/cell"
)

func TestTypesFromText(t *testing.T) {
	for texts, want := range map[string]string{
		"1|-2|0": "bigint", "1|2.50|1e-05|1.2E+11": "numeric", "99999999999999999999": "numeric", "true|FALSE": "boolean",
		"1|007": "text", "+86": "text", "1e5": "text", "1,5": "text", "1.2.3": "text",
		"2025-06-01|2025/6/2": "date", "2025-06-01|2025-06-01 08:00": "timestamptz",
		"2025-06-01|03/04/2025|3.4.2025": "date 03/04/2025", "3-Apr-25 8:00 PM": "timestamptz 3-Apr-25 8:00 PM", "soon|03/04/2025": "text",
	} {
		var g Guess
		for text := range strings.SplitSeq(texts, "|") {
			g.SeeText(cell.Value{Kind: cell.String, Text: []byte(text)})
		}
		if got := strings.TrimSpace(g.SQL() + " " + g.Spelled()); got != want {
			t.Errorf("%s: got %q, want %q", texts, got, want)
		}
	}
}
