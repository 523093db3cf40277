// Package write commits batches to their tables.
//
// A batch goes through these files in order. sheet.go lays it out against its
// table, sighting.go reads each row's key, ledger.go finds out which sightings
// are the newest, decide.go chooses what to do with each, tuple.go encodes
// those that are to be written and statement.go writes them. transaction.go
// holds it all together, and isolate.go takes over when a record is refused.
// habit.go has the short cuts that a run's earlier batches suggest.
package write

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/proto/sluicev1"
)

// ErrUnwanted means that a batch has been committed already, or that its run has closed.
var ErrUnwanted = errors.New("the batch is not wanted")

// errStale means that a table has changed since it was bound.
var errStale = errors.New("the table keeps changing")

// maxTries bounds how often a batch starts over for a reason other than an outage.
const maxTries = 20

// Writer commits batches. It is safe for concurrent use.
type Writer struct {
	db *store.DB

	mu       sync.Mutex
	bindings map[taskName]*binding
}

type taskName struct{ pipeline, task string }

// New returns a Writer.
func New(db *store.DB) *Writer {
	return &Writer{db: db, bindings: map[taskName]*binding{}}
}

// Write commits a batch with its receipt, in one transaction. An error that
// is no store.Outage, nor ErrUnwanted, means that the table cannot be written.
func (w *Writer) Write(ctx context.Context, batch *sluicev1.Batch) (receipt store.Receipt, err error) {
	b := w.binding(batch.GetTask())
	habit := b.habitOf(batch.GetPlace().GetRun())
	for range maxTries {
		var s *sheet
		if s, err = b.prepare(ctx, w.db, batch); err != nil {
			return receipt, err
		}
		tx := &transaction{batch: batch, sheet: s, how: habit.how, habit: habit}
		receipt, err = tx.run(ctx, w.db)
		switch {
		case err == nil:
			if len(batch.GetRows()) > 0 {
				b.learn(tx.habit)
			}
			return receipt, nil
		case errors.Is(err, errStale) || store.Missing(err):
			b.forget(s.table)
		case store.BadData(err) && habit.how == presumeNew, errors.Is(err, errNotKnown):
			habit.how, habit.close = ordinary, false
			b.learn(habit)
		case store.BadData(err) && habit.how != isolating:
			habit.how = isolating
		default:
			return receipt, fmt.Errorf("write to %s: %w", s.table, err)
		}
	}
	return receipt, fmt.Errorf("write to %s: %w", batch.GetTask().GetTarget().GetTable(), err)
}

func (w *Writer) binding(task *sluicev1.Task) *binding {
	w.mu.Lock()
	defer w.mu.Unlock()
	name := taskName{task.GetPipeline(), task.GetName()}
	if w.bindings[name] == nil {
		w.bindings[name] = &binding{}
	}
	return w.bindings[name]
}
