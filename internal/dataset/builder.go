package dataset

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/store"
)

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
