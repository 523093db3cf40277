package model

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/check"
	"github.com/sluice/sluice/internal/partition"
	"github.com/sluice/sluice/internal/period"
	"github.com/sluice/sluice/internal/table"
)

// stage holds a partitioned model's new rows while their partitions are made, so that its query runs once.
const stage = "pg_temp.sluice_stage"

// createPartitioned is createTable for a model that has a partition.
func (b *build) createPartitioned(ctx context.Context) error {
	if _, err := b.tx.Exec(ctx, "create table "+b.ident()+" (like "+draft+")"+partition.Clause(b.GetPartition().GetBy())); err != nil {
		return fmt.Errorf("partition: %w", err)
	}
	return partition.Begin(ctx, b.tx, pgx.Identifier{b.GetSchema(), b.GetName()})
}

// mispartitioned reports whether the table must be made anew, since PostgreSQL changes neither a partition column nor its type.
func (b *build) mispartitioned(ctx context.Context, have, want []check.Column) (bool, error) {
	by := b.GetPartition().GetBy()
	if by == "" {
		return false, nil
	}
	is, err := partition.Column(ctx, b.tx, pgx.Identifier{b.GetSchema(), b.GetName()})
	return is != by || !slices.ContainsFunc(have, func(c check.Column) bool { return c.Name == by && slices.Contains(want, c) }), err
}

// fillPartitions inserts the draft's rows that meet a condition, once there are partitions for them.
func (b *build) fillPartitions(ctx context.Context, t *table.Table, columns, rows string) error {
	set, err := partition.Read(ctx, b.tx, pgx.Identifier{b.GetSchema(), b.GetName()}, period.Every(b.GetPartition().GetEvery()), t.Zone)
	if err != nil {
		return err
	}
	staged, err := b.tx.Exec(ctx, fmt.Sprintf("create temporary table %s as select %s from %s t%s", stage, columns, draft, where(rows)))
	if err != nil {
		return err
	}
	b.report.Rows = new(staged.RowsAffected())
	if err := set.Cover(ctx, b.tx, stage); err != nil {
		return err
	}
	_, err = b.tx.Exec(ctx, fmt.Sprintf("insert into %s (%s) table %s; drop table %[3]s", t.Ident(), columns, stage))
	return err
}
