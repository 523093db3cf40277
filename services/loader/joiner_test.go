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

// batchOf gives each run a table of its own.
func batchOf(run int64, page int32, rows ...*sluicev1.Row) *write.Batch {
	return &write.Batch{Batch: &sluicev1.Batch{Task: &sluicev1.Task{Target: &sluicev1.Target{Table: fmt.Sprint(run)}},
		Place: &sluicev1.Place{Run: run, Page: page}, Origin: &sluicev1.Origin{FetchedAt: int64(page)}, Rows: rows}}
}

func pagesOf(rows []*sluicev1.Row, pages ...int32) (batches []*write.Batch) {
	for _, page := range pages {
		batches = append(batches, batchOf(1, page, rows...))
	}
	return batches
}

// feed hands batches to a joiner as one worker would, and nil as a pause. It
// returns the pages of each write with its time, and the pages that failed.
// Any write with page 13 fails, one with page 23 is not wanted, and page 30 takes 300 ms.
func feed(t *testing.T, batches []*write.Batch) (writes string, failed []int32) {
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
	var handlers sync.WaitGroup
	for _, batch := range batches {
		if batch == nil {
			time.Sleep(apartPause)
			continue
		}
		handlers.Go(func() {
			if j.commit(t.Context(), batch, func() {}) != nil {
				failed = append(failed, batch.GetPlace().GetPage())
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
		batches []*write.Batch
		writes  string
		failed  []int32
	}{
		"a run's first page does not wait": {batches: pagesOf(nil, 0), writes: "[0] 0s"},
		"a full group goes at once":        {batches: pagesOf(nil, 2, 1, 4, 3, 5, 6), writes: "[1 2 3 4] 0s, [5 6] 40ms"},
		"rows fill it":                     {batches: pagesOf(many, 1, 2, 3), writes: "[1 2] 0s, [3] 40ms"},
		"lines count as rows": {
			batches: pagesOf([]*sluicev1.Row{{Exploded: []*sluicev1.Rows{{Rows: many}}}}, 1, 2), writes: "[1] 0s, [2] 0s",
		},
		"bytes fill it": {batches: pagesOf([]*sluicev1.Row{{Text: make([]byte, groupBytes/3)}}, 1, 2, 3), writes: "[1 2 3] 0s"},
		"runs stay apart": {
			batches: []*write.Batch{batchOf(1, 1), batchOf(2, 2), batchOf(1, 3)}, writes: "[1 3] 40ms, [2] 40ms",
		},
		"a worker keeps only so many": {
			batches: []*write.Batch{batchOf(1, 1), batchOf(2, 2), batchOf(3, 3), batchOf(4, 4), batchOf(1, 5)},
			writes:  "[1 5] 0s, [2] 40ms, [3] 40ms, [4] 0s",
		},
		"a failure is one batch's, and parts the others for a while": {
			batches: slices.Concat(pagesOf(nil, 11, 12, 13, 14, 15), []*write.Batch{nil}, pagesOf(nil, 16, 17)),
			writes:  "[11 12 13 14] 0s, [11] 0s, [12] 0s, [13] 0s, [14] 0s, [15] 0s, [16 17] 5.04s", failed: []int32{13},
		},
		"but not another table's": {
			batches: append(pagesOf(nil, 11, 12, 13, 14), batchOf(2, 15), batchOf(2, 16)),
			writes:  "[11 12 13 14] 0s, [11] 0s, [12] 0s, [13] 0s, [14] 0s, [15 16] 40ms", failed: []int32{13},
		},
		"a second delivery parts only its own group": {
			batches: pagesOf(nil, 21, 22, 23, 24, 25, 26),
			writes:  "[21 22 23 24] 0s, [21] 0s, [22] 0s, [23] 0s, [24] 0s, [25 26] 40ms", failed: []int32{23},
		},
		"a slow table has smaller groups, until it is quick again": {
			batches: slices.Concat(pagesOf(nil, 30), []*write.Batch{nil}, pagesOf(nil, 31, 32, 33, 34, 35, 36)),
			writes:  "[30] 40ms, [31 32] 5s, [33 34 35 36] 5s",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if writes, failed := feed(t, c.batches); writes != c.writes || !slices.Equal(failed, c.failed) {
					t.Fatalf("wrote %s, and %v failed", writes, failed)
				}
			})
		})
	}
}
