package files

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/source"
)

func BenchmarkRead(b *testing.B) {
	const records = 100_000
	for name, c := range map[string]struct{ keys, head, line string }{
		"a.log": {`, pattern: '^(?P<at>\S+ \S+) \[(?P<level>\w+)\] (?P<text>.*)'`, "", "2025-06-01 12:00:00 [INFO] order A1000000001 settled at aisle 12 for member 7919\n"},
		"a.csv": {"", "id,no,site,amount,at,note\n", "1,A1000000001,12,31.20,2025-06-01 12:00:00,\"table 3, two hours and drinks\"\n"},
	} {
		b.Run(name, func(b *testing.B) {
			f := folderAt(b, b.TempDir(), "settle: 0, files: "+name+c.keys)
			f.write(name, c.head+strings.Repeat(c.line, records))
			segment, err := f.source.Sample(b.Context(), source.Segment{})
			f.must(err)
			for b.Loop() {
				_, err := f.source.Read(b.Context(), segment, source.Sink{
					Stamp:   func(context.Context) (time.Time, error) { return time.Time{}, nil },
					Publish: func(context.Context, source.Page) error { return nil },
				})
				f.must(err)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*records), "ns/record")
		})
	}
}
