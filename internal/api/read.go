package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/source"
)

// reader is one attempt at a segment.
type reader struct {
	*endpoint
	client *Client
	task   *pipeline.Task
	seg    source.Segment

	stamp   func() (time.Time, error)
	publish func(source.Page) error
}

// maxFailedLists lets a segment go on past a for_each value that fails, but not past many.
const maxFailedLists = 3

// Read publishes the pages of a segment: those of its one list, or of a list
// for each of seg.Each in turn. The pages of a list come in order, without the
// empty ones. No function of the sink is called after Read has returned.
//
// The task is one of the pipeline's, or a copy under the same name.
func (c *Client) Read(ctx context.Context, task *pipeline.Task, seg source.Segment, sink source.Sink) (source.Outcome, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r, err := c.newReader(task, seg)
	if err != nil {
		return source.Outcome{}, err
	}
	r.connect(ctx, sink, stop)
	outcome, err := r.readLists(ctx)
	// What stopped the read matters more than what stopping did to a request.
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		err = c.scrubError(err)
	}
	outcome.Incomplete, outcome.Partial = c.Scrub(outcome.Incomplete), c.Scrub(outcome.Partial)
	for i, warning := range outcome.Warnings {
		outcome.Warnings[i] = c.Scrub(warning)
	}
	return outcome, err
}

func (c *Client) newReader(task *pipeline.Task, seg source.Segment) (*reader, error) {
	e, ok := c.endpoints[task.Name]
	if !ok {
		return nil, fmt.Errorf("read %s: the pipeline has no such task", task.Name)
	}
	return &reader{endpoint: e, client: c, task: task, seg: seg}, nil
}

// connect joins the reader to a sink, any error of which stops the whole read.
// The sink gets the read's context, not a request's: calling one of those
// off must neither look like the sink's failure nor cost it a connection.
func (r *reader) connect(ctx context.Context, sink source.Sink, stop context.CancelCauseFunc) {
	r.stamp = func() (time.Time, error) {
		at, err := sink.Stamp(ctx)
		if err != nil {
			stop(fmt.Errorf("stamp request: %w", err))
		}
		return at, err
	}
	r.publish = func(p source.Page) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		err := sink.Publish(ctx, p)
		if err != nil {
			stop(fmt.Errorf("publish page: %w", err))
		}
		return err
	}
}

// readLists returns the outcome of the lists that were read, and the first failure.
func (r *reader) readLists(ctx context.Context) (all source.Outcome, _ error) {
	var failures []error
	for _, vals := range r.listValues() {
		outcome, err := r.readList(ctx, vals)
		if all.Add(outcome); err != nil {
			failures = append(failures, err)
		}
		if len(failures) == maxFailedLists || ctx.Err() != nil {
			break
		}
	}
	return all, cmp.Or(failures...)
}

// listValues returns the run-time values of each of the segment's lists.
func (r *reader) listValues() []values {
	times := values(source.TimeValues(r.task, r.seg))
	if r.task.ForEach == nil {
		return []values{times}
	}
	lists := make([]values, len(r.seg.Each))
	for i, each := range r.seg.Each {
		lists[i] = maps.Clone(times)
		lists[i]["each"] = each
	}
	return lists
}

func (r *reader) readList(ctx context.Context, vals values) (source.Outcome, error) {
	l := newList(r.task, r.seg)
	if each, ok := vals["each"]; ok && plain(each) == "" && strings.Contains(r.task.API.Path+"/", "/{each}/") {
		l.skip(errors.New("an empty value of for_each would name another path"))
	}
	q := &flights{reader: r, values: vals}
	defer q.close()
	for !l.done {
		number := l.pages + 1
		if err := r.step(ctx, l, q); err != nil {
			return source.Outcome{}, fmt.Errorf("%s%w", r.place(vals, number), err)
		}
	}
	outcome := l.finish()
	if outcome.Incomplete != "" {
		outcome.Incomplete = vals.place() + outcome.Incomplete
	}
	return outcome, nil
}

// step takes a list one page further.
func (r *reader) step(ctx context.Context, l *list, q *flights) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	q.fill(ctx, l)
	p, err := q.pop()
	if f, ok := errors.AsType[*failure](err); ok && f.remedy == skipped {
		l.skip(f.cause)
		return nil
	}
	if err != nil {
		return err
	}
	defer p.release()
	publish, err := l.take(p)
	if err == nil && !l.done && r.task.Concurrency > 1 {
		// The next requests are under way while this page is published.
		q.fill(ctx, l)
	}
	if publish {
		err = cmp.Or(r.publish(r.scrubbed(p, q.values)), err)
	}
	return err
}

func (r *reader) scrubbed(p *page, vals values) source.Page {
	return source.Page{
		Body:      r.client.secrets.body(p.body, p.doc),
		FetchedAt: p.fetchedAt,
		Endpoint:  r.client.Scrub(p.sent.path()),
		Values:    vals,
	}
}

// place starts an error with the list and the page that it is about.
func (r *reader) place(vals values, page int) string {
	if r.task.API.Paging.Kind == pipeline.PagingNone {
		return vals.place()
	}
	return fmt.Sprintf("%spage %d: ", vals.place(), page)
}

// place starts a message with the for_each value that it is about, if any.
func (v values) place() string {
	if each, ok := v["each"]; ok {
		return "for " + shorten(each) + ": "
	}
	return ""
}
