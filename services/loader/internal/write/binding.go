package write

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// schemaPatience is how long a schema change waits for others to let go of the table
// before the batch loads without it.
const schemaPatience = 15 * time.Second

// binding is what a writer knows about a task's table during one run.
type binding struct {
	current atomic.Pointer[bound]
	habit   atomic.Pointer[habit]

	mu           sync.Mutex // held to bind, so that workers do not each do it
	blockedSince time.Time
}

// bound is a table, and the changes that it would not take. It is never changed.
type bound struct {
	run, runStart int64
	table         *table.Table // nil once it is known to be out of date
	refused       map[string]table.Refused
}

func (b *binding) forget(t *table.Table) {
	if was := b.current.Load(); was != nil && was.table == t {
		b.current.CompareAndSwap(was, &bound{run: was.run, runStart: was.runStart, refused: was.refused})
	}
}

func (b *binding) ofRun(place *sluicev1.Place) *bound {
	if was := b.current.Load(); was != nil && was.run == place.GetRun() && was.runStart == place.GetRunStart() {
		return was
	}
	return &bound{run: place.GetRun(), runStart: place.GetRunStart()}
}

// prepareAll lays out batches of one run. A later one may leave the sheets before it out of date.
func (b *binding) prepareAll(ctx context.Context, db *store.DB, batches []*Batch) (sheets []*sheet, err error) {
	for _, batch := range batches {
		s := batch.laidOut
		if batch.laidOut = nil; s == nil || s.table != b.ofRun(batch.GetPlace()).table { // a try leaves its marks on a sheet
			if s, err = b.prepare(ctx, db, batch.Batch); err != nil {
				return nil, err
			}
			s.all = s.sight()
		}
		sheets = append(sheets, s)
	}
	return sheets, nil
}

// prepare lays a batch out against its table, which it first makes or changes if need be.
func (b *binding) prepare(ctx context.Context, db *store.DB, batch *sluicev1.Batch) (*sheet, error) {
	known := b.ofRun(batch.GetPlace())
	if s := known.layOut(batch); s != nil {
		return s, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if latest := b.ofRun(batch.GetPlace()); latest.table != known.table {
		if s := latest.layOut(batch); s != nil {
			return s, nil
		}
	}
	next := b.ofRun(batch.GetPlace()).successor()
	var s *sheet
	err := db.InTx(ctx, func(tx pgx.Tx) (err error) {
		s, err = next.bind(ctx, tx, batch, b.blockedSince.IsZero() || time.Since(b.blockedSince) < schemaPatience)
		return err
	})
	switch {
	case err == nil:
		b.blockedSince = time.Time{}
		b.current.Store(next)
	case store.Locked(err) && b.blockedSince.IsZero():
		b.blockedSince = time.Now()
	}
	return s, err
}

// layOut returns nil if the table must be bound or changed first. An error may
// come of a table that is out of date, so it is left for bind to meet again.
func (b *bound) layOut(batch *sluicev1.Batch) *sheet {
	if b.table == nil {
		return nil
	}
	s, _, _ := newSheet(b.table, batch, b.refused)
	return s
}

func (b *bound) successor() *bound {
	next := &bound{run: b.run, runStart: b.runStart, refused: map[string]table.Refused{}}
	for name, refused := range b.refused {
		next.refused[name] = maps.Clone(refused)
	}
	return next
}

// bind changes the tables until the batch needs nothing more. The batch of a
// closed run must change nothing, as its settings may be out of date.
func (b *bound) bind(ctx context.Context, tx pgx.Tx, batch *sluicev1.Batch, patient bool) (*sheet, error) {
	var wanted bool
	admit := &pgx.Batch{}
	store.QueueAdmit(admit, &wanted, batch)
	if err := tx.SendBatch(ctx, admit).Close(); err != nil {
		return nil, err
	}
	if !wanted {
		return nil, ErrUnwanted
	}
	evolution := func(t *table.Table) table.Evolution {
		if b.refused[t.Ident()] == nil {
			b.refused[t.Ident()] = table.Refused{}
		}
		return table.Evolution{Tx: tx, Refused: b.refused[t.Ident()], Patient: patient}
	}
	for range maxTries + 2*len(batch.GetExplodedFields()) {
		var err error
		if b.table, err = table.Bind(ctx, tx, batch.GetTask()); err != nil {
			return nil, err
		}
		s, need, err := newSheet(b.table, batch, b.refused)
		if err != nil {
			return nil, err
		}
		if need != nil {
			if err := evolution(need.table).Apply(ctx, need.table, need.change); err != nil {
				return nil, err
			}
			continue
		}
		for _, t := range append([]*table.Table{b.table}, b.table.Children...) {
			err = errors.Join(err, evolution(t).Furnish(ctx, t))
		}
		return s, err
	}
	return nil, errStale
}
