package main

import (
	"cmp"
	"context"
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

// history measures what a chain and increments add to a re-sync on the next day.
func (b *bench) history(ctx context.Context) ([]figure, error) {
	first := newEdition(b.records, pageSize).renderedAhead()
	changed := first.refund(oneIn(100)).renderedAhead()
	want := effect{live: b.records, updated: changed.count(changed.refunded)}
	resync := func(name, task string, into *samples, check func(*site) error) error {
		return b.at(ctx, pageSize, task, func(s *site) error {
			if _, err := s.fill(ctx, "First load"+name, first, "--date", "2025-01-01"); err != nil {
				return err
			}
			if _, err := s.conn.Exec(ctx, "vacuum analyze"); err != nil { // as it would have been by the next day
				return err
			}
			if err := into.add(s.follow(ctx, "1% changed"+name, changed, want, "--date", "2025-01-02")); err != nil {
				return err
			}
			return check(s)
		})
	}
	var plain, chained samples
	for range b.rounds {
		if err := resync("", snapshotTask, &plain, func(*site) error { return nil }); err != nil {
			return nil, err
		}
		err := resync(", history", chainedTask, &chained, func(s *site) error {
			return s.counts(ctx, 2*want.updated, `select id from orders_chain where start_dt = '2025-01-02' union all select id from orders_incremental where ds = '2025-01-02'`)
		})
		if err != nil {
			return nil, err
		}
	}
	return []figure{ratio("1% changed, chain and increments / none", chained.seconds(), plain.seconds(), "s", 1.2, 1.1)}, nil
}

// copy measures a full copy against a plain one. It takes the steps that follow
// a run again for a new day, since the run itself would drown them.
func (b *bench) copy(ctx context.Context) ([]figure, error) {
	var plain, copies samples
	err := b.at(ctx, pageSize, fmt.Sprintf(copiedTask, ""), func(s *site) error {
		_, err := s.fill(ctx, "First load, full copy", newEdition(b.records, pageSize), "--date", "2025-01-01")
		if err == nil {
			_, err = s.conn.Exec(ctx, "vacuum analyze")
		}
		for round := 0; round < b.rounds && err == nil; round++ {
			if err = plain.add(s.timed(ctx, "INSERT … SELECT", func(*sample) error {
				_, err := s.conn.Exec(ctx, fmt.Sprintf("create table plain_%d (like orders); insert into plain_%[1]d select * from orders", round))
				return err
			})); err == nil {
				err = copies.add(s.followAgain(ctx, epoch.AddDate(0, 0, round+1)))
			}
		}
		if err != nil {
			return err
		}
		return s.counts(ctx, int64((b.rounds+1)*b.records), "select from orders_full")
	})
	if err != nil {
		return nil, err
	}
	return []figure{ratio("Full copy / INSERT … SELECT", copies.seconds(), plain.seconds(), "s", 1.3, 1.1)}, nil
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
