// Package sample is the API that the demo syncs: the point-of-sale system of an
// invented billiard hall, as examples/billiards assumes it to be.
package sample

import (
	"cmp"
	"math/rand/v2"
	"strings"
	"sync"
	"time"
)

const (
	// Token is the bearer token that the API wants.
	Token = "sample-hall-token"
	// Site is the hall's siteId.
	Site int64 = 2790685415443269

	daysOfTrade = 14
)

var (
	shanghai = time.FixedZone("CST", 8*60*60)
	opened   = time.Date(2024, time.March, 8, 10, 0, 0, 0, shanghai)
)

// Hall is an http.Handler that serves one hall's records. It is safe for concurrent use.
type Hall struct {
	start time.Time

	mu      sync.RWMutex
	records map[*endpoint][]*record
	random  *rand.Rand
	serial  int64
}

// New returns a hall that has traded for the two weeks up to yesterday. A day's
// records depend only on the seed and that day, so two halls with one seed agree
// on the days that they share.
func New(seed uint64, now time.Time) *Hall {
	year, month, day := now.In(shanghai).Date()
	h := &Hall{start: time.Date(year, month, day-daysOfTrade, 0, 0, 0, 0, shanghai), records: map[*endpoint][]*record{}}
	h.reseed(seed, opened)
	h.furnish()
	for i := range daysOfTrade {
		midnight := h.start.AddDate(0, 0, i)
		h.reseed(seed, midnight)
		h.trade(midnight)
	}
	return h
}

// Start returns the midnight, in Shanghai, before the first bill.
func (h *Hall) Start() time.Time { return h.start }

// Live returns how many records the API has now for each table of the billiards example.
func (h *Hall) Live() map[string]int {
	h.mu.RLock()
	defer h.mu.RUnlock()
	live := map[string]int{}
	for _, e := range endpoints {
		live[e.table] = len(h.records[e])
	}
	return live
}

func (h *Hall) reseed(seed uint64, day time.Time) {
	h.random, h.serial = rand.New(rand.NewPCG(seed, uint64(day.Unix()))), 0
}

// add makes a record from a value for each of the endpoint's fields.
func (h *Hall) add(e *endpoint, at time.Time, values ...any) *record {
	r := &record{id: h.newID(at), at: at.Truncate(time.Second)}
	r.fields = object{"id": r.id, "siteId": Site, cmp.Or(e.clock, "createTime"): clock(at)}
	for i, name := range strings.Fields(e.fields) {
		r.fields[name] = values[i]
	}
	h.records[e] = append(h.records[e], r)
	return r
}

// newID returns a snowflake id, which is too long for a float64 to hold.
func (h *Hall) newID(at time.Time) int64 {
	h.serial++
	return at.Unix()*1000<<20 + h.serial
}

func (h *Hall) between(least, most int) int { return least + h.random.IntN(most-least+1) }
func (h *Hall) chance(percent int) bool     { return h.random.IntN(100) < percent }
func (h *Hall) pick(e *endpoint) *record    { return h.records[e][h.random.IntN(len(h.records[e]))] }

// oneOf picks one of the words of a list.
func (h *Hall) oneOf(list string) string {
	words := strings.Fields(list)
	return words[h.random.IntN(len(words))]
}
