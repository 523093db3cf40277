package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/object"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// Pruned is a partition that keep lets go. Its JSON is part of the command line's output.
type Pruned struct {
	Table     string `json:"table"`
	Period    string `json:"period"`
	Partition string `json:"partition"`
	// Archive is the address of its file; empty if it gets none.
	Archive string `json:"archive"`
}

// Prune drops the partitions of a task's history that have expired, each in a
// transaction of its own, or with dryRun only lists them. One that cannot be
// archived or dropped stays, and is named in the error.
func Prune(ctx context.Context, db *store.DB, task *sluicev1.Task, dryRun bool) (gone []Pruned, failures error) {
	zone, err := time.LoadLocation(task.GetTimezone())
	if err != nil {
		return nil, err
	}
	for _, settings := range task.GetHistories() {
		if settings.GetKeep() > 0 {
			p := &pruner{book: bookOf(task, settings, zone), settings: settings}
			failures = errors.Join(failures, p.run(ctx, db, dryRun))
			gone = append(gone, p.gone...)
		}
	}
	return gone, failures
}

type pruner struct {
	*book
	settings *sluicev1.History
	gone     []Pruned
}

func (p *pruner) run(ctx context.Context, db *store.DB, dryRun bool) (failures error) {
	var parts []part
	err := db.InTx(ctx, func(tx pgx.Tx) (err error) {
		if err = p.read(ctx, tx); err == nil {
			parts, err = p.parts(ctx, tx, "not p.restored")
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, part := range parts {
		if !p.expired(p.settings, part.Period) {
			continue
		}
		var err error
		if !dryRun {
			err = db.InTx(ctx, func(tx pgx.Tx) error { return p.drop(ctx, tx, part) })
		}
		switch _, unreachable := errors.AsType[*object.Error](err); {
		case err == nil:
			p.gone = append(p.gone, Pruned{p.String(), p.spell(part.Period), part.Name, p.address(part)})
		case errors.Is(err, errSettled):
		case unreachable || store.Outage(err): // the rest would fare no better
			return errors.Join(failures, fmt.Errorf("%s and later partitions were not dropped: %w", part.Name, err))
		default:
			failures = errors.Join(failures, fmt.Errorf("%s was not dropped: %s", part.Name, store.Explain(err)))
		}
	}
	return failures
}

// address returns where a partition is archived, if anywhere.
func (p *pruner) address(part part) string {
	if p.settings.GetArchive() == "" {
		return ""
	}
	return object.Join(p.settings.GetArchive(), fileName(p.name[1]), fileName(part.Name)+"_"+part.Token+".parquet")
}

var errSettled = errors.New("another process has dropped or restored the partition")

func (p *pruner) drop(ctx context.Context, tx pgx.Tx, part part) error {
	if err := p.lock(ctx, tx); err != nil {
		return err
	}
	if still, err := p.parts(ctx, tx, "not p.restored and p.token = "+table.Literal(part.Token)); err != nil || len(still) == 0 {
		return cmp.Or(err, errSettled)
	}
	batch := &pgx.Batch{}
	if address := p.address(part); address != "" {
		// A partition that a view pins would otherwise be written out anew after every run.
		if _, err := tx.Exec(ctx, "savepoint trial; "+dropSoon(part)+"; rollback to trial"); err != nil {
			return err
		}
		written, err := archive(ctx, tx, part.Ident, address)
		if err != nil {
			return err
		}
		batch.Queue(`update sluice.partitions set (archive, row_count, checksum) = ($3, $4, $5) where history_id = $1 and period = $2`,
			p.id, part.Period, address, written.Rows, int64(written.Checksum))
	}
	if _, err := tx.Exec(ctx, dropSoon(part)); err != nil {
		return err
	}
	batch.Queue(`update sluice.partitions set relation = null where history_id = $1 and period = $2`, p.id, part.Period)
	batch.Queue(`delete from sluice.partitions where history_id = $1 and period = $2 and archive = ''`, p.id, part.Period)
	batch.Queue(`update sluice.histories set pruned = greatest(pruned, $2) where id = $1`, p.id, part.Period)
	return tx.SendBatch(ctx, batch).Close()
}

// dropSoon gives up early, since the table's new readers queue behind a drop that waits.
func dropSoon(part part) string { return "set local lock_timeout = '1500ms'; drop table " + part.Ident }

// PruneAfterRuns prunes for those tasks, given by id, that have recorded history
// since it was last called. What goes wrong becomes a warning of the run that did.
func PruneAfterRuns(ctx context.Context, db *store.DB, log *slog.Logger, tasks map[int32]*sluicev1.Task) error {
	type recording struct {
		Task int32
		Run  int64
	}
	rows, _ := db.Query(ctx, `
		with due as (
			select history_id, task_id, unpruned from sluice.history_tasks
			where task_id = any ($1::int[]) and unpruned is not null for update skip locked
		), taken as (update sluice.history_tasks k set unpruned = null from due where (k.history_id, k.task_id) = (due.history_id, due.task_id))
		select task_id, max(unpruned) from due group by 1 order by 2`, slices.Collect(maps.Keys(tasks)))
	due, err := pgx.CollectRows(rows, pgx.RowToStructByPos[recording])
	if err != nil {
		return err
	}
	for _, r := range due {
		log := log.With("pipeline", tasks[r.Task].GetPipeline(), "task", tasks[r.Task].GetName())
		gone, failure := Prune(ctx, db, tasks[r.Task], false)
		for _, p := range gone {
			log.Info("dropped a partition", "partition", p.Partition, "archive", p.Archive)
		}
		if failure == nil || ctx.Err() != nil {
			continue
		}
		warning, _, _ := strings.Cut("keep: "+store.Explain(failure), "\n")
		log.Error("could not prune history", "error", failure)
		err = errors.Join(err, store.Warn(ctx, db, r.Run, warning))
	}
	return err
}
