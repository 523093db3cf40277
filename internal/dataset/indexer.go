package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/store"
)

// Indexer makes the indexes that datasets need on Sluice's own tables, and logs
// those for the user's. Any number may run; one builds at a time.
type Indexer struct {
	db  *store.DB
	log *slog.Logger
	// said is the last warning about each dataset, and resting when one whose build failed is next tried.
	said    map[string]string
	resting map[*pipeline.Dataset]time.Time
}

// NewIndexer returns an indexer that builds on connections of its own.
func NewIndexer(db *store.DB, log *slog.Logger) *Indexer {
	return &Indexer{db: db, log: log, said: map[string]string{}, resting: map[*pipeline.Dataset]time.Time{}}
}

// errLater is for a build that gave way to a load, or to another process's build.
var errLater = Errorf(ErrBusy, "the table is in use")

// restAfterFailure keeps a build that fails from reading its table over and over.
const restAfterFailure = 10 * time.Minute

// Index makes what the pipelines' datasets lack, and logs what is wrong. It is not for concurrent use.
func (x *Indexer) Index(ctx context.Context, pipelines []*pipeline.Pipeline) {
	for _, p := range pipelines {
		for _, declared := range p.Datasets {
			if time.Now().Before(x.resting[declared]) {
				continue
			}
			if err := x.index(ctx, declared); lasting(err) && ctx.Err() == nil {
				x.warn(declared, "could not index a dataset", "error", store.Explain(err))
			}
		}
	}
}

// lasting reports whether there is an error that waiting will not cure. A full disk is
// one here, since to try again would fill it again.
func lasting(err error) bool {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	return refused && refusal.Code == "53100" || err != nil && !errors.Is(err, errNoTable) && !errors.Is(err, ErrBusy) && !store.Outage(err)
}

func (x *Indexer) warn(declared *pipeline.Dataset, message, key, detail string) {
	if id := declared.Pipeline + "/" + declared.Name; x.said[id] != detail {
		x.said[id] = detail
		x.log.Warn(message, "pipeline", declared.Pipeline, "dataset", declared.Name, key, detail)
	}
}

func (x *Indexer) index(ctx context.Context, declared *pipeline.Dataset) error {
	d, err := describe(ctx, x.db, declared)
	switch {
	case err != nil || len(d.missingIndexes()) == 0:
		return err
	case !d.OwnTable():
		x.warn(declared, "a dataset needs indexes on a table that is not Sluice's own", "sql", strings.Join(d.MissingIndexes(), " "))
		return nil
	}
	err = x.alone(ctx, func(ctx context.Context, b builder) error {
		defer time.AfterFunc(5*time.Second, func() {
			x.log.Warn("still indexing a dataset, which also waits for older transactions to end", "pipeline", declared.Pipeline, "dataset", declared.Name)
		}).Stop()
		for _, ix := range d.missingIndexes() {
			began := time.Now()
			if err := b.build(ctx, part{declared.Schema, declared.Table, d.relation.partitioned()}, ix); err != nil {
				return fmt.Errorf("index %s on (%s): %w", d.relation.Name, ix.sql(), err)
			}
			x.log.Info("made an index for a dataset", "pipeline", declared.Pipeline, "dataset", declared.Name,
				"on", ix.sql(), "took", time.Since(began).Round(time.Millisecond))
		}
		return b.run(ctx, "analyze "+d.relation.Name) // the planner knows nothing of an expression until then
	})
	if lasting(err) {
		x.resting[declared] = time.Now().Add(restAfterFailure)
	}
	return err
}

// alone calls do, unless another process is building. A concurrent build lets
// rows be written, but no column be added, so do is stopped as soon as anyone waits for it.
func (x *Indexer) alone(ctx context.Context, do func(context.Context, builder) error) error {
	pool, err := ownPool(ctx, x.db, 2)
	if err != nil {
		return err
	}
	defer pool.Close()
	// A build waits for every older snapshot. Simple statements leave the guard with none.
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{BeginQuery: store.Begin}, func(guard pgx.Tx) error {
		var free bool
		if err := guard.QueryRow(ctx, store.LockIndexes.Try(0), pgx.QueryExecModeSimpleProtocol).Scan(&free); err != nil || !free {
			return cmp.Or(err, errLater)
		}
		ctx, abort := context.WithCancelCause(ctx)
		var watcher sync.WaitGroup
		defer watcher.Wait()
		defer abort(nil)
		watcher.Go(func() { giveWay(ctx, func() bool { return buildBlocks(ctx, guard) }, 0, func() { abort(errLater) }) })
		err := do(ctx, builder{pool})
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	})
}
