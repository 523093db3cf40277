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
)

func batchOf(run int64, page int32, rows ...*sluicev1.Row) *sluicev1.Batch {
	return &sluicev1.Batch{Place: &sluicev1.Place{Run: run, Page: page}, Origin: &sluicev1.Origin{FetchedAt: int64(page)}, Rows: rows}
}

func pagesOf(run int64, rows []*sluicev1.Row, pages ...int32) (batches []*sluicev1.Batch) {
	for _, page := range pages {
		batches = append(batches, batchOf(run, page, rows...))
	}
	return batches
}

// feed hands batches to a joiner as one worker would, and nil as a pause. It
// returns the pages of each write with its time, and the pages that failed.
// Any write with page 13 fails.
func feed(t *testing.T, batches []*sluicev1.Batch) (writes string, failed []int32) {
	var mu sync.Mutex
	var made []string
	began := time.Now()
	j := newJoiner(1, func(_ context.Context, batches ...*sluicev1.Batch) error {
		var pages []int32
		for _, batch := range batches {
			pages = append(pages, batch.GetPlace().GetPage())
		}
		mu.Lock()
		defer mu.Unlock()
		if made = append(made, fmt.Sprint(pages, time.Since(began))); slices.Contains(pages, 13) {
			return errors.New("refused")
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
		batches []*sluicev1.Batch
		writes  string
		failed  []int32
	}{
		"a run's first page does not wait": {batches: pagesOf(1, nil, 0), writes: "[0] 0s"},
		"a full group goes at once":        {batches: pagesOf(1, nil, 2, 1, 4, 3, 5, 6), writes: "[1 2 3 4] 0s, [5 6] 40ms"},
		"rows fill it":                     {batches: pagesOf(1, many, 1, 2, 3), writes: "[1 2] 0s, [3] 40ms"},
		"lines count as rows": {
			batches: pagesOf(1, []*sluicev1.Row{{Exploded: []*sluicev1.Rows{{Rows: many}}}}, 1, 2), writes: "[1] 0s, [2] 0s",
		},
		"bytes fill it": {batches: pagesOf(1, []*sluicev1.Row{{Text: make([]byte, groupBytes/3)}}, 1, 2, 3), writes: "[1 2 3] 0s"},
		"runs stay apart": {
			batches: []*sluicev1.Batch{batchOf(1, 1), batchOf(2, 2), batchOf(1, 3)}, writes: "[1 3] 40ms, [2] 40ms",
		},
		"a worker keeps only so many": {
			batches: []*sluicev1.Batch{batchOf(1, 1), batchOf(2, 2), batchOf(3, 3), batchOf(4, 4), batchOf(1, 5)},
			writes:  "[1 5] 0s, [2] 40ms, [3] 40ms, [4] 0s",
		},
		"a failure is one batch's, and parts the others for a while": {
			batches: slices.Concat(pagesOf(1, nil, 11, 12, 13, 14, 15), []*sluicev1.Batch{nil}, pagesOf(1, nil, 16, 17)),
			writes:  "[11 12 13 14] 0s, [11] 0s, [12] 0s, [13] 0s, [14] 0s, [15] 0s, [16 17] 5.04s", failed: []int32{13},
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
