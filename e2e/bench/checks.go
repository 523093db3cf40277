package main

import "context"

const checkedTask = `  orders:
    path: /orders
    deletes: all
    checks: [{row: id >= 0}, {unique: id}, {null_or_zero: {column: id, max: 1%}}]
`

// checks measures what three checks on values add to a first load, and to a re-sync that changes few rows.
func (b *bench) checks(ctx context.Context) ([]figure, error) {
	first := newEdition(b.records, pageSize).renderedAhead()
	changed := first.refund(oneIn(100)).renderedAhead()
	want := effect{live: b.records, updated: changed.count(changed.refunded)}
	var loads, resyncs [2]samples
	for range b.rounds {
		for i, c := range []struct{ name, task string }{{"", snapshotTask}, {", checks", checkedTask}} {
			err := b.at(ctx, pageSize, c.task, func(s *site) error {
				if err := loads[i].add(s.fill(ctx, "First load"+c.name, first)); err != nil {
					return err
				}
				return resyncs[i].add(s.follow(ctx, "1% changed"+c.name, changed, want))
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return []figure{
		ratio("First load, three checks / none", loads[1].seconds(), loads[0].seconds(), "s", 2.5, 1.5),
		ratio("1% changed, three checks / none", resyncs[1].seconds(), resyncs[0].seconds(), "s", 1.3, 1.1),
	}, nil
}
