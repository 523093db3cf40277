package write

import (
	"context"

	"github.com/sluice/sluice/internal/store"
)

// noteChanges enters the keys of the rows that the batch wrote in the change log of a tracked table.
func (tx *transaction) noteChanges(ctx context.Context, s *sheet, sightings []*sighting) error {
	if !s.table.Tracked() {
		return nil
	}
	written := those(sightings, func(g *sighting) bool { return g.outcome == inserted || g.outcome == updated })
	if len(written) == 0 {
		return nil
	}
	in := s.keys(written)
	return tx.execute(ctx, statement{sql: s.table.NoteChanges(s.batch.GetPlace().GetRun(), "select "+s.inputKey()+" from "+in.String()), in: in})
}

// noteFormerDays returns the statements that note the days of the rows that are
// about to change. A row may leave its day, which models must then rebuild too.
func (s *sheet) noteFormerDays(sightings []*sighting) (statements []statement) {
	for _, name := range s.table.Task.GetTarget().GetDayColumns() {
		if changing := calling(sightings, rewrite|compare|reshape|fill); len(changing) > 0 {
			in := s.keys(changing)
			if sql := s.table.NoteFormerDays(s.batch.GetPlace().GetRun(), name, in.String(), s.keyed()); sql != "" {
				statements = append(statements, statement{sql: sql, in: in})
			}
		}
	}
	return statements
}

// keyTexts returns the key of each sighting that has one, if a check counts them.
func (s *sheet) keyTexts(sightings []*sighting) (keys []string) {
	if !store.CountsKeys(s.table.Task) {
		return nil
	}
	for _, g := range sightings {
		if g.key != nil {
			keys = append(keys, s.keyText(g))
		}
	}
	return keys
}
