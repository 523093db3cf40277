//go:build servers

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/sluice/sluice/e2e/rig"
)

const giteaIssues, giteaComments = 320, 240

func TestGitea(t *testing.T) {
	g := startGitea(t)
	for i := 1; i <= giteaIssues; i++ {
		g.issues(http.MethodPost, "", object{"title": fmt.Sprint("Issue ", i), "body": "It's \"broken\" — 坏了 🎱\n\\", "closed": i%10 == 0})
	}
	for i := range giteaComments { // two each, on issues 1 to 120
		g.issues(http.MethodPost, fmt.Sprint(i/2+1, "/comments"), object{"body": fmt.Sprint("Comment ", i+1)})
	}
	t.Run("init writes a file that syncs everything", func(t *testing.T) { initOnGitea(t, g) })
	t.Run("the example follows changes", func(t *testing.T) { followGitea(t, g) })
}

func initOnGitea(t *testing.T, g *gitea) {
	d := newDesk(t)
	d.Env = append(d.Env, "ISSUES_TOKEN="+g.token, "COMMENTS_TOKEN="+g.token)
	for name, path := range map[string]string{"issues": "/issues?state=all&", "comments": "/issues/comments?"} {
		if err := d.Sluice(t, "init", g.url+"/api/v1/repos/acme/tools"+path, "-H", "Authorization: token "+g.token).Expect(0); err != nil {
			t.Fatal(err)
		}
		d.run(name + ".yaml")
		d.holds(name, g.list(path))
	}
}

func followGitea(t *testing.T, g *gitea) {
	d, proxy := newDesk(t), newMeddler(t, g.url)
	d.Env = append(d.Env, "GITEA_URL="+proxy.url, "GITEA_TOKEN="+g.token)
	file := d.example("gitea.yaml")
	equal := func() {
		t.Helper()
		d.holds("gitea.issues", g.list("/issues?state=all&"))
		d.holds("gitea.comments", g.list("/issues/comments?"))
	}
	marked := func(want string) {
		t.Helper()
		if got := d.text(`select string_agg(number::text, ' ' order by number) from gitea.issues where is_delete = 1`); got != want {
			t.Errorf("the marked issues are %s, not %s", got, want)
		}
	}
	d.expect(file, map[string]rig.Counts{
		"issues": {Fetched: giteaIssues, Inserted: giteaIssues}, "comments": {Fetched: giteaComments, Inserted: giteaComments},
	})
	equal()
	d.expect(file, map[string]rig.Counts{
		"issues": {Fetched: giteaIssues, Unchanged: giteaIssues}, "comments": {Fetched: giteaComments, Unchanged: giteaComments},
	})

	comments := g.list("/issues/comments?")
	comment := func(i int) string { return fmt.Sprint("comments/", comments[i]["id"]) }

	// Between runs.
	g.issues(http.MethodPatch, 201, object{"title": "Renamed"})
	g.issues(http.MethodPatch, 202, object{"state": "closed"})
	g.issues(http.MethodPatch, comment(8), object{"body": "Reworded"})
	g.issues(http.MethodDelete, 3, nil) // and its two comments
	g.issues(http.MethodDelete, comment(99), nil)
	if got := d.run(file); got["issues"].Deleted != 1 || got["comments"].Deleted != 3 || got["comments"].Updated != 1 {
		t.Errorf("after the changes: %+v", got)
	}
	equal()
	marked("3")
	if got := d.text(`select string_agg(title || ' ' || state, ', ' order by number) from gitea.issues where number in (201, 202)`); got != "Renamed open, Issue 202 closed" {
		t.Errorf("the columns say %q", got)
	}

	// While paging. Each delete is from a page that has been read, so a live record slips onto it unseen.
	proxy.afterFirstPage("/issues", func() {
		g.issues(http.MethodDelete, 315, nil)
		g.issues(http.MethodPatch, 318, object{"state": "closed"})
		g.issues(http.MethodPatch, 150, object{"body": "Edited on the way"})
	})
	proxy.afterFirstPage("/comments", func() { g.issues(http.MethodDelete, comment(10), nil) })
	d.run(file)
	proxy.spent(t)
	if got := d.text(`select count(*)::text from gitea.issues where is_delete = 1 and number not in (3, 315)`) +
		d.text(`select count(*)::text from gitea.comments where is_delete = 1 and body !~ '^Comment (5|6|11|100)$'`); got != "00" {
		t.Errorf("live issues and comments were marked: %s", got)
	}

	// A record that was seen before it went is marked by the next run.
	d.run(file)
	equal()
	marked("3 315")
}

// meddler is a proxy that changes the source between the pages of a list.
type meddler struct {
	url string

	mu      sync.Mutex
	changes map[string]func()
	// firstPages are closed once the change has been made. Later pages wait for that.
	firstPages map[string]chan struct{}
}

func newMeddler(t *testing.T, target string) *meddler {
	m := &meddler{changes: map[string]func(){}, firstPages: map[string]chan struct{}{}}
	parsed, _ := url.Parse(target)
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(parsed) }}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		change, done := m.take(r)
		if change == nil && done != nil {
			<-done
		}
		forward.ServeHTTP(w, r)
		if change != nil {
			change()
			close(done)
		}
	}))
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *meddler) afterFirstPage(list string, change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.changes[list], m.firstPages[list] = change, make(chan struct{})
}

func (m *meddler) take(r *http.Request) (change func(), done chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	list := r.URL.Path[strings.LastIndexByte(r.URL.Path, '/'):]
	if r.URL.Query().Get("page") == "1" {
		change = m.changes[list]
		delete(m.changes, list)
	}
	return change, m.firstPages[list]
}

func (m *meddler) spent(t *testing.T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.changes) > 0 {
		t.Errorf("%d changes were never made", len(m.changes))
	}
}
