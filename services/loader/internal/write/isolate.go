package write

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/proto/sluicev1"
)

// isolate applies a batch in which the server refuses some record. It first
// locks all the keys, in order, noting only that they were seen: a record that
// turns out to be bad must not take the place of its key's last good one.
func (tx *transaction) isolate(ctx context.Context, s *sheet, all []*sighting) error {
	if _, err := tx.conn.Exec(ctx, "set constraints all immediate"); err != nil {
		return err
	}
	if s.batch.GetMode() != sluicev1.Mode_MODE_PAYLOAD {
		err := tx.halve(ctx, s, lastOfEachKey(all), func(some []*sighting) error {
			return tx.execute(ctx, s.advance(s.keys(some), func(*sighting) int32 { return -1 }))
		}, func(bad *sighting, why error) error {
			for _, g := range those(all, func(g *sighting) bool { return string(g.key) == string(bad.key) }) {
				g.key, g.rejection = nil, "the key was refused: "+store.Explain(why)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return tx.halve(ctx, s, all, func(some []*sighting) error { return tx.apply(ctx, s, some) }, func(bad *sighting, why error) error {
		return tx.setAside(ctx, s, bad, why)
	})
}

// halve calls do with ever smaller runs of sightings, until those that it fails on stand alone.
func (tx *transaction) halve(ctx context.Context, s *sheet, sightings []*sighting, do func([]*sighting) error, alone func(*sighting, error) error) error {
	if len(sightings) == 0 {
		return nil
	}
	err := tx.tentatively(ctx, s, func() error { return do(sightings) })
	switch half := len(sightings) / 2; {
	case !store.BadData(err):
		return err
	case half == 0:
		return alone(sightings[0], err)
	default:
		if err := tx.halve(ctx, s, sightings[:half], do, alone); err != nil {
			return err
		}
		return tx.halve(ctx, s, sightings[half:], do, alone)
	}
}

// tentatively undoes what do did if the server refused its data.
func (tx *transaction) tentatively(ctx context.Context, s *sheet, do func() error) error {
	if _, err := tx.conn.Exec(ctx, "savepoint tentative"); err != nil {
		return err
	}
	witness := s.witness
	err, end := do(), "release tentative"
	if store.BadData(err) {
		s.witness, end = witness, "rollback to tentative; "+end
	} else if err != nil {
		return err
	}
	if _, failed := tx.conn.Exec(ctx, end); failed != nil {
		return failed
	}
	return err
}

// setAside loads a refused record without the values that their types cannot
// read, if that is the trouble. Otherwise it rejects the record.
func (tx *transaction) setAside(ctx context.Context, s *sheet, g *sighting, why error) error {
	again := func() error { return tx.apply(ctx, s, []*sighting{g}) }
	if err := tx.probe(ctx, s, g); err != nil {
		return err
	}
	if len(g.refusals) > 0 {
		if why = tx.tentatively(ctx, s, again); !store.BadData(why) {
			return why
		}
	}
	g.rejection = store.Explain(why)
	if err := tx.tentatively(ctx, s, again); !store.BadData(err) { // its mark may need lifting
		return err
	}
	return nil
}

// probe has the server read each value that it was sent as text.
func (tx *transaction) probe(ctx context.Context, s *sheet, g *sighting) (err error) {
	if g.key == nil {
		return nil
	}
	for i, text := range cells(s.encoder(false).appendTuple(nil, g)) {
		if slot := s.Slots[i]; i >= len(s.table.Key) && text != nil && isCast(slot) && !slot.Required {
			refusal := tx.tentatively(ctx, s, func() error {
				_, err := tx.conn.Exec(ctx, fmt.Sprintf("select $1::text::%s", slot.SQL), string(text))
				return err
			})
			if !store.BadData(refusal) {
				err = errors.Join(err, refusal)
				continue
			}
			if g.refusals == nil {
				g.refusals = map[int]string{}
			}
			g.refusals[i] = store.Explain(refusal)
		}
	}
	return err
}
