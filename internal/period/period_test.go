package period

import (
	"testing"
	"time"
	_ "time/tzdata"
)

func TestPeriodsFollowTheZone(t *testing.T) {
	for _, c := range []struct {
		every                  Every
		zone, at, spelled, end string
	}{
		{HalfHour, "Asia/Kathmandu", "2025-03-01T00:10:00Z", "2025-03-01T05:30:00+05:45", "2025-03-01T00:15:00Z"},
		{Hour, "Asia/Kolkata", "2025-03-01T00:10:00Z", "2025-03-01T05:00:00+05:30", "2025-03-01T00:30:00Z"},
		{Hour, "America/New_York", "2025-11-02T05:59:00Z", "2025-11-02T01:00:00-04:00", "2025-11-02T06:00:00Z"},
		{Hour, "America/New_York", "2025-11-02T06:00:00Z", "2025-11-02T01:00:00-05:00", "2025-11-02T07:00:00Z"},
		{Day, "Asia/Shanghai", "2024-12-31T16:00:00Z", "2025-01-01", "2025-01-01T16:00:00Z"},
		{Day, "America/Santiago", "2025-09-07T03:30:00Z", "2025-09-06", "2025-09-07T04:00:00Z"},
		{Week, "UTC", "2025-01-05T23:00:00Z", "2024-12-30", "2025-01-06T00:00:00Z"},
		{Month, "Europe/Berlin", "2024-02-29T22:59:59Z", "2024-02-01", "2024-02-29T23:00:00Z"},
		{Year, "America/New_York", "2025-01-01T04:00:00Z", "2024-01-01", "2025-01-01T05:00:00Z"},
	} {
		zone, _ := time.LoadLocation(c.zone)
		at, _ := time.Parse(time.RFC3339, c.at)
		label := c.every.Of(at, zone)
		spelled, end := c.every.Spell(label, zone), c.every.Start(c.every.Next(label), zone).UTC().Format(time.RFC3339)
		if spelled != c.spelled || end != c.end {
			t.Errorf("%v: got %s until %s", c, spelled, end)
		}
	}
}
