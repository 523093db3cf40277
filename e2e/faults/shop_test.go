package faults

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

const shopPipeline = `url: %s
defaults: {records: list, retry: {delay: 20ms}}
tasks:
  members:
    path: /members
    paging: {page: page, size: {limit: 20}, total: total}
    deletes: all
  orders:
    path: /orders
    paging: {offset: offset, size: {limit: 10}}
    sync: window
    time: {from_param: from, to_param: to, format: unix, start: %s, step: 1d, lookback: 3d}
    deletes: {within: paid_at}
  tickets:
    path: /orders/{each}/ticket
    for_each: {task: orders, column: id}
    errors: [{status: 404, then: skip}]
  prices:
    path: /prices
    paging: {cursor: after, next: next}
`

var shopTasks = []string{"members", "orders", "tickets", "prices"}

const (
	day = 24 * time.Hour
	// Only orders this recent change, so the lookback covers every change.
	recent = 2 * day

	// Every page of prices quotes every item, so batches race for the same keys.
	pricePages, priceItems = 12, 8
)

// shop is a source that keeps changing, in a way that lets a test tell a wrong delete.
//
// Sluice may mark a live row that slips between pages in both reads of a run,
// or that moves out of the swept range. Here no order leaves the range, and
// rows shift at one instant only while a round's runs are open, which can spoil
// one read but not both. So no live row may ever be marked.
type shop struct {
	*httptest.Server
	opened time.Time

	mu              sync.Mutex
	random          *rand.Rand
	members, orders *shelf
	round           int
	changing        bool
	requests        int
	served          map[string]int64 // records, by task
}

type record struct {
	ID     int       `json:"id"`
	Rev    int       `json:"rev"`
	PaidAt time.Time `json:"paid_at,omitzero"`
	// goneIn is the round that deleted it, or 0 while it is live.
	goneIn int
}

// shelf is a list in the order of its ids, which count from 0.
type shelf struct {
	records []*record
	timed   bool
	// shakeIn counts down the requests until this round's shake.
	shakeIn int
}

func newShop(t *testing.T, seed uint64) *shop {
	s := &shop{opened: time.Now().UTC().Truncate(time.Second), random: rand.New(rand.NewPCG(seed, 0)), served: map[string]int64{}}
	s.members, s.orders = &shelf{}, &shelf{timed: true}
	for id := range 300 {
		s.members.records = append(s.members.records, &record{ID: id})
	}
	for id := range 120 {
		s.orders.records = append(s.orders.records, &record{ID: id, PaidAt: s.timeWithin(5 * day)})
	}
	mux := http.NewServeMux()
	mux.Handle("/members", s.handler("members", s.listMembers))
	mux.Handle("/orders", s.handler("orders", s.listOrders))
	mux.Handle("/orders/{id}/ticket", s.handler("tickets", s.showTicket))
	mux.Handle("/prices", s.handler("prices", s.listPrices))
	s.Server = httptest.NewServer(mux)
	t.Cleanup(s.Close)
	return s
}

func (s *shop) pipeline() string {
	return fmt.Sprintf(shopPipeline, s.URL, s.opened.Add(-7*day).Format(time.DateOnly))
}

func (s *shop) timeWithin(age time.Duration) time.Time {
	return s.opened.Add(-time.Minute - time.Duration(s.random.Int64N(int64(age)))).Truncate(time.Second)
}

type page struct {
	List  []*record `json:"list"`
	Total int       `json:"total,omitzero"`
	Next  int       `json:"next,omitzero"`
}

// handler answers with a page, or with 404 for nil. It is slow while the shop
// changes, so that a fault finds runs under way.
func (s *shop) handler(task string, answer func(*http.Request) *page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests++
		p, slow := answer(r), s.changing
		body, _ := json.Marshal(p)
		if p != nil {
			s.served[task] += int64(len(p.List))
		}
		s.mu.Unlock()
		if slow {
			time.Sleep(15 * time.Millisecond)
		}
		if p == nil {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(body)
	}
}

func parameter(r *http.Request, name string) int {
	n, _ := strconv.Atoi(r.FormValue(name))
	return n
}

func slice(records []*record, offset, limit int) []*record {
	return records[min(offset, len(records)):min(offset+limit, len(records))]
}

