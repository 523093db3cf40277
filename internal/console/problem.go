package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sluice/sluice/internal/control"
	"github.com/sluice/sluice/internal/dataset"
	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/store"
)

// Problem is why a request was not met. It is the body of every error of the API.
type Problem struct {
	Status  int    `json:"status"`
	Message string `json:"error"`
}

func (p Problem) Error() string { return p.Message }

func refuse(status int, format string, args ...any) error {
	return Problem{status, fmt.Sprintf(format, args...)}
}

// statuses are those of the errors whose own words are fit to show.
var statuses = []struct {
	kind   error
	status int
}{
	{control.ErrUnserved, http.StatusConflict},
	{dataset.ErrUnknown, http.StatusNotFound},
	{dataset.ErrBadQuery, http.StatusBadRequest},
	{dataset.ErrUnavailable, http.StatusConflict},
	{dataset.ErrBusy, http.StatusServiceUnavailable},
	{dataset.ErrTimeout, http.StatusGatewayTimeout},
}

// problemOf sorts an error. known is false if nothing foresaw it.
func problemOf(err error) (p Problem, known bool) {
	for _, s := range statuses {
		if errors.Is(err, s.kind) {
			return Problem{s.status, err.Error()}, true
		}
	}
	switch {
	case errors.As(err, &p):
		return p, true
	case errors.As(err, new(control.Missing)):
		return Problem{http.StatusNotFound, err.Error()}, true
	case errors.As(err, new(control.Invalid)):
		return Problem{http.StatusBadRequest, err.Error()}, true
	case errors.Is(err, context.DeadlineExceeded), store.TimedOut(err):
		return Problem{http.StatusGatewayTimeout, "that took too long, and was stopped. PostgreSQL or NATS may be busy or away"}, true
	case store.Locked(err):
		return Problem{http.StatusServiceUnavailable, "a table is locked just now. Try again"}, true
	case errors.Is(err, queue.ErrUnreachable):
		return Problem{http.StatusServiceUnavailable, "NATS is unreachable. Try again"}, true
	case store.Outage(err):
		return Problem{http.StatusServiceUnavailable, "the database is unreachable. Try again"}, true
	}
	return Problem{http.StatusInternalServerError, store.Explain(err)}, false
}

// declined makes a conflict of what an action gave as its reason not to go ahead.
func declined(err error) error {
	if err == nil {
		return nil
	}
	if p, known := problemOf(err); !known {
		return refuse(http.StatusConflict, "%s", p.Message)
	}
	return err
}

// problem logs an error that nothing foresaw, and shows it only to an operator.
func (c *Console) problem(r *http.Request, err error) Problem {
	p, known := problemOf(err)
	if !known {
		c.log.Error("could not answer a request", "path", r.URL.Path, "error", err)
		if c.gate.roleOf(r) < operator {
			p.Message = "something went wrong. Sluice's log has the cause"
		}
	}
	return p
}

// fail answers with an error: as JSON in the API, and elsewhere as a page.
func (c *Console) fail(w http.ResponseWriter, r *http.Request, err error) {
	p := c.problem(r, err)
	if p.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="sluice"`)
	}
	switch {
	case strings.HasPrefix(r.URL.Path, "/api/"):
		_ = writeJSON(w, p.Status, p) // a Problem always marshals
	case p.Status == http.StatusUnauthorized && r.Method == http.MethodGet:
		c.render(w, r, p.Status, "sign-in", signInForm{Next: r.URL.RequestURI()})
	case p.Status == http.StatusUnauthorized:
		c.render(w, r, p.Status, "sign-in", signInForm{Next: "/"})
	default:
		c.render(w, r, p.Status, "problem", p)
	}
}
