package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"
)

// mall stands in for the API of examples/shop. Its three kinds of order, and its other lists, each share their records.
type mall struct {
	mu            sync.Mutex
	goods, orders []object
}

func (m *mall) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	list := m.goods
	if from, to := r.FormValue("modifiedFrom"), r.FormValue("modifiedTo"); from != "" {
		list = nil
		start, _ := time.Parse(time.RFC3339, from)
		end, _ := time.Parse(time.RFC3339, to)
		for _, order := range m.orders {
			if at := order["modified"].(time.Time); !at.Before(start) && at.Before(end) {
				list = append(list, order)
			}
		}
	}
	total := len(list)
	if page, _ := strconv.Atoi(r.FormValue("page")); page > 1 {
		list = nil
	}
	_ = json.NewEncoder(w).Encode(object{"data": list, "total": total})
}

func TestShopExample(t *testing.T) {
	m, d := &mall{}, newDesk(t)
	server := httptest.NewServer(m)
	defer server.Close()
	d.Env = append(d.Env, "SHOP_URL="+server.URL)
	day := func(date string, goods, orders []object) {
		m.mu.Lock()
		m.goods, m.orders = goods, orders
		m.mu.Unlock()
		if runs := d.Runs(t, "run", d.example("shop/shop.yaml"), "--date", date); len(runs) != 6 {
			t.Fatalf("%s had %d runs", date, len(runs))
		}
	}
	lately := time.Now().Add(-time.Minute)
	order := func(id int, status string) object { return object{"id": id, "status": status, "modified": lately} }
	day("2023-01-01", []object{{"id": 1, "price": 10}, {"id": 2, "price": 20}}, []object{order(1, "placed"), order(2, "placed")})
	day("2025-01-01", []object{{"id": 1, "price": 8}, {"id": 2, "price": 20}}, []object{order(1, "refunded"), order(2, "placed")})
	day("2025-01-02", []object{{"id": 1, "price": 8}}, []object{order(1, "refunded"), order(2, "placed"), order(3, "placed")})

	const copies, increments = "2025-01-01 1 8, 2025-01-01 2 20, 2025-01-02 1 8", "2023-01-01 1 placed, 2023-01-01 2 placed, 2025-01-01 1 refunded, 2025-01-02 3 placed"
	for _, c := range []struct{ table, columns, want string }{
		{"auction_goods_df", "ds, id, price", copies},
		{"sale_goods_df", "ds, id, price", copies},
		{"users_df", "ds, id, price", copies},
		{"users_df_latest", "ds, id", "2025-01-02 1"},
		{"sale_goods_dc", "id, start_dt, end_dt, price", "1 2023-01-01 2025-01-01 10, 1 2025-01-01 3000-12-31 8, 2 2023-01-01 2025-01-02 20"},
		{"trade_orders_di", "ds, id, status", increments},
		{"payment_orders_di", "ds, id, status", increments},
		{"shipping_orders_di", "ds, id, status", increments},
	} {
		got := d.text("select string_agg(concat_ws(' ', " + c.columns + "), ', ' order by " + c.columns + ") from ods.ods_shop01_" + c.table)
		if got != c.want {
			t.Errorf("%s has %s, want %s", c.table, got, c.want)
		}
	}
}
