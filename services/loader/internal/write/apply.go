package write

import (
	"context"

	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/proto/sluicev1"
)

// part is some sightings of a sheet.
type part struct {
	*sheet
	sightings []*sighting
}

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
	return tx.settle(ctx, part{s, sightings})
}

// settle decides on sightings that have been entered, and writes them and their
// lines. Its parts must have the same slots, and no key in common.
func (tx *transaction) settle(ctx context.Context, parts ...part) error {
	for _, p := range parts {
		rules := p.rules()
		for _, g := range p.sightings {
			g.action, g.outcome = rules.decide(g)
		}
	}
	if err := tx.write(ctx, parts...); err != nil {
		return err
	}
	for _, p := range parts {
		if err := tx.applyLines(ctx, p.sheet, p.sightings); err != nil {
			return err
		}
	}
	return nil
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
	switch {
	case tx.how == presumeNew && s.mayBeNew(sightings):
		return tx.enterAsNew(ctx, s, sightings)
	case tx.how == presumeKnown && s.mayBeKnown(sightings):
		return tx.enterAsKnown(ctx, part{s, sightings})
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
func (tx *transaction) write(ctx context.Context, parts ...part) error {
	s, pending := parts[0].sheet, needsTuple
	if s.copyable() {
		pending &^= insert
	}
	var sightings []*sighting
	var tuples []byte
	for _, p := range parts {
		encoder := p.encoder(tx.how != isolating)
		if err := tx.copyIn(ctx, encoder, calling(p.sightings, insert&^pending)); err != nil {
			return err
		}
		for _, g := range calling(p.sightings, pending) {
			tuples = encoder.appendTuple(tuples, g)
		}
		sightings = append(sightings, calling(p.sightings, pending|remark)...)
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
				statements = append(statements, statement{sql: sql, in: in, each: func(row [][]byte) { in.sighting(row[0]).wrote(w.action) }})
			}
		}
	}
	if chosen := calling(sightings, remark); len(chosen) > 0 {
		in := s.keys(chosen)
		statements = append(statements, statement{sql: s.sqlToRemark(in, tx.swept), in: in, each: func(row [][]byte) { in.sighting(row[0]).wrote(remark) }})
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
	return tx.write(ctx, part{s, all})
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
