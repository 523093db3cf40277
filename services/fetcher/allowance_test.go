package fetcher

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/proto/sluicev1"
)

func TestAFullAllowanceAsksTheDatabaseAtASteadyPace(t *testing.T) {
	a := &allowance{Config: connected(t), run: 1, task: &sluicev1.Task{}, owed: map[store.Page]int{}}
	if err := a.spend(t.Context(), store.Page{}, 2*allowanceBytes); err != nil {
		t.Fatalf("a large page could not go alone: %v", err)
	}

	before, began := a.DB.Stat().AcquireCount(), time.Now()
	ctx, cancel := context.WithTimeout(t.Context(), 5*allowancePoll)
	defer cancel()
	if err := a.spend(ctx, store.Page{Number: 1}, 1); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("with nothing committed, the next page got %v", err)
	}
	if asked, most := a.DB.Stat().AcquireCount()-before, 1+int64(time.Since(began)/allowancePoll); asked > most {
		t.Errorf("it asked %d times, want at most %d", asked, most)
	}
}
