package main

import (
	"bytes"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"
)

// floor is the least that a load can cost: finished rows, copied in binary
// over two connections into a table with the same indexes.
type floor struct {
	*site
	halves [2]bytes.Buffer
	rows   int
}

// newFloor has Sluice load an edition, and takes its rows. It leaves the
// site's database with nothing but an empty copy of Sluice's table.
func newFloor(ctx context.Context, s *site, e edition) (*floor, error) {
	if _, err := s.fill(ctx, "warm-up", e); err != nil {
		return nil, err
	}
	return floorOf(ctx, s, len(e.live))
}

// floorOf takes the rows that Sluice has loaded at a site.
func floorOf(ctx context.Context, s *site, rows int) (*floor, error) {
	f := &floor{site: s, rows: rows}
	var key string
	if err := s.conn.QueryRow(ctx, `select pg_get_indexdef('orders_pkey'::regclass, 1, true)`).Scan(&key); err != nil {
		return nil, fmt.Errorf("find the table's key: %w", err)
	}
	for i, part := range []string{"limit", "offset"} {
		query := fmt.Sprintf("copy (select * from orders order by %s %s %d) to stdout (format binary)", key, part, f.rows/2)
		if _, err := s.conn.PgConn().CopyTo(ctx, &f.halves[i], query); err != nil {
			return nil, fmt.Errorf("take the finished rows: %w", err)
		}
	}
	_, err := s.conn.Exec(ctx, "create table public.floor (like orders including all); drop schema sluice cascade; drop table orders")
	return f, err
}

func (f *floor) take(ctx context.Context) (sample, error) {
	taken, err := f.timed(ctx, "floor", func(*sample) error {
		var copies errgroup.Group
		copies.Go(func() error { return f.copyIn(ctx, f.halves[0].Bytes(), f.rows/2) })
		copies.Go(func() error { return f.copyIn(ctx, f.halves[1].Bytes(), f.rows-f.rows/2) })
		return copies.Wait()
	})
	if err == nil {
		_, err = f.conn.Exec(ctx, "truncate floor")
	}
	return taken, err
}

func (f *floor) copyIn(ctx context.Context, half []byte, rows int) error {
	conn, err := pgconn.Connect(ctx, f.url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	tag, err := conn.CopyFrom(ctx, bytes.NewReader(half), "copy floor from stdin (format binary)")
	if err == nil && tag.RowsAffected() != int64(rows) {
		return fmt.Errorf("copied %d rows of %d", tag.RowsAffected(), rows)
	}
	return err
}
