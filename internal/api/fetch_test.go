package api

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/source"
)

func TestWhatIsRetried(t *testing.T) {
	t.Setenv("SHOP_TOKEN", "tok-1234-5678")
	good := data("1", `"code":0`)
	for _, c := range []struct {
		name, keys string
		bodies     []string
		requests   int
		err        string
	}{
		{"statuses that pass", "retry: {attempts: 4}", []string{"408 ", "429 ", "503 ", good}, 4, ""},
		{"a status that stays", "", []string{"500 <html><title>Down</title></html>"}, 3,
			`GET /t answered 500 Internal Server Error ("Down"), after 3 tries. Check that the source is up`},
		{"another 4xx", "", []string{`400 {"error":{"message":"no\nsuch field"}}`}, 1, `400 Bad Request ("no such field"). Check`},
		{"401 with no way to log in", "", []string{"401 "}, 1, "401 Unauthorized. Check SHOP_TOKEN"},
		{"HTML", "", []string{"<html>Back soon</html>"}, 3, "not JSON"},
		{"nothing", "", []string{""}, 3, "the body is empty"},
		{"cut-off JSON", "", []string{`{"data":[{"id":3},{"id"`}, 3, "cut off"},
		{"no records", "", []string{`{"total":4}`}, 3, `has no "data"`},
		{"a bad body that passes", "", []string{`{}`, "\xef\xbb\xbf" + good}, 2, ""},
		{"204 where records may be missing", "records: 'data?'", []string{"204 "}, 1, ""},
		{"not ok", "ok: {code: 0}, paging: {page: p}, retry: {attempts: 1}", []string{good, data("2", `"code":"0"`), `{"code":401,"msg":"token expired"}`}, 3,
			`page 3: the body has code 401, not 0 ("token expired"). Check SHOP_TOKEN`},
		{"ok with null", "ok: {errors: null, code: 0.0, n: 9007199254740993}", []string{data("1", `"code":0,"n":9007199254740992`), data("1", `"code":0,"n":9007199254740993`)}, 2, ""},
		{"a rule retries", "errors: [{status: 403, then: retry}]", []string{"403 ", good}, 2, ""},
		{"a rule fails", "errors: [{status: 503, then: fail}]", []string{"503 "}, 1, "503"},
		{"the first rule wins, also in a 200", "errors: [{status: 500, body: {code: 0}, then: skip}, {body: {code: 0}, then: fail}, {status: 200, then: retry}]",
			[]string{good}, 1, "matches rule 2"},
	} {
		bubble(t, c.name, func(t *testing.T) {
			f := serve(t, `auth: {bearer: "${SHOP_TOKEN}"}`, c.keys, script(c.bodies...))
			_, err := f.read(source.Segment{})
			says(t, "error", message(err), c.err)
			equal(t, "requests", len(f.sent()), c.requests)
		})
	}
}

func TestABodyShortOfItsLengthIsRetried(t *testing.T) {
	f := serve(t, "", "", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, data("1"))
	})
	_, err := f.read(source.Segment{})
	says(t, "error", message(err), "is cut off, after 3 tries")
}

func TestRetryAfter(t *testing.T) {
	const date = "Mon, 02 Jan 2006 15:04:%s GMT"
	for after, want := range map[string]time.Duration{
		"120":                   2 * time.Minute,
		fmt.Sprintf(date, "30"): 25 * time.Second,
		fmt.Sprintf(date, "00"): 0,
		"soon":                  0,
	} {
		bubble(t, after, func(t *testing.T) {
			answer := script("429 ", data("1"))
			f := serve(t, "", "", func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Retry-After", after)
				w.Header().Set("Date", fmt.Sprintf(date, "05"))
				answer(w, r)
			})
			f.mustRead(source.Segment{})
			equal(t, "wait", f.sent()[1].at.Sub(f.sent()[0].at).Truncate(time.Second), want)
		})
	}
	bubble(t, "for ever", func(t *testing.T) {
		f := serve(t, "", "", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "1e300")
			w.WriteHeader(http.StatusTooManyRequests)
		})
		_, err := f.read(source.Segment{})
		says(t, "error", message(err), "It asks for a wait of 8760h")
	})
}

func TestRetriesOutlastTheLibrarysQuarterHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := serve(t, "", "retry: {attempts: 40, delay: 1m, max_delay: 1m}", script("500 "))
		_, err := f.read(source.Segment{})
		says(t, "error", message(err), "after 40 tries")
	})
}

func TestATimeoutCoversTheBody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := serve(t, "", "timeout: 2s", func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, `{"data":[`)
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		})
		_, err := f.read(source.Segment{})
		says(t, "error", message(err), "no whole answer in 2s, after 3 tries")
	})
}

func TestAWrongAddressFailsSoonButAnOutageIsWaitedOut(t *testing.T) {
	for want, fault := range map[string]error{
		"does not resolve":       &net.DNSError{Name: "source.test", Err: "no such host"},
		"refuses the connection": syscall.ECONNREFUSED,
	} {
		bubble(t, want, func(t *testing.T) {
			f := serve(t, "", "retry: {attempts: 8}", script(data("1")))
			f.dial(func(context.Context, string, string) (net.Conn, error) {
				return nil, &net.OpError{Op: "dial", Err: fault}
			})
			began := time.Now()
			_, err := f.read(source.Segment{})
			says(t, "error", message(err), want)
			equal(t, "it gave up soon", time.Since(began) <= patience, true)

			f.client.reached.Store(true)
			_, err = f.read(source.Segment{})
			says(t, "error", message(err), "after 8 tries")
		})
	}
}

func TestCancellingEndsAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := serve(t, "", "retry: {delay: 1h}", script("500 "))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		_, err := f.client.Read(ctx, f.task, source.Segment{}, f.sink())
		equal(t, "error", message(err), context.DeadlineExceeded.Error())
		equal(t, "time", time.Since(began), time.Second)
	})
}
