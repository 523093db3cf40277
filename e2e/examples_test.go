package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/testbed"
)

const exampleToken = "example-token-5f3a"

var exampleVariables = map[string]string{
	"GITEA_URL": "http://127.0.0.1:3000", "GITEA_REPO": "acme/tools", "GITEA_TOKEN": exampleToken,
	"GITHUB_REPO": "acme/tools", "GITHUB_TOKEN": exampleToken,
	"STRIPE_KEY": exampleToken, "STRIPE_START": time.Now().AddDate(0, 0, -30).Format(time.DateOnly),
	"SHOP_URL": "http://127.0.0.1:8080", "SHOP_TOKEN": exampleToken, "SHOP_START": time.Now().AddDate(0, 0, -3).Format(time.DateOnly),
	"CRM_DSN":      "postgres://127.0.0.1/crm",
	"SHOPIFY_SHOP": "acme", "SHOPIFY_TOKEN": exampleToken,
	"BILLIARDS_URL": "http://127.0.0.1:8080", "BILLIARDS_TOKEN": exampleToken, "BILLIARDS_START": "2025-01-01", "STORE_ID": "7",
	"VENDING_URL": "http://127.0.0.1:8080", "VENDING_TOKEN": exampleToken, "VENDING_START": "2025-01-01", "VENDING_FILES": "fleet",
}

func TestEveryExampleLoadsAndIsListed(t *testing.T) {
	for name, value := range exampleVariables {
		t.Setenv(name, value)
	}
	readme, err := os.ReadFile("../examples/README.md")
	if err != nil {
		t.Fatal(err)
	}
	plain, _ := filepath.Glob("../examples/*.yaml")
	nested, _ := filepath.Glob("../examples/*/*.yaml")
	if len(plain) == 0 || len(nested) == 0 {
		t.Fatal("found no examples")
	}
	for _, file := range append(plain, nested...) {
		p, err := pipeline.Load(file)
		if err != nil {
			t.Error(err)
		} else if !regexp.MustCompile(`\]\(` + p.Name + `(\.yaml)?\)`).Match(readme) {
			t.Errorf("examples/README.md does not link to %s", file)
		}
	}
}

func TestGitHubExample(t *testing.T) {
	hub := newGitHub()
	d := newDesk(t)
	file := d.extend("github.yaml", hub, "/repos/${GITHUB_REPO}")
	d.expect(file, map[string]rig.Counts{
		"issues": {Fetched: 250, Inserted: 250}, "comments": {Fetched: 130, Inserted: 130}, "labels": {Fetched: 9, Inserted: 9},
	})
	if !hub.refused.Load() {
		t.Error("the rate limit was never met")
	}

	hub.issues.edit(7, object{"state": "closed", "updated_at": time.Now().UTC().Format(time.RFC3339)})
	hub.labels.remove(2)
	d.expect(file, map[string]rig.Counts{
		"issues": {Fetched: 1, Updated: 1}, "comments": {}, "labels": {Fetched: 8, Unchanged: 8, Deleted: 1},
	})
	d.holds("github.issues", hub.issues.all())
	d.holds("github.comments", hub.comments.all())
	d.holds("github.labels", hub.labels.all())
}

func TestStripeExample(t *testing.T) {
	stripe := newStripe()
	d := newDesk(t)
	file := d.extend("stripe.yaml", stripe, "/v1")
	d.expect(file, map[string]rig.Counts{
		"customers": {Fetched: 230, Inserted: 230}, "charges": {Fetched: 600, Inserted: 600}, "events": {Fetched: 450, Inserted: 450},
	})

	stripe.customers.remove(120)
	stripe.charges.edit(3, object{"refunded": true})
	second := d.run(file)
	if got := second["customers"].Deleted; got != 1 {
		t.Errorf("%d customers were marked, not 1", got)
	}
	if got := second["charges"]; got.Updated != 1 || got.Fetched > 25 {
		t.Errorf("charges: %+v, want one update in a day's charges", got)
	}
	if got := second["events"].Fetched; got > 200 {
		t.Errorf("%d events were read again, not two pages at most", got)
	}
	d.holds("stripe.customers", stripe.customers.all())
	d.holds("stripe.charges", stripe.charges.all())
	d.holds("stripe.events", stripe.events.all())
	if got := d.text(`select concat_ws(' ', pg_typeof(created), data->'object'->>'id') from stripe.events where id = 'evt_0'`); got != "timestamp with time zone ch_0" {
		t.Errorf("an event has %q", got)
	}
}

