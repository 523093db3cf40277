//go:build servers

package browser

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/testbed"
)

const consoleToken, datasetsToken = "the-operators-token", "the-readers-own-token"

// hostile would change the page's title if a page took it for HTML.
const hostile = `<img src=x onerror=document.title='run'>`

// shop is sluice serve, with tokens, on a pipeline of that name.
type shop struct {
	rig.Shell
	address string
}

func serve(t *testing.T, file string, source http.HandlerFunc) shop {
	api := httptest.NewServer(source)
	t.Cleanup(api.Close)
	s := shop{rig.Shell{Dir: t.TempDir(), Env: []string{
		"SLUICE_DB=" + testbed.Database(t), "SLUICE_NATS=" + testbed.NATS(t), "SLUICE_KEEP_BYTES=64MiB",
		"SLUICE_CONSOLE_TOKEN=" + consoleToken, "SLUICE_DATASETS_TOKEN=" + datasetsToken,
	}}, rig.Address(t)}
	must(t, os.WriteFile(filepath.Join(s.Dir, "shop.yaml"), []byte("url: "+api.URL+"\n"+file), 0o600))
	rig.Start(t, s.Command(t, "sluice", "serve", "shop.yaml", "--listen", s.address))
	rig.Until(t, func() error { return rig.Ready(s.address) })
	return s
}

func (s shop) signIn(t *testing.T, token string) *tab {
	b := newTab(t, s.address)
	b.open("/")
	b.fill("Token", token)
	b.press(input.Enter)
	b.sees("header", "Sign out")
	return b
}

func (s shop) expect(t *testing.T, query, want string) {
	t.Helper()
	if got := strings.Fields(s.Sluice(t, "sql", "--csv", query).Stdout); len(got) != 2 || got[1] != want {
		t.Errorf("%s gives %q, want %s", query, got, want)
	}
}

// list writes the records with the ids from first to last. A third are each owner's.
func list(w http.ResponseWriter, first, last int) {
	var records []string
	for id := first; id <= last; id++ {
		records = append(records, fmt.Sprintf(`{"id": %d, "owner": %d, "title": %q, "amount": %[1]d.5, "at": "2025-03-%02[4]dT08:00:00Z"}`,
			id, id%3, []string{"球台费", hostile}[id%2], 1+id%28))
	}
	fmt.Fprintf(w, "[%s]", strings.Join(records, ","))
}

func TestWatchARun(t *testing.T) {
	secondPage := make(chan struct{})
	s := serve(t, "tasks: {orders: {path: /orders, paging: {page: page}}}", func(w http.ResponseWriter, r *http.Request) {
		switch r.FormValue("page") {
		case "1":
			list(w, 1, 30)
		case "2":
			select {
			case <-secondPage:
				list(w, 31, 42)
			case <-r.Context().Done():
			}
		default:
			list(w, 1, 0)
		}
	})
	b := s.signIn(t, consoleToken)
	b.sees("main", "orders never run")
	b.choose("orders")
	b.sees("h1", "orders")
	b.choose("Run now")
	b.sees("main", "Run 1")
	b.open("/runs/1") // where the button leads too, unless the run is slow to start
	b.sees("#state", "running")
	b.sees("#count-inserted", "30")

	// The page changes around an open dialog, and is not loaded again.
	b.await(`window.kept = "the same page"`, "same")
	b.choose("Cancel run…")
	b.await(focused, "Not now")
	took, err := b.eval(`document.querySelector("#summary").innerText`)
	must(t, err)
	b.await(fmt.Sprintf(`document.querySelector("#summary").innerText !== %q`, took), "true")
	b.await(focused+` + " " + document.querySelector(":popover-open").id`, "Not now cancel")
	b.press(input.Escape)
	b.await(focused, "Cancel run…")

	close(secondPage)
	b.sees("#state", "succeeded")
	b.sees("#count-inserted", "42")
	b.sees("#segments", "the whole list done")
	b.await(`window.kept + " " + document.querySelector("#ask-cancel")`, "the same page null")

	b.choose("orders")
	b.sees("h1", "orders")
	b.choose("Browse rows")
	b.sees("h1", "Rows")
	b.fill("id", "41")
	b.press(input.Enter)
	b.sees("tbody tr", "41 Page 2 "+hostile)
	b.choose("Page")
	b.sees("#found", `"id": 41,`)
	b.sees("main", "Run 1, segment 1, attempt 1, page 2")
	b.await("document.title", "A kept page")
}

