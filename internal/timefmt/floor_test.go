package timefmt

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestFloor(t *testing.T) {
	for _, c := range []struct{ spec, zone, at, want string }{
		{"", "UTC", "2025-01-05T08:09:10.5Z", "2025-01-05T08:09:10Z"},
		{"unix_ms", "UTC", "2025-01-05T08:09:10.5678Z", "2025-01-05T08:09:10.567Z"},
		{"date", "Asia/Shanghai", "2025-01-05T17:00:00Z", "2025-01-05T16:00:00Z"},
		{"%F %H", "Asia/Kolkata", "2025-01-05T08:09:10Z", "2025-01-05T07:30:00Z"},
		{"%Y%m", "Asia/Shanghai", "2025-01-31T17:00:00Z", "2025-01-31T16:00:00Z"},
		// A day of 25 hours, and one with no midnight.
		{"date", "America/New_York", "2025-11-03T04:30:00Z", "2025-11-02T04:00:00Z"},
		{"date", "America/Sao_Paulo", "2018-11-04T12:00:00Z", "2018-11-04T03:00:00Z"},
		// 01:30 comes twice, and only an offset can say which is meant.
		{"datetime", "America/New_York", "2025-11-02T05:30:00Z", "2025-11-02T04:59:59Z"},
		{"datetime", "America/New_York", "2025-11-02T06:30:00Z", "2025-11-02T04:59:59Z"},
		{"datetime", "America/New_York", "2025-11-02T07:00:00Z", "2025-11-02T07:00:00Z"},
		{"rfc3339", "America/New_York", "2025-11-02T05:30:00Z", "2025-11-02T05:30:00Z"},
	} {
		got := outcome(must(New(c.spec)).Floor(instant(c.at), must(time.LoadLocation(c.zone))), nil)
		if got != c.want {
			t.Errorf("%q in %s floors %s to %s, want %s", c.spec, c.zone, c.at, got, c.want)
		}
	}
}

func TestAFloorIsWhatTheSourceIsSent(t *testing.T) {
	specs := []string{"", "datetime", "date", "unix", "unix_ms", "%F %H", "%F %R", "%F %R%z", "%F %H%z", "%F %T.%f", "%F%z", "%Y-%m", "%Y"}
	for _, name := range []string{"America/New_York", "America/Havana", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia"} {
		zone := must(time.LoadLocation(name))
		for _, spec := range specs {
			f := must(New(spec))
			rapid.Check(t, func(t *rapid.T) {
				_, change := time.Date(2011, time.Month(rapid.IntRange(1, 72).Draw(t, "month")), 1, 0, 0, 0, 0, zone).ZoneBounds()
				at := change.Add(time.Duration(rapid.IntRange(-200, 200).Draw(t, "steps")) * (7*time.Minute + 1234567))
				floor := f.Floor(at, zone)
				sent := f.Render(floor, zone)
				if read := must(f.Read([]byte(sent), zone)); floor.After(at) || !read.Equal(floor) {
					t.Fatalf("%q floors %v to %v, sends %s and reads %v", spec, at, floor, sent, read)
				}
				if again := f.Floor(floor, zone); !again.Equal(floor) {
					t.Fatalf("%q floors %v again, to %v", spec, floor, again)
				}
				if later := f.Floor(at.Add(20*time.Minute), zone); later.Before(floor) {
					t.Fatalf("%q floors %v to %v, and a later time to %v", spec, at, floor, later)
				}
			})
		}
	}
}
