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
var errLater = errors.New("the table is in use")

// restAfterFailure keeps a build that fails from reading its table over and over.
const restAfterFailure = 10 * time.Minute

// Index makes what the pipelines' datasets lack, and logs what is wrong. It is not for concurrent use.
func (x *Indexer) Index(ctx context.Context, pipelines []*pipeline.Pipeline) {
	for _, p := range pipelines {
		for _, declared := range p.Datasets {
			if time.Now().Before(x.resting[declared]) {
				continue
			}
			err := x.index(ctx, declared)
			if err != nil && ctx.Err() == nil && !Absent(err) && !errors.Is(err, errLater) && !errors.Is(err, ErrBusy) && !store.Outage(err) {
				x.warn(declared, "could not index a dataset", "error", store.Explain(err))
			}
		}
	}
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
	if err != nil && !errors.Is(err, errLater) && !store.Outage(err) {
		x.resting[declared] = time.Now().Add(restAfterFailure)
	}
	return err
}

// marker begins each of a builder's statements. Behind a pooler, nothing else tells which backend runs it.
const marker = "/* sluice: dataset index */ "

// anyoneWaitsSQL is true when a statement that begins with $1 keeps someone waiting.
// A transaction would otherwise see the statements that ran when it first looked.
const anyoneWaitsSQL = `select exists (select from pg_locks l, pg_stat_activity a
	where case when not granted and starts_with(a.query, $1) then a.pid = any (pg_blocking_pids(l.pid)) end) from pg_stat_clear_snapshot()`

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
		watcher.Go(func() { giveWay(ctx, guard, anyoneWaitsSQL, marker, 0, func() { abort(errLater) }) })
		err := do(ctx, builder{pool})
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	})
}

// builder makes indexes while their tables are written.
type builder struct{ store.Querier }

// part is a table, or a partition of one.
type part struct {
	Schema, Name string
	Partitioned  bool
}

func (p part) ident() string { return pgx.Identifier{p.Schema, p.Name}.Sanitize() }

func (p part) indexIdent(ix index) string {
	return pgx.Identifier{p.Schema}.Sanitize() + "." + ix.name(p.Name)
}

func (b builder) run(ctx context.Context, sql string) error {
	_, err := b.Exec(ctx, marker+sql, pgx.QueryExecModeSimpleProtocol)
	return err
}

// briefly runs a statement that writers queue behind.
func (b builder) briefly(ctx context.Context, sql string) error {
	return b.run(ctx, "set local lock_timeout = '200ms'; "+sql)
}

func (b builder) build(ctx context.Context, p part, ix index) error {
	var valid *bool
	if err := b.QueryRow(ctx, `select (select indisvalid from pg_index where indexrelid = to_regclass($1))`, p.indexIdent(ix)).Scan(&valid); err != nil {
		return err
	}
	switch {
	case valid != nil && *valid:
		return nil
	case p.Partitioned:
		return b.buildPartitioned(ctx, p, ix)
	case valid != nil:
		if err := b.run(ctx, "drop index concurrently "+p.indexIdent(ix)); err != nil {
			return err
		}
	}
	return b.run(ctx, fmt.Sprintf("create index concurrently %s on %s (%s)", ix.name(p.Name), p.ident(), ix.sql()))
}

// buildPartitioned gives the parent an empty index, which becomes valid when
// each partition has its own. A partition that is made meanwhile gets one by itself.
func (b builder) buildPartitioned(ctx context.Context, p part, ix index) error {
	if err := b.briefly(ctx, fmt.Sprintf("create index if not exists %s on only %s (%s)", ix.name(p.Name), p.ident(), ix.sql())); err != nil {
		return err
	}
	rows, _ := b.Query(ctx, `select nspname::text, relname::text, relkind = 'p'
		from pg_inherits h join pg_class c on c.oid = inhrelid join pg_namespace n on n.oid = relnamespace
		where h.inhparent = $1::regclass and not exists (
			select from pg_inherits join pg_index on indexrelid = inhrelid where inhparent = $2::regclass and indrelid = c.oid)`,
		p.ident(), p.indexIdent(ix))
	partitions, err := pgx.CollectRows(rows, pgx.RowToStructByPos[part])
	if err != nil {
		return err
	}
	for _, partition := range partitions {
		if err := b.build(ctx, partition, ix); err != nil {
			return err
		}
		if err := b.briefly(ctx, fmt.Sprintf("alter index %s attach partition %s", p.indexIdent(ix), partition.indexIdent(ix))); err != nil {
			return err
		}
	}
	return nil
}
