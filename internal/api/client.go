// Package api is the source that reads an HTTP API: it turns a segment into
// pages.
//
// A read goes through these files in order. read.go walks each list of the
// segment, request.go spells one request, fetch.go sends it until judge.go
// accepts the response, and list.go decides from that page what to ask next.
// Nothing leaves the package before scrub.go has taken the secrets out.
package api

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/sluice/sluice/internal/pipeline"
)

// Shared is what fetchers share through the database. A nil function falls
// back to this process alone.
type Shared struct {
	// Reserve takes the group's next slot and returns how long to wait for it.
	Reserve func(ctx context.Context, group string, interval time.Duration) (time.Duration, error)
	// Rotate calls change with the bytes stored under id (nil at first), under a
	// lock that all fetchers share, and stores what it returns. Without it a
	// rotated refresh token is forgotten when the client closes.
	Rotate func(ctx context.Context, id string, change func(sealed []byte) ([]byte, error)) error
	// Observe is told of each finished request. The status is 0 for a network error.
	Observe func(task *pipeline.Task, status int, took time.Duration)
}

// Client reads the tasks of one pipeline. It is safe for concurrent use.
type Client struct {
	shared    Shared
	secrets   *scrubber
	endpoints map[string]*endpoint
	// reached is set once the source has answered anything.
	reached atomic.Bool
	// renewals counts the token requests under way.
	renewals sync.WaitGroup
}

// endpoint is what the segments of one task have in common.
type endpoint struct {
	http *http.Client
	auth *authority
	pace *pacer
	// slots bounds the requests in flight.
	slots *semaphore.Weighted
	// ahead bounds the pages asked for before their turn, and so their memory.
	ahead *semaphore.Weighted
	// served is set once the task has had a good body.
	served atomic.Bool
	// lastSize is the size of the latest body, as a guess at the next one's.
	lastSize atomic.Int64
}

// New returns the client for a pipeline. It sends nothing.
func New(p *pipeline.Pipeline, shared Shared) (*Client, error) {
	c := &Client{shared: shared, secrets: newScrubber(secretsOf(p)), endpoints: map[string]*endpoint{}}
	clients := map[*pipeline.TLS]*http.Client{}
	pacers := map[pipeline.Rate]*pacer{}
	authorities := map[*pipeline.Auth]*authority{}
	for _, task := range p.Tasks {
		api := &task.API
		if clients[api.TLS] == nil {
			client, err := newHTTPClient(api.TLS)
			if err != nil {
				return nil, fmt.Errorf("set up tls for %s: %w", task.Name, err)
			}
			clients[api.TLS] = client
		}
		e := &endpoint{
			http:  clients[api.TLS],
			slots: semaphore.NewWeighted(int64(task.Concurrency)),
			ahead: semaphore.NewWeighted(int64(task.Concurrency - 1)),
		}
		if api.Rate != nil {
			if pacers[*api.Rate] == nil {
				pacers[*api.Rate] = newPacer(*api.Rate, shared)
			}
			e.pace = pacers[*api.Rate]
		}
		if authorities[api.Auth] == nil {
			authorities[api.Auth] = c.newAuthority(api, e)
		}
		e.auth = authorities[api.Auth]
		c.endpoints[task.Name] = e
	}
	return c, nil
}

// Scrub masks the pipeline's secrets, and the tokens obtained with them, in text.
func (c *Client) Scrub(text string) string {
	return c.secrets.text(text)
}

// closeGrace is how long Close waits for a token request.
const closeGrace = 5 * time.Second

// Close drops idle connections. It first gives a token request that is under
// way a moment to finish, since its reply may hold the only valid refresh token.
func (c *Client) Close() {
	done := make(chan struct{})
	go func() {
		c.renewals.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(closeGrace):
	}
	for _, e := range c.endpoints {
		e.http.CloseIdleConnections()
	}
}

// scrubbedError is an error whose text has been scrubbed. Its cause is kept
// for [errors.Is] and [errors.As], and must not be printed.
type scrubbedError struct {
	text  string
	cause error
}

func (e *scrubbedError) Error() string { return e.text }
func (e *scrubbedError) Unwrap() error { return e.cause }

func (c *Client) scrubError(err error) error {
	return &scrubbedError{c.Scrub(err.Error()), err}
}
