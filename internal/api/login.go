package api

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/cell"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/timefmt"
)

// login gets tokens by posting credentials to a path of the source.
type login struct {
	client   *Client
	api      *pipeline.API
	endpoint *endpoint
}

func (l login) obtain(ctx context.Context) (*token, error) {
	req, err := l.request()
	if err != nil {
		return nil, err
	}
	if err := l.endpoint.pace.admit(ctx, func() error { return nil }); err != nil {
		return nil, err
	}
	resp, err := l.client.exchange(ctx, l.endpoint, req, l.api.Timeout)
	if err != nil {
		return nil, loginFailure(failureOf(err))
	}
	if !resp.succeeded() {
		return nil, loginFailure(statusFailure(req, resp, l.api.Auth, l.client.secrets))
	}
	return l.token(resp)
}

func (l login) request() (request, error) {
	settings := l.api.Auth.Login
	path, query, _ := strings.Cut(settings.Path, "?")
	u, err := joinURL(l.api.URL, path, query)
	if err != nil {
		return request{}, err
	}
	req := request{method: http.MethodPost, url: *u, header: defaultHeader(), body: object(settings.Params)}
	req.header.Set("Content-Type", "application/json")
	return l.endpoint.auth.sign(req, nil), nil
}

func (l login) token(resp *response) (*token, error) {
	settings := l.api.Auth.Login
	value := resp.lookup(settings.Token)
	if kind := value.Kind(); kind != cell.String && kind != cell.Number || value.Text() == "" {
		// Only a message is quoted: the rest may hold the token at another path.
		resp.body = nil
		return nil, failf(badBody, "log in: the reply has no %s%s", settings.Token, excerpt(resp, l.client.secrets)).
			advise(checkCredentials(l.api.Auth) + ", and login.token")
	}
	return newToken(value.Text(), expiry(resp.lookup(settings.Expires).Text(), time.Now())), nil
}

// expiry reads when a token ends: after so many seconds, at a Unix time in
// seconds or milliseconds, or at an ISO time. It is zero for anything else.
func expiry(text string, now time.Time) time.Time {
	n, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil:
		at, _ := timefmt.ReadISO([]byte(text), time.UTC)
		return at
	case n < 1e9:
		return now.Add(time.Duration(n * float64(time.Second)))
	case n < 1e12:
		return time.Unix(int64(n), 0)
	}
	return time.UnixMilli(int64(n))
}

// loginFailure makes the failure of a token request that of the request that
// needed the token. Refused credentials are final: logging in is no remedy.
func loginFailure(f *failure) *failure {
	f.cause = fmt.Errorf("log in: %w", f.cause)
	if f.remedy == expired {
		f.remedy = fatal
	}
	return f
}
