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
	if t.Exists = len(t.Columns) > 0; err == nil {
		rows, _ = tx.Query(ctx, indexesSQL, t.Ident())
		t.indexes, err = pgx.CollectRows(rows, pgx.RowToStructByPos[index])
	}
	return t, err
}

// IndexedBy reports whether an index finds rows by the columns of these exact names.
func (t *Table) IndexedBy(names []string) bool {
	columns := make([]*Column, len(names))
	for i, name := range names {
		columns[i] = t.Column(name)
	}
	indexed, _ := t.indexedBy(columns)
	return indexed
}

// Analyze gathers the table's statistics if it has none, or has outgrown them.
// A user's query is about to be planned on them, sooner than autovacuum comes round.
func (t *Table) Analyze(ctx context.Context, tx pgx.Tx) error {
	var stale bool
	err := tx.QueryRow(ctx, `select exists (select from pg_class where oid = to_regclass($1) and (
		pg_relation_size(oid) / current_setting('block_size')::int > 1.2 * relpages + 10
		or not exists (select from pg_stats where (schemaname, tablename) = ($2, $3))))`, t.Ident(), t.target().GetSchema(), t.target().GetTable()).Scan(&stale)
	if err == nil && stale {
		_, err = tx.Exec(ctx, "analyze (skip_locked) "+t.Ident())
	}
	return err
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
