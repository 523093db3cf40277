package api

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/sluice/sluice/internal/document"
)

const (
	// patience is how long a failure that looks like a wrong setting is retried.
	patience = 3 * time.Second
	// maxRetryAfter is the longest Retry-After that is waited out.
	maxRetryAfter = time.Hour + 5*time.Minute
)

// page is a response that was judged good.
type page struct {
	*response
	records   []document.Value
	fetchedAt time.Time
	// sent is the request that was answered, credentials included.
	sent request
}

// call is one request, over all its tries. It is their [backoff.BackOff].
type call struct {
	*reader
	request request
	delays  *backoff.ExponentialBackOff

	// token is the one that the latest try carried, if any.
	token *token
	// last is how the latest try failed.
	last             *failure
	failures, logins int
}

// fetch sends a request until it is answered with a page, or has no remedy left.
func (r *reader) fetch(ctx context.Context, req request) (*page, error) {
	retry := r.task.API.Retry
	c := &call{reader: r, request: req, delays: backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(retry.Delay),
		backoff.WithMaxInterval(max(retry.MaxDelay, retry.Delay)),
		backoff.WithMultiplier(2),
		backoff.WithRandomizationFactor(0.25),
		backoff.WithMaxElapsedTime(0),
	)}
	return backoff.RetryWithData(func() (*page, error) {
		p, err := c.try(ctx)
		if err != nil {
			c.last = failureOf(err)
			return nil, c.last
		}
		return p, nil
	}, backoff.WithContext(c, ctx))
}

// Reset implements [backoff.BackOff].
func (c *call) Reset() { c.delays.Reset() }

// NextBackOff returns how long to wait after the latest failure, or [backoff.Stop].
func (c *call) NextBackOff() time.Duration {
	switch c.last.remedy {
	case fatal, skipped:
		return backoff.Stop
	case expired:
		return c.logInAgain()
	default:
		c.failures++
		c.last.tries = c.failures
		return c.delay()
	}
}

func (c *call) delay() time.Duration {
	if c.last.wait > maxRetryAfter {
		c.last.advice = fmt.Sprintf("It asks for a wait of %s, so try again then", c.last.wait.Round(time.Minute))
		return backoff.Stop
	}
	wait := max(c.delays.NextBackOff(), c.last.wait)
	suspect := c.last.remedy == unreachable && !c.client.reached.Load() ||
		c.last.remedy == badBody && c.last.wait == 0 && !c.served.Load()
	if c.failures >= c.task.API.Retry.Attempts || suspect && c.delays.GetElapsedTime()+wait > patience {
		return backoff.Stop
	}
	return wait
}

// logInAgain drops the token that was refused. A request does so once, unless
// the new token has worked for another request and so has expired in its turn.
func (c *call) logInAgain() time.Duration {
	if c.token == nil || c.logins > 0 && (!c.token.worked.Load() || c.logins >= c.task.API.Retry.Attempts) {
		return backoff.Stop
	}
	c.logins++
	c.token.refused.Store(true)
	return 0
}

func (c *call) try(ctx context.Context) (*page, error) {
	p, err := c.send(ctx)
	if err != nil {
		return nil, err
	}
	var fault *failure
	if p.records, fault = (judge{c.task, c.client.secrets}).records(c.request, p.response); fault != nil {
		return nil, fault
	}
	c.served.Store(true)
	if c.token != nil {
		c.token.worked.Store(true)
	}
	return p, nil
}

// send waits for its turn and makes one try. The page has not been judged.
func (c *call) send(ctx context.Context) (*page, error) {
	if err := c.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.slots.Release(1)
	p := &page{}
	err := c.pace.admit(ctx, func() (err error) {
		if c.token, err = c.auth.token(ctx); err == nil {
			p.fetchedAt, err = c.stamp()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	p.sent = c.auth.sign(c.request, c.token)
	began := time.Now()
	p.response, err = c.client.exchange(ctx, c.endpoint, p.sent, c.task.API.Timeout)
	c.observe(ctx, p.response, time.Since(began))
	return p, err
}

// observe reports a request, unless it was called off.
func (c *call) observe(ctx context.Context, resp *response, took time.Duration) {
	switch observe := c.client.shared.Observe; {
	case observe == nil:
	case resp != nil:
		observe(c.task, resp.status, took)
	case ctx.Err() == nil:
		observe(c.task, 0, took)
	}
}

// exchange sends a request and reads the whole of its answer.
func (c *Client) exchange(ctx context.Context, e *endpoint, r request, timeout time.Duration) (*response, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	req, err := r.outgoing(ctx)
	if err != nil {
		return nil, err
	}
	answer, err := e.http.Do(req)
	if err != nil {
		return nil, networkFailure(err, r.url.Host, timeout)
	}
	defer answer.Body.Close()
	c.reached.Store(true)
	resp := &response{url: answer.Request.URL, status: answer.StatusCode, header: answer.Header}
	// A status of failure stands, whatever became of its body.
	if resp.body, err = readBody(answer, int(e.lastSize.Load())); err != nil && resp.succeeded() {
		return nil, networkFailure(err, r.url.Host, timeout)
	}
	e.lastSize.Store(int64(len(resp.body)))
	if resp.status == http.StatusNoContent {
		resp.body = []byte(null)
	}
	resp.doc, resp.malformed = document.ParsePage(resp.body)
	return resp, nil
}
