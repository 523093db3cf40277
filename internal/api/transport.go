package api

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/pipeline"
)

const (
	maxRedirects   = 10
	maxHeaderBytes = 1 << 20
	idleConns      = 256
)

// newHTTPClient returns a client that obeys the proxy variables and follows
// redirects within an origin.
func newHTTPClient(settings *pipeline.TLS) (*http.Client, error) {
	config, err := tlsConfig(settings)
	if err != nil {
		return nil, err
	}
	return &http.Client{
		CheckRedirect: checkRedirect,
		Transport: &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			DialContext:            (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
			TLSClientConfig:        config,
			ForceAttemptHTTP2:      true,
			MaxIdleConnsPerHost:    idleConns,
			IdleConnTimeout:        90 * time.Second,
			MaxResponseHeaderBytes: maxHeaderBytes,
			// A dead HTTP/2 connection would otherwise take every retry with it.
			HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		},
	}, nil
}

func tlsConfig(settings *pipeline.TLS) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if settings == nil {
		return config, nil
	}
	if settings.CA != "" {
		// The system's roots stay, as a token_url may be signed by one of them.
		roots, err := x509.SystemCertPool()
		if err != nil {
			return nil, fmt.Errorf("read the system's certificates: %w", err)
		}
		if !roots.AppendCertsFromPEM([]byte(settings.CA)) {
			return nil, errors.New("tls.ca holds no PEM certificate")
		}
		config.RootCAs = roots
	}
	if settings.Cert != "" || settings.Key != "" {
		pair, err := tls.X509KeyPair([]byte(settings.Cert), []byte(settings.Key))
		if err != nil {
			return nil, fmt.Errorf("read tls.cert and tls.key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// checkRedirect refuses a redirect that would carry credentials to another
// origin, or that would drop the body, and the paging parameters with it.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	switch {
	case origin(next.URL) != origin(first.URL):
		return failf(fatal, "the source redirects to %s, and credentials do not leave %s. If you trust it, put it in url",
			origin(next.URL), origin(first.URL))
	case next.Method != first.Method && next.Response.StatusCode != http.StatusSeeOther:
		return failf(fatal, "the source redirects the %s to %s, which would drop its body. Correct path", first.Method, next.URL.Path)
	case len(via) >= maxRedirects:
		return failf(fatal, "the source redirected %d times in a row. Check url and path", maxRedirects)
	}
	return nil
}

// origin returns a URL's scheme, host and port, spelled one way.
func origin(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), port)
}
