package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/pipeline"
)

func TestPreviewOfANewTable(t *testing.T) {
	n := newNewcomer(t)
	t.Setenv("SHOP_TOKEN", "canary-4f9a1c")
	n.saves("shop.yaml", "url: "+answering(t, `[
		{"id": 9007199254740993, "payCents": 1250, "buyer": {"name": "\u001b]0;x\u0007\u009b"}, "echo": "canary-4f9a1c", "qty": 3, "lines": [{}, {}]},
		{"id": 2, "qty": "many"}, {"qty": 1, "note": null}, 7]`).URL+`
auth: {bearer: "${SHOP_TOKEN}"}
tasks:
  orders: {path: /orders, explode: lines, columns: {total: {from: [payCents], divide: 100, type: "numeric(8,2)"}, qty: {type: integer}}}
  keyless: {path: /orders, key: sku}
  blank: {path: /orders, key: note}`)

	output := n.types(0, "preview", "shop.yaml", "orders")
	n.sees(output, "/orders", "Authorization: Bearer [secret]", "4 records for a new table public.orders, keyed by id",
		"id bigint 9007199254740993 2", "total numeric(8,2) 12.50 NULL", "buyer__name text", "lines gives 2 rows of orders__lines",
		`Record 2 would get a NULL: qty is integer, and "many"`, "Record 3 would be rejected: it has no id", "Record 4 would be rejected")
	if strings.ContainsAny(output, "\x1b\a\u009b") || strings.Contains(output, "canary") {
		t.Errorf("a secret or a control character is in %q", output)
	}
	n.sees(n.types(0, "preview", "shop.yaml", "keyless"), "No record has the key sku", "pay_cents bigint")
	n.sees(n.types(0, "preview", "shop.yaml", "blank"), "No record has the key note", "pay_cents bigint")
	n.sees(n.types(2, "preview", "shop.yaml", "*"), "matches 3 tasks")
	if files, _ := os.ReadDir("."); len(files) != 1 {
		t.Errorf("the folder has %v", files)
	}
}

func TestPreviewOfTheUsersTable(t *testing.T) {
	n := newNewcomer(t).withDatabase()
	n.executes(`create table orders ("OrderNo" text primary key, paid boolean, code varchar(2))`)
	n.saves("shop.yaml", "url: "+answering(t, `[{"order_no": "A1", "PAID": 1, "code": "long", "extra": 5}]`).URL+"\ntasks: {orders: {path: /}}")

	n.sees(n.types(0, "preview", "shop.yaml", "orders"), "the existing table public.orders, keyed by OrderNo",
		"OrderNo text order_no A1", "paid boolean PAID true", "No column takes extra", "would get a NULL: code")
	if got := n.counts("orders") + n.counts("sluice.tables") + n.counts("sluice.tasks"); got != 0 {
		t.Errorf("%d rows were written", got)
	}
}

func TestPreviewOfForEach(t *testing.T) {
	n := newNewcomer(t).withDatabase()
	n.saves("shop.yaml", "url: "+answering(t, `[{"id": 41}]`).URL+`
tasks:
  orders: {path: /orders}
  child: {path: "/orders/{each}", for_each: {task: orders, column: id}}
  queried: {path: "/q/{each}", for_each: {sql: "select id + 1 from orders;"}}
  listed: {path: "/l/{each}", for_each: [a, b]}`)

	n.sees(n.types(2, "preview", "shop.yaml", "child"), "Give one with --each")
	n.sees(n.types(0, "preview", "shop.yaml", "child", "--each", "007"), "/orders/007 ")
	n.sees(n.types(0, "preview", "shop.yaml", "listed"), "/l/a ")
	n.types(0, "run", "shop.yaml", "orders")
	n.sees(n.types(0, "preview", "shop.yaml", "child"), "/orders/41 ")
	n.sees(n.types(0, "preview", "shop.yaml", "queried"), "/q/42 ")
}

func TestPreviewChoosesAWindow(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2025, time.January, n, 0, 0, 0, 0, time.UTC) }
	for _, c := range []struct {
		flags    previewFlags
		step     time.Duration
		from, to int
	}{
		{previewFlags{}, 24 * time.Hour, 19, 20},
		{previewFlags{}, 0, 5, 20},
		{previewFlags{}, 900 * time.Hour, 5, 20},
		{previewFlags{from: "2025-01-02"}, 24 * time.Hour, 2, 3},
		{previewFlags{to: "2025-01-10"}, 24 * time.Hour, 9, 10},
		{previewFlags{from: "2025-01-02", to: "2025-01-10"}, 24 * time.Hour, 2, 10},
	} {
		task := &pipeline.Task{Sync: pipeline.SyncWindow, Zone: time.UTC, Time: pipeline.Time{Start: day(5), Step: c.step}}
		if got, err := c.flags.segment(task, day(20)); err != nil || !got.From.Equal(day(c.from)) || !got.To.Equal(day(c.to)) {
			t.Errorf("%+v gave %v to %v, %v", c, got.From, got.To, err)
		}
	}
}

func TestPreviewKeepsARotatedRefreshToken(t *testing.T) {
	var valid atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path != "/token":
			fmt.Fprint(w, `[{"id": 1}]`)
		case r.PostFormValue("refresh_token") == fmt.Sprint("refresh-", valid.Load()):
			fmt.Fprintf(w, `{"access_token": "access-1", "refresh_token": "refresh-%d"}`, valid.Add(1))
		default:
			http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
		}
	}))
	defer server.Close()
	n := newNewcomer(t).withDatabase()
	n.saves("shop.yaml", fmt.Sprintf(`url: %s
auth: {oauth2: {token_url: "%[1]s/token", client_id: app, client_secret: secret-1, refresh_token: refresh-0}}
tasks: {orders: {path: /orders}}`, server.URL))

	n.types(0, "preview", "shop.yaml", "orders")
	n.types(0, "run", "shop.yaml")
	if valid.Load() != 2 {
		t.Errorf("the token was refreshed %d times", valid.Load())
	}
}
