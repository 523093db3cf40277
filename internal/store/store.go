// Package store is the sluice schema: the record of tasks, runs, segments and
// receipts, through which the services agree on what has happened.
//
// It works behind PgBouncer in transaction mode, so it prepares no statement
// and keeps no lock or setting past the end of a transaction.
package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const connectTimeout = 10 * time.Second

// DB is a database whose sluice schema is current.
type DB struct {
	*pgxpool.Pool
	// ID tells this database from every other.
	ID string
}

// Querier is a pool, a connection or a transaction.
type Querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// ErrBadURL is returned by Open in place of the parser's error, which can quote a password.
var ErrBadURL = errors.New("it is not a PostgreSQL URL, such as postgres://user:password@host:5432/name")

// Open connects with a pool of at most size connections, and migrates the schema.
func Open(ctx context.Context, url string, size int) (*DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, ErrBadURL
	}
	config.MaxConns = int32(size)
	config.MaxConnIdleTime = time.Minute
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec
	config.ConnConfig.RuntimeParams["client_encoding"] = "UTF8"
	config.ConnConfig.RuntimeParams["datestyle"] = "ISO"
	if config.ConnConfig.RuntimeParams["application_name"] == "" {
		config.ConnConfig.RuntimeParams["application_name"] = "sluice"
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("make pool: %w", err)
	}
	db := &DB{Pool: pool}
	if err = db.migrate(ctx); err == nil {
		err = pool.QueryRow(ctx, `select id from sluice.instance`).Scan(&db.ID)
	}
	if err != nil {
		pool.Close()
		return nil, err
	}
	return db, nil
}

// Begin starts a transaction. The server ends it if the process freezes, and
// it gives way rather than queue behind a lock for long.
const Begin = `begin isolation level read committed;
	set local idle_in_transaction_session_timeout = '30s'; set local lock_timeout = '5s'; set local jit = off`

// InTx runs do in a transaction, which is committed unless do fails.
func (db *DB) InTx(ctx context.Context, do func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, db, pgx.TxOptions{BeginQuery: Begin}, do)
}

// Now reads the database's clock.
func (db *DB) Now(ctx context.Context) (now time.Time, err error) {
	err = db.QueryRow(ctx, `select clock_timestamp()`).Scan(&now)
	return now, err
}

// all runs a query and scans each row into the fields of a T, in order.
func all[T any](ctx context.Context, q Querier, sql string, args ...any) ([]T, error) {
	rows, _ := q.Query(ctx, sql, args...) // CollectRows reports the error
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}
