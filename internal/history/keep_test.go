package history

import (
	"testing"
	"time"

	"github.com/sluice/sluice/internal/period"
	"github.com/sluice/sluice/proto/sluicev1"
)

func TestWhatKeepLetsGo(t *testing.T) {
	zone := time.FixedZone("", 8*3600)
	settings := &sluicev1.History{Keep: (48 * time.Hour).Microseconds(), KeepMonthStarts: true, KeepDates: []string{"2025-02-14"}}
	for _, c := range []struct {
		every period.Every
		at    string
		goes  bool
	}{
		{period.Day, "2025-03-20 00", false},
		{period.Day, "2025-03-18 00", false},
		{period.Day, "2025-03-17 00", true},
		{period.Day, "2025-03-01 00", false},
		{period.Day, "2025-02-14 00", false},
		{period.Hour, "2025-03-18 12", false},
		{period.Hour, "2025-03-18 11", true},
		{period.Hour, "2025-03-01 00", false},
		{period.Hour, "2025-02-28 23", true},
		{period.Week, "2025-03-10 00", false}, // it ended as the newest began
		{period.Week, "2025-03-03 00", true},
		{period.Week, "2025-02-24 00", false},
		{period.Week, "2025-02-10 00", false},
	} {
		at, _ := time.ParseInLocation("2006-01-02 15", c.at, zone)
		b := &book{every: c.every, zone: zone, newest: c.every.Of(time.Date(2025, 3, 20, 12, 0, 0, 0, zone), zone)}
		if label := c.every.Of(at, zone); b.expired(settings, label) != c.goes || b.expired(&sluicev1.History{}, label) {
			t.Errorf("%v is judged otherwise", c)
		}
	}
}
