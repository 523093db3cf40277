package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/examples/vending/fleet"
)

// report is a sale as the API gives it.
type report struct {
	Order   string          `json:"order_id"`
	Device  string          `json:"device_id"`
	Product string          `json:"product_code"`
	Price   int             `json:"price_cents"`
	Paid    json.RawMessage `json:"actual_pay_cents"`
	Channel string          `json:"pay_channel"`
	Status  string          `json:"status"`
	Time    int64           `json:"ts"`
}

func readReports(t *testing.T, api http.Handler) (all []report) {
	for page := 1; ; {
		request, answer := httptest.NewRequest(http.MethodGet, fmt.Sprint("/sales?page=", page), nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+fleet.Token)
		if api.ServeHTTP(answer, request); answer.Code == http.StatusTooManyRequests {
			time.Sleep(time.Second) // as it asks
			continue
		}
		var body struct{ Data []report }
		if err := json.Unmarshal(answer.Body.Bytes(), &body); err != nil {
			t.Fatal(err)
		}
		if all, page = append(all, body.Data...), page+1; len(body.Data) == 0 {
			return all
		}
	}
}

// figures are worked out from the API's pages and the logs, with no help from Sluice or SQL.
type figures struct {
	// daily has the orders, cents, cents of discount and incomplete orders of each day and device.
	daily                 map[string][4]int
	products, hours, jams map[string]int
	reports, twice, wrong int
}

func workOut(t *testing.T, reports []report, dir string) figures {
	f := figures{daily: map[string][4]int{}, products: map[string]int{}, hours: map[string]int{}, jams: map[string]int{}, reports: len(reports)}
	blank, seen := func(text string) bool { return text == "" || text == "N/A" }, map[string]bool{}
	for _, r := range reports {
		at, order := time.Unix(r.Time, 0).UTC().Add(8*time.Hour), r.Device+r.Order
		switch {
		case at.Year() == 2019:
			f.wrong++
		case seen[order]:
			f.twice++
		case r.Status == "paid":
			key := at.Format(time.DateOnly) + " " + r.Device
			sums, paid := f.daily[key], 0
			unknown := json.Unmarshal(r.Paid, &paid) != nil
			if sums[0]++; !unknown {
				sums[1], sums[2] = sums[1]+paid, sums[2]+r.Price-paid
			}
			if unknown || blank(r.Product) || blank(r.Channel) {
				sums[3]++
			}
			if f.daily[key] = sums; !blank(r.Product) {
				f.products[strings.ToUpper(strings.TrimSpace(r.Product))]++
			}
			f.hours[fmt.Sprint(at.Hour())]++
		}
		seen[order] = true
	}
	logs, _ := filepath.Glob(filepath.Join(dir, "logs", "*.log"))
	for _, log := range logs {
		text, err := os.ReadFile(log)
		if err != nil {
			t.Fatal(err)
		}
		for _, jam := range regexp.MustCompile(`(\S+) JAM slot=(\S+)`).FindAllStringSubmatch(string(text), -1) {
			f.jams[jam[1]+" "+jam[2]]++
		}
	}
	return f
}

// agrees compares figures with a query for a key and a value.
func agrees[V any](d *desk, want map[string]V, query string) {
	d.t.Helper()
	var lines []string
	for _, key := range slices.SortedFunc(maps.Keys(want), cmp.Compare) {
		lines = append(lines, fmt.Sprint(key, "=", want[key]))
	}
	got := d.text(`select coalesce(string_agg(k || '=' || v, E'\n' order by k::text collate "C"), '') from (` + query + `) q (k, v)`)
	if got != strings.Join(lines, "\n") || len(want) == 0 {
		d.t.Errorf("%s:\ngot\n%s\nwant\n%s", query, got, strings.Join(lines, "\n"))
	}
}

func TestVendingExample(t *testing.T) {
	d, now := newDesk(t), time.Now()
	machines := fleet.New(1, now)
	api := httptest.NewServer(machines)
	defer api.Close()
	d.Env = append(d.Env, machines.Variables(api.URL, d.Dir)...)
	file := d.example("vending/vending.yaml")
	for _, moment := range []time.Time{now.Add(-13 * time.Hour), now} {
		machines.Show(moment)
		if err := machines.WriteFiles(d.Dir); err != nil {
			t.Fatal(err)
		}
		d.run(file)
	}
	want := workOut(t, readReports(t, machines), d.Dir)
	if want.twice == 0 || want.wrong == 0 {
		t.Fatalf("the sample is not dirty: %+v", want)
	}
	machines.Glitch()
	if err := d.Sluice(t, "run", file).Expect(3); err != nil {
		t.Fatal(err)
	}

	agrees(d, map[string]int{"raw": want.reports - want.wrong + 1, "rejected": want.wrong, "devices": 6, "products": 6}, `values
		('raw', (select count(*) from vending.sales)), ('rejected', (select count(*) from sluice.rejects)),
		('devices', (select count(location) from vending.dim_device)), ('products', (select count(product_name) from vending.dim_product))`)
	agrees(d, want.daily, `select sale_date || ' ' || device_id, format('[%s %s %s %s]', orders, (100 * revenue)::int, (100 * discount)::int, incomplete_orders)
		from vending.dws_daily_sales`)
	agrees(d, want.products, `select product_code, orders from vending.ads_best_sellers`)
	agrees(d, want.hours, `select hour, orders from vending.ads_peak_hours`)
	agrees(d, want.jams, `select device_id || ' ' || slot, jams from vending.ads_jamming_slots`)

	d.Env = nil
	if err := d.Sluice(t, "test", file).Expect(0); err != nil {
		t.Error(err)
	}
}
