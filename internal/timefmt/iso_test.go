package timefmt

import (
	"testing"
	"time"
)

func TestReadISO(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2025-01-05T00:00:00Z": {
			"2025-01-05T00:00:00Z", "2025-01-05t00:00z", "2025-01-05 08:00:00", " 2025-01-05T08:00 ", "2025/01/05 08:00", "2025/1/5 8:00:00",
			"2025-01-05 08:00+08", "2025-01-05 08:00:00+0800", "2025-01-05 08:00:00 +08:00", "2025-01-04 20:30:00.000-03:30",
			"2025-01-04 24:00:00Z", "2025-01-04 23:59:60Z", "2025-01-05 08:05:43+08:05:43",
		},
		"2024-02-28T16:00:00Z":           {"2024-02-29", "2024/2/29"},
		"2025-01-05T00:00:00.12Z":        {"2025-01-05T00:00:00.12Z", "2025-01-05 08:00:00,120000000000"},
		"2025-01-05T00:00:00.000000501Z": {"2025-01-05T00:00:00.0000005000001Z"},
		errNoSuchTime.Error():            {"2025-02-29", "2025-13-01", "0000-01-01", "2025-01-00", "2025-01-05 24:00:01", "2025-01-05 08:60", "2025-01-05 08:00+16"},
		ErrNotISO.Error(): {
			"", "2025", "20250105", "2025-01", "2025-1-5", "2025-01/05", "2025/", "2025/1", "2025/123/5", "03/04/2025", "2025-01-05T", "2025-01-05 08", "2025-01-05Z",
			"2025-01-05 08:00:00.", "2025-01-05 08:00:00 CST", "2025-01-05 08:00+8", "2025-01-05 08:00+08:", "2025-01-05 is a Sunday",
		},
	} {
		for _, text := range spellings {
			if got := outcome(ReadISO([]byte(text), shanghai)); got != want {
				t.Errorf("%q reads as %s, want %s", text, got, want)
			}
		}
	}
}

func TestReadAcrossAClockChange(t *testing.T) {
	berlin := must(time.LoadLocation("Europe/Berlin"))
	for _, c := range []struct {
		zone        *time.Location
		clock, want string
	}{
		{newYork, "2025-11-02 00:59", "2025-11-02T04:59:00Z"},
		{newYork, "2025-11-02 01:30", "2025-11-02T06:30:00Z"},
		{newYork, "2025-03-09 02:30", "2025-03-09T07:30:00Z"},
		{berlin, "2025-10-26 02:30", "2025-10-26T01:30:00Z"},
		{berlin, "2025-03-30 02:30", "2025-03-30T01:30:00Z"},
	} {
		for _, f := range []Format{{}, must(New("%F %R"))} {
			if got := outcome(f.Read([]byte(c.clock), c.zone)); got != c.want {
				t.Errorf("%s reads %s in %s as %s, want %s", f, c.clock, c.zone, got, c.want)
			}
		}
	}
}

func TestReadISODoesNotAllocate(t *testing.T) {
	for _, text := range [][]byte{[]byte("2025-01-05T08:00:00.5+05:30"), []byte("2025-01-05 08:00:00"), []byte("no")} {
		if n := testing.AllocsPerRun(10, func() { _, _ = ReadISO(text, newYork) }); n != 0 {
			t.Errorf("reading %s allocates %v times", text, n)
		}
	}
}

// FuzzReadISO holds ReadISO to the standard library wherever both take a text.
func FuzzReadISO(f *testing.F) {
	f.Add("2025-01-05T08:00:00.5+05:30")
	f.Add("0001-01-01T00:00:00Z")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ReadISO([]byte(text), newYork)
		want, theirs := time.Parse(time.RFC3339Nano, text)
		if err == nil && theirs == nil && got.Sub(want).Abs() > time.Nanosecond {
			t.Errorf("%q reads as %v, want %v", text, got, want)
		}
	})
}

func BenchmarkReadISO(b *testing.B) {
	for name, text := range map[string][]byte{"offset": []byte("2025-01-05T08:00:00+08:00"), "wall": []byte("2025-01-05 08:00:00")} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(ReadISO(text, shanghai))
			}
		})
	}
}
