package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/internal/pipeline"
)

// oauth gets access tokens from an OAuth 2 server. It is used by one renewal
// at a time.
type oauth struct {
	client *Client
	api    *pipeline.API
	http   *http.Client

	// latest is the newest refresh token that this process knows, and stored is
	// what the database held when it got it. While the database still holds
	// that, latest is the one to use: storing it failed, or nothing stores.
	latest, stored string
}

func (o *oauth) obtain(ctx context.Context) (*token, error) {
	grant := o.byClientCredentials
	if o.api.Auth.OAuth2.RefreshToken != "" {
		grant = o.byRefreshToken
	}
	granted, err := grant(ctx)
	if err != nil {
		return nil, err
	}
	return newToken(granted.AccessToken, granted.Expiry), nil
}

func (o *oauth) byClientCredentials(ctx context.Context) (*oauth2.Token, error) {
	s := o.api.Auth.OAuth2
	config := clientcredentials.Config{ClientID: s.ClientID, ClientSecret: string(s.ClientSecret), TokenURL: s.TokenURL, Scopes: s.Scopes}
	return o.ask(ctx, config.TokenSource)
}

// byRefreshToken spends the newest refresh token and stores its successor, under
// the fetchers' lock, since a server may accept each one only once.
func (o *oauth) byRefreshToken(ctx context.Context) (*oauth2.Token, error) {
	v, err := newVault(o.api.Auth.OAuth2)
	if err != nil {
		return nil, err
	}
	var granted *oauth2.Token
	change := func(sealed []byte) (_ []byte, err error) {
		if granted, err = o.refresh(ctx, v.open(sealed)); err != nil {
			return nil, err
		}
		return v.seal(o.latest), nil
	}
	if o.client.shared.Rotate == nil {
		_, err = change(nil)
	} else {
		err = o.client.shared.Rotate(ctx, v.id, change)
	}
	if _, ours := errors.AsType[*failure](err); err != nil && !ours {
		return nil, failf(transient, "store the refresh token: %w", err)
	}
	return granted, err
}

func (o *oauth) refresh(ctx context.Context, stored string) (*oauth2.Token, error) {
	s := o.api.Auth.OAuth2
	if stored != o.stored {
		o.latest, o.stored = cmp.Or(stored, o.latest), stored
	}
	spend := cmp.Or(o.latest, string(s.RefreshToken))
	o.client.secrets.learn(spend)
	config := oauth2.Config{ClientID: s.ClientID, ClientSecret: string(s.ClientSecret), Endpoint: oauth2.Endpoint{TokenURL: s.TokenURL}}
	granted, err := o.ask(ctx, func(ctx context.Context) oauth2.TokenSource {
		return config.TokenSource(ctx, &oauth2.Token{RefreshToken: spend})
	})
	if err != nil {
		return nil, err
	}
	o.latest = cmp.Or(granted.RefreshToken, spend)
	o.client.secrets.learn(o.latest)
	return granted, nil
}

// ask makes one request to the token URL.
func (o *oauth) ask(ctx context.Context, source func(context.Context) oauth2.TokenSource) (*oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, oauth2.HTTPClient, o.http), o.api.Timeout)
	defer cancel()
	granted, err := source(ctx).Token()
	if err != nil {
		return nil, loginFailure(o.explain(err))
	}
	return granted, nil
}

func (o *oauth) explain(err error) *failure {
	u, bad := url.Parse(o.api.Auth.OAuth2.TokenURL)
	if bad != nil {
		return failf(fatal, "parse token_url: %w", errors.Unwrap(bad))
	}
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		resp := &response{status: refusal.Response.StatusCode, header: refusal.Response.Header, body: refusal.Body}
		resp.doc, resp.malformed = document.Parse(resp.body)
		f := statusFailure(request{method: http.MethodPost, url: *u}, resp, o.api.Auth, o.client.secrets)
		if f.remedy != transient {
			f.advice = checkCredentials(o.api.Auth) + ", and token_url"
		}
		return f
	}
	if _, ok := errors.AsType[*url.Error](err); ok {
		return networkFailure(err, u.Host, o.api.Timeout).advise("Check token_url")
	}
	return &failure{remedy: badBody, cause: fmt.Errorf("read the reply of %s: %w", u.Host, err), advice: "Check token_url"}
}
