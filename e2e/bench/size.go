package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/local"
)

// scale compares a first load and a re-sync with those of ten times the records. The
// API renders the pages of both on request, since the larger would not fit in memory.
func (b *bench) scale(ctx context.Context) (figures []figure, err error) {
	var loads, resyncs [2]samples
	for range b.rounds {
		for i, records := range []int{b.records, 10 * b.records} {
			e := newEdition(records, pageSize)
			if err := b.at(ctx, pageSize, snapshotTask, func(s *site) error {
				if err := loads[i].add(s.fill(ctx, fmt.Sprint("load of ", records), e)); err != nil {
					return err
				}
				return resyncs[i].add(s.follow(ctx, fmt.Sprint("re-sync of ", records), e, effect{live: records}))
			}); err != nil {
				return nil, err
			}
		}
	}
	return append(b.tenfold("First load", loads[0], loads[1]), b.tenfold("Re-sync", resyncs[0], resyncs[1])...), nil
}

func (b *bench) tenfold(name string, small, large samples) []figure {
	microseconds := 1e6 / float64(b.records)
	return []figure{
		ratio(name+", time a record at 10 times the records", large.seconds()*microseconds/10, small.seconds()*microseconds, "µs", 1.3, 1.1),
		ratio(name+", peak memory at 10 times the records", large.peakMB(), small.peakMB(), "MB", 1.3, 1.1),
	}
}

const (
	windowRows = 1000
	windowTask = `  orders:
    path: /orders
    sync: window
    time: {from_param: from, to_param: to, format: unix, start: 2025-01-01}
    deletes: {within: pay_time}
`
)

// window compares the sweep of one window in a large table and in a small one.
func (b *bench) window(ctx context.Context) ([]figure, error) {
	small, large := &windowed{rows: b.records / 10}, &windowed{rows: b.records * 10}
	err := b.at(ctx, pageSize, windowTask, func(one *site) error {
		return b.at(ctx, pageSize, windowTask, func(other *site) error {
			small.site, large.site = one, other
			for round := range 1 + b.rounds {
				for _, w := range []*windowed{small, large} {
					if err := w.take(ctx, round); err != nil {
						return err
					}
				}
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("A swept window, in %d rows / in %d", large.rows, small.rows)
	return []figure{ratio(name, large.taken.seconds(), small.taken.seconds(), "s", 2, 1.2)}, nil
}

// windowed is a table of the window task.
type windowed struct {
	*site
	rows    int
	edition edition
	taken   samples
}

// take fills the table in round 0. Each later round deletes a record at the
// source, and times a window around it.
func (w *windowed) take(ctx context.Context, round int) error {
	if round == 0 {
		w.edition = newEdition(w.rows, pageSize)
		_, err := w.fill(ctx, fmt.Sprint("load of ", w.rows), w.edition, rangeFlags(0, w.rows)...)
		return err
	}
	first := (w.rows - windowRows) * round / (w.rounds + 1)
	w.edition = w.edition.without(func(record int) bool { return record == first+windowRows/2+round })
	want := effect{live: len(w.edition.between(paidAt(first), paidAt(first+windowRows)).live), deleted: 1}
	return w.taken.add(w.follow(ctx, fmt.Sprint("window in ", w.rows), w.edition, want, rangeFlags(first, first+windowRows)...))
}

func rangeFlags(first, end int) []string {
	return []string{"--from", paidAt(first).Format(time.RFC3339), "--to", paidAt(end).Format(time.RFC3339)}
}

// small times a run of many small tasks that finds nothing new, with PostgreSQL and NATS already up.
func (b *bench) small(ctx context.Context) ([]figure, error) {
	const tasks, records = 23, 50
	var file strings.Builder
	for i := range tasks {
		fmt.Fprintf(&file, "  list_%d: {path: /list/%[1]d, deletes: all}\n", i)
	}
	b.api.serve(newEdition(records, pageSize).renderedAhead())
	var taken samples
	err := b.at(ctx, pageSize, file.String(), func(s *site) error {
		nats, err := s.startNATS(ctx)
		if err != nil {
			return err
		}
		defer nats.Close()
		_, err = s.run(ctx, "small tasks, first load", loading(tasks*records))
		for round := 0; round < b.rounds && err == nil; round++ {
			err = taken.add(s.run(ctx, "small tasks", effect{live: tasks * records}))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return []figure{{"23 small tasks with nothing new", "on running servers", taken.seconds(), 2, 0.5, "s"}}, nil
}

// startNATS gives the site's commands a NATS that outlives them.
func (s *site) startNATS(ctx context.Context) (*local.Server, error) {
	nats, err := local.NATS(ctx, s.folder, s.name)
	if err == nil {
		s.env = append(s.env, "SLUICE_NATS="+nats.URL)
	}
	return nats, err
}
