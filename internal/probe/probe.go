// Package probe looks at an endpoint and writes a pipeline file for it.
//
// It reads through package api, so a way of paging that it reports as checked
// has worked in the code that will run the file.
package probe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/api"
	"github.com/sluice/sluice/internal/document"
	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/source"
	"github.com/sluice/sluice/proto/sluicev1"
)

// Options is a request, as curl takes it.
type Options struct {
	URL string
	// Method is POST if there is Data, and else GET, unless set.
	Method string
	// Headers are each "Name: value".
	Headers []string
	// Data is a JSON object, or a form as in a=1&b=2.
	Data string
	// CA, Cert and Key are paths of PEM files, as for curl's --cacert, --cert and --key.
	CA, Cert, Key string
	// File is where the file will be saved. By default it is named after the host or the path.
	File string
}

// Result is a pipeline file for an endpoint. No part of it holds a secret.
type Result struct {
	// Text is the file, and File its name.
	Text, File string
	// Task names the file's one task, and its table.
	Task string
	// Variables are the ${} values that stand for the request's credentials.
	Variables []Variable
	// Guesses are the choices that the user should look at. The file has each as a comment.
	Guesses []Guess
}

// Variable is an environment variable that the file needs.
type Variable struct {
	Name string
	// Holds says what to set it to, as in "the token of the Authorization header".
	Holds string
}

// Guess is one choice that was made.
type Guess struct {
	// Key is the file's key, such as "paging", and Value what it was set to.
	Key, Value string
	// Why is a sentence without its full stop.
	Why string
	// Checked reports that a further request bore the guess out.
	Checked bool
}

// Plan is a request that is ready to be probed.
type Plan struct{ target *target }

// New checks a request. It sends nothing.
func New(options Options) (Plan, error) {
	t, err := newTarget(options)
	return Plan{t}, err
}

// File returns the name that the result will have.
func (plan Plan) File() string { return plan.target.file }

// Probe requests the endpoint and works out how to read all of it. It repeats
// the request with other paging parameters, one at a time and at most
// maxRequests times, so the request must be one that changes nothing.
func (plan Plan) Probe(ctx context.Context) (_ Result, err error) {
	t := plan.target
	p := &prober{target: t}
	if p.client, err = api.New(t.pipeline(), api.Shared{Observe: p.count}); err != nil {
		return Result{}, err
	}
	defer p.client.Close()
	first, err := p.start(ctx)
	if err != nil {
		return Result{}, fmt.Errorf("probe %s: %s", t.api.URL, asFlags.Replace(err.Error()))
	}
	paging := p.findPaging(ctx, first)
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	return write(t, p.layout, paging), nil
}

// asFlags words advice about a file's keys for a user who has no file yet.
var asFlags = strings.NewReplacer("in tls.ca", "with --cacert", "tls.cert and tls.key", "--cert and --key", "under auth", "with -H")

// maxRequests is about how many requests a probe may make. The check under way
// when it is reached still ends.
const maxRequests = 60

// prober is the state of one probe.
type prober struct {
	*target
	client   *api.Client
	layout   layout
	requests atomic.Int32
	// throttled is set by a 429, after which the source is left in peace.
	throttled atomic.Bool
}

func (p *prober) count(_ *pipeline.Task, status int, _ time.Duration) {
	p.requests.Add(1)
	if status == http.StatusTooManyRequests {
		p.throttled.Store(true)
	}
}

func (p *prober) spent() bool {
	return p.throttled.Load() || p.requests.Load() >= maxRequests
}

// sample is one response.
type sample struct {
	header  http.Header
	body    document.Value
	records []document.Value
}

// start returns the list's first page, and takes the layout from it. Where the
// user asks for page 1, that is the second page of a source that counts from 0.
func (p *prober) start(ctx context.Context) (sample, error) {
	first, err := p.first(ctx, p.task(noPaging))
	if err != nil {
		return sample{}, err
	}
	if p.layout, err = layoutOf(first.body, p.name); err != nil {
		return sample{}, err
	}
	first.records = p.layout.recordsOf(first.body)
	name, n, in := p.given(pageParams)
	if n != 1 {
		return first, nil
	}
	zero := p.try(ctx, pipeline.Paging{Kind: pipeline.PagingPage, Param: name, First: 0, In: in})
	if len(zero.records) == 0 || p.same(zero.records, first.records) {
		return first, nil
	}
	*p.params(in) = append(without(*p.params(in), name), pipeline.Param{Name: name, JSON: "0"})
	p.layout, err = layoutOf(zero.body, p.name)
	zero.records = p.layout.recordsOf(zero.body)
	return zero, err
}

func (p *prober) first(ctx context.Context, task *pipeline.Task) (sample, error) {
	page, shown, err := p.client.First(ctx, task, source.Segment{})
	if err != nil {
		return sample{}, err
	}
	body, err := document.Parse(page.Body)
	return sample{header: shown.Answer, body: body}, err
}

// try returns the first page under a way of paging. A refusal is a page with no
// records: it only means that the guess was wrong.
func (p *prober) try(ctx context.Context, paging pipeline.Paging) sample {
	if p.spent() {
		return sample{}
	}
	s, _ := p.first(ctx, p.task(paging))
	s.records = p.layout.recordsOf(s.body)
	return s
}

var errEnough = errors.New("two pages are enough")

// twoPages returns the records of the first two different pages under a way of
// paging, or of as many as there were.
func (p *prober) twoPages(ctx context.Context, paging pipeline.Paging) (pages [][]document.Value) {
	if p.spent() {
		return nil
	}
	task := p.task(paging)
	task.Settings.Shape = &sluicev1.Shape{Records: p.layout.records, Unwrap: p.layout.unwrap}
	stamps := 0
	_, _ = p.client.Read(ctx, task, source.Segment{}, source.Sink{
		Stamp: func(context.Context) (time.Time, error) {
			if stamps++; stamps > 2 {
				return time.Time{}, errEnough
			}
			return time.Now(), nil
		},
		Publish: func(_ context.Context, page source.Page) error {
			body, err := document.Parse(bytes.Clone(page.Body))
			pages = append(pages, p.layout.recordsOf(body))
			return err
		},
	})
	return pages
}
