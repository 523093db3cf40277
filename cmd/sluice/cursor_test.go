package main

import (
	"strings"
	"testing"
)

func TestCursorTakesOverATableBeforeTheFirstRun(t *testing.T) {
	d := newDesk(t)
	asked := d.windows()
	d.shop(windowTask)
	d.sluice(2, "cursor", "shop", "t").says("knows no pipeline")
	d.sluice(1, "cursor", "shop.yaml", "t", "--from-table").says("there is no table", "--set")
	d.sluice(2, "cursor", "shop", "t", "--from-table").says("has never run")
	d.sluice(0, "sql", "create table t (id bigint primary key, fetched_at timestamptz)")
	d.sluice(1, "cursor", "shop.yaml", "t", "--from-table").says("has no row")

	d.sluice(0, "sql", "insert into t values (7, '2025-05-01 00:00Z'), (8, '2025-06-01 00:00Z')")
	d.sluice(0, "cursor", "shop.yaml", "t", "--from-table").prints("from the start to 2025-06-01T08:00:00+08:00")
	d.sluice(0, "run", "shop.yaml")
	if got := asked(); len(got) != 1 || !strings.HasPrefix(got[0], "2025-06-01T08:00:00+08:00") {
		t.Errorf("asked for %q, want to start at the table's newest fetch", got)
	}
	d.sluice(0, "cursor", "shop", "t", "--from-table")
}

func TestCursorSetAndClear(t *testing.T) {
	d := newDesk(t)
	d.shop(windowTask, strings.Replace(windowTask, "t:", "u:", 1))
	d.sluice(0, "cursor", "shop.yaml", "t", "--set", "2025-03-01")
	d.sluice(2, "cursor", "shop", "t", "--set", "2999-01-01").says("in the future")
	d.sluice(2, "cursor", "shop", "*", "--clear").says("matches 2 tasks")
	if o := d.sluice(0, "cursor", "shop", "t"); o.stdout != "2025-03-01T00:00:00+08:00\n" {
		t.Errorf("want the time alone: %v", o)
	}
	d.sluice(0, "cursor", "shop", "t", "--clear").prints("to the start")
	d.sluice(0, "cursor", "shop", "t").says("has no cursor")
}
