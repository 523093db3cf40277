package follow

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/history"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
)

// passOn gives a task's changes to what is derived from them, once, and only when its table is sound.
func passOn(ctx context.Context, tx pgx.Tx, run *store.Run) error {
	if sound, err := store.Sound(ctx, tx, run.Task); err != nil || !sound {
		return err
	}
	t, err := table.Observe(ctx, tx, run.Settings)
	if err != nil {
		return err
	}
	changes, err := t.Changes(ctx, tx, run.Task)
	if err != nil {
		return err
	}
	if err := model.Mark(ctx, tx, run, t, changes); err != nil {
		return err
	}
	if recorded, err := history.Record(ctx, tx, run, t, changes); err != nil || !recorded {
		return err
	}
	return changes.Drain(ctx, tx)
}
