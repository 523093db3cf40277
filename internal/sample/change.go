package sample

import (
	"fmt"
	"slices"
	"time"
)

// recently is how far back a change may reach in a list that is read or swept
// by time. It is within the example's lookback.
const recently = 47 * time.Hour

// Changes is what one round of [Hall.Change] did.
type Changes struct {
	// Added, Edited and Deleted count records, over all endpoints.
	Added, Edited, Deleted int
	// Story tells the changes in a few sentences.
	Story []string
}

func (c *Changes) tell(format string, args ...any) {
	c.Story = append(c.Story, fmt.Sprintf(format, args...))
}

// Change edits, deletes and adds some records. If the billiards example was in
// sync before, its next run inserts, updates and marks exactly the numbers
// returned, and the guard holds nothing.
func (h *Hall) Change(now time.Time) Changes {
	h.mu.Lock()
	defer h.mu.Unlock()
	var c Changes
	// Each step has its own lists, or comes before the additions, so no record counts twice.
	h.edit(&c, now.Add(-recently))
	h.void(&c, now.Add(-recently))
	h.welcome(&c, now.Add(-time.Minute))
	return c
}

func (h *Hall) edit(c *Changes, since time.Time) {
	for _, goods := range h.some(storeGoods, 1, opened) {
		goods.fields["salePrice"] = goods.money("salePrice") + yuan
		c.Edited++
		c.tell("The price of %s went up by 1 yuan.", goods.fields["goodsName"])
	}
	for _, e := range []struct {
		*endpoint
		since       time.Time
		field, news string
		step        int
	}{
		{members, opened, "points", "%d members earned points.", 50},
		{bills, since, "invoiceCount", "%d recent bills were invoiced.", 1},
	} {
		chosen := h.some(e.endpoint, 3, e.since)
		for _, r := range chosen {
			r.fields[e.field] = r.count(e.field) + e.step
		}
		if c.Edited += len(chosen); len(chosen) > 0 {
			c.tell(e.news, len(chosen))
		}
	}
}

func (h *Hall) void(c *Changes, since time.Time) {
	remove := func(e *endpoint, gone *record) {
		h.records[e] = slices.DeleteFunc(h.records[e], func(r *record) bool { return r == gone })
		c.Deleted++
	}
	for _, sale := range h.some(sales, 1, since) {
		remove(sales, sale)
		c.tell("A sale of %s was voided.", sale.fields["goodsName"])
	}
	for _, service := range h.some(services, 1, since) {
		remove(services, service)
		c.tell("A lesson with coach %s was voided.", service.fields["nickname"])
	}
	remove(cards, h.pick(cards))
	c.tell("A stored-value card was closed.")
}

func (h *Hall) welcome(c *Changes, at time.Time) {
	const parties = 3
	before := h.size()
	for range parties {
		h.settle(at)
	}
	h.topUp(at, h.enrol(at))
	c.Added = h.size() - before
	c.tell("%d tables settled their bills, and a new member topped up a card.", parties)
}

// some picks up to n different records, made at since or later.
func (h *Hall) some(e *endpoint, n int, since time.Time) []*record {
	recent := slices.DeleteFunc(slices.Clone(h.records[e]), func(r *record) bool { return r.at.Before(since) })
	h.random.Shuffle(len(recent), func(i, j int) { recent[i], recent[j] = recent[j], recent[i] })
	return recent[:min(n, len(recent))]
}

func (h *Hall) size() (records int) {
	for _, list := range h.records {
		records += len(list)
	}
	return records
}
