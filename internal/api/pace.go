package api

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/sluice/sluice/internal/pipeline"
)

// slotGrace is how late a request may be for its slot before it takes another.
const slotGrace = 250 * time.Millisecond

// pacer spaces the requests of one rate group. A nil pacer never waits.
type pacer struct {
	rate    pipeline.Rate
	reserve func(ctx context.Context, group string, interval time.Duration) (time.Duration, error)
	// gate spaces this process's requests as they leave.
	gate *rate.Limiter
}

func newPacer(r pipeline.Rate, shared Shared) *pacer {
	p := &pacer{rate: r, reserve: shared.Reserve, gate: rate.NewLimiter(rate.Every(r.Interval), 1)}
	if p.reserve == nil {
		slots := rate.NewLimiter(rate.Every(r.Interval), 1)
		p.reserve = func(context.Context, string, time.Duration) (time.Duration, error) {
			return slots.Reserve().Delay(), nil
		}
	}
	return p
}

// admit waits for a slot, calls prepare, and returns when the request may
// leave. However long prepare takes, requests do not leave in a bunch.
func (p *pacer) admit(ctx context.Context, prepare func() error) error {
	if p == nil {
		return prepare()
	}
	if err := p.awaitSlot(ctx); err != nil {
		return err
	}
	slot := time.Now()
	if err := prepare(); err != nil {
		return err
	}
	if time.Since(slot) > slotGrace {
		if err := p.awaitSlot(ctx); err != nil {
			return err
		}
	}
	return sleep(ctx, p.gate.Reserve().Delay())
}

func (p *pacer) awaitSlot(ctx context.Context) error {
	wait, err := p.reserve(ctx, p.rate.Group, p.rate.Interval)
	if err != nil {
		return fmt.Errorf("wait for the rate: %w", err)
	}
	return sleep(ctx, wait)
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
