package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
)

const (
	defaultSettle = 2 * time.Second
	// maxWait is how long a plan waits for a file to settle, rather than leave it for the next run.
	maxWait = 5 * time.Second
)

// tableMemo is a version of a saved table.
type tableMemo struct {
	Stat stat   `json:"stat"`
	Sum  uint64 `json:"sum"`
	// Serial rises with each change of Sum, so that a file that goes back to an earlier content is read again.
	Serial int `json:"serial"`
}

// loaded is the version of a saved table that was last read whole, and the fingerprint of the task that did.
type loaded struct {
	Serial   int    `json:"serial"`
	Settings string `json:"settings"`
}

// planTables reads the files that have changed. A snapshot is all the files
// together, so a run that sweeps reads either none or every one.
func (p *planner) planTables(ctx context.Context, found []file) error {
	if err := p.awaitQuiet(ctx, found); err != nil {
		return err
	}
	gone := p.gone(found)
	works, due := make([]work, len(found)), make([]bool, len(found))
	for i, f := range found {
		switch version, err := p.version(ctx, f); {
		case errors.Is(err, errChanged), errors.Is(err, fs.ErrNotExist):
			p.warn("%s is still being written, so it is left for the next run", f)
			p.plan.NoSnapshot = true
		case err != nil:
			works[i].Problem, due[i] = withoutPath(err).Error(), true
		default:
			works[i].Table, due[i] = &version, recall[loaded](p.facts.Reached, f.memo()) != loaded{version.Serial, p.task.Fingerprint}
		}
	}
	sweeps := p.facts.Sweeps && !p.plan.NoSnapshot && len(found) > 0 && (!p.facts.Swept || len(gone) > 0 || slices.Contains(due, true))
	for i, f := range found {
		if due[i] || sweeps {
			p.add(f, works[i])
		}
	}
	if p.plan.NoSnapshot = !sweeps; sweeps || p.task.Settings.GetTarget().GetDeletes() == nil {
		p.forget(gone...)
	}
	return ctx.Err()
}

func (s *Source) settle() time.Duration {
	if s.Settle == nil {
		return defaultSettle
	}
	return *s.Settle
}

// awaitQuiet gives the files that were written a moment ago the time to show that they are done.
func (p *planner) awaitQuiet(ctx context.Context, found []file) error {
	var wait time.Duration
	for _, f := range found {
		if left := p.settle() - f.stat.age(); left > wait && left <= maxWait {
			wait = left
		}
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(wait):
		return nil
	}
}

// version returns errChanged for a file that has not settled.
func (p *planner) version(ctx context.Context, f file) (tableMemo, error) {
	known := recall[tableMemo](p.facts.Memos, f.memo())
	if known.Stat == f.stat {
		return known, nil
	}
	if p.settle() > maxWait && f.stat.age() < p.settle() {
		return tableMemo{}, errChanged
	}
	open, err := os.Open(f.path)
	if err != nil {
		return tableMemo{}, err
	}
	defer open.Close()
	version, err := versionOf(ctx, open)
	if err == nil && version.Stat != f.stat {
		err = errChanged
	}
	if version.Serial = known.Serial; version.Sum != known.Sum {
		version.Serial++
	}
	if err == nil {
		p.plan.Memos[f.memo()] = encode(version)
	}
	return version, err
}

// versionOf takes the stat last, so that it shows any change during the sum.
func versionOf(ctx context.Context, open *os.File) (version tableMemo, err error) {
	const stretch = 16 << 20
	sum, buffer := xxhash.New(), make([]byte, bufferSize)
	for at, n := int64(0), int64(stretch); n == stretch; at += n {
		if n, err = io.CopyBuffer(sum, io.NewSectionReader(open, at, stretch), buffer); err != nil || ctx.Err() != nil {
			return version, errors.Join(err, ctx.Err())
		}
	}
	version.Sum = sum.Sum64()
	version.Stat, err = statOf(open)
	return version, err
}
