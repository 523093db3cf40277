package api

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/source"
)

// BenchmarkRead reads 500 pages of 1,000 records and about 475 KB over
// loopback. The time includes the server's.
func BenchmarkRead(b *testing.B) {
	const pages, size = 500, 1000
	var fields strings.Builder
	for i := range 19 {
		fmt.Fprintf(&fields, `,"field_%02d":"some text %d"`, i, i%10)
	}
	rest := []byte(strings.Repeat(`,{"id":123456`+fields.String()+"}", size-1) + fmt.Sprintf(`],"total":%d}`, pages*size))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if number(r, "page") > pages {
			fmt.Fprint(w, `{"data":[]}`)
			return
		}
		head := fmt.Sprintf(`{"data":[{"id":%d}`, number(r, "page"))
		w.Header().Set("Content-Length", strconv.Itoa(len(head)+len(rest)))
		fmt.Fprint(w, head)
		_, _ = w.Write(rest)
	}))
	defer server.Close()
	f := load(b, server.URL, "auth: {bearer: sk-4f9a1c77e2b04d}", "paging: {page: page, total: total}, concurrency: 4", Shared{})
	sink := source.Sink{
		Stamp:   func(context.Context) (time.Time, error) { return time.Now(), nil },
		Publish: func(context.Context, source.Page) error { return nil },
	}
	b.SetBytes(int64(pages * len(rest)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := f.client.Read(b.Context(), f.task, source.Segment{}, sink); err != nil {
			b.Fatal(err)
		}
	}
}
