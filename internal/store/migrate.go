package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"
)

// A released migration is never edited: a change is a new file.
//
//go:embed migrations/*.sql
var migrations embed.FS

// migrate applies the migrations that are missing, in one transaction. Any
// number of processes may call it at once.
func (db *DB) migrate(ctx context.Context) error {
	files, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	return pgx.BeginTxFunc(ctx, db, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if err := lockMigrations.Take(ctx, tx, 0); err != nil {
			return err
		}
		version, err := schemaVersion(ctx, tx)
		if err != nil {
			return fmt.Errorf("prepare the schema sluice: %w", err)
		}
		if version > len(files) {
			return fmt.Errorf("the schema sluice is at version %d, and this release knows only %d. Upgrade Sluice", version, len(files))
		}
		for i := version; i < len(files); i++ {
			script, err := migrations.ReadFile(files[i])
			if err != nil {
				return err
			}
			if _, err := tx.Exec(ctx, fmt.Sprintf("%s;\ninsert into sluice.migrations (version) values (%d)", script, i+1)); err != nil {
				return fmt.Errorf("apply %s: %w", files[i], err)
			}
		}
		return nil
	})
}

// schemaVersion creates only what is missing, because even "if not exists"
// needs the right to create.
func schemaVersion(ctx context.Context, tx pgx.Tx) (version int, err error) {
	var hasSchema, hasTable bool
	err = tx.QueryRow(ctx, `select exists (select from pg_namespace where nspname = 'sluice'),
		exists (select from pg_tables where schemaname = 'sluice' and tablename = 'migrations')`).Scan(&hasSchema, &hasTable)
	if err == nil && !hasSchema {
		_, err = tx.Exec(ctx, `create schema sluice`)
	}
	if err == nil && !hasTable {
		_, err = tx.Exec(ctx, `create table sluice.migrations (version integer primary key, applied_at timestamptz not null default now())`)
	}
	if err == nil {
		err = tx.QueryRow(ctx, `select coalesce(max(version), 0) from sluice.migrations`).Scan(&version)
	}
	return version, err
}
