package sample

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/examples/billiards"
	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/internal/pipeline"
)

func TestBadRequestsAreRefused(t *testing.T) {
	h, site := New(1, today), fmt.Sprintf(`{"siteId":%d`, Site)
	for _, c := range []struct {
		method, path, token, body string
		status                    int
		want                      string
	}{
		{"POST", tables.path, "stale", site + "}", 401, "token"},
		{"POST", "/Table", Token, site + "}", 404, "endpoint"},
		{"GET", tables.path, Token, "", 405, "POST"},
		{"POST", tables.path, Token, site + `,"page":-1}`, 400, "JSON"},
		{"POST", tables.path, Token, `{"siteId":1}`, 200, `"code":1,"msg":"siteId`},
		{"POST", tables.path, Token, site + `,"page":0}`, 200, `"code":1,"msg":"page`},
		{"POST", tables.path, Token, site + `,"page":4294967295}`, 200, `"siteTables":[]`},
		{"POST", bills.path, Token, site + "}", 200, `"code":1,"msg":"startTime`},
		{"POST", tickets.path, Token, site + `,"orderSettleId":1}`, 200, `"code":1,"msg":"orderSettleId`},
	} {
		if w := send(h, c.method, c.path, c.token, c.body); w.Code != c.status || !strings.Contains(w.Body.String(), c.want) {
			t.Errorf("%s %s %s gets %d %s", c.method, c.path, c.body, w.Code, w.Body)
		}
	}
}

func TestARangeIncludesOnlyItsStart(t *testing.T) {
	h := New(1, today)
	made := h.records[bills]
	body := fmt.Sprintf(`{"siteId":%d,"startTime":%q,"endTime":%q}`, Site, clock(made[3].at), clock(made[5].at))
	got := send(h, http.MethodPost, bills.path, Token, body).Body.String()
	if !strings.Contains(got, `"total":2}`) || !strings.Contains(got, fmt.Sprint(made[3].id)) {
		t.Errorf("%s gets %s", body, got)
	}
}

func send(h *Hall, method, path, token, body string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, path, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+token)
	h.ServeHTTP(w, r)
	return w
}

// example returns the tasks of the billiards example.
func example(t *testing.T, h *Hall) []*pipeline.Task {
	t.Setenv("BILLIARDS_URL", "http://127.0.0.1")
	t.Setenv("BILLIARDS_TOKEN", Token)
	t.Setenv("BILLIARDS_START", h.Start().Format(time.DateOnly))
	t.Setenv("STORE_ID", fmt.Sprint(Site))
	file := filepath.Join(t.TempDir(), "example.yaml")
	if err := os.WriteFile(file, []byte(billiards.Pipeline), 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := pipeline.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	return p.Tasks
}

func tableOf(task *pipeline.Task) string { return task.Settings.GetTarget().GetTable() }

// snapshot holds unwrapped records by table and id.
type snapshot map[string]map[string]document.Value

// read asks for all that the tasks would, if they had no cursor.
func read(t *testing.T, h *Hall, tasks []*pipeline.Task, now time.Time) snapshot {
	got := snapshot{}
	for _, task := range tasks {
		rows := map[string]document.Value{}
		got[tableOf(task)] = rows
		if task.ForEach != nil {
			for _, parent := range got[tableOf(task.ForEach.Task)] {
				readPage(t, h, task, `"orderSettleId":`+field(parent, "orderSettleId"), rows)
			}
			continue
		}
		params := `"limit":150`
		if task.Sync == pipeline.SyncWindow || len(task.API.Body) > 1 {
			params += fmt.Sprintf(`,"startTime":%q,"endTime":%q`, clock(task.Time.Start), clock(now))
		}
		for page, more := 1, true; more; page++ {
			more = readPage(t, h, task, fmt.Sprintf(`%s,"page":%d`, params, page), rows)
		}
	}
	return got
}

// readPage adds a page's records to rows, and reports whether there were any.
func readPage(t *testing.T, h *Hall, task *pipeline.Task, params string, rows map[string]document.Value) bool {
	w := send(h, task.API.Method, task.API.Path, string(task.API.Auth.Bearer), fmt.Sprintf(`{"siteId":%d,%s}`, Site, params))
	body, err := document.Parse(w.Body.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	records, err := body.Records(task.Settings.GetShape().GetRecords())
	if err != nil || field(body, "code") != "0" {
		t.Fatalf("%s gets %s: %v", task.Name, w.Body, err)
	}
	for _, r := range records {
		r, _ = r.Get(strings.Join(task.Settings.GetShape().GetUnwrap(), "."))
		rows[field(r, "id")] = r
	}
	return len(records) > 0
}

func field(r document.Value, name string) string {
	value, _ := r.Get(name)
	return value.Text()
}

// difference is a record in two snapshots. It is the zero Value where it is absent.
type difference struct {
	table         string
	before, after document.Value
}

func compare(before, after snapshot) (differences []difference) {
	for table := range before {
		for id, r := range before[table] {
			if string(r.Raw()) != string(after[table][id].Raw()) {
				differences = append(differences, difference{table, r, after[table][id]})
			}
		}
		for id, r := range after[table] {
			if _, known := before[table][id]; !known {
				differences = append(differences, difference{table: table, after: r})
			}
		}
	}
	return differences
}

// made returns the time of the record.
func (d difference) made(t *testing.T) time.Time {
	r := d.after
	if r.Raw() == nil {
		r = d.before
	}
	var text string
	for _, name := range []string{"createTime", "payTime", "consumeTime"} {
		if value, ok := r.Get(name); ok {
			text = value.Text()
		}
	}
	at, err := time.ParseInLocation(time.DateTime, text, shanghai)
	if err != nil {
		t.Fatal(err)
	}
	return at
}
