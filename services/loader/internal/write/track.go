package write

import "context"

// noteChanges enters the keys of the rows that the batch wrote in the change log of a tracked table.
func (tx *transaction) noteChanges(ctx context.Context, sightings []*sighting) error {
	s := tx.sheet
	if !s.table.Tracked() {
		return nil
	}
	written := those(sightings, func(g *sighting) bool { return g.outcome == inserted || g.outcome == updated })
	if len(written) == 0 {
		return nil
	}
	in := s.keys(written)
	return execute(ctx, tx.conn.PgConn(), statement{sql: s.table.NoteChanges(tx.batch.GetPlace().GetRun(), "select "+s.inputKey()+" from "+in.String()), in: in})
}
