package fetcher

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/queue"
	"github.com/sluice/sluice/internal/store"
)

// move is what a fetcher does about a task's open run.
type move int

const (
	leave move = iota // to the others
	read
	adopt // into this fetcher's streams
	displaceInterrupted
	displaceOutdated
)

// choose keeps a run on one version of its file and in one set of streams. A
// service goes on with what another service began. The run of a single command
// is that command's alone.
func choose(self store.Fetcher, fingerprint string, d store.Duty) move {
	ours := d.Owner == self.Owner()
	switch {
	case ours && d.Fingerprint == fingerprint && d.Queue == self.Queue:
		return read
	case d.Tended:
		return leave
	case !ours:
		return displaceInterrupted
	case d.Fingerprint == fingerprint:
		return adopt
	case d.Unread || d.Queue != self.Queue:
		return displaceOutdated
	default:
		return leave
	}
}

// doDuties starts the runs that are asked for, and takes segments of those that are open.
func (f *fetcher) doDuties(ctx context.Context) error {
	tasks, self := f.catalog.Load().tasks, f.self()
	duties, err := f.DB.Duties(ctx, self)
	var claimable []store.Duty
	for _, d := range duties {
		t := tasks[d.Task]
		if t == nil {
			continue
		}
		if d.Unfollowed {
			f.followSoon(ctx, t.Settings.GetPipeline(), t.id)
			continue
		}
		if d.Run == 0 {
			f.startSoon(ctx, t)
			continue
		}
		switch choose(self, t.Fingerprint, d) {
		case leave:
			continue
		case read:
			if d.Claimable {
				claimable = append(claimable, d)
			}
			continue
		case adopt:
			err = errors.Join(err, f.DB.Adopt(ctx, d.Run, self.Queue))
		case displaceInterrupted:
			err = errors.Join(err, f.DB.Displace(ctx, d.Run, "interrupted: the process that was reading it has gone"))
		case displaceOutdated:
			err = errors.Join(err, f.DB.Displace(ctx, d.Run, "interrupted: the task's settings have changed"))
		}
		if err == nil {
			f.prompt()
		}
	}
	return errors.Join(err, f.claim(ctx, tasks, claimable))
}

// dropRemoved winds up the work of tasks that were taken out of their files, which is nobody's duty.
func (f *fetcher) dropRemoved(ctx context.Context) error {
	unfollowed, err := f.DB.DropRemoved(ctx, f.self().Tasks)
	for _, t := range unfollowed {
		f.followSoon(ctx, t.Pipeline, t.ID)
	}
	return err
}

// claim shares the free workers between runs, those that have fewest first, so that no backfill takes them all.
func (f *fetcher) claim(ctx context.Context, tasks map[int32]*task, duties []store.Duty) error {
	f.mu.Lock()
	free, inHand := f.Workers-len(f.attempts), map[int64]int{}
	for attempt := range f.attempts {
		inHand[attempt.Run]++
	}
	f.mu.Unlock()

	duties = slices.DeleteFunc(duties, func(d store.Duty) bool { return inHand[d.Run] >= tasks[d.Task].Concurrency })
	slices.SortStableFunc(duties, func(a, b store.Duty) int { return cmp.Compare(inHand[a.Run], inHand[b.Run]) })
	for i, d := range duties {
		if free <= 0 {
			break
		}
		t := tasks[d.Task]
		run, err := store.ReadRun(ctx, f.DB, d.Run)
		if err != nil {
			return err
		}
		concurrency := t.Concurrency
		if run.Options.Replay {
			concurrency = 1 // old pages go first
		}
		claims, err := f.DB.Claim(ctx, d.Run, f.id, max(1, free/(len(duties)-i)), concurrency)
		if err != nil {
			return err
		}
		for _, c := range claims {
			free--
			f.launch(ctx, t, run, c)
		}
	}
	return nil
}

// launch reads a claimed segment in the background.
func (f *fetcher) launch(ctx context.Context, t *task, run *store.Run, claim store.Claim) {
	ctx, stop := context.WithCancel(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.attempts[claim.Attempt] = stop
	if a := f.allowances[t.id]; a == nil || a.run != run.ID {
		f.allowances[t.id] = &allowance{Config: f.Config, run: run.ID, task: run.Settings, owed: map[store.Page]int{}}
	}
	a := &attempt{
		Config: f.Config, Claim: claim, task: t, run: run, allowance: f.allowances[t.id],
		traces: &f.traces, repeats: f.metrics.repeated.WithLabelValues(run.Settings.GetPipeline(), t.Name),
	}
	f.running.Go(func() {
		defer stop()
		f.warn(ctx, "could not end an attempt", a.do(ctx))
		f.mu.Lock()
		delete(f.attempts, claim.Attempt)
		f.mu.Unlock()
		f.Queue.Nudge(queue.Loaders)
		f.prompt()
	})
}
