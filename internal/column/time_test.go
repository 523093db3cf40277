package column

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/internal/cell"
)

func TestTimesAreReadAsTheServerReadsThem(t *testing.T) {
	s := connect(t)
	fraction := rapid.StringMatching(`(\.([0-9]{1,9}|[09]{5}[0-9]5|[0-9]{6}50001|[09]{0,3}5))?`)
	offset := rapid.SampledFrom([]string{"", "", "", "Z", "+08", " -0330", "+05:45"})
	for _, place := range []string{"America/New_York", "Europe/Dublin", "America/Havana", "Australia/Lord_Howe", "Pacific/Apia"} {
		zone := must(time.LoadLocation(place))
		must(s.Exec(t.Context(), "select set_config('timezone', $1, false)", place))
		for _, typ := range []sqlType{s.lookUp("timestamptz"), s.lookUp("timestamptz(3)"), s.lookUp("timestamptz(0)")} {
			rapid.Check(t, func(t *rapid.T) {
				_, change := time.Date(rapid.IntRange(1990, 2019).Draw(t, "year"), time.Month(rapid.IntRange(1, 12).Draw(t, "month")), 1, 0, 0, 0, 0, zone).ZoneBounds()
				clock := must(time.Parse(time.DateTime, change.Format(time.DateTime))).Add(time.Duration(rapid.IntRange(-12, 12).Draw(t, "quarters")) * 15 * time.Minute)
				text := clock.Format(time.DateTime) + fraction.Draw(t, "fraction") + offset.Draw(t, "offset")
				wire := must(typ.Append(nil, cell.Value{Kind: cell.String, Text: []byte(text)}, Reading{Zone: zone}))
				if want := must(s.read(text, typ)); string(wire) != want {
					t.Fatalf("%s in %s: %s is %s, want %s", typ.name, place, text, typ.Format(wire), typ.Format([]byte(want)))
				}
				s.agree(t, typ, wire, text)
			})
		}
	}
}
