package fetcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/sluice/sluice/internal/source"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// attempt is one read of a segment.
type attempt struct {
	Config
	store.Claim
	task      *task
	run       *store.Run
	allowance *allowance
	traces    *traces
	repeats   prometheus.Counter

	reading store.Reading
}

// do reads the segment and records how that ended, unless the lease was lost on the way.
func (a *attempt) do(ctx context.Context) error {
	read := a.readSource
	switch {
	case a.run.Options.FromPayload:
		read = a.readPayloads
	case a.run.Options.Replay:
		read = a.readKept
	case a.run.Repeatable():
		read = a.readRepeating
	}
	switch err := read(ctx); {
	case ctx.Err() != nil || errors.Is(err, store.ErrLeaseLost):
		return nil
	case err != nil:
		a.reading.Error = a.about(a.task.source.Scrub(store.Explain(err)))
		a.Log.Error("segment failed", "pipeline", a.run.Settings.GetPipeline(), "task", a.task.Name, "run", a.run.ID, "error", a.reading.Error)
	case a.reading.Incomplete != "":
		a.reading.Incomplete = a.about(a.reading.Incomplete)
	}
	_, err := store.Patiently(ctx, a.Log, func() (bool, error) { return true, a.DB.EndAttempt(ctx, a.Attempt, a.reading) })
	return err
}

// about puts the segment's window before a message.
func (a *attempt) about(message string) string {
	if a.To.IsZero() {
		return message
	}
	return "window from " + a.From.In(a.task.Zone).Format(time.DateTime) + ": " + message
}

func (a *attempt) readSource(ctx context.Context) error { return a.readInto(ctx, a.publishLive) }

func (a *attempt) readInto(ctx context.Context, publish func(context.Context, source.Page) error) (err error) {
	a.reading.Outcome, err = a.task.source.Read(ctx, forSource(a.Segment, a.run.StartedAt), source.Sink{Stamp: a.stamp, Publish: publish})
	return err
}

func (a *attempt) stamp(ctx context.Context) (time.Time, error) {
	return store.Patiently(ctx, a.Log, func() (time.Time, error) { return a.DB.Stamp(ctx, a.task.id, a.Attempt) })
}

func (a *attempt) publishLive(ctx context.Context, page source.Page) error {
	origin := &sluicev1.Origin{
		FetchedAt: page.FetchedAt.UnixMicro(), Endpoint: page.Endpoint, Values: page.Values, Lot: fmt.Sprint(a.Attempt.Segment + 1),
		File: fmt.Sprintf("run-%d/segment-%d/attempt-%d/page-%d", a.run.ID, a.Attempt.Segment+1, a.Attempt.Number, a.reading.Pages+1),
	}
	if !a.To.IsZero() {
		origin.WindowFrom, origin.WindowTo = a.From.UnixMicro(), a.To.UnixMicro()
		origin.Lot = a.From.In(a.task.Zone).Format(time.RFC3339) + "/" + a.To.In(a.task.Zone).Format(time.RFC3339)
	}
	origin.Lot, origin.File, origin.FirstIndex = cmp.Or(a.Work.Lot, origin.GetLot()), cmp.Or(page.File, origin.GetFile()), page.FirstIndex
	return a.publish(ctx, &sluicev1.Page{Origin: origin, Body: page.Body, Remarks: page.Remarks}, len(page.Body))
}

// readKept sends references to kept pages through the normalizer again.
func (a *attempt) readKept(ctx context.Context) error {
	for _, k := range a.Work.Kept {
		reference := &sluicev1.Reference{Sequence: k.Sequence, FetchedAt: k.FetchedAt, Size: k.Size}
		if err := a.publish(ctx, &sluicev1.Page{Mode: sluicev1.Mode_MODE_REPLAY, Kept: reference}, int(k.Size)); err != nil {
			return err
		}
	}
	return nil
}

// readPayloads makes pages of the records that the table itself holds.
func (a *attempt) readPayloads(ctx context.Context) error {
	for after := (*sluicev1.Address)(nil); ; {
		page := &sluicev1.Page{Mode: sluicev1.Mode_MODE_PAYLOAD, Origin: &sluicev1.Origin{FetchedAt: a.run.StartedAt.UnixMicro()}}
		_, err := store.Patiently(ctx, a.Log, func() (bool, error) {
			return true, a.DB.InTx(ctx, func(tx pgx.Tx) error {
				t, err := table.Describe(ctx, tx, a.run.Settings)
				if err == nil {
					page.Remarks = a.task.storedRemarks(t)
					page.Body, page.Addresses, err = t.Payloads(ctx, tx, after)
				}
				return err
			})
		})
		if err != nil || len(page.Addresses) == 0 {
			return err
		}
		if err := a.publish(ctx, page, len(page.Body)); err != nil {
			return err
		}
		after = page.Addresses[len(page.Addresses)-1]
	}
}

// publish sends the attempt's next page once the task's allowance has room for its size.
func (a *attempt) publish(ctx context.Context, page *sluicev1.Page, size int) error {
	at := store.Page{Segment: a.Attempt.Segment, Attempt: a.Attempt.Number, Number: a.reading.Pages}
	page.Task = a.run.Settings
	page.Place = &sluicev1.Place{Run: a.run.ID, RunStart: a.run.StartedAt.UnixMicro(), Segment: at.Segment, Attempt: at.Attempt, Page: at.Number}
	if err := a.allowance.spend(ctx, at, size); err != nil {
		return err
	}
	if err := a.Queue.PublishPage(ctx, page); err != nil {
		return err
	}
	a.reading.Pages++
	return nil
}
