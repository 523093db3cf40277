package table

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/proto/sluicev1"
)

// Relation describes a table or a view that no task loads. It has no key and no ledger.
func Relation(ctx context.Context, tx pgx.Tx, schema, name, zone string) (*Table, error) {
	t, err := New(&sluicev1.Task{Timezone: zone, Target: &sluicev1.Target{Schema: schema, Table: name}})
	if err != nil {
		return nil, err
	}
	rows, _ := tx.Query(ctx, columnsSQL, t.Ident())
	t.Columns, err = pgx.CollectRows(rows, scanColumn)
	t.Exists = len(t.Columns) > 0
	return t, err
}

// EnsureIndex gives a Relation an index that begins with some columns, unless it has one.
func (t *Table) EnsureIndex(ctx context.Context, tx pgx.Tx, columns []string) error {
	rows, _ := tx.Query(ctx, indexesSQL, t.Ident())
	indexes, err := pgx.CollectRows(rows, pgx.RowToStructByPos[index])
	if err != nil || slices.ContainsFunc(indexes, func(ix index) bool { return slices.Equal(ix.Columns[:min(len(ix.Columns), len(columns))], columns) }) {
		return err
	}
	_, err = tx.Exec(ctx, "create index on "+t.Ident()+" ("+idents(columns)+")")
	return err
}
