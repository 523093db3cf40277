//go:build servers

package browser

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// tab is a page in a Chromium of its own. A script's error, a breach of the
// content policy or a request to another server fails its test.
type tab struct {
	*testing.T
	browser *rod.Browser
	page    *rod.Page
	origin  string
}

var devTools = regexp.MustCompile(`DevTools listening on (\S+)\n`)

func startChromium(t *testing.T) *rod.Browser {
	path, err := exec.LookPath("chromium")
	must(t, err)
	// Not t.TempDir, which fails the test if a helper of Chromium's still writes there.
	profile, err := os.MkdirTemp("", "sluice-chromium-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(profile) })
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--lang=en-US",
		"--remote-debugging-port=0", "--user-data-dir=" + profile,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it refuses to start as root otherwise
	}
	process := rig.Start(t, rig.Command{Path: path, Args: args})
	browser := rod.New()
	rig.Until(t, func() error {
		match := devTools.FindStringSubmatch(process.Log())
		if match == nil {
			return fmt.Errorf("chromium is not listening:\n%s", process.Log())
		}
		return browser.ControlURL(match[1]).Connect()
	})
	t.Cleanup(func() {
		_ = browser.Close() // it may be gone before it answers
		_, _ = process.Wait(rig.Patience)
	})
	return browser
}

func newTab(t *testing.T, address string) *tab {
	b := &tab{T: t, browser: startChromium(t), origin: "http://" + address}
	var err error
	b.page, err = b.browser.Page(proto.TargetCreateTarget{})
	must(t, err)

	watch := b.page.Context(t.Context()).EachEvent(
		func(e *proto.RuntimeExceptionThrown) {
			t.Errorf("a script failed: %s", e.ExceptionDetails.Exception.Description)
		},
		func(e *proto.LogEntryAdded) {
			if e.Entry.Source == proto.LogLogEntrySourceSecurity {
				t.Errorf("the browser says: %s", e.Entry.Text)
			}
		},
		func(e *proto.NetworkRequestWillBeSent) {
			if url := e.Request.URL; !strings.HasPrefix(url, b.origin+"/") && !strings.HasPrefix(url, "data:") {
				t.Errorf("a page asked for %s", url)
			}
		})
	var watching sync.WaitGroup
	watching.Go(watch)
	t.Cleanup(watching.Wait)
	return b
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *tab) open(path string) {
	b.Helper()
	must(b.T, b.page.Navigate(b.origin+path))
	must(b.T, b.page.WaitLoad())
}

// eval gives the text of a JavaScript expression. It fails while the page is being replaced.
func (b *tab) eval(expression string) (string, error) {
	result, err := b.page.Timeout(rig.Patience).Eval(`() => String(` + expression + `)`)
	if err != nil {
		return "", err
	}
	return result.Value.Str(), nil
}

// await waits until the page has loaded, and an expression has a text.
func (b *tab) await(expression, want string) {
	b.Helper()
	rig.Until(b.T, func() error {
		got, err := b.eval(`document.readyState === "complete" ? ` + expression + ` : "(loading)"`)
		if got = strings.Join(strings.Fields(got), " "); err == nil && !strings.Contains(got, want) {
			err = fmt.Errorf("%s is %q, want %q", expression, got, want)
		}
		return err
	})
}

// sees waits until an element shows a text.
func (b *tab) sees(selector, text string) {
	b.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q)?.innerText", selector), text)
}

// focused names the element that has the focus, as a screen reader would.
const focused = `(e => (e.ariaLabel ?? e.labels?.[0]?.innerText ?? e.innerText).trim())(document.activeElement)`

// tabTo presses Tab until the control with a name has the focus, which must then show.
func (b *tab) tabTo(name string) {
	b.Helper()
	var passed []string
	for range 100 {
		at, err := b.eval(focused)
		must(b.T, err)
		if at == name {
			b.await(`getComputedStyle(document.activeElement).outlineStyle`, "solid")
			return
		}
		passed = append(passed, fmt.Sprintf("%.30s", at))
		b.press(input.Tab)
	}
	b.Fatalf("Tab never reaches %q, only %q", name, passed)
}

func (b *tab) press(keys ...input.Key) {
	b.Helper()
	must(b.T, b.page.Keyboard.Type(keys...))
}

// choose follows a link or presses a button.
func (b *tab) choose(name string) {
	b.Helper()
	b.tabTo(name)
	b.press(input.Enter)
}

// fill types ASCII into an input.
func (b *tab) fill(name, text string) {
	b.Helper()
	b.tabTo(name)
	for _, c := range text {
		b.press(input.Key(c))
	}
}
