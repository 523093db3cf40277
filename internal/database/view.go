package database

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"
)

// view is the task's rows in one snapshot.
type view struct {
	*selection
	in    snapshot
	watch *watchdog
}

func (v view) scan(ctx context.Context, q query, each func(row [][]byte) error) error {
	defer v.watch.feed()
	return v.in.scan(ctx, q, func(row [][]byte) error {
		v.watch.feed()
		return each(row)
	})
}

func (v view) count(ctx context.Context, of lot) (n int64, err error) {
	err = v.scan(ctx, v.query("count(*)", of), func(row [][]byte) (err error) {
		n, err = strconv.ParseInt(string(row[0]), 10, 64)
		return err
	})
	return n, err
}

// watchdog ends a context when the source has kept silent for too long. A
// deadline would not do, since a large lot may stream for hours.
type watchdog struct {
	limit    time.Duration
	fed, bit atomic.Bool
	stop     context.CancelFunc
}

// silence is the error of a source that a watchdog gave up on.
type silence time.Duration

func (s silence) Error() string { return fmt.Sprintf("it sent nothing for %s", time.Duration(s)) }

func newWatchdog(ctx context.Context, limit time.Duration) (context.Context, *watchdog) {
	ctx, stop := context.WithCancel(ctx)
	w := &watchdog{limit: limit, stop: stop}
	go w.watch(ctx)
	return ctx, w
}

func (w *watchdog) watch(ctx context.Context) {
	const looks = 10
	ticks := time.Tick(w.limit / looks)
	for hungry := 0; hungry < looks; hungry++ {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if w.fed.Swap(false) {
			hungry = -1
		}
	}
	w.bit.Store(true)
	w.stop()
}

func (w *watchdog) feed() { w.fed.Store(true) }

// blame puts the cause in place of the error that a cancelled query returns.
func (w *watchdog) blame(err error) error {
	if err != nil && w.bit.Load() && !errors.Is(err, errStalled) {
		return silence(w.limit)
	}
	return err
}
