package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sort"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const pageSize = 1000

// edition is what the API holds at one time.
type edition struct {
	// live are the numbers of its records, in order.
	live     []int
	pageSize int
	// refunded says which records differ from the first edition's.
	refunded func(record int) bool
	// latency is how long a page takes.
	latency time.Duration
	// pages, if set, were rendered ahead.
	pages [][]byte
}

func newEdition(records, pageSize int) edition {
	live := make([]int, records)
	for i := range live {
		live[i] = i
	}
	return edition{live: live, pageSize: pageSize, refunded: func(int) bool { return false }}
}

// oneIn picks one record of each n in a row, at no regular place.
func oneIn(n int) func(record int) bool {
	return func(record int) bool { return record%n == int(scramble(uint64(record/n))%uint64(n)) }
}

func (e edition) count(which func(record int) bool) (n int64) {
	for _, record := range e.live {
		if which(record) {
			n++
		}
	}
	return n
}

func (e edition) refund(which func(record int) bool) edition {
	e.refunded, e.pages = which, nil
	return e
}

func (e edition) without(which func(record int) bool) edition {
	e.live, e.pages = slices.DeleteFunc(slices.Clone(e.live), which), nil
	return e
}

// between keeps the records paid in [from, to).
func (e edition) between(from, to time.Time) edition {
	first := func(t time.Time) int {
		return sort.Search(len(e.live), func(i int) bool { return !paidAt(e.live[i]).Before(t) })
	}
	e.live, e.pages = e.live[first(from):first(to)], nil
	return e
}

// renderedAhead trades memory for processor time that the API would take from Sluice.
func (e edition) renderedAhead() edition {
	var page []byte
	for n := 0; n*e.pageSize < len(e.live); n++ {
		page = e.appendPage(page[:0], n)
		e.pages = append(e.pages, slices.Clone(page))
	}
	return e
}

func (e edition) appendPage(dst []byte, n int) []byte {
	dst = fmt.Appendf(dst, `{"code":0,"data":{"total":%d,"list":[`, len(e.live))
	for i, record := range e.live[min(n*e.pageSize, len(e.live)):min((n+1)*e.pageSize, len(e.live))] {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendRecord(dst, record, e.refunded(record))
	}
	return append(dst, "]}}"...)
}

// api serves one edition at a time, on every path, on loopback.
type api struct {
	*httptest.Server
	edition atomic.Pointer[edition]
	buffers sync.Pool
}

func newAPI() *api {
	a := &api{buffers: sync.Pool{New: func() any { return new([]byte) }}}
	a.Server = httptest.NewServer(a)
	return a
}

func (a *api) serve(e edition) { a.edition.Store(&e) }

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e, query := *a.edition.Load(), r.URL.Query()
	page, err := strconv.Atoi(query.Get("page"))
	if err != nil || page < 1 {
		http.Error(w, "page must be 1 or more", http.StatusBadRequest)
		return
	}
	if query.Has("from") {
		from, _ := strconv.ParseInt(query.Get("from"), 10, 64)
		to, _ := strconv.ParseInt(query.Get("to"), 10, 64)
		e = e.between(time.Unix(from, 0), time.Unix(max(from, to), 0))
	}
	time.Sleep(e.latency)
	if page <= len(e.pages) {
		respond(w, e.pages[page-1])
		return
	}
	buffer := a.buffers.Get().(*[]byte)
	defer a.buffers.Put(buffer)
	*buffer = e.appendPage((*buffer)[:0], page-1)
	respond(w, *buffer)
}

func respond(w http.ResponseWriter, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body) // a run that lacks a page fails its count
}
