package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/local"
)

// bench is what all measures share: a work folder, the API, and one PostgreSQL
// with fsync on and the settings of Sluice's private server.
type bench struct {
	settings
	dir      string
	api      *api
	postgres *local.Server
	admin    *pgx.Conn
	sites    int
}

func newBench(ctx context.Context, s settings) (b *bench, err error) {
	b = &bench{settings: s}
	if b.dir, err = os.MkdirTemp("", "sluice-bench-"); err != nil {
		return nil, err
	}
	if b.postgres, err = local.Postgres(ctx, b.dir); err != nil {
		return nil, errors.Join(err, os.RemoveAll(b.dir))
	}
	if b.admin, err = pgx.Connect(ctx, b.postgres.URL); err != nil {
		return nil, errors.Join(err, b.postgres.Close(), os.RemoveAll(b.dir))
	}
	b.api = newAPI()
	return b, nil
}

func (b *bench) close() error {
	b.api.Close()
	err := errors.Join(b.admin.Close(context.Background()), b.postgres.Close())
	if b.keep {
		log.Printf("the work folder is %s", b.dir)
		return err
	}
	return errors.Join(err, os.RemoveAll(b.dir))
}

// timed runs a step right after a checkpoint, so that none pays for the one
// before. The step may add to its sample.
func (b *bench) timed(ctx context.Context, name string, step func(*sample) error) (s sample, err error) {
	runtime.GC()
	if _, err := b.admin.Exec(ctx, "checkpoint"); err != nil {
		return s, fmt.Errorf("checkpoint: %w", err)
	}
	before, err := b.walPosition(ctx)
	if err != nil {
		return s, err
	}
	began := time.Now()
	if err := step(&s); err != nil {
		return s, fmt.Errorf("%s: %w", name, err)
	}
	s.wall = time.Since(began)
	after, err := b.walPosition(ctx)
	s.wal = after - before
	line := fmt.Sprintf("%-24s %7.2f s   WAL %7.1f MB", name, s.wall.Seconds(), megabytes(s.wal))
	if s.cpu > 0 {
		line += fmt.Sprintf("   process: CPU %6.2f s, peak %4.0f MB", s.cpu.Seconds(), megabytes(s.peak))
	}
	log.Print(line)
	return s, err
}

func (b *bench) walPosition(ctx context.Context) (bytes int64, err error) {
	if err := b.admin.QueryRow(ctx, `select (pg_current_wal_insert_lsn() - '0/0')::bigint`).Scan(&bytes); err != nil {
		return 0, fmt.Errorf("read the WAL's position: %w", err)
	}
	return bytes, nil
}
