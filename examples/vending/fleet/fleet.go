// Package fleet invents the vending machines of the example: an API of their
// sales, their logs and their refills, all as untidy as real ones.
package fleet

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// Token is what the API asks for.
	Token = "vending-sample-token"
	// days is how many whole days the fleet has been selling for.
	days = 8
)

var beijing = time.FixedZone("CST", 8*60*60)

type machine struct {
	id, location string
	// uploadsEvery is how long it keeps its sales to itself.
	uploadsEvery time.Duration
	// clockError is how far its clock is off.
	clockError time.Duration
}

type product struct {
	code, name, slot string
	cents            int
}

var products = []product{
	{"WATER550", "Mineral water", "A1", 200}, {"COLA330", "Cola", "A2", 350}, {"TEA500", "Jasmine tea", "A3", 450},
	{"COFFEE280", "Iced coffee", "B1", 650}, {"CHIPS70", "Potato chips", "B2", 750}, {"NOODLE110", "Cup noodles", "B3", 550},
}

// busyness is how many sales a machine makes at most, in each hour of the day.
var busyness = [24]int{1, 1, 1, 1, 1, 1, 2, 5, 9, 5, 4, 6, 12, 7, 4, 5, 5, 7, 10, 6, 5, 4, 2, 1}

// sale is one report of an order. Its values are numbers or strings, as a machine pleases.
type sale struct {
	OrderID     string `json:"order_id"`
	DeviceID    string `json:"device_id"`
	ProductCode string `json:"product_code"`
	Price       int    `json:"price_cents"`
	Paid        any    `json:"actual_pay_cents"`
	Channel     string `json:"pay_channel"`
	Status      string `json:"status"`
	Time        int64  `json:"ts"`
	Batch       int64  `json:"batch_no"`

	uploaded time.Time
}

type event struct {
	at   time.Time
	text string
}

// Fleet is some machines, and all that they do up to a moment.
type Fleet struct {
	machines []machine
	start    time.Time
	events   map[string][]event

	mu sync.Mutex
	// sales are the newest first, by when they were uploaded. Only those up to now show.
	sales    []sale
	now      time.Time
	requests []time.Time
}

// New returns the fleet that a seed stands for, at a moment.
func New(seed uint64, now time.Time) *Fleet {
	year, month, day := now.In(beijing).Date()
	f := &Fleet{start: time.Date(year, month, day-days, 0, 0, 0, 0, beijing), now: now, events: map[string][]event{}}
	f.machines = []machine{
		{"VM-01", "Metro, exit B", time.Minute, 0},
		{"VM-02", "Office lobby", time.Minute, 0},
		{"VM-03", "Hospital, 2nd floor", 5 * time.Minute, 0},
		{"VM-04", "Car park", 7 * time.Hour, 0},
		{"VM-05", "Factory gate", 11 * time.Hour, 0},
		{"VM-06", "Gym", time.Minute, time.Date(2019, 1, 1, 0, 0, 0, 0, beijing).Sub(f.start)},
	}
	for i, m := range f.machines {
		f.trade(rand.New(rand.NewPCG(seed, uint64(i))), m)
	}
	slices.SortStableFunc(f.sales, func(a, b sale) int { return b.uploaded.Compare(a.uploaded) })
	return f
}

// trade makes up a machine's sales and events.
func (f *Fleet) trade(random *rand.Rand, m machine) {
	log := func(at time.Time, level, text string) {
		f.events[m.id] = append(f.events[m.id], event{at, fmt.Sprintf("%s [%s] %s %s", at.Add(m.clockError).Format(time.DateTime), level, m.id, text)})
	}
	orders := 0
	for hour := f.start; hour.Before(f.now); hour = hour.Add(time.Hour) {
		log(hour, "INFO", "HEARTBEAT")
		count := 1 + random.IntN(busyness[hour.Hour()])
		for i := range count {
			at := hour.Add(time.Duration(3600*i+random.IntN(3600)) * time.Second / time.Duration(count))
			p := products[min(random.IntN(len(products)), random.IntN(len(products)))]
			orders++
			s := invent(random, p)
			s.OrderID, s.DeviceID, s.Time = fmt.Sprintf("%06d", orders), m.id, at.Add(m.clockError).Unix()
			if random.IntN(100) == 0 || m.id == "VM-03" && p.slot == "A3" && random.IntN(4) == 0 {
				s.Status = "refunded"
				log(at, "WARN", "JAM slot="+p.slot)
			}
			s.uploaded = at.Truncate(m.uploadsEvery).Add(m.uploadsEvery)
			f.report(s)
			if random.IntN(30) == 0 { // it was not sure that the upload had arrived
				s.uploaded = s.uploaded.Add(time.Minute)
				f.report(s)
			}
		}
	}
}

func (f *Fleet) report(s sale) {
	s.Batch = int64(s.uploaded.Sub(f.start) / time.Minute)
	f.sales = append(f.sales, s)
}

func invent(random *rand.Rand, p product) sale {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	s := sale{
		ProductCode: pick(p.code, p.code, p.code, strings.ToLower(p.code), " "+p.code, p.code+"  "),
		Price:       p.cents, Paid: p.cents, Channel: pick("wechat", "wechat", "alipay", "cash"), Status: "paid",
	}
	if random.IntN(5) == 0 {
		s.Paid = p.cents * 85 / 100
	}
	switch blank := pick("", "N/A"); random.IntN(100) {
	case 0:
		s.ProductCode = blank
	case 1:
		s.Paid = blank
	case 2, 3:
		s.Channel = blank
	}
	return s
}

// Start is the day of the first sale.
func (f *Fleet) Start() string { return f.start.Format(time.DateOnly) }

// Show makes the API and the files as they were at a moment, which is no later than that given to New.
func (f *Fleet) Show(moment time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.now = moment
}

// Glitch has a machine report a sale for which a negative amount was paid.
func (f *Fleet) Glitch() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sales = slices.Insert(f.shown(), 0, sale{
		OrderID: "999999", DeviceID: "VM-02", ProductCode: "COLA330", Price: 350, Paid: -35000, Channel: "cash", Status: "paid", Time: f.now.Unix(), uploaded: f.now,
	})
}

func (f *Fleet) shown() []sale {
	return slices.DeleteFunc(slices.Clone(f.sales), func(s sale) bool { return s.uploaded.After(f.now) })
}
