package sample

import (
	"fmt"
	"maps"
	"regexp"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/column"
	"github.com/sluice/sluice/internal/pipeline"
)

var today = time.Date(2025, time.June, 15, 0, 0, 0, 0, shanghai)

func TestTheExampleReadsEveryRecord(t *testing.T) {
	h := New(1, today)
	tasks, live := example(t, h), h.Live()
	if len(tasks) != 23 || len(live) != 23 {
		t.Fatalf("%d tasks read %d tables, want 23", len(tasks), len(live))
	}
	got := read(t, h, tasks, today)
	for table, want := range live {
		if len(got[table]) != want || want == 0 {
			t.Errorf("read %d records of %s, which has %d", len(got[table]), table, want)
		}
	}
	if h.size() < 2000 || live[bills.table] > 300 {
		t.Errorf("the hall has %d records and %d bills", h.size(), live[bills.table])
	}
}

func TestMoneyIsDeclaredAndHasTwoDecimals(t *testing.T) {
	h := New(1, today)
	tasks := example(t, h)
	got, amount := read(t, h, tasks, today), regexp.MustCompile(`^-?\d+\.\d\d$`)
	for _, task := range tasks {
		declared := map[string]bool{}
		for _, c := range task.Settings.GetShape().GetColumns() {
			if c.GetType() == "numeric(18,2)" {
				declared[c.GetName()] = true
			}
		}
		for _, r := range got[tableOf(task)] {
			served := map[string]bool{}
			for field, value := range r.Members() {
				if amount.Match(value.Raw()) {
					served[column.Name([]string{field})] = true
				}
			}
			if !maps.Equal(served, declared) {
				t.Fatalf("%s declares %v as money, and is served %s", task.Name, declared, r.Raw())
			}
		}
	}
}

func TestIDsReferToRecords(t *testing.T) {
	h := New(2, today)
	for field, target := range map[string]*endpoint{
		"orderSettleId": bills, "tableId": tables, "memberId": members, "cardId": cards, "assistantId": coaches,
		"siteGoodsId": storeGoods, "tenantGoodsId": tenantGoods, "packageId": packages, "couponId": coupons,
	} {
		known := map[any]bool{nil: true}
		for _, r := range h.records[target] {
			known[r.id] = true
		}
		for e, records := range h.records {
			for _, r := range records {
				if !known[r.fields[field]] || r.id <= 1<<53 {
					t.Fatalf("%s %d has %s %v", e.table, r.id, field, r.fields[field])
				}
			}
		}
	}
}

func TestADayIsTheSameWheneverTheHallStarts(t *testing.T) {
	h := New(1, today)
	tasks := example(t, h)
	first := read(t, h, tasks, today)
	if got := compare(first, read(t, New(1, today.Add(23*time.Hour)), tasks, today)); len(got) != 0 {
		t.Errorf("later that day, records differ: %v", got)
	}
	for _, d := range compare(first, read(t, New(1, today.AddDate(0, 0, 1)), tasks, today)) {
		if d.before.Raw() != nil && d.after.Raw() != nil {
			t.Errorf("a day later, %s is %s", d.before.Raw(), d.after.Raw())
		}
	}
	if len(compare(first, read(t, New(2, today), tasks, today))) == 0 {
		t.Error("two seeds give the same records")
	}
}

func TestTheNextRunFindsEveryChange(t *testing.T) {
	for seed, sinceMidnight := range []time.Duration{time.Second, 9 * time.Hour, 24*time.Hour - time.Second} {
		now := today.Add(sinceMidnight)
		h := New(uint64(seed), now)
		tasks := example(t, h)
		after := read(t, h, tasks, now)
		for range 2 {
			before, want := after, h.Change(now)
			after = read(t, h, tasks, now)
			got := countWithinReach(t, tasks, compare(before, after), now)
			got.Story = want.Story
			if fmt.Sprint(got) != fmt.Sprint(want) || want.Added*want.Edited*want.Deleted == 0 || want.Deleted > 10 {
				t.Errorf("at %v, found %+v, want %+v", now, got, want)
			}
		}
	}
}

// countWithinReach counts the differences that a run would read or sweep, if the last one was at now.
func countWithinReach(t *testing.T, tasks []*pipeline.Task, differences []difference, now time.Time) (c Changes) {
	for _, task := range tasks {
		reach := task.SweepLast
		if task.Sync == pipeline.SyncWindow {
			reach = task.Time.Lookback
		}
		for _, d := range differences {
			switch recent := reach == 0 || d.made(t).After(now.Add(-reach)); {
			case d.table != tableOf(task) || !recent:
			case d.before.Raw() == nil:
				c.Added++
			case d.after.Raw() != nil:
				c.Edited++
			case task.Settings.GetTarget().GetDeletes() != nil:
				c.Deleted++
			}
		}
	}
	return c
}
