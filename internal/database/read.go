package database

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/source"
	"github.com/sluice/sluice/proto/sluicev1"
)

const (
	// pagesAhead is how many may wait for the sink. A lot of no more ends its
	// transaction without waiting at all.
	pagesAhead = 6
	// maxStall is how long a larger lot keeps its transaction open for a sink that takes nothing.
	maxStall = 30 * time.Second
)

var errStalled = errors.New("the loaders took nothing for too long to keep its transaction open")

// Read publishes a lot's rows from one snapshot, and checks their number against the source's count.
func (t *Table) Read(ctx context.Context, segment source.Segment, sink source.Sink) (outcome source.Outcome, err error) {
	r := &reading{Table: t, segment: segment, sink: sink}
	if r.lot, err = lotOf(segment); err != nil {
		return outcome, err
	}
	if err := t.retrying(ctx, func(server server) error { return r.try(ctx, server) }); err != nil {
		return outcome, fmt.Errorf("lot %s: %w", segment.Lot, err)
	}
	switch outcome.Rows = &r.rows; {
	case r.counted != r.rows:
		outcome.Incomplete = fmt.Sprintf("lot %s: the source counts %d rows, but sent %d", segment.Lot, r.counted, r.rows)
	case r.recounted != r.rows:
		outcome.Warnings = []string{fmt.Sprintf("lot %s changed while it was read: %d rows were copied, and the source now has %d", segment.Lot, r.rows, r.recounted)}
	}
	return outcome, nil
}

// reading is one read of a lot.
type reading struct {
	*Table
	segment source.Segment
	lot     lot
	sink    source.Sink

	// Of the last try: the rows that came, the source's count in their snapshot, and its count afterwards.
	rows, counted, recounted int64
}

// page is a body, and what there is to say about it.
type page struct {
	body    []byte
	first   int64
	remarks *sluicev1.Remarks
}

// try reads the source in the background while it publishes, so that a slow sink holds up no transaction.
func (r *reading) try(ctx context.Context, server server) error {
	stamp, err := r.sink.Stamp(ctx)
	if err != nil {
		return refusal{err}
	}
	fetching, stop := context.WithCancel(ctx)
	defer stop()
	pages := make(chan page, pagesAhead)
	var failure error
	go func() {
		defer close(pages)
		failure = r.fetch(fetching, server, pages)
	}()
	values := source.TimeValues(r.task, r.segment)
	for p := range pages {
		if err != nil {
			continue
		}
		err = r.sink.Publish(ctx, source.Page{Body: p.body, FetchedAt: stamp, Endpoint: r.name(), Values: values, FirstIndex: p.first, Remarks: p.remarks})
		if err != nil {
			stop()
		}
		// A new stamp would claim more than the snapshot saw, yet two pages must not tie.
		stamp = stamp.Add(time.Microsecond)
	}
	if err != nil {
		return refusal{err}
	}
	return failure
}

func (r *reading) fetch(ctx context.Context, server server, pages chan<- page) error {
	var last page
	err := r.inSnapshot(ctx, server, r.segment.Now, func(ctx context.Context, v view) (err error) {
		if last, err = r.stream(ctx, v, pages); err == nil {
			r.counted, err = v.count(ctx, r.lot)
		}
		return err
	})
	if err != nil {
		return err
	}
	if last.body != nil {
		pages <- last
	}
	return r.inSnapshot(ctx, server, r.segment.Now, func(ctx context.Context, v view) (err error) {
		r.recounted, err = v.count(ctx, r.lot)
		return err
	})
}

// stream sends the lot's full pages, and returns what is left.
func (r *reading) stream(ctx context.Context, v view, pages chan<- page) (page, error) {
	w := newPageWriter(v.selection)
	err := v.scan(ctx, v.query(v.list, r.lot), func(row [][]byte) error {
		if err := w.add(row); err != nil || !w.full() {
			return err
		}
		select {
		case pages <- w.take():
			return nil
		case <-time.After(min(maxStall, r.task.Database.Timeout/2)):
			return errStalled
		}
	})
	r.rows = w.rows
	return w.take(), err
}
