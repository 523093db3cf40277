package dataset

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/table"
)

// access is the terms on which a statement reads.
type access struct {
	pool *pgxpool.Pool
	// wait is for a free connection, limit for the statement, and grace for a loader that it holds up.
	wait, limit, grace time.Duration
}

func (d *Dataset) queryAccess() access {
	return access{pool: d.catalog.queries, wait: d.declared.Timeout, limit: d.declared.Timeout}
}

func (c *Catalog) exportAccess() access {
	return access{pool: c.exports, wait: 2 * time.Minute, limit: c.ExportLimit, grace: c.grace}
}

func acquire(ctx context.Context, pool *pgxpool.Pool, wait time.Duration) (*pgxpool.Conn, error) {
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	conn, err := pool.Acquire(waiting)
	if err != nil && waiting.Err() != nil && ctx.Err() == nil {
		return nil, Errorf(ErrBusy, "too many queries are running. Try again shortly")
	}
	return conn, err
}

// transact calls do in a read-only transaction that sees one snapshot. Its context ends when the terms say so.
func (d *Dataset) transact(ctx context.Context, terms access, do func(context.Context, pgx.Tx) error) error {
	conn, err := acquire(ctx, terms.pool, terms.wait)
	if err != nil {
		return err
	}
	defer conn.Release()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	overdue := Errorf(ErrTimeout, "%s: the query passed its limit of %v. Narrow it with a filter, or raise the timeout", d.Name, terms.limit)
	defer time.AfterFunc(terms.limit, func() { abort(overdue) }).Stop()

	// The server keeps the limit too, for when this process freezes.
	begin := fmt.Sprintf(`begin isolation level repeatable read read only; set local jit = off; set local timezone = %s;
		set local lock_timeout = '10s'; set local statement_timeout = %d; set local idle_in_transaction_session_timeout = '30s'`,
		table.Literal(d.Timezone), min((terms.limit+time.Second).Milliseconds(), math.MaxInt32))
	return d.explain(ctx, pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{BeginQuery: begin}, func(tx pgx.Tx) error {
		// The table comes before the snapshot, to which a table that was rewritten since would look empty.
		if d.relation.lockable() {
			if _, err := tx.Exec(ctx, "lock "+d.relation.Name+" in access share mode"); err != nil {
				return err
			}
		}
		var backend string
		if err := tx.QueryRow(ctx, "select pg_backend_pid()::text").Scan(&backend); err != nil {
			return err
		}
		go giveWay(ctx, func() bool { return blocksLoader(ctx, d.catalog.db, backend) }, terms.grace, func() {
			abort(Errorf(ErrBusy, "%s: the query gave way to a load that must change its table. Try again", d.Name))
		})
		return do(ctx, tx)
	}))
}

// read runs a statement, and gives its rows to visit as they arrive.
func (d *Dataset) read(ctx context.Context, terms access, s *Statement, visit func(row [][]byte) error) error {
	return d.transact(ctx, terms, func(ctx context.Context, tx pgx.Tx) error {
		ctx, abandon := context.WithCancel(ctx)
		defer abandon()
		rows := tx.Conn().PgConn().ExecParams(ctx, s.SQL, s.Params, nil, nil, nil)
		for rows.NextRow() {
			if err := visit(rows.Values()); err != nil {
				abandon() // or Close would read all the rest
				_, _ = rows.Close()
				return err
			}
		}
		_, err := rows.Close()
		return err
	})
}

func (d *Dataset) explain(ctx context.Context, err error) error {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case store.Locked(err):
		return lockedError(d.Name)
	case store.BadData(err) && strings.Contains(refusal.Where, "$"): // which is how every language names a parameter
		return Errorf(ErrBadQuery, "%s: %s", d.Name, refusal.Message)
	case refused && (!store.Outage(err) || store.ReadOnly(err)):
		return Errorf(ErrUnavailable, "%s: %s", d.Name, refusal.Message)
	}
	return fmt.Errorf("%s: %w", d.Name, err)
}

func lockedError(dataset string) error {
	return Errorf(ErrBusy, "%s: its table is being changed. Try again shortly", dataset)
}
