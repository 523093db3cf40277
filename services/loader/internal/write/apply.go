package write

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// apply brings a sheet's table up to date with some of its sightings, and sets their outcomes.
func (tx *transaction) apply(ctx context.Context, s *sheet, all []*sighting) error {
	for _, g := range all {
		g.stored, g.action, g.misfits, g.outcome = stored{}, 0, nil, skipped
	}
	if err := tx.screen(ctx, s, all); err != nil {
		return err
	}
	if s.batch.GetMode() == sluicev1.Mode_MODE_PAYLOAD {
		return tx.reshapeFromPayload(ctx, s, all)
	}
	sightings := lastOfEachKey(all)
	if len(sightings) == 0 {
		return nil
	}
	if err := tx.enter(ctx, s, sightings); err != nil {
		return err
	}
	rules := s.rules()
	for _, g := range sightings {
		g.action, g.outcome = rules.decide(g)
	}
	if err := tx.write(ctx, s, sightings); err != nil {
		return err
	}
	return tx.applyLines(ctx, s, sightings)
}

func (s *sheet) rules() rules {
	return rules{
		replay: s.batch.GetMode() == sluicev1.Mode_MODE_REPLAY, conflict: s.table.Task.GetTarget().GetConflict(),
		versioned: s.table.Versioned, hasHash: s.has(table.ContentHash), hasPayload: s.has(table.Payload),
		marks: !s.child && s.has(table.IsDelete), fetchedAt: s.fetchedAt, resetAt: s.table.ResetAt,
	}
}

// enter advances the ledger, and sets each sighting's entry and stored row.
func (tx *transaction) enter(ctx context.Context, s *sheet, sightings []*sighting) error {
	switch plain := !s.table.Versioned && !slices.ContainsFunc(sightings, isRejected); {
	case plain && tx.how == presumeNew && s.table.Unique && s.copyable():
		tx.enterAsNew(s, sightings)
		return nil
	case plain && tx.how == presumeKnown && !s.child && s.plainlyKeyed():
		return tx.enterAsKnown(ctx, s, sightings)
	}
	if err := tx.advanceAndLookUp(ctx, s, s.keys(sightings)); err != nil {
		return err
	}
	if older := those(sightings, func(g *sighting) bool { return g.entry.fresh && g.stored.exists }); len(older) > 0 {
		return tx.execute(ctx, s.inherit(older))
	}
	return nil
}

// write carries out the sightings' actions. New rows are copied straight into
// the table; the rest takes one more round trip.
func (tx *transaction) write(ctx context.Context, s *sheet, sightings []*sighting) error {
	encoder := s.encoder(tx.how != isolating)
	pending := needsTuple
	if s.copyable() {
		pending &^= insert
		if err := tx.copyIn(ctx, encoder, calling(sightings, insert)); err != nil {
			return err
		}
	}
	var tuples []byte
	for _, g := range calling(sightings, pending) {
		tuples = encoder.appendTuple(tuples, g)
	}
	statements := s.noteFormerDays(sightings)
	for _, w := range []struct {
		action action
		sql    func(*input) string
	}{
		{insert, s.sqlToInsert}, {rewrite, s.sqlToRewrite}, {compare, s.sqlToCompare},
		{restore, s.sqlToRestore}, {reshape, s.sqlToReshape}, {fill, s.sqlToFill},
	} {
		if chosen := calling(sightings, w.action&pending); len(chosen) > 0 {
			in := newInput(s.Slots, chosen, func(g *sighting) []byte { return g.tuple })
			if sql := w.sql(in); sql != "" {
				statements = append(statements, statement{sql: sql, in: in, each: func(row [][]byte) { s.wrote(in.sighting(row[0]), w.action) }})
			}
		}
	}
	if chosen := calling(sightings, remark); len(chosen) > 0 {
		in := s.keys(chosen)
		statements = append(statements, statement{sql: s.sqlToRemark(in, tx.swept), in: in, each: func(row [][]byte) { s.wrote(in.sighting(row[0]), remark) }})
	}
	return tx.execute(ctx, statements...)
}

// applyLines writes the lines of exploded arrays. Each line has its own ledger
// entry, so the order in which its parent's sightings arrive does not matter.
func (tx *transaction) applyLines(ctx context.Context, s *sheet, parents []*sighting) error {
	for c, child := range s.children {
		var lines []*sighting
		for _, parent := range parents {
			if !isRejected(parent) && parent.lines != nil {
				lines = append(lines, parent.lines[c]...)
			}
		}
		if err := tx.apply(ctx, child, lines); err != nil {
			return err
		}
		if child.has(table.IsDelete) {
			in := s.keys(parents)
			if err := tx.execute(ctx, statement{sql: s.sqlToFollow(in, child.table), in: in}); err != nil {
				return err
			}
		}
	}
	return nil
}

// reshapeFromPayload has no use for the ledger: it is no sighting of the source.
func (tx *transaction) reshapeFromPayload(ctx context.Context, s *sheet, all []*sighting) error {
	for _, g := range all {
		if !isRejected(g) {
			g.action, g.outcome = reshape, unchanged
		}
	}
	return tx.write(ctx, s, all)
}

func isRejected(g *sighting) bool { return g.rejection != "" }

func calling(sightings []*sighting, a action) []*sighting {
	return those(sightings, func(g *sighting) bool { return g.action&a != 0 })
}

func those(sightings []*sighting, wanted func(*sighting) bool) (chosen []*sighting) {
	for _, g := range sightings {
		if wanted(g) {
			chosen = append(chosen, g)
		}
	}
	return chosen
}
