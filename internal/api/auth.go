package api

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/pipeline"
)

// authority puts credentials on requests, and keeps their token fresh.
type authority struct {
	client   *Client
	settings pipeline.Auth
	// obtain asks for a token. It is nil where the credentials need none.
	obtain func(context.Context) (*token, error)

	mu     sync.Mutex
	latest *renewal
}

// renewal is one request for a token, which all that need one wait for.
type renewal struct {
	done  chan struct{}
	token *token
	err   error
}

// token is a credential that the source handed out.
type token struct {
	value string
	// renewAt is a little before the token expires, or zero if that is not known.
	renewAt time.Time
	// worked and refused are set once the source has taken it, or turned it down.
	worked, refused atomic.Bool
}

// newToken returns a token that is renewed when a quarter of its life, or a
// minute, is left. A zero expiry is unknown. So is one that has passed, which
// says more about the two clocks than about the token.
func newToken(value string, expiry time.Time) *token {
	t := &token{value: value}
	if life := time.Until(expiry); life > 0 {
		t.renewAt = expiry.Add(-min(life/4, time.Minute))
	}
	return t
}

func (t *token) stale() bool {
	return t.refused.Load() || !t.renewAt.IsZero() && time.Now().After(t.renewAt)
}

func (c *Client) newAuthority(api *pipeline.API, e *endpoint) *authority {
	a := &authority{client: c}
	if api.Auth != nil {
		a.settings = *api.Auth
	}
	switch {
	case a.settings.OAuth2 != nil:
		a.obtain = (&oauth{client: c, api: api, http: e.http}).obtain
	case a.settings.Login != nil:
		a.obtain = login{c, api, e}.obtain
	}
	return a
}

// token returns a token that is fit to send, or nil if none is needed.
func (a *authority) token(ctx context.Context) (*token, error) {
	if a.obtain == nil {
		return nil, nil
	}
	r := a.renewal(ctx)
	select {
	case <-r.done:
		return r.token, r.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// renewal returns the latest renewal, or starts one if that is of no more use.
// It outlives ctx: others wait for it, and its reply may rotate a refresh token.
func (a *authority) renewal(ctx context.Context) *renewal {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.latest != nil && !a.latest.spent() {
		return a.latest
	}
	r := &renewal{done: make(chan struct{})}
	a.latest = r
	a.client.renewals.Go(func() {
		defer close(r.done)
		if r.token, r.err = a.obtain(context.WithoutCancel(ctx)); r.err == nil {
			a.client.secrets.learn(r.token.value)
		}
	})
	return r
}

func (r *renewal) spent() bool {
	select {
	case <-r.done:
		return r.err != nil || r.token.stale()
	default:
		return false
	}
}

// sign returns a request with its credentials, which replace any that a next
// link has echoed.
func (a *authority) sign(r request, t *token) request {
	header, query := a.credentials(t)
	r.header = r.header.Clone()
	for name, value := range header {
		r.header.Set(name, escapeHeader(strings.TrimSpace(value)))
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		r.url.RawQuery = withPairs(r.url.RawQuery, []pipeline.Param{{Name: name, JSON: quote(query[name])}})
	}
	return r
}

// credentials returns the headers and query parameters that prove who is
// asking. With no token, they are those that need none.
func (a *authority) credentials(t *token) (header, query map[string]string) {
	s := a.settings
	header, query = map[string]string{}, map[string]string{}
	if s.Bearer != "" {
		header["Authorization"] = "Bearer " + string(s.Bearer)
	}
	if s.Basic != nil {
		header["Authorization"] = "Basic " + basic(s.Basic.User, string(s.Basic.Password))
	}
	addCredentials(header, s.Header, nil)
	addCredentials(query, s.Query, nil)
	switch {
	case t == nil:
	case s.Login != nil && len(s.Login.Header)+len(s.Login.Query) > 0:
		vals := values{"token": quote(t.value)}
		addCredentials(header, s.Login.Header, vals)
		addCredentials(query, s.Login.Query, vals)
	default:
		header["Authorization"] = "Bearer " + t.value
	}
	return header, query
}

func addCredentials[T ~string](to map[string]string, from map[string]T, vals values) {
	for name, value := range from {
		to[name] = vals.fill(string(value), verbatim)
	}
}

func basic(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}
