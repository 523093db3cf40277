package main

import (
	"context"
	"fmt"
	"log"
)

// step is a run of the snapshot task, after the source has changed to an edition.
type step struct {
	name      string
	edition   edition
	want      effect
	must, aim float64
	taken     samples
}

func (b *bench) firstStep() *step {
	first := newEdition(b.records, pageSize).renderedAhead()
	log.Printf("%d records of about %d bytes", b.records, len(first.pages[0])/pageSize)
	return &step{name: "First load", edition: first, want: loading(b.records), must: 2.5, aim: 1.5}
}

// load measures a first load against the floor.
func (b *bench) load(ctx context.Context) ([]figure, error) {
	return b.againstFloor(ctx, b.firstStep())
}

// sync measures a first load and three re-syncs against the floor. Changes and
// deletes are spread over all pages.
func (b *bench) sync(ctx context.Context) ([]figure, error) {
	first := b.firstStep()
	changed := first.edition.refund(oneIn(100)).renderedAhead()
	thinned := changed.without(oneIn(1000)).renderedAhead()
	same := &step{name: "Re-sync, nothing changed", edition: first.edition, want: effect{live: b.records}, must: 1.5, aim: 0.5}
	figures, err := b.againstFloor(ctx, first, same,
		&step{name: "Re-sync, 1% changed", edition: changed, must: 1.7, aim: 0.7,
			want: effect{live: b.records, updated: changed.count(changed.refunded)}},
		&step{name: "Re-sync, 0.1% deleted", edition: thinned, must: 3, aim: 1.2,
			want: effect{live: len(thinned.live), deleted: int64(b.records - len(thinned.live))}})
	if err != nil {
		return nil, err
	}
	again, once := same.taken.walMB(), first.taken.walMB()
	return append(figures, figure{"WAL, unchanged / first load", fmt.Sprintf("%.1f / %.1f MB", again, once), 100 * again / once, 25, 2, "%"}), nil
}

// againstFloor takes the floor and then the steps, at a fresh site, each round.
func (b *bench) againstFloor(ctx context.Context, steps ...*step) (figures []figure, err error) {
	var floors samples
	err = b.at(ctx, pageSize, snapshotTask, func(s *site) error {
		f, err := newFloor(ctx, s, steps[0].edition)
		for round := 0; round < b.rounds && err == nil; round++ {
			if err = floors.add(f.take(ctx)); err == nil {
				err = b.at(ctx, pageSize, snapshotTask, func(s *site) error { return s.takeSteps(ctx, steps) })
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var peak float64
	for _, step := range steps {
		figures = append(figures, ratio(step.name+" / floor", step.taken.seconds(), floors.seconds(), "s", step.must, step.aim))
		peak = max(peak, step.taken.peakMB())
	}
	return append(figures, figure{"Peak memory, NATS included", "of the hungriest step", peak, 400, 200, "MB"}), nil
}

func (s *site) takeSteps(ctx context.Context, steps []*step) error {
	for _, step := range steps {
		if err := step.taken.add(s.follow(ctx, step.name, step.edition, step.want)); err != nil {
			return err
		}
	}
	return nil
}
