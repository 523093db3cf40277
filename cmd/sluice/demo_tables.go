package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/pipeline"
	"github.com/sluice/sluice/internal/sample"
	"github.com/sluice/sluice/internal/table"
)

// demoMark is the comment by which the demo knows a schema that it made.
const demoMark = "Made by sluice demo, which empties its tables each time"

func (d *demo) schema() string { return d.pipeline.Tasks[0].Settings.GetTarget().GetSchema() }

func tableOf(task *pipeline.Task) string {
	target := task.Settings.GetTarget()
	return pgx.Identifier{target.GetSchema(), target.GetTable()}.Sanitize()
}

// claimTables makes the demo's schema, or empties the tables that an earlier
// demo left: a new sample API knows nothing of the changes that one made.
func (d *demo) claimTables(ctx context.Context) (emptied bool, err error) {
	err = d.db.InTx(ctx, func(tx pgx.Tx) error {
		isNew, err := d.checkSchema(ctx, tx)
		if err != nil {
			return err
		}
		if isNew {
			schema := pgx.Identifier{d.schema()}.Sanitize()
			_, err := tx.Exec(ctx, "create schema "+schema+"; comment on schema "+schema+" is "+table.Literal(demoMark))
			return err
		}
		tables, err := d.ownTables(ctx, tx)
		if emptied = len(tables) > 0; err == nil && emptied {
			_, err = tx.Exec(ctx, "truncate "+strings.Join(tables, ", "))
		}
		return err
	})
	return emptied, err
}

// checkSchema refuses a schema that is not the demo's, and a pipeline of the
// example's name that loads elsewhere, since the demo would move its cursors.
func (d *demo) checkSchema(ctx context.Context, tx pgx.Tx) (isNew bool, err error) {
	var comment *string
	var elsewhere bool
	err = tx.QueryRow(ctx, `
		select (select coalesce(obj_description(oid, 'pg_namespace'), '') from pg_namespace where nspname = $1),
			exists (select from sluice.tasks t join sluice.tables b on b.id = t.table_id where pipeline = $2 and schema_name <> $1)`,
		d.schema(), d.pipeline.Name).Scan(&comment, &elsewhere)
	switch {
	case err != nil:
		return false, fmt.Errorf("look for an earlier demo: %w", err)
	case elsewhere:
		return false, notTheDemos("a pipeline " + d.pipeline.Name)
	case comment != nil && *comment != demoMark:
		return false, notTheDemos("a schema " + d.schema())
	}
	return comment == nil, nil
}

// ownTables locks and returns the example's tables that exist. Each must be one
// that Sluice made, with no rows but the sample hall's.
func (d *demo) ownTables(ctx context.Context, tx pgx.Tx) (tables []string, err error) {
	for _, task := range d.pipeline.Tasks {
		name := tableOf(task)
		var exists, own bool
		if err := tx.QueryRow(ctx, `select to_regclass($1) is not null, exists (select from sluice.tables where made and relation = to_regclass($1))`,
			name).Scan(&exists, &own); err != nil {
			return nil, err
		}
		if own {
			batch := &pgx.Batch{}
			batch.Queue("lock table " + name)
			batch.Queue("select not exists (select from "+name+" where site_id is distinct from $1::bigint)", sample.Site).
				QueryRow(func(row pgx.Row) error { return row.Scan(&own) })
			if err := tx.SendBatch(ctx, batch).Close(); err != nil {
				return nil, fmt.Errorf("look into %s: %w", name, err)
			}
		}
		if exists && !own {
			return nil, notTheDemos("data in " + d.schema() + "." + task.Settings.GetTarget().GetTable())
		}
		if exists {
			tables = append(tables, name)
		}
	}
	return tables, nil
}

func notTheDemos(what string) error {
	return fmt.Errorf("the database has %s that the demo did not make, so nothing was changed. Run the demo in an empty folder without --db, or on another database", what)
}

// countLive returns how many rows are live, and fails unless each table has as many as the API.
func (d *demo) countLive(ctx context.Context) (total int64, err error) {
	records := d.hall.Live()
	for _, task := range d.pipeline.Tasks {
		var rows int
		if err := d.db.QueryRow(ctx, "select count(*) from "+tableOf(task)+" where is_delete = 0").Scan(&rows); err != nil {
			return 0, fmt.Errorf("count the rows of %s: %w", task.Name, err)
		}
		if want := records[task.Settings.GetTarget().GetTable()]; rows != want {
			return 0, fmt.Errorf("%s has %s live, and the API has %d. See: %s", tableOf(task), count(rows, "row"), want, d.command("status"))
		}
		total += int64(rows)
	}
	return total, nil
}
