package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/sluice/sluice/e2e/rig"
	"github.com/sluice/sluice/internal/follow"
	"github.com/sluice/sluice/internal/store"
)

const (
	chainedTask = "  orders: {path: /orders, deletes: all, history: {chain: {every: day}, incremental: {every: day}}}\n"
	copiedTask  = "  orders: {path: /orders, deletes: all, history: {full: {every: day%s}}}\n"
)

// history measures what a chain and increments add to a re-sync. Each round is
// a new day, on which 1% of the orders are refunded, or are paid again.
func (b *bench) history(ctx context.Context) ([]figure, error) {
	paid := newEdition(b.records, pageSize).renderedAhead()
	refunded := paid.refund(oneIn(100)).renderedAhead()
	want := effect{live: b.records, updated: refunded.count(refunded.refunded)}
	days := func(name, task string, into *samples, check func(*site) error) error {
		return b.at(ctx, pageSize, task, func(s *site) error {
			err := s.settle(ctx, "First load"+name, paid)
			for round := 0; round < b.rounds && err == nil; round++ {
				day := epoch.AddDate(0, 0, round+1).Format(time.DateOnly)
				err = into.add(s.follow(ctx, "1% changed"+name, []edition{refunded, paid}[round%2], want, "--date", day))
			}
			if err != nil {
				return err
			}
			return check(s)
		})
	}
	var plain, chained samples
	if err := days("", snapshotTask, &plain, func(*site) error { return nil }); err != nil {
		return nil, err
	}
	err := days(", history", chainedTask, &chained, func(s *site) error {
		entries := int64(b.records) + int64(b.rounds)*want.updated
		return errors.Join(s.counts(ctx, entries, "table orders_chain"), s.counts(ctx, entries, "table orders_incremental"))
	})
	if err != nil {
		return nil, err
	}
	return []figure{ratio("1% changed, chain and increments / none", chained.seconds(), plain.seconds(), "s", 1.2, 1.1)}, nil
}

// settle loads the first day, and leaves the tables as autovacuum would have by the next.
func (s *site) settle(ctx context.Context, name string, e edition) error {
	if _, err := s.fill(ctx, name, e, "--date", epoch.Format(time.DateOnly)); err != nil {
		return err
	}
	return s.exec(ctx, "vacuum analyze")
}

func (s *site) exec(ctx context.Context, statements string) error {
	_, err := s.conn.Exec(ctx, statements)
	return err
}

// copy measures a full copy against a plain one. It takes the steps that follow
// a run again for a new day, since the run itself would drown them.
func (b *bench) copy(ctx context.Context) ([]figure, error) {
	var plain, copies samples
	err := b.at(ctx, pageSize, fmt.Sprintf(copiedTask, ""), func(s *site) error {
		err := s.settle(ctx, "First load, full copy", newEdition(b.records, pageSize))
		for round := 0; round < b.rounds && err == nil; round++ {
			err = errors.Join(
				plain.add(s.copyPlainly(ctx)),
				s.exec(ctx, "drop table plain; truncate orders_full"), // or autovacuum would run beside the next
				copies.add(s.followAgain(ctx, epoch.AddDate(0, 0, round+1))),
				s.counts(ctx, int64(b.records), "table orders_full"), s.exec(ctx, "truncate orders_full"))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return []figure{ratio("Full copy / INSERT … SELECT", copies.seconds(), plain.seconds(), "s", 1.3, 1.1)}, nil
}

// copyPlainly has a new connection, as followAgain has, since one must first map the server's buffers.
func (s *site) copyPlainly(ctx context.Context) (sample, error) {
	db, err := store.Open(ctx, s.url, 1)
	if err != nil {
		return sample{}, err
	}
	defer db.Close()
	return s.timed(ctx, "INSERT … SELECT", func(*sample) error {
		_, err := db.Exec(ctx, "create table plain (like orders); insert into plain select * from orders")
		return err
	})
}

// followAgain times the steps that follow the site's one run, as if that had been for another day.
func (s *site) followAgain(ctx context.Context, day time.Time) (sample, error) {
	db, err := store.Open(ctx, s.url, 2)
	if err != nil {
		return sample{}, err
	}
	defer db.Close()
	var task int32
	err = db.QueryRow(ctx, `update sluice.runs set step = 'history', options = $1::jsonb returning task_id`, store.JSON(store.Options{Date: day})).Scan(&task)
	if err != nil {
		return sample{}, err
	}
	return s.timed(ctx, "Full copy", func(*sample) error { return follow.Settle(ctx, db, slog.Default(), task) })
}

// archive measures the memory that it takes to archive, and to restore, a partition of twice the records.
func (b *bench) archive(ctx context.Context) (figures []figure, err error) {
	rows := 2 * b.records
	task := fmt.Sprintf(copiedTask, ", keep: 1d, archive: cold")
	err = b.at(ctx, pageSize, task, func(s *site) error {
		if _, err := s.fill(ctx, "First load, full copy", newEdition(rows, pageSize), "--date", "2025-01-01"); err != nil {
			return err
		}
		if _, err := s.followAgain(ctx, epoch.AddDate(0, 0, 9)); err != nil {
			return err
		}
		for i, args := range [][]string{{"prune", pipelineFile}, {"restore", "orders_full", "2025-01-01"}} {
			taken, err := s.watch(ctx, args...)
			if err != nil {
				return err
			}
			figures = append(figures, figure{"Peak memory of " + args[0], fmt.Sprintf("%d rows in %.1f s", rows, taken.wall.Seconds()), megabytes(taken.peak), 300, 150, "MB"})
			if err := s.counts(ctx, int64(i*rows), "select from orders_full where ds = '2025-01-01'"); err != nil {
				return err
			}
		}
		return nil
	})
	return figures, err
}

// watch times a command that must succeed.
func (s *site) watch(ctx context.Context, args ...string) (sample, error) {
	command, err := s.command("sluice", args...)
	if err != nil {
		return sample{}, err
	}
	return s.timed(ctx, "sluice "+args[0], func(taken *sample) error {
		process, err := rig.Launch(command)
		if err != nil {
			return err
		}
		taken.peak, taken.cpu = process.PeakMemory(), process.CPU()
		result, err := process.Wait(longest)
		return cmp.Or(err, result.Expect(0))
	})
}

// counts checks how many rows a query has.
func (s *site) counts(ctx context.Context, want int64, query string) error {
	var got int64
	if err := s.conn.QueryRow(ctx, "select count(*) from ("+query+") q").Scan(&got); err != nil || got == want {
		return err
	}
	return fmt.Errorf("%s has %d rows, not %d", query, got, want)
}
