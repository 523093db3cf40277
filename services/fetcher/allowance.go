package fetcher

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/proto/sluicev1"
)

const (
	// allowanceBytes is how much a fetcher may have published for one task that is
	// not yet committed. It is enough for a backlog to set off autoscaling, and
	// little enough that another task's page waits behind it only for a moment.
	allowanceBytes = 64 << 20
	// leastCost stands for the transaction that even a small page takes.
	leastCost = 128 << 10

	allowancePoll = 100 * time.Millisecond
	// pollsPerLossCheck is how long nothing is committed before the queue is asked whether it still has the pages.
	pollsPerLossCheck = 20
)

// allowance slows a run's attempts to the pace of the loaders.
type allowance struct {
	Config
	run  int64
	task *sluicev1.Task

	mu    sync.Mutex
	owed  map[store.Page]int
	spent int
	// settledAt is when the database was last asked.
	settledAt time.Time
}

// spend waits until there is room for a page. One larger than the whole allowance goes alone.
func (a *allowance) spend(ctx context.Context, page store.Page, size int) error {
	cost := max(size, leastCost)
	for polls := 0; !a.take(page, cost); polls++ {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(a.untilPoll()):
		}
		a.settle(ctx, polls%pollsPerLossCheck == pollsPerLossCheck-1)
	}
	return nil
}

// take does not count the pages that the queue itself holds back, or those would starve the loaders.
func (a *allowance) take(page store.Page, cost int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.spent > 0 && a.spent+cost > allowanceBytes+a.Queue.Trailing() {
		return false
	}
	a.owed[page], a.spent = cost, a.spent+cost
	return true
}

func (a *allowance) untilPoll() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	return allowancePoll - time.Since(a.settledAt)
}

// settle forgets the pages that have been committed. With checkLoss it forgets
// all if none is waiting; closing the run finds which were lost. During an
// outage it forgets none, which is what holds the fetcher back.
func (a *allowance) settle(ctx context.Context, checkLoss bool) {
	a.mu.Lock()
	pages := slices.Collect(maps.Keys(a.owed))
	a.mu.Unlock()

	settled, _ := a.DB.Committed(ctx, a.run, pages)
	if checkLoss {
		if waiting, err := a.Queue.Waiting(ctx, a.task.GetPipeline(), a.task.GetName()); err == nil && !waiting {
			settled = pages
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.settledAt = time.Now()
	for _, page := range settled {
		a.spent -= a.owed[page]
		delete(a.owed, page)
	}
}
