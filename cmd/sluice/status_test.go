package main

import (
	"testing"

	"github.com/sluice/sluice/internal/control"
	"github.com/sluice/sluice/internal/store"
)

// held leaves run 2 holding the rows 41 to 100.
func held(t *testing.T) *desk {
	d := newDesk(t)
	d.shop("t: {path: /t, deletes: all}")
	d.answer("/t", numbered(100))
	d.sluice(0, "run", "shop.yaml")
	d.answer("/t", numbered(40))
	d.sluice(3, "run", "shop.yaml")
	return d
}

func TestApprove(t *testing.T) {
	d := held(t)
	d.sluice(0, "approve", "2", "--dry-run").prints("id\n", "\n41\n", "\n100\n").says("60 rows", "sluice approve 2\n", "sluice cancel 2\n")
	d.expect("select sum(is_delete) from t", "0")
	d.sluice(0, "approve", "2").prints("marked 60 rows")
	d.expect("select sum(is_delete) from t", "60")
	d.sluice(1, "approve", "2").says("not held")
	d.sluice(2, "approve", "9").says("there is no run 9")
	d.sluice(0, "status").omits("held")
}

func TestCancelDeclinesAHold(t *testing.T) {
	d := held(t)
	d.sluice(0, "cancel", "2").prints("declined")
	d.sluice(1, "approve", "2")
	d.expect("select sum(is_delete) from t", "0")
}

func TestStatusShowsAHoldBehindLaterRuns(t *testing.T) {
	d := held(t)
	d.sluice(0, "run", "shop.yaml", "--no-deletes")
	d.sluice(0, "status").prints("shop t 3 succeeded", "0 pages to normalize").says("t: held: ", "sluice approve 2 --dry-run")
	d.sluice(0, "status", "shop.yaml", "t", "--runs", "2").prints("shop t 3 run succeeded", "shop t 2 run held", "+08:00").omits(" 1  run")
	s := decoded[control.Status](d.sluice(0, "status", "--json"))
	if task := s.Tasks[0]; len(task.Runs) != 1 || task.Held == nil || task.Held.Hold.Rows != 60 || task.Table != "public.t" || s.Backlog.KeptPages != 3 {
		t.Errorf("status is %+v, %+v", task, s.Backlog)
	}
	d.sluice(2, "status", "shoq").says(`no pipeline "shoq". It has: shop`)
}

func TestAnEmptyDatabaseGivesEmptyLists(t *testing.T) {
	d := newDesk(t)
	d.sluice(0, "status").prints("No task has run yet")
	d.sluice(0, "status", "--json").prints(`"tasks": []`)
	d.sluice(0, "rejects").prints("no rejects")
	d.sluice(0, "rejects", "--json").prints(`"rejects": []`)
}

func TestRejects(t *testing.T) {
	d := newDesk(t)
	d.answer("/t", `[{"id":1,"n":1},{"n":2},{"id":3,"n":"很多\u001b[2J\u009b"}]`)
	d.answer("/u", numbered(1))
	d.shop("t: {path: /t, columns: {n: {type: bigint}}}", "u: {path: /u}")
	d.sluice(0, "run", "shop.yaml", "t").says("t: warning: ", "next: sluice rejects --run 1\n").omits("with: sluice")
	d.sluice(0, "run", "shop.yaml", "u")

	d.sluice(0, "rejects").prints("(record)", `{"n":2}`, `很多\x1b[2J`).omits("\x1b", "\u009b")
	d.sluice(0, "rejects", "--limit", "1").says("Raise --limit")
	d.sluice(0, "rejects", "shop", "u").prints("no rejects")
	d.sluice(0, "rejects", "--run", "2").prints("no rejects")
	d.sluice(2, "rejects", "--run", "3").says("there is no run 3")
	o := d.sluice(0, "rejects", "--run", "1", "--json").omits("\x1b", "\u009b")
	if rejects := decoded[struct{ Rejects []store.Rejection }](o).Rejects; len(rejects) != 2 {
		t.Errorf("rejects are %+v, want two", rejects)
	}
}
