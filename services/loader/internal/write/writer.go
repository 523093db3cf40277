// Package write commits batches to their tables.
//
// A batch goes through these files in order. sheet.go lays it out against its
// table, sighting.go reads each row's key, ledger.go finds out which sightings
// are the newest, decide.go chooses what to do with each, tuple.go encodes
// those that are to be written, and statement.go or copy.go writes them.
// transaction.go holds it all together, receipt.go sums it up, and isolate.go
// takes over when a record is refused. habit.go has the short cuts that a run's
// earlier batches suggest, and known.go the one for keys that are all known.
package write

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/proto/sluicev1"
)

// ErrUnwanted means that a batch has been committed already, or that its run has closed.
var ErrUnwanted = errors.New("the batch is not wanted")

// errStale means that a table has changed since it was bound.
var errStale = errors.New("the table keeps changing")

// errGaveWay means that several batches met a locked row, for which a lone one may wait long enough.
var errGaveWay = errors.New("a row is locked")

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

// Batch is one that a Writer has taken in.
type Batch struct {
	*sluicev1.Batch
	laidOut *sheet
}

// Take does what can be done about a batch without the database. That is
// quickest just after it was unpacked, while the processor still has it at hand.
func (w *Writer) Take(batch *sluicev1.Batch) *Batch {
	s := w.binding(batch.GetTask()).ofRun(batch.GetPlace()).layOut(batch)
	if s != nil {
		s.all = s.sight()
	}
	return &Batch{batch, s}
}

// Write commits batches of one run with their receipts, in one transaction.
// For a single batch, an error that is no store.Outage, nor ErrUnwanted, means
// that the table cannot be written. Of several, each may yet succeed alone.
func (w *Writer) Write(ctx context.Context, batches ...*Batch) (receipts []store.Receipt, err error) {
	task := batches[0].GetTask()
	b := w.binding(task)
	habit := b.habitOf(batches[0].GetPlace().GetRun())
	for range maxTries {
		tx := &transaction{how: habit.how, habit: habit}
		if tx.sheets, err = b.prepareAll(ctx, w.db, batches); err != nil {
			return nil, err
		}
		tx.table = tx.sheets[0].table
		receipts, err = tx.run(ctx, w.db)
		switch {
		case err == nil:
			if slices.ContainsFunc(receipts, func(r store.Receipt) bool { return r.Fetched > 0 }) {
				b.learn(tx.habit)
			}
			return receipts, nil
		case errors.Is(err, errStale) || store.Missing(err):
			b.forget(tx.table)
		case store.BadData(err) && habit.how == presumeNew, errors.Is(err, errNotKnown):
			habit.how, habit.close, habit.apart = ordinary, false, tx.habit.apart
			b.learn(habit)
		case store.BadData(err) && habit.how != isolating:
			habit.how = isolating
		case store.Locked(err) && tx.opened && len(batches) > 1:
			return nil, errGaveWay
		default:
			return nil, fmt.Errorf("write to %s: %w", tx.table, err)
		}
	}
	return nil, fmt.Errorf("write to %s: %w", task.GetTarget().GetTable(), err)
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
