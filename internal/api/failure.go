package api

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"syscall"
	"time"
)

// remedy is what might make another try of a request go better.
type remedy int

const (
	// fatal has no remedy. So has any error that is no failure.
	fatal remedy = iota
	// transient passes with time.
	transient
	// unreachable is transient once the source has answered; before that it is
	// more likely a wrong url.
	unreachable
	// badBody is transient once the task has had a good body; before that it is
	// more likely a wrong path or credential.
	badBody
	// expired needs another token.
	expired
	// skipped is a request that a rule gave up on.
	skipped
)

// failure is why one try of a request gave no page.
type failure struct {
	remedy remedy
	cause  error
	// advice is the user's next step, should the failure be the last.
	advice string
	// wait is what the source asked for with Retry-After.
	wait time.Duration
	// tries is how many there were, once the request has been given up.
	tries int
}

func failf(r remedy, format string, args ...any) *failure {
	return &failure{remedy: r, cause: fmt.Errorf(format, args...)}
}

func (f *failure) advise(advice string) *failure {
	f.advice = advice
	return f
}

func (f *failure) Error() string {
	text := f.cause.Error()
	if f.tries > 1 {
		text += fmt.Sprintf(", after %d tries", f.tries)
	}
	if f.advice != "" {
		text += ". " + f.advice
	}
	return text
}

func (f *failure) Unwrap() error { return f.cause }

// failureOf returns a copy of the failure in err, or err as a fatal one.
func failureOf(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return new(*f)
	}
	return &failure{remedy: fatal, cause: err}
}

// networkFailure words an error of net/http. It leaves out the URL, whose query
// may hold a credential.
func networkFailure(err error, host string, timeout time.Duration) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return new(*f)
	}
	if outer, ok := errors.AsType[*url.Error](err); ok {
		err = outer.Err
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return failf(unreachable, "the name %s does not resolve (%s)", dns.Name, dns.Err).advise("Check url")
	}
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failf(unreachable, "the certificate of %s is not trusted (%w)", host, bad.Err).
			advise("Check url, or name the certificate's authority in tls.ca")
	}
	op, _ := errors.AsType[*net.OpError](err)
	switch {
	case op != nil && op.Op == "proxyconnect":
		return failf(unreachable, "reach the proxy: %w", op.Err).advise("Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY")
	case op != nil && op.Op == "remote error":
		return failf(unreachable, "%s refuses the handshake (%w)", host, op.Err).advise("Check tls.cert and tls.key")
	case errors.Is(err, http.ErrSchemeMismatch):
		return failf(fatal, "%s speaks http, not https", host).advise("Check url")
	case errors.Is(err, syscall.ECONNREFUSED):
		return failf(unreachable, "%s refuses the connection", host).advise("Check url, and that the source is up")
	case errors.Is(err, context.DeadlineExceeded):
		return failf(transient, "%s gave no whole answer in %s", host, timeout).advise("Raise timeout, or ask for smaller pages")
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return failf(transient, "the answer of %s is cut off", host).advise("Check that the source is up")
	}
	return failf(transient, "read from %s: %w", host, err).advise("Check url, and that the source is up")
}

// retryAfter returns how long a response asks the client to wait, or 0. A date
// is measured against the response's own, since the two clocks may differ.
func retryAfter(header http.Header, now time.Time) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds > 0 {
		const year = 365 * 24 * 3600
		return time.Duration(min(seconds, year) * float64(time.Second))
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		now = date
	}
	return max(until.Sub(now), 0)
}
