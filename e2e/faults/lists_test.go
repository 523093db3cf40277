package faults

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/e2e/rig"
)

const perPage = 10

// list is a plain paged endpoint. Each time window has the same number of pages, and ids of its own.
type list struct {
	padding  int // bytes in each record
	latency  time.Duration
	pages    atomic.Int64
	requests atomic.Int64
	// overlapped is set if two requests were ever in flight at once.
	overlapped atomic.Bool
	inFlight   atomic.Int64
}

func newList(pages int64) *list {
	l := &list{}
	l.pages.Store(pages)
	return l
}

// serveLists returns the start of a pipeline file for lists, which are given by path.
func serveLists(t *testing.T, lists map[string]*list) string {
	mux := http.NewServeMux()
	for path, l := range lists {
		mux.Handle(path, l)
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return "url: " + server.URL + "\ndefaults: {paging: {page: page}}\ntasks:\n"
}

func (l *list) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	l.requests.Add(1)
	if l.inFlight.Add(1) > 1 {
		l.overlapped.Store(true)
	}
	time.Sleep(l.latency)
	l.inFlight.Add(-1)

	var records []string
	if page := max(1, parameter(r, "page")); int64(page) <= l.pages.Load() {
		for i := range perPage {
			records = append(records, fmt.Sprintf(`{"id":%d,"note":"%s"}`, parameter(r, "from")+page*perPage+i, strings.Repeat("x", l.padding)))
		}
	}
	fmt.Fprintf(w, "[%s]", strings.Join(records, ","))
}

func (l *list) awaitRequests(t *testing.T, n int64) {
	t.Helper()
	rig.Until(t, func() error {
		if got := l.requests.Load(); got < n {
			return fmt.Errorf("the source has had %d requests, not yet %d", got, n)
		}
		return nil
	})
}
