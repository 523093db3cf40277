package fetcher

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"syscall"

	"github.com/sluice/sluice/internal/store"
)

// self describes the fetcher as it is now.
func (f *fetcher) self() store.Fetcher {
	self := store.Fetcher{ID: f.id, Host: f.host, PID: os.Getpid(), Service: f.service, Queue: f.Queue.ID()}
	for _, file := range f.catalog.Load().files {
		for _, t := range file.tasks {
			self.Tasks, self.Fingerprints = append(self.Tasks, t.id), append(self.Fingerprints, t.Fingerprint)
		}
	}
	return self
}

// heartbeat renews the leases of the attempts in hand, and stops those that
// have been taken over or whose run has closed.
func (f *fetcher) heartbeat(ctx context.Context) error {
	f.beating.Lock()
	defer f.beating.Unlock()
	f.mu.Lock()
	inHand := maps.Clone(f.attempts)
	f.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, store.Lease)
	defer cancel()
	held, err := f.DB.Heartbeat(ctx, f.self(), slices.Collect(maps.Keys(inHand)))
	if err != nil {
		return err
	}
	for attempt, stop := range inHand {
		if !slices.Contains(held, attempt) {
			stop()
		}
	}
	return nil
}

// retireDead spares a fetcher that starts after a kill from waiting out the dead one's leases.
func (f *fetcher) retireDead(ctx context.Context) error {
	neighbours, err := f.DB.Neighbours(ctx, f.host)
	for _, n := range neighbours {
		if errors.Is(syscall.Kill(n.PID, 0), syscall.ESRCH) {
			err = errors.Join(err, f.DB.Retire(ctx, n.ID))
		}
	}
	return err
}
