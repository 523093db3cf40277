package check

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// This file runs the SQL that users write, for checks and for models.

// Limited calls do with the schema and zone of a task, and a time limit on each
// statement. If do fails, all that it did is undone.
func Limited(ctx context.Context, tx pgx.Tx, task *sluicev1.Task, limit time.Duration, do func() error) error {
	var restore string
	err := tx.QueryRow(ctx, `select 'select ' || string_agg(format('set_config(%L, %L, true)', name, current_setting(name)), ', ')
		from unnest('{search_path, timezone, statement_timeout, enable_nestloop, enable_seqscan}'::text[]) name`).Scan(&restore)
	if err != nil {
		return err
	}
	err = pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, fmt.Sprintf("%s; set local statement_timeout = %d",
			table.UserSettings(task.GetTarget().GetSchema(), task.GetTimezone()), max(1, limit.Milliseconds())))
		if err == nil {
			err = do()
		}
		if err == nil {
			_, err = tx.Exec(ctx, restore)
		}
		return err
	})
	if store.TimedOut(err) && ctx.Err() == nil {
		return fmt.Errorf("it took longer than its timeout of %s", span(limit))
	}
	return err
}

// Interrupted reports whether an error says nothing about the SQL that met it, which must be tried again.
func Interrupted(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || store.Outage(err) && !store.Unworkable(err))
}

// Column is a column of a relation.
type Column struct{ Name, Type string }

// Ident returns the column's name, quoted.
func (c Column) Ident() string { return pgx.Identifier{c.Name}.Sanitize() }

// Columns returns those of a relation, in order.
func Columns(ctx context.Context, tx pgx.Tx, relation string) ([]Column, error) {
	rows, _ := tx.Query(ctx, `select attname::text, format_type(atttypid, atttypmod) from pg_attribute
		where attrelid = to_regclass($1) and attnum > 0 and not attisdropped order by attnum`, relation)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Column])
}

// shown returns the names that a sample has, and the array of their values in the row t.
func shown(names []string) ([]string, string) {
	names = names[:min(len(names), sampleColumns)]
	return names, "array[" + table.Join(names, ", ", func(_ int, name string) string {
		return fmt.Sprintf("left(t.%s::text, %d)", pgx.Identifier{name}.Sanitize(), sampleWidth)
	}) + "]::text[]"
}