func (s *shop) listMembers(r *http.Request) *page {
	s.stir(s.members)
	live, limit := s.members.live(), parameter(r, "limit")
	return &page{List: slice(live, (parameter(r, "page")-1)*limit, limit), Total: len(live)}
}

func (s *shop) listOrders(r *http.Request) *page {
	s.stir(s.orders)
	window := slices.DeleteFunc(s.orders.live(), func(o *record) bool {
		return o.PaidAt.Unix() < int64(parameter(r, "from")) || o.PaidAt.Unix() >= int64(parameter(r, "to"))
	})
	return &page{List: slice(window, parameter(r, "offset"), parameter(r, "limit"))}
}

// showTicket gives a ticket that changes exactly when its order does.
func (s *shop) showTicket(r *http.Request) *page {
	id, _ := strconv.Atoi(r.PathValue("id"))
	if order := s.orders.records[id]; order.goneIn == 0 {
		return &page{List: []*record{{ID: id, Rev: order.Rev}}}
	}
	return nil
}

func (s *shop) listPrices(r *http.Request) *page {
	n := parameter(r, "after")
	return &page{List: s.quotes(n), Next: (n + 1) % pricePages}
}

// quotes go round in cycles of every length, A, B, A among them.
func (s *shop) quotes(page int) (quotes []*record) {
	for item := range priceItems {
		quotes = append(quotes, &record{ID: item, Rev: (s.round + page) % (item + 2)})
	}
	return quotes
}

func (sh *shelf) live() []*record {
	return slices.DeleteFunc(slices.Clone(sh.records), func(r *record) bool { return r.goneIn != 0 })
}

// open begins a round. Its first shake leaves rows to sweep, and the second comes in the middle of a read.
func (s *shop) open() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.round++
	s.changing = true
	for _, sh := range []*shelf{s.members, s.orders} {
		s.shake(sh)
		sh.shakeIn = 2 + s.random.IntN(16)
	}
}

// freeze stops all change until the next round.
func (s *shop) freeze() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changing = false
}

// stir is what happens between two requests.
func (s *shop) stir(sh *shelf) {
	if !s.changing {
		return
	}
	s.change(sh, 1, isLive, func(*record) {})
	if sh.shakeIn--; sh.shakeIn == 0 {
		s.shake(sh)
	}
}

// shake shifts rows between pages and windows. It deletes too few to meet the guard.
func (s *shop) shake(sh *shelf) {
	s.change(sh, s.random.IntN(3), func(r *record) bool { return !isLive(r) && r.goneIn < s.round }, func(r *record) { r.goneIn = 0 })
	s.change(sh, s.random.IntN(5), isLive, func(r *record) { r.goneIn = s.round })
	for range s.random.IntN(3) {
		added := &record{ID: len(sh.records)}
		if sh.records = append(sh.records, added); sh.timed {
			added.PaidAt = s.timeWithin(recent)
		}
	}
	if sh.timed {
		s.change(sh, 3, isLive, func(r *record) { r.PaidAt = s.timeWithin(recent) })
	}
}

func isLive(r *record) bool { return r.goneIn == 0 }

// change gives up to n of the eligible records a new revision.
func (s *shop) change(sh *shelf, n int, eligible func(*record) bool, edit func(*record)) {
	chosen := slices.DeleteFunc(slices.Clone(sh.records), func(r *record) bool {
		return !eligible(r) || sh.timed && s.opened.Sub(r.PaidAt) > recent+time.Hour
	})
	s.random.Shuffle(len(chosen), func(i, j int) { chosen[i], chosen[j] = chosen[j], chosen[i] })
	for _, r := range slice(chosen, 0, n) {
		r.Rev++
		edit(r)
	}
}

// truth returns the revision of each live record of a task, by id.
func (s *shop) truth(task string) map[int]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	records := map[string][]*record{
		"members": s.members.live(), "orders": s.orders.live(), "tickets": s.orders.live(), "prices": s.quotes(pricePages - 1),
	}
	revisions := map[int]int{}
	for _, r := range records[task] {
		revisions[r.ID] = r.Rev
	}
	return revisions
}

// traffic returns how many requests have come, and how many records each task was served.
func (s *shop) traffic() (requests int, served map[string]int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests, maps.Clone(s.served)
}