func TestApproveAHeldRun(t *testing.T) {
	var listed atomic.Int32
	s := serve(t, "tasks: {members: {path: /members, deletes: all}}", func(w http.ResponseWriter, _ *http.Request) { list(w, 1, int(listed.Load())) })
	listed.Store(100)
	s.Runs(t, "trigger", "shop", "--wait")
	b := s.signIn(t, consoleToken)
	b.sees("main", "members succeeded")

	listed.Store(40)
	must(t, s.Sluice(t, "trigger", "shop", "--wait").Expect(3))
	b.sees("#troubles", "60 of 100 rows would be marked")
	b.choose("Review run 2")
	b.sees("#marks", "60 rows")
	b.sees("#marks tbody tr", "41 Page 2 "+hostile)
	b.choose("Next")
	b.sees("#marks tbody tr", "91 Page")
	b.choose("Approve…")
	b.sees("#approve", "marks 60 rows of public.members")
	s.expect(t, "select sum(is_delete) from members", "0")
	b.choose("Approve")
	b.sees("#state", "succeeded")
	b.sees("#count-deleted", "60")
	s.expect(t, "select sum(is_delete) from members", "60")

	b.choose("Sign out")
	b.sees("h1", "Sign in")
}

func TestFilterAndDownloadADataset(t *testing.T) {
	s := serve(t, `tasks: {bills: {path: /bills}}
datasets:
  bills:
    fields: {id: Bill, title: Title, owner: Owner, at: Billed, amount: {label: Amount, type: money}}
    filters: {owner: equal, amount: range}
    required: [owner]
    sort: [amount]
    totals: {amount: sum}
    groups: {weekly: {by: at, every: week}, titles: {by: title}}
`, func(w http.ResponseWriter, _ *http.Request) { list(w, 1, 300) })
	s.Runs(t, "trigger", "shop", "--wait")
	b := s.signIn(t, datasetsToken)
	b.sees("h1", "Datasets")
	b.choose("bills\n\nshop/bills")
	b.sees("main", "Fill in what is required")
	b.fill("Owner", "1")
	b.fill("Amount from", "100")
	b.press(input.Enter)

	// Those are the ids 100, 103 and so on to 298.
	b.sees("#summary", "Rows 67 Amount, total 13,366.50")
	b.await(`document.querySelectorAll(".chart rect").length`, "5")
	b.choose("titles")
	b.sees("#summary tbody", hostile+" 33")
	b.sees("#rows tbody tr", "100 球台费 1")
	b.choose("Amount")
	b.sees("#rows tbody tr", "298 球台费 1")
	b.choose("Next")
	b.sees("#rows footer", "17 rows on this page")

	folder := t.TempDir()
	downloaded := b.browser.Timeout(rig.Patience).WaitDownload(folder)
	b.choose("Download")
	file := downloaded()
	text, err := os.ReadFile(filepath.Join(folder, file.GUID))
	must(t, err)
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(string(text), "\uFEFF"))).ReadAll()
	must(t, err)
	if file.SuggestedFilename != "bills.csv" || len(rows) != 1+67 || rows[0][0] != "Bill" || rows[1][0] != "298" || rows[1][1] != "球台费" {
		t.Errorf("%s has %d rows:\n%.300s", file.SuggestedFilename, len(rows), text)
	}

	for scheme, background := range map[string]string{"light": "rgb(245, 246, 248)", "dark": "rgb(14, 18, 23)"} {
		must(t, proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}.Call(b.page))
		b.await("getComputedStyle(document.body).backgroundColor", background)
	}
	b.open("/tasks/shop/bills")
	b.sees("main", "This token only reads datasets")
}
