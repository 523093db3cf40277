package main

import (
	"testing"

	"github.com/sluice/sluice/internal/control"
)

func TestAHeldCheckIsShownAndApproved(t *testing.T) {
	d := newDesk(t)
	d.answer("/robot", `{"errcode": 1, "errmsg": "no keyword"}`)
	d.write("m.sql", "select sum(amount) total from t")
	d.write("shop.yaml", "url: "+d.api.URL+`
tasks: {t: {path: /t, checks: [{row: "amount >= 0"}]}}
models: {report: {sql: m.sql, needs: t}}
alerts: [{wecom: {url: "`+d.api.URL+`/robot"}, when: held}]`)
	d.answer("/t", `[{"id": 1, "amount": 5}, {"id": 2, "amount": -9}]`)
	d.sluice(3, "run", "shop.yaml").prints("report waiting - - t is held").says(`"row amount >= 0" expected`, "next: sluice approve 1 --dry-run", "id amount\n 2 -9")
	d.sluice(0, "status").prints("shop report waiting never").says("2 -9")
	if s := decoded[control.Status](d.sluice(0, "status", "--json")); s.Tasks[0].Held.Checks[0].Rows != 1 || !s.Models[0].Stale {
		t.Errorf("got %+v", s)
	}
	d.sluice(0, "alerts", "shop.yaml").prints("wecom held 1", "no keyword")
	d.sluice(1, "alerts", "shop.yaml", "--try").prints("wecom: failed")

	d.sluice(0, "approve", "1", "--dry-run").prints("2 -9")
	d.sluice(0, "approve", "1").prints("approved what the check", "report built 1")
	d.expect("table report", "-4")
	d.sluice(1, "approve", "1").says("not held")
	d.sluice(0, "status").prints("shop report built").omits("held")
}

func TestCancelAndApproveGoByTheStatusThatAModelGivesARun(t *testing.T) {
	d := newDesk(t)
	d.write("m.sql", "select 10 / amount tenth from t")
	d.write("shop.yaml", "url: "+d.api.URL+`
tasks: {t: {path: /t}}
models: {m: {sql: m.sql, needs: t, checks: [{row: "tenth > 0"}]}}`)
	d.answer("/t", `[{"id": 1, "amount": -5}]`)
	d.sluice(3, "run", "shop.yaml")
	d.sluice(0, "cancel", "1").prints("declined what run 1 held", "will hold the next run too")
	d.sluice(1, "cancel", "1").says("has already failed")
	d.sluice(3, "run", "shop.yaml")
	d.answer("/t", `[{"id": 1, "amount": 0}]`)
	d.sluice(1, "run", "shop.yaml")
	d.sluice(1, "cancel", "3").says("has already failed")
	d.sluice(1, "approve", "3").says("its status is failed")
}
