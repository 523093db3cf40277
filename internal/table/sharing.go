package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/store"
)

// mayRekey refuses a new key while another task goes by a different one. A table
// has one ledger, and the two would take turns at starting it afresh.
func (t *Table) mayRekey(ctx context.Context, tx pgx.Tx) error {
	sharers, err := store.ActiveSettings(ctx, tx, t.id)
	if err != nil {
		return err
	}
	mine, _ := t.keyDefinition()
	for _, task := range sharers {
		other := *t
		other.Task, other.Key = task, nil
		itself := task.GetPipeline() == t.Task.GetPipeline() && task.GetName() == t.Task.GetName()
		if itself || other.Ident() != t.Ident() || other.resolveKey() != nil {
			continue
		}
		if theirs, _ := other.keyDefinition(); !slices.Equal(theirs, mine) {
			return fmt.Errorf("this task's key is (%s), and the task %s of %s fills the same table by (%s). Give both the same key, or each its own table",
				strings.Join(mine, ", "), task.GetName(), task.GetPipeline(), strings.Join(theirs, ", "))
		}
	}
	return nil
}