func TestShopifyExample(t *testing.T) {
	shop := newShopify()
	d := newDesk(t)
	file := d.extend("shopify.yaml", shop, "/admin/api/2026-10")
	d.expect(file, map[string]rig.Counts{"products": {Fetched: 620, Inserted: 620}})
	if !shop.throttled.Load() {
		t.Error("the throttle was never met")
	}

	shop.products.edit(300, object{"status": "ARCHIVED"})
	shop.products.remove(10)
	if got := d.run(file)["products"]; got.Updated != 1 || got.Deleted != 1 {
		t.Errorf("products: %+v, want one update and one delete", got)
	}

	shop.denied.Store(true)
	if err := d.Sluice(t, "run", file).Expect(1); err != nil {
		t.Errorf("an error in a 200: %v", err)
	}
	d.holds("shopify.products", shop.products.all())
}

// desk is a user's folder, with the examples' variables and a database.
type desk struct {
	rig.Shell
	t  *testing.T
	db *pgx.Conn
}

func newDesk(t *testing.T) *desk {
	t.Helper()
	url := testbed.Database(t)
	db, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close(t.Context()) })
	d := &desk{rig.Shell{Dir: t.TempDir(), Env: []string{"SLUICE_DB=" + url}}, t, db}
	for name, value := range exampleVariables {
		d.Env = append(d.Env, name+"="+value)
	}
	return d
}

func (d *desk) example(name string) string {
	d.t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "examples", name))
	if err != nil {
		d.t.Fatal(err)
	}
	return path
}

// extend writes a file that is an example pointed at a stand-in, at full speed.
func (d *desk) extend(name string, standIn http.Handler, base string) string {
	d.t.Helper()
	server := httptest.NewServer(standIn)
	d.t.Cleanup(server.Close)
	text := fmt.Sprintf("extends: %q\nurl: %s%s\nrate: null\n", d.example(name), server.URL, base)
	if err := os.WriteFile(filepath.Join(d.Dir, name), []byte(text), 0o600); err != nil {
		d.t.Fatal(err)
	}
	return name
}

// run returns the counts of each task.
func (d *desk) run(file string) map[string]rig.Counts {
	d.t.Helper()
	counts := map[string]rig.Counts{}
	for _, run := range d.Runs(d.t, "run", file) {
		counts[run.Task] = run.Counts
	}
	return counts
}

func (d *desk) expect(file string, want map[string]rig.Counts) {
	d.t.Helper()
	if got := d.run(file); fmt.Sprint(got) != fmt.Sprint(want) {
		d.t.Fatalf("run %s:\n got %+v\nwant %+v", file, got, want)
	}
}

func (d *desk) text(query string, args ...any) (text string) {
	d.t.Helper()
	if err := d.db.QueryRow(d.t.Context(), query, args...).Scan(&text); err != nil {
		d.t.Fatal(err)
	}
	return text
}

// holds checks that the payloads of a table's live rows are exactly the records.
func (d *desk) holds(table string, records []object) {
	d.t.Helper()
	differences := d.text(`
		with source as (select jsonb_array_elements($1::jsonb) payload), live as (select payload from `+table+` where is_delete = 0)
		select coalesce(string_agg(what || (payload->>'id'), ', '), '') from (
			(select 'lacks ' what, * from source except all select 'lacks ', * from live) union all
			(select 'has a wrong ', * from live except all select 'has a wrong ', * from source)) d`, records)
	if differences != "" || len(records) == 0 {
		d.t.Errorf("%s, against %d records: %.500s", table, len(records), differences)
	}
}
