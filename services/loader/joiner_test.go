package loader

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/proto/sluicev1"
	"github.com/sluice/sluice/services/loader/internal/write"
)

// arrival is a batch that comes a while after the one before.
type arrival struct {
	batch *write.Batch
	pause time.Duration
}

func (a arrival) after(pause time.Duration) arrival { return arrival{a.batch, pause} }

// page gives each run a table of its own.
func page(run int64, n int32, rows ...*sluicev1.Row) arrival {
	return arrival{batch: &write.Batch{Batch: &sluicev1.Batch{Task: &sluicev1.Task{Target: &sluicev1.Target{Table: fmt.Sprint(run)}},
		Place: &sluicev1.Place{Run: run, Page: n}, Origin: &sluicev1.Origin{FetchedAt: int64(n)}, Rows: rows}}}
}

func pagesOf(rows []*sluicev1.Row, pages ...int32) (arrivals []arrival) {
	for _, n := range pages {
		arrivals = append(arrivals, page(1, n, rows...))
	}
	return arrivals
}

// feed hands batches to a joiner as one worker would. It returns the pages of each write with its time, and the
// pages that failed. Any write with page 13 fails, one with page 23 is not wanted, and page 30 takes 300 ms.
// The tables of runs 1 to 4 have been written before.
func feed(t *testing.T, arrivals []arrival) (writes string, failed []int32) {
	var made []string
	began := time.Now()
	j := newJoiner(1, func(_ context.Context, batches ...*write.Batch) error {
		var pages []int32
		for _, batch := range batches {
			pages = append(pages, batch.GetPlace().GetPage())
		}
		made = append(made, fmt.Sprint(pages, time.Since(began)))
		switch {
		case slices.Contains(pages, 13):
			return errors.New("refused")
		case slices.Contains(pages, 23):
			return write.ErrUnwanted
		case slices.Contains(pages, 30):
			time.Sleep(300 * time.Millisecond)
		}
		return nil
	})
	for run := range int64(4) {
		j.paces[tableOf(page(run+1, 0).batch)] = pace{known: true}
	}
	var handlers sync.WaitGroup
	for _, a := range arrivals {
		time.Sleep(a.pause)
		handlers.Go(func() {
			if j.commit(t.Context(), a.batch, func() {}) != nil {
				failed = append(failed, a.batch.GetPlace().GetPage())
			}
		})
		synctest.Wait()
	}
	handlers.Wait()
	slices.Sort(made)
	return strings.Join(made, ", "), failed
}

func TestWhichBatchesShareATransaction(t *testing.T) {
	many := make([]*sluicev1.Row, groupRows/2)
	for name, c := range map[string]struct {
		arrivals []arrival
		writes   string
		failed   []int32
	}{
		"a run's first page does not wait": {arrivals: pagesOf(nil, 0), writes: "[0] 0s"},
		"nor does a table's first batch":   {arrivals: []arrival{page(5, 1), page(5, 2), page(5, 3)}, writes: "[1] 0s, [2 3] 40ms"},
		"a full group goes at once": {
			arrivals: pagesOf(nil, 2, 1, 4, 3, 5, 6, 7, 8, 9, 10), writes: "[1 2 3 4 5 6 7 8] 0s, [9 10] 40ms",
		},
		"each batch renews the wait": {
			arrivals: []arrival{page(1, 1), page(1, 2).after(30 * time.Millisecond), page(1, 3).after(30 * time.Millisecond), page(1, 4).after(50 * time.Millisecond)},
			writes:   "[1 2 3] 100ms, [4] 150ms",
		},
		"rows fill it": {arrivals: pagesOf(many, 1, 2, 3), writes: "[1 2] 0s, [3] 40ms"},
		"lines count as rows": {
			arrivals: pagesOf([]*sluicev1.Row{{Exploded: []*sluicev1.Rows{{Rows: many}}}}, 1, 2), writes: "[1] 0s, [2] 0s",
		},
		"bytes fill it":   {arrivals: pagesOf([]*sluicev1.Row{{Text: make([]byte, groupBytes/3)}}, 1, 2, 3), writes: "[1 2 3] 0s"},
		"runs stay apart": {arrivals: []arrival{page(1, 1), page(2, 2), page(1, 3)}, writes: "[1 3] 40ms, [2] 40ms"},
		"a worker keeps only so many": {
			arrivals: append(pagesOf(nil, 1, 2, 3, 4, 5), page(2, 6), page(3, 7), page(4, 8), page(1, 9)),
			writes:   "[1 2 3 4 5 9] 0s, [6] 40ms, [7] 40ms, [8] 0s",
		},
		"a failure is one batch's, and parts the others for a while": {
			arrivals: append(pagesOf(nil, 12, 13), page(1, 14).after(time.Second), page(1, 15), page(1, 16).after(apartPause), page(1, 17)),
			writes:   "[12 13] 40ms, [12] 40ms, [13] 40ms, [14] 1s, [15] 1s, [16 17] 6.04s", failed: []int32{13},
		},
		"but not another table's": {
			arrivals: append(pagesOf(nil, 12, 13), page(2, 14).after(time.Second), page(2, 15)),
			writes:   "[12 13] 40ms, [12] 40ms, [13] 40ms, [14 15] 1.04s", failed: []int32{13},
		},
		"a second delivery parts only its own group": {
			arrivals: append(pagesOf(nil, 22, 23), page(1, 24).after(time.Second), page(1, 25)),
			writes:   "[22 23] 40ms, [22] 40ms, [23] 40ms, [24 25] 1.04s", failed: []int32{23},
		},
		"a slow table has smaller groups, until it is quick again": {
			arrivals: append([]arrival{page(1, 30), page(1, 31).after(time.Second)}, pagesOf(nil, 32, 33, 34, 35, 36)...),
			writes:   "[30] 40ms, [31 32] 1s, [33 34 35 36] 1.04s",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if writes, failed := feed(t, c.arrivals); writes != c.writes || !slices.Equal(failed, c.failed) {
					t.Fatalf("wrote %s, and %v failed", writes, failed)
				}
			})
		})
	}
}
